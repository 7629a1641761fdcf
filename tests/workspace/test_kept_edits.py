"""A hand edit that outl-fs has seen outlives a sync tool that replaces its file."""

import os
import time

import pytest

from tests.support.logs import add, logged_texts


@pytest.fixture
def page(outl):
    (outl.root / ".stfolder").mkdir()
    add(outl.root, "p", "one")
    return outl.root / "pages/p.md"


def sync_brings(file, text):
    """Written in place, as by `cp -p`, with the time that it had on another device."""
    file.write_text(text)
    os.utime(file, (time.time() - 5, time.time() - 5))


def save_as_new_file(file, text):
    file.with_name(".saving").write_text(text)
    file.with_name(".saving").replace(file)


def lost(outl):
    findings = outl.data("doctor", "--only", "file.overwritten")["findings"]
    return [text for each in findings if each["hint"] for text in each["details"]["texts"]]


def copies(machine):
    return list(machine.store.glob("fs/state/folders/*/kept-edits-1/*"))


@pytest.fixture
def overwritten(outl, page):
    page.write_text("- one\n  - typed\n")
    assert lost(outl) == []
    sync_brings(page, "- one\n")
    assert lost(outl) == ["typed"]


@pytest.mark.parametrize(
    "command", [("doctor",), ("block", "append", "--page", "p", "--text", "two")]
)
def test_salvage_brings_back_what_a_command_saw(outl, machine, page, command):
    page.write_text("- one\n  k:: v\n  - typed\n")
    outl.run(*command)
    sync_brings(page, "- one\n")
    assert lost(outl) == ["k:: v", "typed"]

    logs = outl.logs()
    [planned] = outl.data("salvage", "--dry-run")["overwritten"]
    assert planned == {"path": "pages/p.md", "texts": ["k:: v", "typed"], "problem": None}
    assert outl.logs() == logs

    assert b"+ typed" in outl.run("salvage")
    assert page.read_text().startswith("- one\n  k:: v\n  - typed\n")
    assert lost(outl) == copies(machine) == []


def test_a_skipped_import_keeps_the_file(outl, page):
    sidecar = page.with_suffix(".outl")
    sidecar.write_text(sidecar.read_text().replace('"one"', '"from elsewhere"'))
    page.write_text("- one\n- typed\n")
    assert outl.data("reconcile")["pages"][0]["status"] == "skipped"
    sync_brings(page, "- one\n")
    assert lost(outl) == ["typed"]


def test_a_new_file_comes_back_as_a_page(outl, page):
    new = page.with_name("new.md")
    new.write_text("- typed\n")
    assert lost(outl) == []
    new.unlink()
    outl.run("salvage", str(new))
    assert new.read_text() == "- typed\n"


def test_a_deleted_page_comes_back_with_only_the_lost_lines(outl, page, overwritten):
    outl.run("page", "delete", "p", "--confirm")
    outl.run("salvage")
    assert logged_texts(outl.root, "p") == ["typed"]


@pytest.mark.parametrize(
    ("save", "versions"),
    [
        (lambda file, text: file.write_text(text), ["- typed\n", "- other\n", ""]),
        (
            save_as_new_file,
            ["- bu\n", "- buy mlik\n", "- buy milk\n- x\n", "- DONE buy milk\n- x\n"],
        ),
        (save_as_new_file, ["- first\n- second\n", "- first\n"]),
    ],
)
def test_editing_raises_nothing(outl, machine, page, save, versions):
    for version in versions:
        save(page, f"- one\n{version}")
        assert lost(outl) == []
    outl.run("reconcile")
    assert copies(machine) == []


def test_on_the_only_device_any_save_is_the_persons(outl, page):
    (outl.root / ".stfolder").rmdir()
    for text in ("- one\n- typed\n", "- one\n"):
        save_as_new_file(page, text)
        assert lost(outl) == []


def test_an_older_new_line_does_not_vouch_for_a_later_one(outl, page):
    for text in ("- one\n- early\n", "- one\n- early\n- late\n"):
        page.write_text(text)
        assert lost(outl) == []
    save_as_new_file(page, "- one\n- early\n- other\n")
    assert lost(outl) == ["late"]


def test_a_line_that_another_device_got_does_not_vouch_for_one_seen_with_it(outl, page):
    page.write_text("- one\n- early\n- late\n")
    assert lost(outl) == []
    sync_brings(page, "- one\n- early\n- other\n")
    os.utime(page, (time.time() + 1, time.time() + 1))
    assert lost(outl) == ["late"]


def test_lines_in_a_conflict_copy_are_not_lost(outl, page, overwritten):
    page.with_name("p.sync-conflict-20260101-000001-ABCDEFG.md").write_text("- typed\n")
    assert lost(outl) == []


def test_accepted_lines_are_not_salvaged(outl, overwritten):
    outl.run("doctor", "--accept", "file.overwritten")
    assert lost(outl) == outl.data("salvage")["overwritten"] == []


@pytest.mark.parametrize(
    "command", [("salvage", "--discard", "--confirm"), ("workspace", "set", "local-copies", "off")]
)
def test_the_copies_are_erased_with_the_witness(outl, machine, overwritten, command):
    assert len(copies(machine)) == 1
    outl.run(*command)
    assert lost(outl) == copies(machine) == []


def test_a_notice_names_the_workspace_from_another_directory(outl, page):
    page.write_text("- one\n- typed\n")
    outl.run("block", "append", "--page", "p", "--text", "two")
    assert f"`outl -w {outl.root} reconcile p`" in outl.stderr


def test_a_lost_line_of_front_matter_is_named_and_brought_back(outl, page):
    page.write_text(f"---\ntitle: Plan\n---\n{page.read_text()}")
    outl.run("reconcile")
    imported = page.read_text()
    page.write_text(imported.replace("Plan\n", "Plan\ndue: friday\n"))
    assert lost(outl) == []
    sync_brings(page, imported.replace("Plan\n", "Plan\nowner: bob\n"))
    outl.run("reconcile")
    assert outl.data("salvage")["overwritten"][0]["texts"] == ["due: friday"]
    assert {"title: Plan", "due: friday", "owner: bob"} < set(page.read_text().split("\n"))

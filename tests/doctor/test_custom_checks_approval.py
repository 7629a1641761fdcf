"""Giving, keeping and losing approval of a custom check."""

import os
import pty
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.checks import Checks, printing
from tests.support.machine import VECTORS, Machine
from tests.support.needs import without_privileges


@pytest.fixture
def outl(tmp_path):
    return Checks(tmp_path / "my notes")


def test_the_example_works_once_approved_and_until_rejected(outl):
    outl.run("check", "new", "house")
    outl.run("daily", "append", "--text", "FIXME the gate")
    assert outl.refusal("check", "new", "house") == "NAME_TAKEN"
    assert outl.refusal("check", "approve", "house") == "CONFIRM_REQUIRED"
    assert outl.statuses() == {"house": "pending"}
    assert [(f["id"], f["severity"]) for f in outl.findings()] == [("check.unapproved", "info")]
    outl.run("check", "approve", "house", "--confirm")
    [finding] = outl.findings()
    assert (finding["id"], finding["message"]) == ("custom.house.fixme", "pages with a FIXME: 1")
    outl.run("check", "reject", "house")
    assert (outl.statuses(), outl.ids()) == ({"house": "rejected"}, ["check.unapproved"])


def test_a_check_must_exist_and_have_a_plain_name(outl):
    assert outl.refusal("check", "approve", "later", "--confirm") == "CHECK_NOT_FOUND"
    assert outl.refusal("check", "reject", "later") == "CHECK_NOT_FOUND"
    assert outl.refusal("check", "new", "../up") == "INVALID_ARG"


CHANGES = {
    "content": lambda extra: extra.write_text("two"),
    "name": lambda extra: extra.rename(extra.with_name("other")),
    "mode": lambda extra: extra.chmod(0o755),
    "folder": lambda extra: extra.with_name("empty").mkdir(),
    "link": lambda extra: extra.with_name("link").symlink_to(extra),
    "removal": lambda extra: shutil.rmtree(extra.parent),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_ends_approval_though_it_is_put_back_exactly(outl, tmp_path, change):
    directory = outl.write("a", f"touch {tmp_path}/ran").parent
    (directory / "extra").write_text("one")
    outl.run("check", "approve", "a", "--confirm")
    shutil.copytree(directory, tmp_path / "kept")
    CHANGES[change](directory / "extra")
    outl.run("doctor")
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(tmp_path / "kept", directory)
    assert (outl.ids(), outl.statuses()) == (["check.unapproved"], {"a": "changed"})
    assert not (tmp_path / "ran").exists()


def test_an_edit_undone_before_anything_looked_ends_approval(outl):
    outl.approved("a", printing())
    outl.write("a", "exit 1")
    outl.write("a", printing())
    assert outl.statuses() == {"a": "changed"}


def test_neither_undo_nor_import_revives_an_approval(outl, tmp_path):
    outl.approved("a", printing())
    outl.run("name", "set", "garden")
    (tmp_path / "export").write_bytes(outl.run("catalog", "export"))
    outl.run("workspace", "forget", "garden")
    outl.run("catalog", "undo")
    outl.run("catalog", "import", str(tmp_path / "export"))
    assert [each["ref"] for each in outl.data("workspace", "list")["workspaces"]] == ["workspace:1"]
    assert outl.statuses() == {"a": "pending"}


def test_a_rebuilt_catalog_has_no_approvals(outl, machine):
    outl.approved("a", printing())
    (machine.store / "fs/state/catalog.sqlite").unlink()
    assert outl.statuses() == {"a": "pending"}


def test_approval_follows_a_move_but_not_a_copy(outl, tmp_path):
    outl.approved("a", printing())
    assert Checks(shutil.copytree(outl.root, tmp_path / "copy")).ids() == ["check.unapproved"]
    outl.run("workspace", "move", str(outl.root), str(tmp_path / "moved"))
    assert Checks(tmp_path / "moved").ids() == ["custom.a.found"]


def _link_in_place_of(path):
    path.symlink_to(path.rename(path.parent.parent / "elsewhere"))


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda run: run.with_name("link").symlink_to("run"), "UNSAFE_PATH"),
        (lambda run: _link_in_place_of(run.parent), "UNSAFE_PATH"),
        (lambda run: _link_in_place_of(run.parent.parent), "UNSAFE_PATH"),
        (lambda run: os.mkfifo(run.with_name("pipe")), "UNSAFE_PATH"),
        (lambda run: run.with_name("big").write_bytes(bytes(1 << 20)), "LIMIT_EXCEEDED"),
        (lambda run: [run.with_name(str(n)).touch() for n in range(100)], "LIMIT_EXCEEDED"),
        (lambda run: run.chmod(0o644), "INVALID_CHECK"),
    ],
)
def test_what_may_not_be_a_check_is_neither_approved_nor_run(outl, spoil, code):
    spoil(outl.approved("a", printing()))
    assert outl.refusal("check", "approve", "a", "--confirm") == code
    assert outl.ids() == ["check.unapproved"]


def test_the_code_is_shown_whole_and_inert(outl):
    run = outl.write("a", "one\x1b[2K\rtwo\u200b\u202e\n")
    run.with_name("data\x07").write_bytes(b"\xff\tx")
    assert outl.run("check", "approve", "a", status=1).decode().splitlines()[:-1] == [
        "== data<U+0007> (3 bytes)",
        "    1 | <0xFF><TAB>x",
        "== run (28 bytes, executable)",
        "    1 | #!/bin/sh",
        "    2 | one<U+001B>[2K<U+000D>two<U+200B><U+202E>",
    ]


def test_a_hash_pins_the_code_that_was_read(outl):
    outl.write("a", printing())
    pinned = ("check", "approve", "a", "--confirm", "--hash")
    pinned += (outl.data("check", "list")["checks"][0]["hash"],)
    assert outl.data(*pinned)["status"] == "approved"
    outl.write("a", "exit 1")
    assert outl.refusal(*pinned) == "CHECK_CHANGED"


@pytest.mark.parametrize(
    ("reply", "is_swapped", "status"),
    [(b"y\n", False, "approved"), (b"\n", False, "pending"), (b"y\n", True, "pending")],
)
def test_a_terminal_is_asked_about_the_code_it_saw(outl, machine, reply, is_swapped, status):
    outl.write("a", printing())
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = machine.start("-w", outl.root, "check", "approve", "a", **streams)
    os.close(theirs)
    shown = b""
    while b"[y/N]" not in shown:
        shown += os.read(ours, 65536)
    if is_swapped:
        outl.write("a", "exit 1")
    os.write(ours, reply)
    process.communicate()
    os.close(ours)
    assert b"something is amiss" in shown
    assert (process.returncode == 0, outl.statuses()) == (status == "approved", {"a": status})


def test_a_version_1_catalog_keeps_its_entries_and_takes_approvals(machine, tmp_path):
    file = machine.store / "fs/state/catalog.sqlite"
    file.parent.mkdir(parents=True)
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript((VECTORS / "catalog-1.sql").read_text(encoding="utf-8"))
    outl = Checks(tmp_path / "notes")
    outl.approved("a", printing())
    assert outl.ids() == ["custom.a.found"]
    assert [each["name"] for each in outl.data("name", "list")["names"]] == ["garden"]


def severities(findings):
    return [(each["id"], each["severity"]) for each in findings]


@pytest.mark.parametrize("spoil", [Path.touch, lambda run: shutil.rmtree(run.parent)])
def test_an_approved_check_that_changed_or_went_warns_until_it_is_rejected(outl, spoil):
    spoil(outl.approved("a", printing()))
    for _ in range(2):
        assert severities(outl.findings()) == [("check.unapproved", "warn")]
    outl.run("check", "reject", "a")
    outl.run("doctor", "--strict")


@pytest.mark.parametrize(
    ("denied", "mode"),
    [(".outl/checks/b", 0), (".outl/checks", 0), (".outl", 0), (".", 0o400)],
)
def test_checks_that_cannot_be_read_are_a_warning_and_stay_approved(machine, outl, denied, mode):
    outl.approved("a", printing())
    outl.write("b", printing())
    user = Machine(machine.home, without_privileges())
    (outl.root / denied).chmod(mode)
    report = user.doctor(outl.root)
    (outl.root / denied).chmod(0o700)
    assert ("check.unreadable", "warn") in severities(report["findings"])
    assert not report["complete"]
    assert outl.statuses() == {"a": "approved", "b": "pending"}


def test_a_custom_finding_can_be_accepted(outl):
    outl.approved("a", printing())
    assert severities(outl.findings("--accept", "custom.a.found")) == [("custom.a.found", "info")]

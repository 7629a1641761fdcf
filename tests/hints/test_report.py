"""The text of a report: its words, its verdict, and its shape on a terminal."""

import os
import re
import shutil

import pytest

from outl_fs.cli.wrapping import with_tilde, wrap
from outl_fs.doctor.kinds import all_kinds
from tests.hints.harness import commands_in, outl, run_as_printed
from tests.support.commands import on_a_terminal
from tests.support.folders import MARKERS, TAG, ZEROED, PlainFolder
from tests.support.machine import age
from tests.support.vault import prose

pytestmark = pytest.mark.usefixtures("no_children")

PRIVATE = re.compile(
    r"\b(ops?|actors?|bindings?|bound|witness\w*|marks?|sidecars?|forks?|workspaces?|refs?|"
    r"identity|store|scratch|catalog|NUL|offset|retire\w*|state|names checked)\b"
)


def private_words(text, tmp_path):
    """Commands, ids and paths are names, which cannot be reworded."""
    return PRIVATE.findall(re.sub(rf"`.*?`|\[[\w.-]+\]|(~|{tmp_path})/\S+", "", text))


def damage(vault):
    for note in vault.notes[4:]:
        note.unlink()
    vault.notes[0].write_bytes(ZEROED)
    vault.notes[1].write_text("")
    vault.notes[2].write_text(prose(2) * 2)
    os.utime(vault.notes[3], (0, 0))
    vault.put({"a.md": MARKERS, "A.md": "x", f"a{TAG}.md": "y", "why?.pdf": bytes(99)})
    vault.put({".obsidian/app.json": "[]", f".obsidian/app{TAG}.json": "{}", ".b.md.icloud": ""})


def test_a_healthy_vaults_report_has_only_what_its_owner_has(vault, tmp_path):
    unprotected = PlainFolder(tmp_path / "other")
    for text in (vault.text(), unprotected.text(), outl("doctor", "--all")[1]):
        assert private_words(text, tmp_path) == []
        assert not re.search("Device|Folder|cloud|download", text)
        assert text.endswith("All healthy.\n")
    assert vault.text().startswith("~/My notes  (Syncthing)\n")


def test_a_damaged_vaults_report_needs_no_glossary(vault, machine, tmp_path):
    damage(vault)
    machine.plant_binding(tmp_path / "gone")
    (machine.store / "machine-id").write_bytes(b"")
    (machine.store / "fs/state/catalog.sqlite").write_bytes(b"not a database" * 500)
    text = vault.text().replace("a new identity", "")
    assert len(set(re.findall(r"\[\w+\.[\w-]+\]", text))) >= 12
    assert private_words(text, tmp_path) == []
    shutil.rmtree(vault.root)
    assert private_words(vault.text().replace("a new identity", ""), tmp_path) == []


def test_no_kind_of_any_folder_is_described_in_private_words(tmp_path):
    for kind in all_kinds().values():
        if kind.id.startswith(("file.", "sync.", "name.", "history.", "device.", "maintenance.")):
            words = private_words(f"{kind.many} {kind.cause} {kind.cure}", tmp_path)
            assert set(words) <= {"workspace", "identity"}, kind.id


def test_the_device_shows_when_it_is_asked_for_or_needs_attention(vault, machine, tmp_path):
    out_of_reach = machine.plant_binding(tmp_path / "on a drive")
    out_of_reach.write_text(out_of_reach.read_text().partition("dev=")[0] + "dev=1\n")
    assert "Device" not in vault.text()
    assert "[device.binding-kept]" in vault.text("--only", "device")
    assert "[device.binding-kept]" in outl("doctor")[1]
    machine.plant_binding(tmp_path / "gone")
    assert re.findall(r"\[device\.[\w-]+\]", vault.text()) == ["[device.binding-stale]"]


@pytest.mark.parametrize("options", [[], ["--all"], ["--repair"], ["--only", "device"]], ids=str)
def test_the_verdict_on_the_device_alone_says_just_that(options):
    text = outl("doctor", *options)[1]
    assert "Only this device was checked" in text
    assert "All healthy" not in text


@pytest.mark.parametrize("options", [[], ["--all"], ["--skip", "device"]], ids=str)
def test_the_offer_of_a_repair_does_what_it_says_from_anywhere(tmp_path, machine, options):
    root = tmp_path / "home" / "Mo's notes"
    outl("init", root)
    outl("-w", root, "page", "create", "plan")
    (root / "pages/plan.md").unlink()
    stale = machine.plant_binding(tmp_path / "gone")
    offer = outl("doctor", root, *options)[1].splitlines()[-1]

    run_as_printed(*commands_in(offer))

    assert (root / "pages/plan.md").exists()
    assert stale.exists() == ("stale record" not in offer) == ("--skip" in options)


def test_counts_agree_with_their_nouns(machine, tmp_path):
    folder = PlainFolder(tmp_path / "vault", {"a?.md": "text"})
    assert "1 warning. " in folder.text()
    assert "1 file or folder checked" in folder.text("--skip", "name")
    for name in (".machine-id.41.0.tmp", ".machine-id.42.0.tmp"):
        (machine.store / name).touch()
        age(machine.store / name, 2)
    assert "delete 2 temporary files." in folder.text()


@pytest.mark.parametrize("columns", [80, 40])
def test_a_terminal_gets_short_lines_and_whole_commands(vault, machine, columns):
    name = "a long name with many spaces?.md"
    vault.put({name: prose("long"), f"topic-0/note-0{TAG}.md": prose(0)})
    vault.notes[1].write_text(prose(1) * 2)
    piped = vault.text()
    machine.environment |= {"COLUMNS": str(columns), "NO_COLOR": "1"}

    shown = on_a_terminal(machine, "doctor", vault.root)

    assert shown.split() == piped.split()
    assert max(map(len, piped.splitlines())) > 80
    pasted = [name, f"topic-0/note-0{TAG}.md", *(f"`{each}`" for each in commands_in(piped))]
    assert [each for each in pasted if each not in shown] == []
    for line in shown.splitlines():
        assert len(line) <= columns or line.rstrip(".") in pasted


def test_wide_letters_take_two_columns():
    assert wrap("", "東京の天気 東京の天気", 20) == ["東京の天気", "東京の天気"]


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("H/a is gone (H/b)", "~/a is gone (~/b)"),
        ("`outl doctor H/a`", "`outl doctor ~/a`"),
        ("`outl doctor 'H/a `b` c' H/d`", "`outl doctor ~/'a `b` c' ~/d`"),
        ("`outl doctor '/x H/a'`", None),
        ("Add the line `H/a` to .stignore", None),
        ('it says "see H/a"', None),
        ("/mntH/a and H2/a", None),
    ],
)
def test_a_tilde_goes_only_where_it_means_the_same(monkeypatch, text, short):
    monkeypatch.setenv("HOME", "/home/mo")
    assert with_tilde(text.replace("H", "/home/mo")) == (short or text).replace("H", "/home/mo")

"""What a folder's history notices, and the history's own troubles."""

import base64
import os
import random
import shutil

import pytest

from tests.hints.harness import outl, scenario
from tests.support.folders import PlainFolder
from tests.support.vault import Vault, prose

MEND_OR_ACCEPT = ("salvage", "--accept")


@scenario("file.deleted", *MEND_OR_ACCEPT)
def test_deleted_notes(case, vault):
    for note in vault.notes[:6]:
        case.must_return(note.read_text(), unless="--accept")
        note.unlink()
    case.see(vault.root)
    case.follow(case.way)


@scenario("file.deleted", *MEND_OR_ACCEPT)
def test_deleted_notes_of_which_only_a_backup_has_the_text(case, tmp_path):
    vault = Vault(tmp_path / "vault", is_protected=False)
    backup = shutil.copytree(vault.root, tmp_path / "backup")
    for note in vault.notes[:6]:
        case.must_return(note.read_text(), unless="--accept")
        note.unlink()
    case.see(vault.root)
    case.follow(case.way, status=None)
    if case.way == "salvage":
        case.told("add --from BACKUP")
        assert outl("salvage", vault.root, "--from", backup)[0] == 0


@scenario("file.rolled-back", *MEND_OR_ACCEPT)
def test_an_earlier_version_is_back(case, vault):
    roll_back = vault.append(vault.notes[0], prose("later", 3))
    vault.report()
    roll_back()
    case.must_return(prose("later", 3), unless="--accept")
    case.see(vault.root)
    case.follow(case.way)


@scenario("file.overwritten", *MEND_OR_ACCEPT)
def test_an_edit_of_an_older_version(case, vault):
    roll_back = vault.append(vault.notes[0], prose("here", 4))
    vault.report()
    roll_back(old_time=False)
    vault.append(vault.notes[0], prose("there", 2))
    case.must_return(prose("here", 4), unless="--accept")
    case.see(vault.root)
    case.follow(case.way)


@scenario("file.truncated", *MEND_OR_ACCEPT)
def test_a_note_cut_short_under_an_awkward_name(case, vault):
    name = "Mo's [draft] $HOME *.md"
    vault.put({name: prose("long", 20)}).report()
    vault.put({name: prose("long", 1)})
    case.must_return(prose("long", 20), unless="--accept")
    case.see(vault.root)
    case.follow(case.way)


@scenario("file.doubled", *MEND_OR_ACCEPT)
def test_a_note_that_holds_itself_twice(case, vault):
    vault.notes[0].write_text(prose(0) * 2)
    case.see(vault.root)
    case.follow(case.way)
    assert vault.notes[0].read_text() == prose(0) * (1 if case.way == "salvage" else 2)


@scenario("file.garbled", *MEND_OR_ACCEPT)
def test_a_note_in_base64(case, vault):
    garbled = base64.b64encode(prose(0).encode())
    vault.notes[0].write_bytes(garbled)
    case.must_return(prose(0), unless="--accept")
    case.may_lose(garbled.decode())
    case.see(vault.root)
    case.follow(case.way)


@scenario("file.returned", "delete", "--accept")
def test_deleted_notes_that_are_back(case, vault):
    saved = {note: note.read_text() for note in vault.notes[:6]}
    for note in saved:
        note.unlink()
    vault.report("--accept", "file.deleted")
    for note, text in saved.items():
        note.write_text(text)
    finding = case.see(vault.root)
    if case.way == "--accept":
        case.follow("--accept")
        return
    case.told("Delete them again")
    for path in finding["details"]["paths"]:
        case.may_lose(saved[vault.root / path])
        (vault.root / path).unlink()


@scenario("file.stranded", *MEND_OR_ACCEPT)
def test_an_edit_at_a_notes_old_path(case, vault):
    (vault.root / "topic-0").rename(vault.root / "renamed")
    vault.put({"topic-0/note-0.md": prose(0) + prose("late", 1)})
    case.see(vault.root)
    case.follow(case.way)


@scenario("file.zeroed", *MEND_OR_ACCEPT)
def test_a_wholly_wiped_note(case, vault):
    vault.notes[0].write_bytes(bytes(len(prose(0))))
    case.must_return(prose(0), unless="--accept")
    assert "wholly wiped" in case.see(vault.root)["message"]
    case.follow(case.way)


@scenario("file.zeroed", *MEND_OR_ACCEPT)
def test_a_partly_wiped_note_at_a_first_look(case, tmp_path):
    text = prose("wiped")
    vault = PlainFolder(tmp_path / "vault", {"a.md": bytes(64) + text.encode()[64:]})
    backup = PlainFolder(tmp_path / "backup", {"a.md": text})
    case.must_return(text, unless="--accept")
    case.may_lose(text[64:].splitlines()[0])
    assert f"partly wiped: 64 of its {len(text)} bytes" in case.see(vault.root)["message"]
    case.follow(case.way, status=None)
    if case.way == "salvage":
        case.told("add --from BACKUP")
        assert outl("salvage", vault.root, "--from", backup.root)[0] == 0


@scenario("file.emptied", *MEND_OR_ACCEPT)
def test_an_emptied_note(case, vault):
    vault.notes[0].write_text("")
    case.must_return(prose(0), unless="--accept")
    case.see(vault.root)
    case.follow(case.way)


@scenario("file.emptied", "--repair", "--accept")
def test_an_emptied_page(case, outl):
    outl.run("page", "create", "plan")
    outl.run("block", "append", "--page", "plan", "--text", "water the ferns")
    page = outl.root / "pages/plan.md"
    page.write_text("")
    case.must_return("water the ferns", unless="--accept")
    case.see(outl.root)
    if case.way == "--repair":
        case.told("Delete the empty file")
        page.unlink()
    case.follow(case.way, status=None)


@scenario("file.damaged", *MEND_OR_ACCEPT)
def test_a_servers_error_in_place_of_a_note(case, vault):
    vault.notes[0].write_text("404 page not found\n")
    case.must_return(prose(0), unless="--accept")
    case.may_lose("404 page not found")
    case.see(vault.root)
    case.follow(case.way)


@scenario("history.full")
def test_a_full_history(case, vault):
    vault.run("workspace", "set", "history-budget", "1MB")
    vault.put({"long.md": random.Random(0).randbytes(1_200_000).hex("\n", 4000)})
    case.see(vault.root)
    case.follow()


@scenario("history.damaged")
def test_a_damaged_history(case, vault):
    (vault.state / "history.sqlite").write_bytes(b"?" * 8192)
    case.see(vault.root, "--no-cache")
    case.follow()
    assert vault.kept(vault.notes[0]) == [prose(0).encode()]


@scenario("history.unwritable")
def test_a_history_on_a_full_disk(case, tmp_path, mounts, monkeypatch):
    disk = mounts.tmpfs(tmp_path / "disk", "2m")
    monkeypatch.setenv("OUTL_DEVICE_DIR", str(disk / "store"))
    vault = Vault(tmp_path / "vault")
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(2 << 20))
    vault.append(vault.notes[0], prose("more"))
    case.see(vault.root)
    case.told("Free")
    os.unlink(disk / "filler")

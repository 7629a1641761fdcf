"""What one look at any folder finds, and a folder that is not there."""

import os
import shutil
import sqlite3
import subprocess

import pytest

from tests.hints.harness import commands_in, outl, scenario
from tests.support.folders import MARKERS, TAG, PlainFolder
from tests.support.needs import need_programs
from tests.support.vault import Vault, prose


def git(folder, *words):
    subprocess.run(["git", "-C", folder.root, *words], check=True, capture_output=True)


def add_the_line(case, vault):
    """As in "Add the line `/x` to .stignore"."""
    case.told("to .stignore")
    vault.put({".stignore": case.hint.partition("the line `")[2].partition("`")[0] + "\n"})


@scenario("file.bad-time", "touch", "--accept")
def test_one_note_dated_1970(case, vault):
    os.utime(vault.notes[0], (0, 0))
    case.see(vault.root)
    case.follow(case.way)


@scenario("file.bad-time", "find", "--accept")
def test_several_notes_dated_1970(case, vault):
    for note in vault.notes[:3]:
        os.utime(note, (0, 0))
    case.see(vault.root)
    case.follow(case.way)


@scenario("file.merge-markers")
def test_an_unfinished_merge(case, vault):
    vault.append(vault.notes[0], MARKERS)
    case.may_lose("<<<<<<< HEAD\n>>>>>>> origin/main")
    case.see(vault.root)
    case.follow("--auto", status=None)
    case.answer(commands_in(case.hint)[1], "b")


@scenario("file.unreadable", "chmod", "ignore")
def test_a_folder_that_cannot_be_read(case, vault, permissions_apply):
    vault.run("workspace", "set", "ignore", "*.bak")
    private = vault.put({"tax, [2026]/a.md": prose("tax")}).root / "tax, [2026]"
    private.chmod(0)
    case.see(vault.root)
    if case.way == "chmod":
        case.told("Make it readable")
        private.chmod(0o700)
    else:
        case.follow("ignore")
        assert vault.put({"a:b.bak": "still left out"}).problems() == []


@scenario("name.collision")
def test_names_that_differ_by_case(case, vault):
    vault.put({"Plan.md": prose("one"), "plan.md": prose("other")})
    vault.put({"Twin.md": prose("twin"), "twin.md": prose("twin")})
    case.see(vault.root)
    evidence = [each["message"].partition("; ")[2] for each in case.findings]
    assert evidence == ["their contents differ", "their contents are the same"]
    case.follow()


@scenario("name.unportable")
def test_a_name_that_windows_refuses(case, vault):
    case.see(vault.put({"What now?.md": prose("now")}).root)
    case.follow()


@scenario("sync.conflict")
def test_a_copy_that_adds_nothing(case, vault):
    case.see(vault.put({f"topic-0/note-0{TAG}.md": prose(0)}).root)
    case.follow()


@scenario("sync.conflict")
def test_a_copy_with_text_of_its_own(case, vault):
    vault.append(vault.notes[0], prose("here", 1))
    case.see(vault.put({f"topic-0/note-0{TAG}.md": prose("there", 1) + prose(0)}).root)
    case.follow("--auto")
    case.told("asks about the rest", instead_of="conflicts resolve")  # There is no rest.


@scenario("sync.conflict")
def test_a_copy_that_contradicts_its_original(case, vault):
    vault.put({"pills.md": "take 10 mg daily\n"}).report()
    vault.put({"pills.md": "take 20 mg daily\n", f"pills{TAG}.md": "take 5 mg daily\n"})
    case.see(vault.root)
    case.follow("--auto", status=None)
    assert "5" in case.answer(commands_in(case.hint)[1], "b")


@scenario("sync.conflict")
def test_a_copy_whose_original_is_gone(case, vault):
    case.see(vault.put({f"gone{TAG}.md": prose("gone")}).root)
    case.follow()


@scenario("sync.conflict")
def test_a_copy_of_an_apps_settings(case, vault):
    vault.put({".obsidian/workspace.json": "[1]", f".obsidian/workspace{TAG}.json": "[2]"})
    case.see(vault.root)
    add_the_line(case, vault)
    case.follow()


@scenario("sync.conflict", "conflicts", "--accept")
def test_what_is_probably_a_copy(case, vault):
    vault.put({"topic-0/note-0 (1).md": prose(0, 5) + prose("there", 1), ".dropbox": ""})
    case.see(vault.root)
    if case.way == "conflicts":
        case.follow("diff", status=None)
        case.follow("resolve")
    else:
        case.follow("--accept")


@scenario("sync.conflict", "rename", "--accept")
def test_a_copy_that_resilio_made(case, vault):
    vault.put({".sync/ID": "1", "topic-0/note-0.Conflict.md": prose(0) + prose("there", 1)})
    finding = case.see(vault.root)
    if case.way == "--accept":
        case.follow("--accept")
        return
    case.told("Rename it")
    (vault.root / finding["path"]).rename(vault.root / "from the phone.md")


@scenario("sync.conflict")
def test_a_copy_of_a_branch(case, vault):
    vault.put({".git/refs/heads/main": "a" * 40, f".git/refs/heads/main{TAG}": "b" * 40})
    finding = case.see(vault.root)
    case.told("delete it")
    (vault.root / finding["path"]).unlink()


@scenario("sync.database", "exclude", "--accept")
def test_a_live_database(case, vault, request):
    database = sqlite3.connect(vault.root / "index.db")
    request.addfinalizer(database.close)
    database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
    case.see(vault.root)
    if case.way == "exclude":
        add_the_line(case, vault)
    else:
        case.follow("--accept")


@scenario("sync.nested")
def test_two_sync_tools(case, vault):
    case.see(vault.put({".sync_1a.db": ""}).root)
    case.told("Use only one")
    (vault.root / ".sync_1a.db").unlink()


@scenario("sync.nested")
def test_a_synced_repository(case, vault):
    need_programs("git")
    git(vault, "init")
    case.see(vault.root)
    add_the_line(case, vault)


@scenario("sync.placeholder")
def test_a_note_that_is_only_in_the_cloud(case, vault):
    case.see(vault.put({".far.md.icloud": "bplist00"}).root)
    case.told("downloaded")
    (vault.root / ".far.md.icloud").unlink()
    vault.put({"far.md": prose("far")})


@scenario("sync.temp")
def test_what_a_transfer_left(case, vault):
    finding = case.see(vault.put({"topic-0/.syncthing.note-0.md.tmp": "half"}).root)
    case.told("delete it")
    (vault.root / finding["path"]).unlink()


@scenario("sync.stalled", "push", "--accept")
def test_commits_that_were_never_pushed(case, tmp_path, days_pass):
    need_programs("git")
    vault = PlainFolder(tmp_path / "home" / "My notes")
    git(vault, "init", "--bare", "../remote.git")
    git(vault, "init")
    git(vault, "remote", "add", "backup", "../remote.git")
    git(vault, "add", "-A")
    git(vault, "-c", "user.name=Mo", "-c", "user.email=mo@example.invalid", "commit", "-m", "Notes")
    days_pass(8)
    case.see(vault.root)
    case.follow(case.way)


@scenario("sync.stalled", "resume", "--accept")
def test_a_folder_that_syncthing_has_paused(case, vault, machine):
    config = machine.home / ".local/state/syncthing/config.xml"
    config.parent.mkdir(parents=True)
    config.write_text(
        f'<configuration version="37"><folder id="notes" path="{vault.root}">'
        "<paused>true</paused></folder></configuration>"
    )
    vault.run("workspace", "set", "ask-syncthing", "off")
    case.see(vault.root)
    if case.way == "resume":
        case.told("Resume it")
        config.write_text(config.read_text().replace("true", "false"))
    else:
        case.follow("--accept")


@scenario("workspace.offline", "restore", "forget")
def test_a_protected_folder_that_was_deleted(case, vault):
    for note in vault.notes:
        case.must_return(note.read_text(), unless="forget")
    shutil.rmtree(vault.root)
    case.folders.append(vault.root)
    case.see(None, "--all")
    case.follow(case.way)


@scenario("workspace.offline")
def test_a_protected_workspace_that_was_deleted(case, outl, tmp_path):
    outl.run("daily", "append", "--text", "water the ferns")
    outl.run("workspace", "set", "history", "on")
    outl.run("doctor")
    shutil.rmtree(outl.root)
    case.must_return("water the ferns")
    case.folders.append(tmp_path / "rescued")
    case.see(None, "--all")
    case.follow("restore", DIR=tmp_path / "rescued")
    case.follow("forget")


@scenario("workspace.offline", "--missing", "forget ~")
def test_a_listed_folder_that_was_deleted(case, tmp_path):
    vault = Vault(tmp_path / "home" / "My notes", is_protected=False)
    outl("workspace", "add", vault.root)
    shutil.rmtree(vault.root)
    case.see(None, "--all")
    case.follow(case.way)


@scenario("workspace.offline", "bring back", "forget")
def test_a_folder_that_was_emptied_with_local_copies_off(case, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTL_LOCAL_COPIES", "off")
    vault = PlainFolder(tmp_path / "vault")
    outl("workspace", "add", vault.root)
    vault.report()
    (vault.root / "Welcome.md").unlink()
    case.see(None, "--all")
    if case.way == "forget":
        case.follow("forget")
    else:
        case.told("bring the files back")
        vault.put({"Welcome.md": "# Welcome\n"})


@scenario("workspace.offline")
def test_a_folder_that_was_renamed(case, vault):
    renamed = vault.root.rename(vault.root.with_name("Notes 2026"))
    case.see(vault.root)
    case.follow()
    case.look_at(renamed, "--all")


@scenario("workspace.offline", "mount", "forget")
def test_a_drive_that_is_unplugged(case, mounts, tmp_path):
    image = mounts.drive()
    vault = Vault(mounts.plug(image, tmp_path / "drive") / "notes")
    mounts.unplug(tmp_path / "drive")
    case.must_return(prose(0), unless="forget")
    case.folders.append(vault.root)
    case.see(None, "--all")
    if case.way == "mount":
        case.told("mount that")
        mounts.plug(image, tmp_path / "drive")
    else:
        case.follow("forget")


@scenario("workspace.offline")
def test_a_misspelt_name(case, vault):
    vault.run("name", "set", "garden")
    case.see("gardne")
    assert "garden" in case.follow()
    case.look_at("garden")


@scenario("doctor.incomplete")
def test_a_check_that_cannot_read_what_it_needs(case, outl, machine, permissions_apply):
    (machine.store / "actors").chmod(0)
    case.see(outl.root)
    case.told("permissions")
    (machine.store / "actors").chmod(0o700)


@pytest.mark.parametrize("place", ["deleted", "emptied", "unknown name"])
def test_init_is_no_answer_to_a_workspace_that_is_not_there(outl, place, no_children):
    outl.run("daily", "append", "--text", "water the ferns")
    shutil.rmtree(outl.root)
    if place == "emptied":
        outl.root.mkdir()
    if place == "unknown name":
        outl.root = "gardne"

    outl.run("page", "list", status=1)

    assert "outl init" not in outl.stderr
    assert ("workspace list" if place == "unknown name" else "outl doctor") in outl.stderr

"""Losses that look like something harmless, and damage that hides typed text."""

import os
import shutil
import subprocess
import time

import pytest

from outl_fs.device.store import DeviceStore
from outl_fs.history.opening import open_history
from tests.support.folders import TAG, PlainFolder
from tests.support.machine import Machine
from tests.support.needs import need_programs, without_privileges
from tests.support.vault import Vault, prose


@pytest.fixture
def vault(tmp_path):
    return Vault(tmp_path / "vault")


@pytest.mark.parametrize("name", ["logseq/pages/{}.md", "ops/ops-runbook-{}.md"])
def test_notes_in_a_folder_that_is_named_like_an_apps_own(vault, name):
    vault.put({name.format(n): prose(f"more {n}") for n in range(20)}).report()
    shutil.rmtree(vault.root / name.partition("/")[0])
    assert vault.problems() == [("file.deleted", "error")]


def test_a_sidecar_excuses_nothing_where_there_are_no_logs(vault, outl):
    for number in range(6):
        outl.run("page", "create", f"p{number}", "--content", f'{{"text": "page {number}"}}')
    shutil.copytree(outl.root / "pages", vault.root / "pages")
    vault.report()
    for page in vault.root.glob("pages/*.md"):
        page.unlink()
    assert vault.problems() == [("file.deleted", "error")]


def test_committing_a_wipe_does_not_excuse_it(vault):
    need_programs("git")
    (vault.root / ".stfolder").rmdir()
    commit = "git add -A; git -c user.name=A -c user.email=a@example.invalid commit -qm backup"
    subprocess.run(f"git init -q; {commit}", shell=True, cwd=vault.root, check=True)
    vault.report()
    for note in vault.notes[:8]:
        note.unlink()
    subprocess.run(commit, shell=True, cwd=vault.root, check=True)
    assert vault.problems() == [("file.deleted", "error")]


def test_a_file_of_an_unknown_type_is_emptied(vault):
    vault.put({"tool.py": prose("code")}).report()
    assert vault.put({"tool.py": ""}).problems() == [("file.emptied", "error")]
    vault.run("salvage")
    assert (vault.root / "tool.py").read_text() == prose("code")


def test_a_few_words_go_with_a_time_that_goes_back(vault):
    note = vault.notes[0]
    note.write_text(prose(0).rsplit(" ", 3)[0] + "\n")
    os.utime(note, (note.stat().st_mtime - 3600,) * 2)
    assert vault.problems() == [("file.rolled-back", "error")]


def test_text_that_only_a_wiped_version_had_is_missed(vault):
    note = vault.notes[0]
    roll_back = vault.append(note, "\0" * 20 + prose("typed"))
    assert vault.problems() == [("file.zeroed", "error")]
    roll_back(old_time=False)
    assert vault.problems() == [("file.truncated", "warn")]
    vault.run("salvage")
    assert (note.read_text(), vault.problems()) == (prose(0) + prose("typed"), [])


def test_text_typed_into_a_wiped_utf16_note_stays_readable(vault):
    good = prose("wide").encode("utf-16")
    vault.put({"wide.md": good}).report()
    typed = "call the dentist, é\n".encode("utf-16")[2:]
    vault.put({"wide.md": good[:100] + bytes(60) + good[160:] + typed}).run("salvage")
    assert (vault.root / "wide.md").read_text("utf-16").endswith("call the dentist, é\n")
    assert (vault.root / "wide-recovered.md").read_bytes() == good
    assert vault.problems() == []


def test_an_edit_that_kept_the_size_and_time_is_not_overwritten(vault):
    note = vault.put({"pay.md": "pay 100 to Bob\n"}).root / "pay.md"
    os.utime(note, (1.7e9, 1.7e9))
    vault.report()
    note.write_text("pay 900 to Ann\n")
    os.utime(note, (1.7e9, 1.7e9))
    vault.run("salvage")
    assert note.read_text() == "pay 900 to Ann\n"
    assert (vault.root / "pay-recovered.md").read_text() == "pay 100 to Bob\n"


@pytest.mark.parametrize("is_protected", [True, False])
def test_a_line_typed_after_a_doubling_leaves_its_twin_in_place(tmp_path, is_protected):
    vault = Vault(tmp_path / "vault", is_protected=is_protected)
    note, again = vault.notes[0], prose(0).splitlines(keepends=True)[3]
    note.write_text(prose(0) * 2)
    vault.report()
    note.write_text(again + prose(0) * 2)
    vault.run("salvage")
    assert note.read_text() == again + prose(0)
    # Without history, the backup has the only copy of what the file was.
    assert DeviceStore().backups.survey()[0][-1].only_copy is not is_protected


@pytest.mark.parametrize("version", ["1", "3"])
def test_forgetting_another_version_ends_no_loss(vault, version):
    note = vault.notes[0]
    roll_back = vault.append(note, prose("typed"))
    vault.report()
    roll_back()
    vault.report()
    vault.append(note, prose("later", 1))
    vault.run("history", "forget", str(note), "--version", version, "--confirm")
    assert vault.problems() == [("file.rolled-back", "error")]
    vault.run("salvage")
    assert note.read_text() == prose(0) + prose("typed") + prose("later", 1)


def test_rot_that_a_command_meets_is_still_a_finding(vault):
    with open_history(vault.state) as history:
        history.database.execute("UPDATE contents SET data = x'00'")
    assert vault.refusal("history", "show", str(vault.notes[0])) == "HISTORY_DAMAGED"
    assert vault.problems() == [("history.damaged", "warn")]


def test_a_transfer_hides_nothing_of_that_name_elsewhere(vault):
    vault.put({"a/index.md": prose("a"), "b/index.md": prose("b")}).report()
    vault.put({"a/.syncthing.index.md.tmp": "half", "b/index.md": ""})
    assert vault.problems() == [("file.emptied", "error")]


def test_an_attachment_that_cannot_be_read_is_said_not_to_be_covered(vault, machine):
    (vault.put({"scan.raw": b"pixels"}).root / "scan.raw").chmod(0)
    user = Machine(machine.home, without_privileges())
    assert "not covered: 1 file that could not" in user.run("doctor", vault.root).stdout


def test_restore_does_not_write_on_the_mount_point_of_an_unplugged_drive(vault, mounts):
    point = mounts.plug(mounts.drive(), vault.root / "drive")
    vault.put({"drive/a.md": prose("a")}).report()
    (point / "a.md").unlink()
    vault.report()
    mounts.unplug(point)
    vault.run("history", "restore", str(point / "a.md"), status=1)
    assert os.listdir(point) == []


@pytest.mark.parametrize("is_protected", [True, False])
def test_an_overwrite_in_which_both_sides_rewrote_one_line(tmp_path, is_protected):
    vault = Vault(tmp_path / "vault", is_protected=is_protected)
    note, (_, *rest) = vault.notes[0], prose(0).splitlines(keepends=True)
    note.write_text(prose("here", 1) + "".join(rest) + prose("added", 12))
    vault.report()
    note.write_text(prose("there", 1) + "".join(rest))
    assert vault.problems() == [("file.overwritten", "warn")]


def test_two_devices_start_the_same_daily_note(vault):
    vault.put({"today.md": prose("morning", 20)}).report()
    assert vault.put({"today.md": prose("phone", 8)}).problems() == [("file.overwritten", "warn")]
    vault.run("salvage")
    assert (vault.root / "today.md").read_text() == prose("morning", 20) + prose("phone", 8)


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_conflict_copy_that_had_the_notes_text_is_deleted(vault, is_merged):
    note = vault.notes[0]
    vault.append(note, prose("ours", 4))
    vault.report()
    copy = note.rename(note.with_stem(note.stem + TAG))
    note.write_text(prose(0) + prose("theirs", 2))
    assert vault.problems() == [("sync.conflict", "error")]
    if is_merged:
        vault.append(note, prose("ours", 4))
    copy.unlink()
    assert vault.problems() == ([] if is_merged else [("file.overwritten", "warn")])
    vault.run("salvage")
    assert all(prose(*each) in note.read_text() for each in (("ours", 4), ("theirs", 2)))


def test_a_few_words_are_undone_just_after_a_salvage(vault):
    note = vault.notes[0]
    note.write_text(prose(0) + "- buy milk\n")
    vault.report()
    note.write_text("-")
    vault.run("salvage")
    time.sleep(0.02)  # A file's time can lag the clock by a tick.
    note.write_text(prose(0))
    assert vault.problems() == []


def test_forgetting_says_what_it_gives_up_and_points_at_no_unrelated_note(vault):
    for note in vault.notes[:2]:
        note.write_text("-\n")
    said = vault.run("history", "forget", str(vault.notes[0]), "--confirm").decode()
    assert vault.notes[1].name not in said
    assert "gives up the lost text of 1 file" in vault.stderr


def test_a_bare_doctor_checks_the_protected_folder_that_it_is_run_in(vault, machine):
    vault.notes[0].write_text("-")
    assert "file.truncated" in machine.run("doctor", cwd=vault.notes[0].parent).stdout


def test_the_day_after_a_note_that_is_down_to_a_dash_comes_back(tmp_path):
    archived = f".stversions/a~{time.strftime('%Y%m%d-%H%M%S')}.md"
    vault = PlainFolder(tmp_path / "vault", {"a.md": "-\n", archived: prose("a")})
    assert "outl salvage" in vault.text()
    vault.run("salvage")
    assert (vault.root / "a.md").read_text() == prose("a")

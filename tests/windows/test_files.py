"""Files that are open, read-only, behind a junction or a long path, or changed unseen."""

import os
import sqlite3
import stat
import time
from pathlib import Path

import pytest

from outl_fs.conflicts import contents
from outl_fs.doctor.accepting import state_of
from outl_fs.errors import Skipped, explain
from outl_fs.folders.known import has_files
from outl_fs.history.opening import HistoryDamaged, damaged_files, open_history
from outl_fs.history.writing import FolderWriter
from outl_fs.move.preflight import check_copyable
from outl_fs.sync.changes import Added, Changed
from outl_fs.sync.scan import Scanner
from outl_fs.sync.scan_cache import ScanCache, state_from
from outl_fs.system import durable, patient
from outl_fs.system.attributes import Attributes, attributes_for
from outl_fs.system.files import lstat, native_path, read_file, read_with_status, signature
from outl_fs.system.trees import whole_tree
from tests.support.folders import PlainFolder
from tests.support.windows_rules import limit_paths, make_junction


@pytest.fixture
def note(tmp_path):
    (tmp_path / "vault").mkdir()
    (tmp_path / "vault/a.md").write_bytes(b"old")
    return tmp_path / "vault/a.md"


@pytest.fixture
def meanwhile(monkeypatch):
    """Runs something at the second pause, and makes no pause take time."""

    def arrange(action=lambda: None):
        pauses = []

        def sleep(seconds):
            pauses.append(seconds)
            if len(pauses) == 2:
                action()

        monkeypatch.setattr(time, "sleep", sleep)

    return arrange


def scan(root):
    cache = ScanCache(root.parent / "state")
    found = Scanner(cache, ()).run(root, lambda path: False)
    cache.save()
    return found


CHANGES = {
    "replace": lambda note: durable.replace_file(note, b"new", attributes_for(note)),
    "rename": lambda note: patient.rename(note, note.with_name("b.md")),
    "delete": patient.unlink,
    "delete its folder": lambda note: patient.rmtree(note.parent),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_waits_for_a_program_that_has_the_file_open(note, meanwhile, change):
    with note.open() as file:
        meanwhile(file.close)
        CHANGES[change](note)
    assert read_file(note, 9) != b"old"


@pytest.mark.parametrize("change", CHANGES)
def test_a_file_that_stays_open_is_named_with_the_true_cause(note, meanwhile, change):
    meanwhile()
    with note.open(), pytest.raises(OSError, match="has it open") as raised:
        CHANGES[change](note)
    error = explain(raised.value)
    assert (error.code, error.message) == ("BUSY", f"{note}: Another program has it open")
    assert "permissions" not in error.hint
    assert (os.listdir(note.parent), note.read_bytes()) == (["a.md"], b"old")


@pytest.mark.parametrize("change", ["replace", "delete"])
def test_what_is_saved_during_the_wait_is_kept(note, meanwhile, change):
    with note.open("ab") as file:
        meanwhile(lambda: (file.write(b" and more"), file.close()))
        with pytest.raises(OSError, match="has it open"):
            CHANGES[change](note)
    assert note.read_bytes() == b"old and more"


def test_reading_a_file_that_a_program_has_to_itself(note, meanwhile):
    import _winapi

    handle = _winapi.CreateFile(str(note), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    meanwhile()
    with pytest.raises(OSError, match="has it open"):
        read_file(note, 9)
    meanwhile(lambda: _winapi.CloseHandle(handle))
    assert read_file(note, 9) == b"old"


def test_a_read_only_copy_is_retired(note):
    note.chmod(stat.S_IREAD)
    contents.remove(contents.contents_of(note.parent))
    assert not note.parent.exists()


def test_a_read_only_note_is_replaced_and_stays_read_only(note):
    note.chmod(stat.S_IREAD)
    CHANGES["replace"](note)
    assert (note.read_bytes(), note.stat().st_mode & stat.S_IWRITE) == (b"new", 0)


def test_a_new_file_gets_its_time_and_never_replaces_one(note):
    other = note.with_name("b.md")
    assert durable.create_file(other, b"new", Attributes(mode=0o444, mtime_ns=10**18))
    assert (other.stat().st_mtime_ns, other.stat().st_mode & stat.S_IWRITE) == (10**18, 0)
    assert not durable.create_file(note, b"new")
    assert (sorted(os.listdir(note.parent)), note.read_bytes()) == (["a.md", "b.md"], b"old")


def test_a_junction_is_never_walked_copied_or_deleted_through(note, tmp_path, monkeypatch):
    folder = tmp_path / "synced/notes (conflicted copy)"
    folder.mkdir(parents=True)
    make_junction(monkeypatch, folder / "link", note.parent)
    assert [node.path for node in whole_tree(folder)] == [folder, folder / "link"]
    assert list(scan(folder).files()) == []
    assert has_files(folder)
    accepted = state_of(folder)
    os.utime(folder / "link/a.md", (1e9, 1e9))
    assert state_of(folder) == accepted
    for retired in (folder, folder / "link"):
        with pytest.raises(Skipped, match="is a link"):
            contents.contents_of(retired)
    with pytest.raises(Exception, match="is a junction"):
        check_copyable(folder)
    assert (folder / "link/a.md").read_bytes() == b"old"


def test_a_note_with_a_long_path_is_seen_replaced_and_deleted(note, monkeypatch):
    root, path = note.parent, "/".join(["d" * 100] * 3) + "/deep.md"
    limit_paths(monkeypatch)
    scan(root)
    writer = FolderWriter(root, lambda prefix: False)
    writer.write(path, None, b"first")
    with pytest.raises(FileNotFoundError):
        os.stat(root / path)
    assert [(type(each), each.path) for each in scan(root).changes][-1] == (Added, path)
    writer.write(path, b"first", b"second")
    assert writer.read(path) == b"second"
    contents.remove(contents.contents_of(root / ("d" * 100)))
    assert os.listdir(root) == ["a.md"]


def test_a_long_path_on_a_share_gets_its_own_prefix():
    long = "\\server\\share\\" + "d" * 250
    assert native_path(f"\\{long}/a.md") == f"\\\\?\\UNC{long}\\a.md"
    assert native_path(Path("\\\\?\\UNC\\server\\share\\a.md")) == "\\\\server\\share\\a.md"


def test_a_change_that_keeps_size_and_mtime_is_seen(note):
    os.utime(note, ns=(10**18, 10**18))
    before = lstat(note)
    scan(note.parent)
    for _ in range(10_000):  # Until the clock has ticked.
        note.write_bytes(b"new")
        os.utime(note, ns=(10**18, 10**18))
        if lstat(note).st_ctime_ns != before.st_ctime_ns:
            break
    assert signature(lstat(note)) != signature(before)
    [change] = scan(note.parent).changes
    assert isinstance(change, Changed)
    assert change.before != change.after == state_from(read_with_status(note, 9)[1])


def test_our_own_unfinished_query_does_not_keep_a_damaged_history_in_place(tmp_path):
    def read_until_the_damage(history):
        rows = history.database.execute("SELECT name FROM sqlite_master")
        next(rows)
        raise sqlite3.DatabaseError("database disk image is malformed")

    with pytest.raises(HistoryDamaged), open_history(tmp_path) as history:
        read_until_the_damage(history)
    assert len(damaged_files(tmp_path)) == 1


def test_the_hint_for_an_impossible_date_gives_a_command(tmp_path, no_children):
    vault = PlainFolder(tmp_path / "my vault", {"a.md": "a\n", "b.md": "b\n"})
    os.utime(vault.root / "a.md", (1, 1))
    command = f'Get-Item -Force -LiteralPath "{vault.root / "a.md"}" | ForEach-Object {{'
    assert command in vault.one("file.bad-time")["hint"]
    os.utime(vault.root / "b.md", (1, 1))
    assert f'-File -LiteralPath "{vault.root}" | Where-Object' in vault.one("file.bad-time")["hint"]

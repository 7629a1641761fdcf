"""The changes that a scan reports against the last saved one."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from outl_fs.sync.changes import Added, Changed, Moved, Removed
from outl_fs.sync.scan import Scanner
from outl_fs.sync.scan_cache import ScanCache
from outl_fs.system.files import signature
from outl_fs.system.globs import path_matcher
from tests.support.needs import without_privileges


class Folder:
    def __init__(self, directory):
        self.root, self.state = directory / "notes", directory / "state"
        self.put({"a.md": "alpha", "in/b.md": "beta", "in/deep/photo.jpg": "pixels"})

    def put(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def move(self, old, new):
        os.rename(self.root / old, self.root / new)

    def scan(self, ignore=(), save=True, **options):
        cache = ScanCache(self.state)
        scan = Scanner(cache, (), **options).run(self.root, path_matcher(ignore))
        if save:
            cache.save()
        return scan

    def changes(self, **options):
        found = []
        for change in self.scan(**options).changes:
            if isinstance(change, Moved):
                found.append((Moved, change.old_path, change.path))
            # The clock's tick can make a file that was only just written look changed.
            elif not isinstance(change, Changed) or change.before != change.after:
                found.append((type(change), change.path))
        return found


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    folder.scan()
    return folder


def test_a_first_scan_adds_every_regular_file_and_keeps_nothing_until_it_is_saved(tmp_path):
    folder = Folder(tmp_path)
    folder.put({".git/HEAD": "ref", ".stversions/a.md": "old", ".syncthing.c.md.tmp": "half"})
    (folder.root / "link.md").symlink_to("a.md")
    scan = folder.scan(save=False)
    assert scan.is_first and not folder.state.exists()
    assert [change.path for change in scan.changes] == ["a.md", "in/b.md", "in/deep/photo.jpg"]
    status = (folder.root / "a.md").stat()
    assert scan.changes[0] == Added(
        "a.md", (5, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    )
    assert folder.scan().is_first
    assert not folder.scan().is_first
    assert folder.changes() == []


def test_the_second_scan_of_an_empty_folder_is_not_the_first(tmp_path):
    folder = Folder(tmp_path)
    shutil.rmtree(folder.root)
    folder.root.mkdir()
    assert [folder.scan().is_first for _ in range(2)] == [True, False]


@pytest.mark.parametrize("afresh", [False, True])
def test_each_kind_of_change_is_reported_once(folder, afresh):
    folder.put({"new.pdf": "%PDF", "in/deep/photo.jpg": "other pixels"})
    (folder.root / "a.md").unlink()
    folder.move("in/b.md", "c.md")
    assert folder.changes(afresh=afresh) == [
        (Removed, "a.md"),
        (Moved, "in/b.md", "c.md"),
        (Changed, "in/deep/photo.jpg"),
        (Added, "new.pdf"),
    ]
    assert folder.changes() == []


def test_the_files_of_a_renamed_folder_moved_and_those_of_a_deleted_one_are_removed(folder):
    folder.move("in", "out")
    assert folder.changes() == [
        (Moved, "in/b.md", "out/b.md"),
        (Moved, "in/deep/photo.jpg", "out/deep/photo.jpg"),
    ]
    shutil.rmtree(folder.root / "out")
    assert folder.changes() == [(Removed, "out/b.md"), (Removed, "out/deep/photo.jpg")]
    assert folder.changes() == []


def test_a_path_can_be_left_and_taken_between_two_scans(folder):
    folder.move("a.md", "in/b.md")
    folder.put({"a.md": "a new note"})
    assert folder.changes() == [(Removed, "in/b.md"), (Moved, "a.md", "in/b.md"), (Added, "a.md")]


def test_a_file_that_is_saved_by_replacing_it_changed(folder):
    folder.put({"a.new": "alpha, edited"})
    folder.move("a.new", "a.md")
    assert folder.changes() == [(Changed, "a.md")]


@pytest.mark.parametrize("glob", ["in", "deep", "*.md", "*"])
def test_what_is_ignored_is_not_removed_and_is_compared_once_it_is_seen_again(folder, glob):
    assert folder.changes(ignore=[glob]) == []
    (folder.root / "in/b.md").unlink()
    assert folder.changes() == [(Removed, "in/b.md")]


def test_a_file_that_became_a_placeholder_is_not_removed(folder):
    (folder.root / "a.md").unlink()
    shutil.rmtree(folder.root / "in")
    folder.put({".a.md.icloud": "", ".in.icloud": ""})
    assert folder.changes() == []


def test_a_root_that_is_away_removes_nothing(folder, tmp_path):
    folder.root.rename(tmp_path / "away")
    assert folder.changes() == []


@pytest.mark.parametrize("mode", [0o000, 0o400])
def test_a_denied_folder_removes_nothing(folder, mode):
    script = """
import sys
from pathlib import Path
from outl_fs.sync.scan import Scanner
from outl_fs.sync.scan_cache import ScanCache
cache = ScanCache(Path(sys.argv[2]))
scan = Scanner(cache, ()).run(Path(sys.argv[1]), lambda path: False)
cache.save()
print(bool(scan.unreadable), [each for each in scan.changes if each.path.startswith("in/")])
"""
    (folder.root / "in").chmod(mode)
    command = [*without_privileges(), sys.executable, "-c", script, folder.root, folder.state]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (folder.root / "in").chmod(0o700)
    assert printed == "True []\n"
    assert folder.changes() == []


def test_odd_names_and_dates_are_kept(folder):
    name = os.fsdecode(b"caf\xe9/\xff.md")
    folder.put({name: ""})
    os.utime(folder.root / name, (0, 2**33 + 2**31))
    assert folder.changes() == [(Added, name)]
    assert folder.changes() == []
    assert folder.scan().empty == {name: None}


@pytest.mark.parametrize("content", [b"", b"\x94\xc4\x01a\xc4\x00\x80\xc2", "text", None])
def test_a_damaged_record_never_invents_a_removal(folder, content):
    with closing(sqlite3.connect(folder.state / "scan-2.sqlite")) as database, database:
        database.execute("UPDATE directories SET files = ?", [content])
    assert {kind for kind, _ in folder.changes()} == {Added}


def test_version_1_is_imported_once_with_the_folders_that_are_not_seen(tmp_path):
    folder = Folder(tmp_path)
    folder.put({"was-emptied.md": ""})
    folder.state.mkdir()
    rows = {
        "": {"a.md": "", "was-emptied.md": {"signature": "", "emptied_at": 7}},
        "in/": {"b.md": signature((folder.root / "in/b.md").stat())},
        "odd/": ["not", "a", "record"],
    }
    with closing(sqlite3.connect(folder.state / "scan-1.sqlite")) as database, database:
        database.execute("CREATE TABLE directories (path PRIMARY KEY, files)")
        for prefix, files in rows.items():
            row = json.dumps(prefix), json.dumps(files)
            database.execute("INSERT INTO directories VALUES (?, ?)", row)
    folder.put({"a.md": "", "in/b.md": ""})
    scan = folder.scan(ignore=["in"])
    assert not scan.is_first and scan.empty["a.md"] and scan.empty["was-emptied.md"] == 7
    assert os.listdir(folder.state) == ["scan-2.sqlite"]
    assert folder.scan().empty["in/b.md"]


def test_an_unplugged_drive_inside_the_folder_removes_nothing(folder, mounts):
    drive, point = mounts.drive(), folder.root / "drive"
    mounts.plug(drive, point)
    folder.put({"drive/a.md": "alpha", "drive/in/b.md": "beta"})
    assert folder.changes() == [(Added, "drive/a.md"), (Added, "drive/in/b.md")]
    mounts.unplug(point)
    assert folder.changes() == []
    point.rmdir()
    assert folder.changes() == []
    mounts.plug(drive, point)
    assert folder.changes() == []


def test_a_file_too_recent_for_a_coarse_clock_is_reported_as_changed_next_time(folder, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("outl_fs.system.files._COARSE_NS", 1)
        patched.setattr("outl_fs.system.files._SETTLING_NS", 10**12)
        folder.scan()
    assert [type(change) for change in folder.scan().changes] == [Changed] * 3


def test_a_directory_of_many_long_names_shows_just_what_changed(tmp_path):
    root, state = tmp_path / "root", tmp_path / "state"
    root.mkdir()
    names = [f"{number:04} {'é' * 60}.bin" for number in range(2000)]
    for name in names:
        (root / name).touch()

    def changed_paths():
        cache = ScanCache(state)
        scan = Scanner(cache, ()).run(root, lambda path: False)
        cache.save()
        assert [path for path, _ in scan.files()] == sorted(os.listdir(root))
        return sorted(each.path for each in scan.changes if each.path not in rechecked(scan))

    def rechecked(scan):
        return {each.path for each in scan.rechecked}

    assert changed_paths() == names
    (root / names[1999]).write_text("longer")
    assert changed_paths() == [names[1999]]
    (root / names[700]).unlink()
    (root / "1500.bin").write_text("new")
    assert changed_paths() == [names[700], "1500.bin"]

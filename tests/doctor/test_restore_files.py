"""`outl restore` on backups of files in a user's folder."""

import shutil

import pytest

from outl_fs.backup.model import FileChange, digest
from outl_fs.device.store import DeviceStore
from tests.support.machine import age


@pytest.fixture
def page(tmp_path):
    path = tmp_path / "drive" / "page.md"
    path.parent.mkdir()
    path.write_bytes(b"before")
    return path


def change(path, content):
    after = None if content is None else digest(content)
    DeviceStore().backups.save([FileChange(path, after)], "reconcile")
    if content is None:
        path.unlink()
    else:
        path.write_bytes(content)


@pytest.mark.parametrize("content", [b"after", None])
def test_a_file_comes_back_with_its_mode_and_time(machine, page, content):
    page.chmod(0o640)
    age(page, 3)
    before = page.stat()
    change(page, content)
    assert "put back 1 file" in machine.run("restore").stdout
    assert page.read_bytes() == b"before"
    assert (page.stat().st_mode, page.stat().st_mtime_ns) == (before.st_mode, before.st_mtime_ns)
    assert machine.data("restore")["actions"][0]["detail"] == "already in place"


def test_a_created_file_is_removed_and_that_can_be_undone(machine, page):
    created = page.with_name("new.md")
    change(created, b"new")
    undo = machine.data("restore")["backup_id"]
    assert not created.exists()
    assert machine.data("restore", "--list")["backups"][0]["origin"] == "automatic"
    machine.run("restore", undo)
    assert created.read_bytes() == b"new"


def test_a_file_changed_since_is_left_alone(machine, page):
    change(page, b"after")
    page.write_bytes(b"newer")
    outcome = machine.data("restore")
    assert (outcome["skipped"], outcome["backup_id"]) == (1, None)
    assert page.read_bytes() == b"newer"


def test_a_missing_folder_is_not_created(machine, page):
    change(page, None)
    shutil.rmtree(page.parent)
    assert "drive is mounted" in machine.run("restore", status=1).stdout
    assert not page.parent.exists()

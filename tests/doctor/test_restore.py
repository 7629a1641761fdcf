"""`outl restore`."""

from pathlib import Path

import pytest

from outl_fs.backup.model import ARCHIVE_NAME, SUMMARY_NAME, Origin, RecordChange
from outl_fs.device.store import DeviceStore


@pytest.fixture
def dropped(machine, tmp_path):
    """A binding that a repair has dropped: its path, its bytes and the backup's directory."""
    binding = machine.plant_binding(tmp_path / "gone")
    content = binding.read_bytes()
    backup = machine.doctor("--repair", status=0)["repair"]["backup_dir"]
    assert not binding.exists()
    return binding, content, Path(backup)


def test_restoring_twice_is_the_same_as_restoring_once(machine, dropped):
    binding, content, backup = dropped
    first, second = machine.data("restore"), machine.data("restore")
    assert first["restored_from"] == second["restored_from"] == backup.name
    assert (first["repaired"], second["repaired"], second["failed"]) == (1, 0, 0)
    assert binding.read_bytes() == content


def test_the_next_repair_does_not_undo_the_undo(machine, dropped):
    binding, content, _ = dropped
    machine.run("restore")
    assert machine.doctor("--repair", status=0)["repair"]["actions"] == []
    assert binding.read_bytes() == content


def test_a_newer_record_is_left_and_named(machine, dropped):
    binding, content, _ = dropped
    newer = content.replace(b"/gone\n", b"/elsewhere\n")
    binding.write_bytes(newer)
    assert f"{binding.name} is newer than the backup" in machine.run("restore").stdout
    assert binding.read_bytes() == newer


def test_a_bare_restore_passes_over_housekeeping(machine, dropped):
    binding, content, backup = dropped
    DeviceStore().backups.save([RecordChange("actors/other", b"")], "tidy", Origin.AUTOMATIC)
    assert machine.data("restore")["restored_from"] == backup.name
    assert machine.binding_files() == [binding]
    assert binding.read_bytes() == content


def test_a_bare_restore_takes_the_latest_and_an_id_takes_any(machine, dropped, tmp_path):
    first, _, backup = dropped
    second = machine.plant_binding(tmp_path / "also-gone")
    latest = machine.doctor("--repair", status=0)["repair"]["backup_id"]
    listed = machine.data("restore", "--list")["backups"]
    assert [each["id"] for each in listed] == [latest, backup.name]
    machine.run("restore")
    assert machine.binding_files() == [second]
    machine.run("restore", backup.name)
    assert machine.binding_files() == sorted([first, second])


@pytest.mark.parametrize("arguments", [[], ["20200101T000000Z"]], ids=str)
def test_a_backup_that_does_not_exist_is_an_error(machine, arguments):
    assert machine.error("restore", *arguments)["code"] == "BACKUP_NOT_FOUND"


@pytest.mark.parametrize("name", [ARCHIVE_NAME, SUMMARY_NAME])
def test_a_damaged_backup_is_named_and_restores_nothing(machine, dropped, name):
    binding, _, backup = dropped
    (backup / name).write_bytes((backup / name).read_bytes()[:20])
    error = machine.error("restore")
    assert error["code"] == "BACKUP_DAMAGED"
    assert str(backup / name) in error["message"]
    assert not binding.exists()

"""Which backups a repair prunes."""

import time

import pytest

from outl_fs.backup.model import SUMMARY_NAME, FileChange, RecordChange
from outl_fs.device.store import DeviceStore
from tests.support.machine import with_id

RECORD = RecordChange("actors/example", b"actor=01ARZ3NDEKTSV4RRFFQ69G5FAV\n")


def backup_aged(days, change=RECORD):
    backup, _ = DeviceStore().backups.save([change], "doctor --repair")
    older = backup._replace(created=time.time() - days * 86400)
    (backup.directory / SUMMARY_NAME).write_bytes(older.to_bytes())
    return backup.directory


@pytest.mark.parametrize(
    ("ages", "pruned"),
    [([100] * 10, 0), ([13] * 12, 0), ([100] * 12, 2), ([15, 13] + [1] * 10, 1)],
    ids=["ten old", "twelve young", "twelve old", "either side of 14 days"],
)
def test_a_backup_goes_only_when_old_and_outside_the_newest_ten(machine, ages, pruned):
    backups = [backup_aged(days) for days in ages]
    assert len(with_id(machine.doctor(status=0), "device.backup-old")) == pruned
    assert all(backup.exists() for backup in backups)
    machine.run("doctor", "--repair")
    assert [backup for backup in backups if backup.exists()] == backups[pruned:]


def test_the_only_copy_of_some_text_goes_only_when_asked(machine, tmp_path):
    page = tmp_path / "page.md"
    page.write_text("- written nowhere else\n")
    precious = backup_aged(100, FileChange(page, None, only_copy=True))
    newest = [backup_aged(1) for _ in range(10)]
    machine.run("doctor", "--repair")
    assert precious.exists()
    machine.run("doctor", "--repair", "--force", "--only", "device.backup-old")
    assert not precious.exists()
    assert all(backup.exists() for backup in newest)


def test_an_unreadable_backup_is_reported_and_never_pruned(machine):
    damaged, *_ = [backup_aged(100) for _ in range(11)]
    (damaged / SUMMARY_NAME).write_text("{")
    report = machine.doctor("--repair", "--force", status=0)
    assert [each["path"] for each in with_id(report, "device.backup-unreadable")] == [str(damaged)]
    assert damaged.exists()

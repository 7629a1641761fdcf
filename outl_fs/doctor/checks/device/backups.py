"""Retention of our own backups."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from outl_fs.backup.store import BackupStore, expired
from outl_fs.device.gc import is_abandoned
from outl_fs.doctor.commands import device_repair_command
from outl_fs.doctor.context import DeviceContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.errors import Skipped
from outl_fs.repair.model import Repair, RepairKind, Unattended
from outl_fs.system.files import status_of

PRUNE_BACKUP = RepairKind(
    "prune_backup", "delete", "deleted", "expired backup", unattended=Unattended.ALWAYS
)


OLD_BACKUP = Kind(
    "device.backup-old",
    severities=(Severity.INFO,),
    many="backups have expired",
    cause="A backup is over 14 days old and outside the newest 10.",
    cure="`outl doctor --repair` deletes it; one that holds the only copy of text needs `--force`.",
)
UNREADABLE_BACKUP = Kind(
    "device.backup-unreadable",
    severities=(Severity.WARN,),
    many="backups cannot be read",
    cause="A backup is damaged, or was made by a newer outl-fs.",
    cure="Upgrade outl-fs, or unzip what you need and delete that folder.",
)


def check_backups(device: DeviceContext) -> Iterator[Finding]:
    shelf = device.store.backups
    backups, unreadable = shelf.survey()
    for path, error in unreadable.items():
        hint = error.hint
        if error.code == "BACKUP_DAMAGED":
            hint += " Take what you need from it, then delete the folder."
        yield UNREADABLE_BACKUP.finding(error.message, path=str(path), hint=hint)
    for backup in expired(backups, time.time()):
        message = f"backup {backup.id} has expired"
        if backup.only_copy and not device.options.force:
            yield OLD_BACKUP.finding(
                f"{message}, but is kept: it holds text that may exist nowhere else",
                path=str(backup.directory),
                hint="`outl doctor --repair --force --only device.backup-old` deletes it.",
            )
        else:
            yield _removable(shelf, backup.directory, message)
    for directory in filter(is_abandoned, shelf.unfinished()):
        yield _removable(shelf, directory, f"{directory} is a backup that was never finished")


def _removable(shelf: BackupStore, directory: Path, message: str) -> Finding:
    path = str(directory)
    remove = partial(_remove, shelf, directory)
    repair = Repair(PRUNE_BACKUP, path, f"delete the backup {directory.name}", remove)
    hint = f"{device_repair_command(OLD_BACKUP)} deletes it."
    return OLD_BACKUP.finding(message, path=path, hint=hint, repair=repair)


def _remove(shelf: BackupStore, directory: Path) -> None:
    if status_of(directory) is None:
        raise Skipped(f"{directory} is already gone")
    shelf.remove(directory)


CHECKS = (Check("Device", check_backups, (OLD_BACKUP, UNREADABLE_BACKUP)),)

"""Choosing the backup to undo, and undoing it."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from outl_fs.api.here import folder_here
from outl_fs.api.locate import Notify
from outl_fs.backup.model import Backup
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.refresh import follow_plain_folders
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders.backups import Owner
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.presence import look_at
from outl_fs.repair.engine import Action, Outcome, Status
from outl_fs.repair.undo import (
    ALREADY_IN_PLACE,
    Undo,
    carry_out_undo,
    part_of,
    plan_undo,
    preview_undo,
)
from outl_fs.system.files import real_path


def choose(store: DeviceStore, backup_id: str | None, folder: Path | None) -> Undo:
    return plan_undo(store, backup_id, _owner_at(store, folder) if folder else None)


def choose_here(store: DeviceStore, notify: Notify) -> Undo:
    """The latest command that a person ran, passing over those that changed only other folders.

    It is undone whole, unlike with a folder that is named, as a repair also mends device records.
    """
    folder = folder_here(store)
    latest = store.backups.find(None, lambda _: True)
    if folder is None or latest is None:
        return plan_undo(store, None)
    owner = _owner_at(store, folder)

    def is_wanted(backup: Backup) -> bool:
        if backup.workspace == owner.root or not (backup.folders or backup.workspace):
            return True
        return _may_hold(store, backup, owner)

    backup = store.backups.find(None, is_wanted)
    elsewhere = f"`outl undo {latest.id}` undoes the latest command, which was in another folder."
    if backup is None:
        raise OutlError("BACKUP_NOT_FOUND", f"there is nothing to undo for {folder}", elsewhere)
    if backup.id != latest.id:
        notify([elsewhere])
    return plan_undo(store, backup.id)


def preview(store: DeviceStore, undo: Undo) -> list[Action]:
    if undo.renamed_in is None:
        return preview_undo(store, undo)
    from outl_fs.rename.reversal import Reversal

    return Reversal(store, undo, undo.renamed_in).preview()


def carry_out(store: DeviceStore, undo: Undo) -> Outcome:
    if undo.renamed_in is None:
        return carry_out_undo(store, undo)
    # Imported late: no other undo needs the link parsers or the history.
    from outl_fs.api.history import record_history
    from outl_fs.rename.reversal import Reversal

    reversal = Reversal(store, undo, undo.renamed_in)
    return reversal.carry_out(partial(record_history, store, reversal.root))


def is_undone(undo: Undo, outcome: Outcome) -> bool:
    """A file that has changed since is rightly left, but half a rename breaks links."""
    if outcome.tally(Status.FAILED):
        return False
    left = (each for each in outcome.actions if each.status is not Status.DONE)
    return undo.renamed_in is None or all(each.detail == ALREADY_IN_PLACE for each in left)


def list_backups(store: DeviceStore, folder: Path | None) -> tuple[list[Backup], list[str]]:
    """Newest first, with a notice for each that cannot be read."""
    backups, unreadable = store.backups.survey()
    if folder:
        owner = _owner_at(store, folder)
        backups = [backup for backup in backups if _may_hold(store, backup, owner)]
    return backups[::-1], [str(error) for error in unreadable.values()]


def _may_hold(store: DeviceStore, backup: Backup, owner: Owner) -> bool:
    with suppress(OSError, OutlError):
        return bool(part_of(store, backup, owner))
    return True


def _owner_at(store: DeviceStore, path: Path) -> Owner:
    """The folder at a path, as backups know it. It need not be there."""
    catalog = Catalog(store)
    if catalog.file.exists():
        # A plain folder that release 0.1 catalogued gets its record here, and its backups with it.
        with suppress(OSError, OutlError):
            follow_plain_folders(catalog)
    look, folders = look_at(store, path), KnownFolders(store)
    if look.is_present:
        return Owner(real_path(path), folders.find(path))
    return Owner(look.root, next(reversed(folders.at(look.root)), None))

"""Erasing what this device keeps of a folder. The folder itself is never touched."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.model import Backup, SavedFile
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders.backups import BackupFolders, Owner
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.record import WITNESS_RECORD_NAME, KnownFolder
from outl_fs.folders.upgrade import old_state_directory
from outl_fs.system import durable, patient
from outl_fs.system.files import entries_of, status_of


class Purge(NamedTuple):
    """Everything that is kept of one folder."""

    folders: list[KnownFolder]
    directories: list[Path]  # Those that are filed by its path.
    backups: list[Backup]
    shared_backups: list[tuple[Backup, list[SavedFile]]]  # With the files that go from each.

    @property
    def erased(self) -> list[Path]:
        witnesses = [folder.witness_directory for folder in self.folders if folder.has_witness]
        state = [folder.state_directory for folder in self.folders]
        return [*witnesses, *state, *self.directories, *(each.directory for each in self.backups)]

    @property
    def trimmed(self) -> list[Path]:
        return [backup.directory for backup, _ in self.shared_backups]


def plan_purge(store: DeviceStore, folders: list[KnownFolder], owner: Owner) -> Purge:
    by_path = [store.cache_for(owner.root), old_state_directory(store, owner.root)]
    directories = [] if owner.is_replaced else [each for each in by_path if status_of(each)]
    purge = Purge(folders, directories, [], [])
    owners = [owner._replace(known=folder) for folder in folders] or [owner]
    for backup in store.backups.survey()[0]:
        origin = BackupFolders(store, backup)
        try:
            files = [each for each in store.backups.files_in(backup) if not each.in_store]
        except (OSError, OutlError):
            files = []  # It cannot be trimmed, so it goes if it was made for this folder.
        ours = [file for file in files if any(origin.belongs_to(file, each) for each in owners)]
        if ours and len(ours) < len(files):
            purge.shared_backups.append((backup, ours))
        elif ours or (not files and any(map(origin.was_made_for, owners))):
            purge.backups.append(backup)
    return purge


def carry_out_purge(store: DeviceStore, purge: Purge) -> None:
    # The records go last: they are what a second run would find the rest by.
    for backup in purge.backups:
        store.backups.remove(backup.directory)
    for backup, files in purge.shared_backups:
        store.backups.remove_files(backup, files)
    for directory in purge.directories:
        patient.rmtree(directory)
    for folder in purge.folders:
        erase_folder(store, folder)


def erase_folder(store: DeviceStore, folder: KnownFolder) -> None:
    """Its witness, then its state and its record."""
    erase_witness(folder)
    KnownFolders(store).remove(folder)


def erase_witness(folder: KnownFolder) -> None:
    if not folder.has_witness:
        return
    # The text goes first, so that a kill leaves none that belongs to nobody.
    for entry in entries_of(folder.witness_directory):
        if entry.name != WITNESS_RECORD_NAME:
            patient.unlink(entry.path)
    patient.rmtree(folder.witness_directory)
    durable.sync_directory(folder.witness_directory.parent)


def erase_kept_edits(folder: KnownFolder) -> None:
    with suppress(FileNotFoundError):
        patient.rmtree(folder.kept_edits_directory)


def erase_caches(store: DeviceStore, root: str, folder: KnownFolder | None) -> None:
    """The index, and the scans, whose file names can say as much as notes do."""
    patient.rmtree(store.cache_for(root), ignore_errors=True)
    directories = [old_state_directory(store, root)]
    if folder:
        directories.append(folder.state_directory)
    for directory in directories:
        for scan in directory.glob("scan-*"):
            with suppress(FileNotFoundError):
                patient.unlink(scan)

"""Undoing a command from its backup, without ever overwriting something newer."""

import errno
import os
import stat
import sys
from collections.abc import Collection
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from outl_fs.backup.archive import ArchiveReader
from outl_fs.backup.model import (
    ARCHIVE_NAME,
    Backup,
    DirectoryChange,
    FileChange,
    Origin,
    SavedFile,
    file_digest,
)
from outl_fs.device.bindings import parse_binding
from outl_fs.device.store import DeviceStore
from outl_fs.errors import Skipped
from outl_fs.repair.engine import Outcome, carry_out
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.system.attributes import apply_attributes
from outl_fs.system.durable import replace_file, sync_directory
from outl_fs.system.files import NO_FOLLOW, status_of

RESTORE_RECORD = RepairKind("restore_record", "put back", "put back", "record")
RESTORE_FILE = RepairKind("restore_file", "put back", "put back", "file")
REMOVE_FILE = RepairKind("remove_file", "remove", "removed", "created file")
RESTORE_DIRECTORY = RepairKind("restore_directory", "put back", "put back", "folder")
REMOVE_DIRECTORY = RepairKind("remove_directory", "remove", "removed", "created folder")

ALREADY_IN_PLACE = "already in place"


def restore(store: DeviceStore, backup: Backup) -> Outcome:
    with closing(ArchiveReader(backup.directory / ARCHIVE_NAME)) as archive:
        restorer = _RecordRestorer(store, archive)
        directories = _DirectoryRestorer(archive.entries)
        files = [
            Repair(
                RESTORE_RECORD,
                str(Path(store.directory, entry.path)),
                f"put back {entry.path}",
                partial(restorer.put_back, entry),
            )
            if entry.in_store
            else _file_repair(archive, entry, directories.expected)
            for entry in archive.entries
            if not entry.is_directory
        ]
        repairs = [*directories.creations(), *files, *directories.removals()]
        workspace = Path(backup.workspace) if backup.workspace else None
        outcome = carry_out(store, repairs, f"restore {backup.id}", Origin.AUTOMATIC, workspace)
        directories.finish()
        return outcome


def _file_repair(archive: ArchiveReader, entry: SavedFile, expected: Collection[Path]) -> Repair:
    path = Path(entry.path)
    changes: tuple[FileChange, ...] = ()
    # A file that will be left alone needs no backup, and an unreadable one would cancel the rest.
    with suppress(OSError, Skipped):
        if path.parent not in expected or path.parent.exists():
            _require_untouched(entry)
        changes = (FileChange(path, entry.before),)
    kind = RESTORE_FILE if entry.before else REMOVE_FILE
    apply = partial(_put_file_back, archive, entry, is_backed_up=bool(changes))
    return Repair(kind, entry.path, f"{kind.verb} {path}", apply, changes)


def _require_same_parent(entry: SavedFile) -> None:
    path = Path(entry.path)
    if entry.real_parent not in (None, os.path.realpath(path.parent)):
        raise Skipped(f"a symbolic link now leads {path.parent} elsewhere, and is not followed")
    if not path.parent.is_dir():
        # Making the folder could put files on the mount point of an unplugged drive.
        raise FileNotFoundError(errno.ENOENT, "The folder is missing", str(path.parent))


def _require_untouched(entry: SavedFile) -> None:
    path = Path(entry.path)
    _require_same_parent(entry)
    current = file_digest(path)
    if current == entry.before:
        raise Skipped(ALREADY_IN_PLACE)
    if current != entry.after:
        raise Skipped(f"{path} has changed since the backup, and was left as it is")


def _put_file_back(archive: ArchiveReader, entry: SavedFile, *, is_backed_up: bool) -> None:
    path = Path(entry.path)
    _require_untouched(entry)
    if not is_backed_up:
        raise Skipped(f"{path} changed during the restore, and was left as it is")
    if entry.before is None:
        path.unlink()
        sync_directory(path.parent)
    else:
        replace_file(path, archive.pieces(entry), entry.attributes)


class _DirectoryRestorer:
    def __init__(self, entries: list[SavedFile]) -> None:
        directories = [entry for entry in entries if entry.is_directory]
        self._entries = sorted(directories, key=lambda entry: Path(entry.path))
        self._made: list[SavedFile] = []
        self.expected = {Path(entry.path) for entry in directories if entry.before}

    def creations(self) -> list[Repair]:
        return [self._repair(entry) for entry in self._entries if entry.before]

    def removals(self) -> list[Repair]:
        return [self._repair(entry) for entry in reversed(self._entries) if not entry.before]

    def _repair(self, entry: SavedFile) -> Repair:
        path, remains = Path(entry.path), bool(entry.before)
        is_needed = os.path.lexists(path) != remains
        changes = (DirectoryChange(path, remains),) if is_needed else ()
        kind = RESTORE_DIRECTORY if remains else REMOVE_DIRECTORY
        apply = partial(self._put_back, entry)
        return Repair(kind, entry.path, f"{kind.verb} {path}", apply, changes)

    def _put_back(self, entry: SavedFile) -> None:
        path = Path(entry.path)
        if not entry.before and not os.path.lexists(path):
            raise Skipped(ALREADY_IN_PLACE)
        _require_same_parent(entry)
        status = status_of(path)
        if status is None:
            path.mkdir(0o700)
            self._made.append(entry)
        elif not stat.S_ISDIR(status.st_mode) or (not entry.before and os.listdir(path)):
            raise Skipped(f"{path} has changed since the backup, and was left as it is")
        elif entry.before:
            raise Skipped(ALREADY_IN_PLACE)
        else:
            path.rmdir()
        sync_directory(path.parent)

    def finish(self) -> None:
        """Last, because filling a directory changes its time, and its mode may forbid that."""
        if sys.platform == "win32":
            return
        for entry in reversed(self._made):
            with suppress(OSError):
                descriptor = os.open(entry.path, os.O_RDONLY | os.O_DIRECTORY | NO_FOLLOW)
                apply_attributes(descriptor, entry.attributes)
                os.close(descriptor)


class _RecordRestorer:
    def __init__(self, store: DeviceStore, archive: ArchiveReader) -> None:
        self._store = store
        self._archive = archive
        self._bound: set[tuple[str, str | None]] | None = None

    def put_back(self, entry: SavedFile) -> None:
        """The file is written anew, which gives a binding a fresh 30 days."""
        content = b"".join(self._archive.pieces(entry))
        current = self._store.read(entry.path)
        if current == content:
            raise Skipped(ALREADY_IN_PLACE)
        path = self._store.path_of(entry.path)
        if current is None and self._actor_is_bound(entry.path, content):
            raise Skipped(f"{path} stays out: its actor has been bound again since")
        if current is not None or not self._store.create(entry.path, content):
            raise Skipped(f"{path} is newer than the backup, and was left as it is")

    def _actor_is_bound(self, name: str, content: bytes) -> bool:
        # Listed on first use, when the store's lock is held.
        if self._bound is None:
            self._bound = {(each.workspace_key, each.actor) for each in self._store.bindings()}
        saved = parse_binding(name, content, 0)
        return saved.actor is not None and (saved.workspace_key, saved.actor) in self._bound

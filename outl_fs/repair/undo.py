"""Undoing a command from its backup, without ever overwriting something newer."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.archive import ArchiveReader
from outl_fs.backup.model import (
    ARCHIVE_NAME,
    Backup,
    DirectoryChange,
    FileChange,
    MoveChange,
    Origin,
    SavedFile,
    file_digest,
)
from outl_fs.device.bindings import parse_binding
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, Skipped
from outl_fs.folders.backups import BackupFolders, Owner
from outl_fs.repair.engine import Action, Outcome, attempt, carry_out
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.repair.moving import is_there, move, path_after, require_movable
from outl_fs.system import patient
from outl_fs.system.attributes import apply_attributes
from outl_fs.system.durable import make_directories, replace_file, sync_directory
from outl_fs.system.files import NO_FOLLOW, native_path, real_path, status_of

RESTORE_RECORD = RepairKind("restore_record", "put back", "put back", "record")
RESTORE_FILE = RepairKind("restore_file", "put back", "put back", "file")
REMOVE_FILE = RepairKind("remove_file", "remove", "removed", "created file")
RESTORE_DIRECTORY = RepairKind("restore_directory", "put back", "put back", "folder")
REMOVE_DIRECTORY = RepairKind("remove_directory", "remove", "removed", "created folder")
RESTORE_NAME = RepairKind("restore_name", "put back", "put back", "name")

ALREADY_IN_PLACE = "already in place"


class Undo(NamedTuple):
    """What to put back from one backup."""

    backup: Backup
    files: list[SavedFile]  # Each with the path that it has now, if its folder has moved.
    folders: list[Path]  # The roots that those lie in.
    renamed_in: Path | None = None  # The vault, if the command changed names.


def plan_undo(store: DeviceStore, backup_id: str | None, owner: Owner | None = None) -> Undo:
    """That backup, or else the latest command that a person ran. With `owner`, only its part."""

    def is_wanted(backup: Backup) -> bool:
        return owner is None or bool(part_of(store, backup, owner))

    backup = store.backups.find(backup_id, is_wanted)
    hint = "`outl undo --list` shows every backup."
    if backup is None:
        wanted = f"no backup {backup_id}" if backup_id else "nothing to undo"
        where = f"for {owner.root}" if owner and not backup_id else f"in {store.backups.directory}"
        raise OutlError("BACKUP_NOT_FOUND", f"there is {wanted} {where}", hint)
    files = store.backups.files_in(backup)
    has_moves = any(file.moved_to for file in files)
    # A backup of the device's own records is no folder's, so one that is named needs no owner.
    if owner and not (backup_id and all(file.in_store for file in files)):
        files = part_of(store, backup, owner)
        if not files:
            message = f"backup {backup.id} holds nothing of {owner.root}"
            raise OutlError("BACKUP_NOT_FOUND", message, f"Leave out -w to undo it. {hint}")
    if owner and has_moves and not any(file.moved_to for file in files):
        message = f"backup {backup.id} renamed nothing in {owner.root}"
        raise OutlError("BACKUP_NOT_FOUND", message, f"Leave out -w to undo it. {hint}")
    origin = BackupFolders(store, backup)
    # With -w, the folder that was named is meant, even if it only took another's place.
    if owner is None:
        origin.follow_renames()
    files = _after_renames([_followed(origin, file) for file in files])
    old_roots = list(backup.folders) or filter(None, [backup.workspace])
    roots = sorted({origin.present_path(root) for root in old_roots})
    if len(roots) > 1:
        roots = [root for root in roots if any(_lies_in(file, root) for file in files)]
    vault = origin.present_path(backup.workspace) if has_moves and backup.workspace else None
    return Undo(backup, files, roots, vault)


def _lies_in(file: SavedFile, root: Path) -> bool:
    return Path(file.path).is_relative_to(root)


def part_of(store: DeviceStore, backup: Backup, owner: Owner) -> list[SavedFile]:
    origin = BackupFolders(store, backup)
    with closing(ArchiveReader(backup.directory / ARCHIVE_NAME)) as archive:

        def is_its_binding(file: SavedFile) -> bool:
            content = b"".join(archive.pieces(file))
            return parse_binding(file.path, content, 0).root == owner.root

        records = [file for file in archive.entries if file.in_store]
        if not origin.was_made_for(owner):
            records = list(filter(is_its_binding, records))
        return records + [file for file in archive.entries if origin.belongs_to(file, owner)]


def _followed(origin: BackupFolders, file: SavedFile) -> SavedFile:
    if file.in_store:
        return file
    parent = str(origin.present_path(file.real_parent)) if file.real_parent else None
    moved_to = str(origin.present_path(file.moved_to)) if file.moved_to else None
    path = str(origin.present_path(file.path))
    return file._replace(path=path, real_parent=parent, moved_to=moved_to)


def _after_renames(files: list[SavedFile]) -> list[SavedFile]:
    """Each with the path that the command's renames, as far as they were made, have given it.

    An undo is then like the command itself: contents first, and names last.
    """
    made: dict[str, str] = {}

    def in_present_folder(path: str) -> Path:
        return Path(path_after(made, Path(path).parent.as_posix()), Path(path).name)

    for file in reversed(files):
        if file.moved_to:
            old, new = in_present_folder(file.path), in_present_folder(file.moved_to)
            with suppress(OSError):
                if is_there(new, old) and not is_there(old, new):
                    made[Path(file.path).as_posix()] = Path(file.moved_to).as_posix()
    if not made:
        return files
    followed = []
    for file in files:
        if file.moved_to:
            path, moved_to = in_present_folder(file.path), str(in_present_folder(file.moved_to))
        else:
            path, moved_to = Path(path_after(made, Path(file.path).as_posix())), None
        followed.append(
            file._replace(path=str(path), real_parent=str(path.parent), moved_to=moved_to)
        )
    return followed


def preview_undo(store: DeviceStore, undo: Undo) -> list[Action]:
    """What `carry_out_undo` would do. Nothing is changed."""
    actions = []
    with closing(ArchiveReader(undo.backup.directory / ARCHIVE_NAME)) as archive:
        records, directories = _RecordRestorer(store, archive), _DirectoryRestorer(undo.files)
        by_path = {_path_of(store, file): file for file in undo.files if not file.moved_to}
        renamed = {file.path: file for file in undo.files if file.moved_to}
        for repair in _repairs(store, undo, archive, records, directories):
            file = (renamed if repair.kind is RESTORE_NAME else by_path)[repair.path]
            if file.moved_to:
                look = partial(require_renamed, Path(file.moved_to), Path(file.path))
            elif file.in_store:
                look = partial(records.require_vacant, file)
            elif file.is_directory:
                look = partial(_require_needed, repair)
            else:
                look = partial(_require_restorable, file, directories.expected)
            actions.append(attempt(repair._replace(apply=look)))
    return actions


def carry_out_undo(
    store: DeviceStore,
    undo: Undo,
    first: Sequence[Repair] = (),
    before_renames: Callable[[], None] = lambda: None,
) -> Outcome:
    """`first` are more repairs for the same backup. `before_renames` may raise Skipped."""
    with closing(ArchiveReader(undo.backup.directory / ARCHIVE_NAME)) as archive:
        records, directories = _RecordRestorer(store, archive), _DirectoryRestorer(undo.files)
        repairs = _repairs(store, undo, archive, records, directories, before_renames)
        workspace = undo.folders[0] if len(undo.folders) == 1 else None
        command = f"undo {undo.backup.id}"
        outcome = carry_out(store, [*first, *repairs], command, Origin.AUTOMATIC, workspace)
        directories.finish()
        return outcome


def _path_of(store: DeviceStore, file: SavedFile) -> str:
    return str(store.directory / file.path) if file.in_store else file.path


def _repairs(
    store: DeviceStore,
    undo: Undo,
    archive: ArchiveReader,
    records: "_RecordRestorer",
    directories: "_DirectoryRestorer",
    before_renames: Callable[[], None] = lambda: None,
) -> list[Repair]:
    repairs, renames = directories.creations(), []
    for file in undo.files:
        root = max((root for root in undo.folders if _lies_in(file, root)), default=None)
        if file.in_store:
            put_back = partial(records.put_back, file)
            description = f"put back {file.path}"
            repairs.append(Repair(RESTORE_RECORD, _path_of(store, file), description, put_back))
        elif file.moved_to:
            repair = _name_repair(Path(file.moved_to), Path(file.path), before_renames)
            renames.append(repair._replace(folder=root))
        elif not file.is_directory:
            repairs.append(_file_repair(archive, file, directories.expected)._replace(folder=root))
    return repairs + renames + directories.removals()


def _name_repair(present: Path, old: Path, before_renames: Callable[[], None]) -> Repair:
    def put_back() -> None:
        require_renamed(present, old)
        before_renames()
        make_directories(old.parent, private=False)
        move(present, old)

    changes: tuple[MoveChange, ...] = ()
    with suppress(OSError, Skipped):
        require_renamed(present, old)
        changes = (MoveChange(present, old),)
    return Repair(RESTORE_NAME, str(old), f"rename {present} back to {old}", put_back, changes)


def require_renamed(present: Path, old: Path) -> None:
    if is_there(old, present) and not is_there(present, old):
        raise Skipped(ALREADY_IN_PLACE)
    require_movable(present, old)


def _require_needed(repair: Repair) -> None:
    if not repair.changes:
        raise Skipped(ALREADY_IN_PLACE)


def _require_restorable(file: SavedFile, expected: Collection[Path]) -> None:
    """`expected` are the directories that will have been put back by then."""
    parent = Path(file.path).parent
    if parent not in expected or parent.exists():
        _require_untouched(file)


def _file_repair(archive: ArchiveReader, entry: SavedFile, expected: Collection[Path]) -> Repair:
    path = Path(entry.path)
    changes: tuple[FileChange, ...] = ()
    # A file that will be left alone needs no backup, and an unreadable one would cancel the rest.
    with suppress(OSError, Skipped):
        _require_restorable(entry, expected)
        changes = (FileChange(path, entry.before),)
    kind = RESTORE_FILE if entry.before else REMOVE_FILE
    apply = partial(_put_file_back, archive, entry, is_backed_up=bool(changes))
    return Repair(kind, entry.path, f"{kind.verb} {path}", apply, changes)


def _require_same_parent(entry: SavedFile) -> None:
    path = Path(entry.path)
    if entry.real_parent not in (None, real_path(path.parent)):
        raise Skipped(f"a symbolic link now leads {path.parent} elsewhere, and is not followed")
    if not os.path.isdir(native_path(path.parent)):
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
        raise Skipped(f"{path} changed during the undo, and was left as it is")
    if entry.before is None:
        patient.unlink(path)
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
        is_needed = os.path.lexists(native_path(path)) != remains
        changes = (DirectoryChange(path, remains),) if is_needed else ()
        kind = RESTORE_DIRECTORY if remains else REMOVE_DIRECTORY
        apply = partial(self._put_back, entry)
        return Repair(kind, entry.path, f"{kind.verb} {path}", apply, changes)

    def _put_back(self, entry: SavedFile) -> None:
        path = Path(entry.path)
        if not entry.before and not os.path.lexists(native_path(path)):
            raise Skipped(ALREADY_IN_PLACE)
        _require_same_parent(entry)
        status = status_of(path)
        if status is None:
            os.mkdir(native_path(path), 0o700)
            self._made.append(entry)
        elif not stat.S_ISDIR(status.st_mode) or (
            not entry.before and os.listdir(native_path(path))
        ):
            raise Skipped(f"{path} has changed since the backup, and was left as it is")
        elif entry.before:
            raise Skipped(ALREADY_IN_PLACE)
        else:
            patient.rmdir(path)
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

    def require_vacant(self, entry: SavedFile) -> None:
        content = b"".join(self._archive.pieces(entry))
        current = self._store.read(entry.path)
        if current == content:
            raise Skipped(ALREADY_IN_PLACE)
        if current is not None:
            raise self._is_newer(entry)
        if self._actor_is_bound(entry.path, content):
            path = self._store.path_of(entry.path)
            raise Skipped(f"{path} stays out: a newer record uses the same log")

    def put_back(self, entry: SavedFile) -> None:
        """The file is written anew, which gives a binding a fresh 30 days."""
        self.require_vacant(entry)
        if not self._store.create(entry.path, b"".join(self._archive.pieces(entry))):
            raise self._is_newer(entry)

    def _is_newer(self, entry: SavedFile) -> Skipped:
        path = self._store.path_of(entry.path)
        return Skipped(f"{path} is newer than the backup, and was left as it is")

    def _actor_is_bound(self, name: str, content: bytes) -> bool:
        # Listed on first use, when the store's lock is held.
        if self._bound is None:
            self._bound = {(each.workspace_key, each.actor) for each in self._store.bindings()}
        saved = parse_binding(name, content, 0)
        return saved.actor is not None and (saved.workspace_key, saved.actor) in self._bound

"""The directory of backups: adding to it, listing it, and what may leave it."""

import os
import re
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from outl_fs.backup.model import (
    ARCHIVE_NAME,
    SUMMARY_NAME,
    Backup,
    Change,
    FileChange,
    Origin,
    SavedFile,
)
from outl_fs.errors import OutlError, explain
from outl_fs.system.durable import make_directories, sync_directory, write_new
from outl_fs.system.files import entries_of, status_of
from outl_fs.system.markers import enclosing_workspace
from outl_fs.system.times import DAY

KEEP_NEWEST = 10
KEEP_SECONDS = 14 * DAY
_ID = r"\d{8}T\d{6}Z(-\d+)?"
_UNFINISHED = r"\.unfinished-[0-9a-f]{16}"


def expired(backups: Sequence[Backup], now: float) -> list[Backup]:
    """Those of `backups`, oldest first, that are both old and outside the newest ten."""
    return [backup for backup in backups[:-KEEP_NEWEST] if now - backup.created > KEEP_SECONDS]


class BackupStore:
    def __init__(self, directory: Path, may_hold_text_of: Callable[[str], bool]) -> None:
        self.directory = directory
        self._may_hold_text_of = may_hold_text_of

    def save(
        self,
        changes: Sequence[Change],
        command: str,
        origin: Origin = Origin.PERSON,
        workspace: Path | None = None,
    ) -> tuple[Backup, list[SavedFile]]:
        """Return only once the backup is whole and on disk."""
        from outl_fs.backup.archive import write_archive

        self._refuse_if_inside(workspace)
        has_files = any(isinstance(each, FileChange) for each in changes)
        if has_files and not self._may_hold_text_of(os.path.realpath(workspace or "")):
            raise OutlError(
                "BACKUP_DIR_NEEDED",
                "local copies are off, and this must back up note text first",
                "Set OUTL_BACKUP_DIR to a folder outside the workspace that may hold it.",
            )
        make_directories(self.directory)
        staging = self._unfinished_name()
        staging.mkdir(0o700)
        try:
            entries = write_archive(staging / ARCHIVE_NAME, changes)
            only_copy = any(isinstance(each, FileChange) and each.only_copy for each in changes)
            root = None if workspace is None else str(workspace)
            backup = Backup(staging, time.time(), command, origin, root, len(entries), only_copy)
            write_new(staging / SUMMARY_NAME, backup.to_bytes())
            sync_directory(staging)
            directory = self._publish(staging, backup.created)
        except BaseException as error:
            shutil.rmtree(staging, ignore_errors=True)
            if isinstance(error, OSError) and error.filename is None:
                error.filename = str(self.directory)
            raise
        return backup._replace(directory=directory), entries

    def _refuse_if_inside(self, workspace: Path | None) -> None:
        directory = Path(os.path.realpath(self.directory))
        root = workspace and Path(os.path.realpath(workspace))
        # A home is checked like any folder, yet it is where the state directory has to be.
        is_home = str(root) == os.path.realpath(os.path.expanduser("~"))
        inside = root if root and not is_home and directory.is_relative_to(root) else None
        if inside := inside or enclosing_workspace(directory):
            raise OutlError(
                "STORE_IN_WORKSPACE",
                f"a backup in {self.directory} would be inside {inside} and travel with it",
                "Point OUTL_DEVICE_DIR at a folder that is not synced.",
            )

    def _unfinished_name(self) -> Path:
        return self.directory / f".unfinished-{os.urandom(8).hex()}"

    def _publish(self, staging: Path, created: float) -> Path:
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(created))
        directory, number = self.directory / stamp, 1
        while True:
            try:
                staging.rename(directory)
                break
            except OSError:
                if status_of(directory) is None:
                    raise
            number += 1
            directory = self.directory / f"{stamp}-{number}"
        sync_directory(self.directory)
        return directory

    def _named(self, pattern: str) -> list[Path]:
        return [
            Path(entry.path)
            for entry in entries_of(self.directory)
            if re.fullmatch(pattern, entry.name) and entry.is_dir(follow_symlinks=False)
        ]

    def survey(self) -> tuple[list[Backup], dict[Path, OutlError]]:
        """The backups, oldest first, and those that cannot be read, which are never pruned."""
        backups, unreadable = [], {}
        for directory in self._named(_ID):
            try:
                backups.append(Backup.load(directory))
            except (OSError, OutlError) as error:
                unreadable[directory] = explain(error)
        return sorted(backups, key=lambda backup: backup.created), unreadable

    def find(self, backup_id: str | None) -> Backup:
        """The backup of that id, or else that of the latest command that a person ran."""
        backups, unreadable = self.survey()
        if backup_id is None:
            matching = [backup for backup in backups if backup.origin is Origin.PERSON]
            newest = matching[-1].id if matching else ""
            # Undoing an older command in its place would be a surprise.
            blocking = [error for path, error in unreadable.items() if path.name > newest]
        else:
            matching = [backup for backup in backups if backup.id == backup_id]
            blocking = [error for path, error in unreadable.items() if path.name == backup_id]
        if blocking:
            raise blocking[-1]
        if not matching:
            wanted = f"no backup {backup_id}" if backup_id else "nothing to undo"
            hint = "`outl restore --list` shows every backup."
            raise OutlError("BACKUP_NOT_FOUND", f"there is {wanted} in {self.directory}", hint)
        return matching[-1]

    def unfinished(self) -> list[Path]:
        """What killed commands left. Nothing was changed on the strength of these."""
        return self._named(_UNFINISHED)

    def remove(self, directory: Path) -> None:
        # Renamed first, so that a kill never leaves half a backup under its id.
        doomed = self._unfinished_name()
        directory.rename(doomed)
        shutil.rmtree(doomed)

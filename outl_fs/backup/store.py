"""The directory of backups: adding to it, listing it, and what may leave it."""

import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import closing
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
from outl_fs.system import patient
from outl_fs.system.durable import make_directories, replace_file, sync_directory, write_new
from outl_fs.system.files import entries_of, is_folder, real_path, status_of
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
    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def save(
        self,
        changes: Sequence[Change],
        command: str,
        origin: Origin = Origin.PERSON,
        workspace: Path | None = None,
        folders: dict[str, str] | None = None,
    ) -> tuple[Backup, list[SavedFile]]:
        """Return only once the backup is whole and on disk."""
        # Imported late, here and below: every `doctor` lists the backups, and needs no zipfile.
        from outl_fs.backup.archive import write_archive

        self.require_outside(workspace)
        make_directories(self.directory)
        staging = self._unfinished_name()
        staging.mkdir(0o700)
        try:
            entries = write_archive(staging / ARCHIVE_NAME, changes)
            only_copy = any(isinstance(each, FileChange) and each.only_copy for each in changes)
            root = None if workspace is None else str(workspace)
            backup = Backup(
                staging, time.time(), command, origin, root, len(entries), only_copy, folders or {}
            )
            write_new(staging / SUMMARY_NAME, backup.to_bytes())
            sync_directory(staging)
            directory = self._publish(staging, backup.created)
        except BaseException as error:
            patient.rmtree(staging, ignore_errors=True)
            if isinstance(error, OSError) and error.filename is None:
                error.filename = str(self.directory)
            raise
        return backup._replace(directory=directory), entries

    def require_outside(self, workspace: Path | None) -> None:
        """Refuse a folder with which the backups would travel to other devices."""
        directory = Path(real_path(self.directory))
        root = workspace and Path(real_path(workspace))
        # A home is checked like any folder, yet it is where the state directory has to be.
        is_home = str(root) == real_path(os.path.expanduser("~"))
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
                patient.rename(staging, directory)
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
            if re.fullmatch(pattern, entry.name) and is_folder(entry)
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

    def find(self, backup_id: str | None, is_wanted: Callable[[Backup], bool]) -> Backup | None:
        """The backup of that id, or else the latest wanted one of a command that a person ran."""
        backups, unreadable = self.survey()
        if backup_id is None:
            by_people = (each for each in reversed(backups) if each.origin is Origin.PERSON)
            found = next(filter(is_wanted, by_people), None)
            newest = found.id if found else ""
            # Undoing an older command in its place would be a surprise.
            blocking = [error for path, error in unreadable.items() if path.name > newest]
        else:
            found = next((each for each in backups if each.id == backup_id), None)
            blocking = [error for path, error in unreadable.items() if path.name == backup_id]
        if blocking:
            raise blocking[-1]
        return found

    def files_in(self, backup: Backup) -> list[SavedFile]:
        from outl_fs.backup.archive import ArchiveReader

        with closing(ArchiveReader(backup.directory / ARCHIVE_NAME)) as archive:
            return archive.entries

    def remove_files(self, backup: Backup, files: Sequence[SavedFile]) -> None:
        """Erase one folder's files from a backup that also holds another's."""
        from outl_fs.backup.archive import copy_archive

        erased = {file.path for file in files}
        kept = [file for file in self.files_in(backup) if file.path not in erased]
        staging, archive = self._unfinished_name(), backup.directory / ARCHIVE_NAME
        staging.mkdir(0o700)
        try:
            copy_archive(archive, staging / ARCHIVE_NAME, kept)
            patient.replace(staging / ARCHIVE_NAME, archive)
        finally:
            patient.rmtree(staging, ignore_errors=True)
        replace_file(backup.directory / SUMMARY_NAME, backup._replace(files=len(kept)).to_bytes())

    def unfinished(self) -> list[Path]:
        """What killed commands left. Nothing was changed on the strength of these."""
        return self._named(_UNFINISHED)

    def remove(self, directory: Path) -> None:
        # Renamed first, so that a kill never leaves half a backup under its id.
        doomed = self._unfinished_name()
        patient.rename(directory, doomed)
        patient.rmtree(doomed)

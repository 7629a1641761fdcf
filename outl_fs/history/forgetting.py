"""Erasing all that this device keeps of some files: their versions, and their part of backups."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.model import Backup, SavedFile, digest
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders.accepted import accepted_in
from outl_fs.folders.backups import BackupFolders
from outl_fs.folders.purge import erase_caches
from outl_fs.folders.record import KnownFolder
from outl_fs.history.erasing import erase_files, erase_versions
from outl_fs.history.lookup import Lookup, Timeline, is_within
from outl_fs.history.model import Form, Version
from outl_fs.history.opening import damaged_files, open_history
from outl_fs.history.scope import original_of
from outl_fs.history.store import HistoryStore
from outl_fs.system import patient


class Erasure(NamedTuple):
    """What goes from one folder's history."""

    folder: KnownFolder
    files: list[Timeline]  # Each with the versions that go.
    damaged: list[Path]  # No file can be taken out of a damaged history, so it goes whole.


class Forgetting:
    """The plan for one path, which every history at, above or below it may know."""

    def __init__(
        self, store: DeviceStore, path: Path, folders: Sequence[KnownFolder], only: Version | None
    ) -> None:
        """With `only`, just the versions that have the same bytes as that one go."""
        self._store, self.only = store, only
        self._names = {path}
        self._digests: set[str] = set()
        self.related: set[Path] = set()  # Other files that had its path, or have the same bytes.
        self.unsalvaged: set[Path] = set()  # Files whose lost text goes for good with this.
        self.unreadable: list[Path] = []  # Backups that could not be looked into.
        self.erasures = [self._plan_erasure(folder, path) for folder in folders]
        self.backups = list(self._plan_backups())

    @property
    def files(self) -> list[Path]:
        """Where the files are, or last were."""
        paths = {Path(e.folder.root, file.path) for e in self.erasures for file in e.files}
        return sorted(paths)

    @property
    def versions(self) -> int:
        return sum(len(file.versions) for each in self.erasures for file in each.files)

    @property
    def damaged(self) -> list[Path]:
        return [file for each in self.erasures for file in each.damaged]

    def _plan_erasure(self, folder: KnownFolder, whole_path: Path) -> Erasure:
        root = Path(folder.root)
        path = "" if root.is_relative_to(whole_path) else whole_path.relative_to(root).as_posix()
        with open_history(folder.state_directory) as history:
            everything = list(Lookup(history, root).files_within(""))
            once_there = [each for each in everything if each.was_within(path)]
            # A name such as Untitled.md has been many notes', which have gone their own ways.
            files = [each for each in once_there if is_within(each.path, path)] or once_there
            names = {path, *(version.path for each in files for version in each.versions)}
            ids = {each.last.file for each in files}
            others = [each for each in everything if each.last.file not in ids]
            files += [each for each in others if original_of(each.path) in names]
            others = [each for each in others if original_of(each.path) not in names]
            if self.only:
                files = list(_with_only(self.only, files))
            hashes = {version.hash for each in files for version in each.versions if version.size}
            hashes.discard(None)
            for other in others:
                had_the_path = self.only is None and other.was_within(path)
                same = (each for each in other.versions if each.hash in hashes)
                if had_the_path or any(_could_hold_a_secret(history, each) for each in same):
                    self.related.add(root / other.path)
            hashes -= {version.hash for each in others for version in each.versions}
            self._digests.update(map(digest, filter(None, map(history.content, hashes))))
            going = {version.id for each in files for version in each.versions}
            accepted = accepted_in(folder.state_directory)
            for loss in history.losses("is_raised"):
                if loss.good.id in going and loss.key not in accepted:
                    self.unsalvaged.add(root / loss.path)
        names.update(each.path for each in files)
        names -= {version.path for each in others for version in each.versions}
        self._names.update(root / name for name in names)
        return Erasure(folder, files, damaged_files(folder.state_directory))

    def _plan_backups(self) -> Iterator[tuple[Backup, list[SavedFile]]]:
        backups, unreadable = self._store.backups.survey()
        self.unreadable += unreadable
        for backup in backups:
            try:
                saved = self._store.backups.files_in(backup)
            except (OSError, OutlError):
                self.unreadable.append(backup.directory)
                continue
            origin = BackupFolders(self._store, backup)
            if files := [each for each in saved if self._is_wanted(each, origin)]:
                yield backup, files

    def _is_wanted(self, file: SavedFile, origin: BackupFolders) -> bool:
        if file.in_store:
            return False
        if not self._digests.isdisjoint((file.before, file.after)):
            return True
        # Without the content of that one version, a backup of it is known only by its name.
        if self.only and (self._digests or self.related):
            return False
        real = Path(file.real_parent, Path(file.path).name) if file.real_parent else file.path
        path = origin.present_path(str(real))
        original = Path(original_of(path.as_posix()) or path)
        return not self._names.isdisjoint((path, original, *path.parents))

    def carry_out(self) -> None:
        # The versions go last: they are what a second run would find the rest by.
        backups = self._store.backups
        with self._store.lock():
            for directory in backups.unfinished():
                backups.remove(directory)
            for backup, files in self.backups:
                if len(files) < len(backups.files_in(backup)):
                    backups.remove_files(backup, files)
                else:
                    backups.remove(backup.directory)
        for folder, timelines, damaged in self.erasures:
            for file in damaged:
                patient.unlink(file, missing_ok=True)
            erase_caches(self._store, folder.root, folder)
            with open_history(folder.state_directory) as history:
                _erase(history, timelines)
                history.remember("postponed", None)
                history.remember("scan", None)
                # Pages that were split or merged can still hold copies of the rows that they had.
                history.database.commit()
                history.database.execute("VACUUM")


def _could_hold_a_secret(history: HistoryStore, version: Version) -> bool:
    """Unrelated notes that sync has cut to a dash, or wiped, have the same bytes too."""
    return bool(history.text(version).lines) if version.is_text else version.form is Form.OTHER


def _with_only(wanted: Version, files: list[Timeline]) -> Iterator[Timeline]:
    for file in files:
        if versions := [each for each in file.versions if each.hash == wanted.hash]:
            yield Timeline(versions)


def _erase(history: HistoryStore, timelines: list[Timeline]) -> None:
    """A file cannot do without its latest version, so with that it goes whole."""
    ids = {version.id for each in timelines for version in each.versions}
    erase_files(history, [file for file in history.files() if file.latest in ids])
    erase_versions(history, [version for each in timelines for version in each.versions])

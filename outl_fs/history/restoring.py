"""Putting recorded versions back, as repairs. No file is ever deleted."""

import os
import posixpath
import stat
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.model import Change, DirectoryChange, FileChange, digest, file_digest
from outl_fs.errors import OutlError, Skipped, explain
from outl_fs.folders.accepted import accepted_in
from outl_fs.history.lookup import Choice, Lookup, Timeline, is_within, name_below
from outl_fs.history.model import LossKind, Version
from outl_fs.history.store import open_history
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.system import durable
from outl_fs.system.attributes import attributes_for, attributes_to_supersede
from outl_fs.system.files import status_of
from outl_fs.system.text import counted, shell_word

RESTORE_VERSION = RepairKind("restore_version", "restore", "restored", "file")


class Placement(NamedTuple):
    """A version, and where it is to be written."""

    version: Version
    destination: Path
    replaces: bool = False
    problem: str | None = None  # Why it cannot be.


class Restorer:
    """Plans a restore, in the folder itself or else `into` another. Nothing is written yet."""

    def __init__(self, lookup: Lookup, directory: Path, into: Path | None) -> None:
        """`directory` is the folder's state directory."""
        self._lookup, self._directory, self._into = lookup, directory, into
        self.placements: list[Placement] = []
        self.repairs: list[Repair] = []
        self.unchanged = 0  # The files that are as wanted already.
        self.notices: list[str] = []
        self.root = into or lookup.root
        self._new_directories: set[Path] = set()

    def plan(self, path: str, choice: Choice) -> None:
        if self._lookup.files_named(path) and not (self._lookup.root / path).is_dir():
            self._plan_file(path, choice)
        else:
            self._plan_folder(path, choice)

    def _plan_file(self, path: str, choice: Choice) -> None:
        timeline, version = self._lookup.choose(path, choice)
        self._lookup.content(version)
        if self._into:
            self._add(version, self._into / posixpath.basename(path), may_replace=False)
            return
        file = self._lookup.root / timeline.path
        if choice.is_latest and not timeline.is_deleted:
            hint = (
                f"Add --version N or --at WHEN. {self._lookup.listing(timeline.path)} shows them."
            )
            raise OutlError("INVALID_ARG", f"{file} is there, so say which version you want", hint)
        # A deleted file's path may be another file's by now, which was then the one that was named.
        was_named = timeline.path == path and not choice.is_latest
        self._add(version, file, may_replace=was_named or not timeline.is_deleted)

    def _plan_folder(self, path: str, choice: Choice) -> None:
        lookup = self._lookup
        timelines = list(lookup.files_within(path))
        if not timelines:
            raise lookup.unknown(path)
        if not lookup.history.has_contents():
            raise lookup.only_fingerprints(str(lookup.root))
        if choice.number is not None:
            message = f"{lookup.root / path} is a folder, and each file numbers its own versions"
            raise OutlError("INVALID_ARG", message, "Use --at WHEN.")
        if choice.moment is not None:
            chosen = list(self._as_of(timelines, path, choice.moment))
            if not chosen:
                raise lookup.nothing_at(path, choice.moment)
        else:
            chosen = [(each, each.last) for each in self._wanted_now(timelines, path)]
        by_destination: dict[Path, tuple[Timeline, Version]] = {}
        # Of the files that have had one path, the one that has it now, or had it last, wins.
        for timeline, version in sorted(chosen, key=lambda c: (not c[0].is_deleted, c[1].id)):
            by_destination[self._destination(timeline, version, path)] = timeline, version
        for destination, (timeline, version) in sorted(by_destination.items()):
            self._add(version, destination, may_replace=not (self._into or timeline.is_deleted))

    def _as_of(
        self, timelines: list[Timeline], path: str, moment: float
    ) -> Iterator[tuple[Timeline, Version]]:
        for timeline in timelines:
            version = self._lookup.as_of(timeline, moment)
            if version and (is_within(version.path, path) or is_within(timeline.path, path)):
                yield timeline, version

    def _wanted_now(self, timelines: list[Timeline], path: str) -> list[Timeline]:
        """In place, the deleted files. Elsewhere, the folder as it last was, with what it lost."""
        timelines = [each for each in timelines if is_within(each.path, path)] or timelines
        if self._into is None:
            taken = {each.path for each in timelines if not each.is_deleted}
            return [each for each in timelines if each.path not in taken]
        accepted = accepted_in(self._directory)
        deletions = self._lookup.history.losses("is_raised AND kind = ?", LossKind.DELETED)
        lost = {loss.good.file for loss in deletions if loss.key not in accepted}
        wanted = [each for each in timelines if not each.is_deleted or each.last.file in lost]
        if wanted and len(wanted) < len(timelines):
            earlier = counted(len(timelines) - len(wanted), "file")
            self.notices.append(f"this leaves out {earlier} deleted earlier; --at WHEN goes back.")
        return wanted or timelines

    def _destination(self, timeline: Timeline, version: Version, folder: str) -> Path:
        if self._into is None:
            return self._lookup.root / timeline.path
        names = [version.path, *(each.path for each in reversed(timeline.versions))]
        return self._into / name_below(next(n for n in names if is_within(n, folder)), folder)

    def _add(self, version: Version, destination: Path, *, may_replace: bool) -> None:
        try:
            _require_real_place(destination)
            present = file_digest(destination)
            if present and not self._lookup.is_kept(version) and self._is_current(version):
                self.unchanged += 1
                return
            wanted = digest(self._lookup.content(version))
            if present == wanted:
                self.unchanged += 1
                return
            if present and not may_replace:
                raise Skipped(f"another file is at {destination}; use --into with a new folder")
        except Skipped as reason:
            self.placements.append(Placement(version, destination, problem=str(reason)))
            return
        except (OSError, OutlError) as error:
            self.placements.append(Placement(version, destination, problem=explain(error).message))
            return
        is_only_copy = bool(present) and not self._has_copy_of(destination, present)
        changes: list[Change] = [*self._directories_for(destination)]
        changes.append(FileChange(destination, wanted, is_only_copy))
        description = f"restore version {version.number} of {shell_word(destination)}"
        apply = partial(_write, self._directory, version, destination, present)
        self.placements.append(Placement(version, destination, bool(present)))
        self.repairs.append(
            Repair(RESTORE_VERSION, str(destination), description, apply, tuple(changes), self.root)
        )

    def _is_current(self, version: Version) -> bool:
        """For a file whose content is not kept, and may never have been read."""
        history = self._lookup.history
        latest = history.version(history.file(version.file).latest)
        is_alike = latest.hash == version.hash and latest.mtime_ns == version.mtime_ns
        return is_alike and latest.size == version.size and self._into is None

    def _has_copy_of(self, file: Path, sha256: str | None) -> bool:
        history = self._lookup.history
        recorded = history.file_at(file.relative_to(self._lookup.root).as_posix())
        content = history.content(history.version(recorded.latest).hash) if recorded else None
        return content is not None and digest(content) == sha256

    def _directories_for(self, file: Path) -> Iterator[DirectoryChange]:
        for directory in reversed(file.parents):
            if directory not in self._new_directories and not directory.exists():
                self._new_directories.add(directory)
                yield DirectoryChange(directory, True)


def _require_real_place(file: Path) -> None:
    if os.path.realpath(file.parent) != str(file.parent):
        raise Skipped(f"a symbolic link now leads {file.parent} elsewhere, and is not followed")
    if is_not_downloaded(file):
        raise Skipped(f"{file} is not downloaded, and was left as it is")
    status = status_of(file)
    if status and not stat.S_ISREG(status.st_mode):
        raise Skipped(f"{file} is no ordinary file now, and was left as it is")


def _write(directory: Path, version: Version, file: Path, expected: str | None) -> None:
    """`expected` is the SHA-256 of the file that was there when the restore was planned."""
    changed = Skipped(f"{file} changed meanwhile, and was left as it is")

    def look_again() -> None:
        _require_real_place(file)
        if file_digest(file) != expected:
            raise changed

    with open_history(directory) as history:
        content = Lookup(history, file.parent).content(version)
    look_again()
    durable.make_directories(file.parent, private=False)
    if expected is None:
        if not durable.create_file(file, content, attributes_for(file)):
            raise changed
        return
    durable.replace_file(file, content, attributes_to_supersede(file), look_again)

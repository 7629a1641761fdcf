"""Putting recorded versions back, as repairs. No file is ever deleted."""

import posixpath
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from outl_fs.errors import OutlError, Skipped, explain
from outl_fs.folders.accepted import accepted_in
from outl_fs.history.lookup import Choice, Lookup, Timeline, is_within, name_below
from outl_fs.history.model import LossKind, Version, content_hash
from outl_fs.history.opening import open_history
from outl_fs.history.writing import FolderWriter
from outl_fs.repair.model import Repair, RepairKind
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

    def __init__(
        self,
        lookup: Lookup,
        directory: Path,
        into: Path | None,
        was_mount_point: Callable[[str], bool],
    ) -> None:
        """`directory` is the folder's state directory."""
        self._lookup, self._directory, self._into = lookup, directory, into
        self.placements: list[Placement] = []
        self.repairs: list[Repair] = []
        self.unchanged = 0  # The files that are as wanted already.
        self.notices: list[str] = []
        self.root = into or lookup.root
        if into:
            nearest = next(filter(Path.is_dir, (into, *into.parents)), into)
            self._writer = FolderWriter(nearest, lambda _: False)
        else:
            self._writer = FolderWriter(lookup.root, was_mount_point)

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
        path = destination.relative_to(self._writer.root).as_posix()
        try:
            present = self._writer.read(path)
            is_there = present is not None
            if is_there and not self._lookup.is_kept(version) and self._is_current(version):
                self.unchanged += 1
                return
            wanted = self._lookup.content(version)
            if present == wanted:
                self.unchanged += 1
                return
            if is_there and not may_replace:
                raise Skipped("is another file, and was left as it is")
        except Skipped as reason:
            problem = f"{destination} {reason}"
            self.placements.append(Placement(version, destination, problem=problem))
            return
        except (OSError, OutlError) as error:
            self.placements.append(Placement(version, destination, problem=explain(error).message))
            return
        only_copy = bool(present) and not self._lookup.history.content(content_hash(present or b""))
        changes = self._writer.changes(path, wanted, only_copy=only_copy)
        description = f"restore version {version.number} of {shell_word(destination)}"
        apply = partial(self._write, version, path, present)
        self.placements.append(Placement(version, destination, is_there))
        self.repairs.append(
            Repair(RESTORE_VERSION, str(destination), description, apply, tuple(changes), self.root)
        )

    def _is_current(self, version: Version) -> bool:
        """For a file whose content is not kept, and may never have been read."""
        history = self._lookup.history
        latest = history.version(history.file(version.file).latest)
        is_alike = latest.hash == version.hash and latest.mtime_ns == version.mtime_ns
        return is_alike and latest.size == version.size and self._into is None

    def _write(self, version: Version, path: str, before: bytes | None) -> None:
        # Read again now, so that a large folder is never in memory whole.
        with open_history(self._directory) as history:
            content = Lookup(history, self._lookup.root).content(version)
        try:
            self._writer.write(path, before, content)
        except Skipped as reason:
            raise Skipped(f"{self._writer.root / path} {reason}") from None

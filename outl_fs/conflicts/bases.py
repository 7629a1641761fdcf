"""Looking for the base of a conflict: in history, in archives, in git and in a workspace's logs."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from outl_fs.conflicts.ancestry import Earlier, Rival, choose_base
from outl_fs.conflicts.evidence import evidence_in
from outl_fs.conflicts.finder import Search
from outl_fs.conflicts.notes import LARGEST_MERGED
from outl_fs.conflicts.templates import Templates, is_named_by_date
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders.known import KnownFolders
from outl_fs.history.model import Event, Form
from outl_fs.history.opening import has_history, open_history
from outl_fs.history.store import HistoryStore
from outl_fs.sync import git
from outl_fs.sync.content import is_replaced_by_damage
from outl_fs.sync.versions import Archived, archived_files
from outl_fs.system.files import read_file
from outl_fs.workspace.inspection import Inspection
from outl_fs.workspace.past import Past

_MOST_VERSIONS = 400
_MOST_COMMITS = 50
_MOST_BYTES = 64 << 20
_MOST_RENDERINGS = 60


class BaseFinder:
    """For the files in conflict under one folder. Use it in a `with` block, which holds history."""

    def __init__(self, store: DeviceStore, search: Search, also: Collection[Path]) -> None:
        """It serves the originals in `search`, and `also` those files."""
        self._store, self.root = store, search.root
        self._files = {*also, *(each.original for each in search.conflicts)}
        self._held = ExitStack()
        self._templates = Templates()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._held.__exit__(*exception)

    def base_of(self, file: Path, sides: Sequence[Rival], folder: Inspection) -> Earlier | None:
        recorded = self._in_history(file)
        versions = [*self._archived(file), *self._in_git(file), *_in_logs(folder, file)]
        if versions:
            # History knows the order of its own versions better than their times do.
            first_at = recorded[0].at if recorded else float("inf")
            older = sorted((each for each in versions if each.at < first_at), key=_time)
            newer = [each for each in versions if each.at >= first_at]
            recorded = older + (sorted(recorded + newer, key=_time) if newer else recorded)
        sound = [
            each._replace(is_inherited=each.is_inherited and number == 0)
            for number, each in enumerate(recorded)
            if not each.content or not is_replaced_by_damage(file.name, each.content)
        ]
        return choose_base(file, sound, sides, partial(self._is_from_template, file))

    def _is_from_template(self, file: Path, line: str) -> bool:
        if self._templates.gave(file, line):
            return True
        return is_named_by_date(file) and self._templates.neighbour_has(file, line)

    def base_in_merge(self, file: Path) -> Earlier | None:
        """The base that git itself used, while its merge is unfinished."""
        content = self._merge_bases.get(file)
        return None if content is None else Earlier(content, 0, "git")

    @cached_property
    def _histories(self) -> list[tuple[Path, HistoryStore]]:
        """Each history that may cover a file, with its root, outermost first."""
        folders = KnownFolders(self._store)
        roots = {self.root, *self.root.parents}
        directories = {file.parent for file in self._files}
        above = {parent for each in directories for parent in (each, *each.parents)}
        roots |= above.intersection(Path(each.root) for each in folders.all())
        found = []
        for root in sorted(roots):
            with suppress(OSError, OutlError):
                if (known := folders.find(root)) and has_history(known.state_directory):
                    history = self._held.enter_context(open_history(known.state_directory))
                    found.append((root, history))
        return found

    def _in_history(self, file: Path) -> list[Earlier]:
        for root, history in self._histories:
            path = file.relative_to(root).as_posix() if file.is_relative_to(root) else None
            if path and (versions := _recorded(history, path)):
                return versions
        return []

    @cached_property
    def _archives(self) -> dict[Path, list[Archived]]:
        found = defaultdict(list)
        for each in archived_files(self.root):
            # A note in a trash was deleted, and has only its name in common with this one.
            if self.root / each.path in self._files and ".trash" not in each.location.parts:
                found[self.root / each.path].append(each)
        return found

    def _archived(self, file: Path) -> Iterator[Earlier]:
        for each in self._archives.get(file, [])[-_MOST_VERSIONS:]:
            with suppress(OSError):
                if content := read_file(each.location, LARGEST_MERGED):
                    shown = _relative_if_possible(each.location, self.root)
                    yield Earlier(content, min(each.mtime_ns / 1e9, each.at), shown, True)

    @cached_property
    def _is_under_git(self) -> bool:
        return any(os.path.lexists(each / ".git") for each in (self.root, *self.root.parents))

    @cached_property
    def _commits(self) -> dict[Path, list[tuple[str, int]]]:
        """The object id and time of each file's latest commits, newest first."""
        found: dict[Path, list[tuple[str, int]]] = defaultdict(list)
        for path, blob, at in git.committed_files(str(self.root)) if self._is_under_git else ():
            if self.root / path in self._files and len(found[self.root / path]) < _MOST_COMMITS:
                found[self.root / path].append((blob, at))
        return found

    @cached_property
    def _blobs(self) -> dict[str, bytes]:
        """All in one call, since starting git for each file would be slow."""
        ids = {blob for commits in self._commits.values() for blob, _ in commits}
        return git.read_objects(str(self.root), ids)

    def _in_git(self, file: Path) -> list[Earlier]:
        commits = reversed(self._commits.get(file, []))
        return [Earlier(self._blobs[b], at, "git", True) for b, at in commits if b in self._blobs]

    @cached_property
    def _merge_bases(self) -> dict[Path, bytes]:
        blobs = git.merge_bases(str(self.root)) if self._is_under_git else {}
        contents = git.read_objects(str(self.root), set(blobs.values())) if blobs else {}
        return {self.root / path: contents[b] for path, b in blobs.items() if b in contents}


def _time(version: Earlier) -> float:
    return version.at


def _recorded(history: HistoryStore, path: str) -> list[Earlier]:
    """The versions of a file that are kept, oldest first."""
    file = history.file_at(path)
    if file is None:
        return []
    first_at, found, size = history.recall("first_at"), [], 0
    for version in history.versions("file = ? ORDER BY id DESC LIMIT ?", file.id, _MOST_VERSIONS):
        if version.event in (Event.DELETED, Event.MOVED) or version.form is Form.DAMAGED:
            continue
        size += version.size
        if size > _MOST_BYTES:
            break
        content = history.content(version.hash) if version.size else b""
        if content is not None:
            at = min(version.mtime_ns / 1e9, version.at)
            found.append(Earlier(content, at, "history", is_inherited=version.at == first_at))
    return found[::-1]


def _in_logs(folder: Inspection, file: Path) -> list[Earlier]:
    if file.suffix != ".md" or not folder.has_logs:
        return []
    page = evidence_in(folder).page_at(file.relative_to(folder.path).with_suffix("").as_posix())
    renderings = Past(folder.index).renderings(page.id, _MOST_RENDERINGS) if page else []
    return [Earlier(text.encode(), at, "the logs") for at, text in renderings]


def _relative_if_possible(path: Path, root: Path) -> str:
    try:
        return os.path.relpath(path, root).replace(os.sep, "/")
    except ValueError:  # An archive on another drive of Windows.
        return str(path)

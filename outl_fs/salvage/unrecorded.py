"""Which files a folder lacks that history has no standing loss for, as on the day after."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

from outl_fs.errors import Skipped
from outl_fs.history import rules, scope
from outl_fs.history.model import Event, content_hash
from outl_fs.history.text import LARGEST_COMPARED
from outl_fs.outline.pages import FOLDERS
from outl_fs.salvage.mending import lines_of
from outl_fs.salvage.model import Available, Folder, Selection
from outl_fs.salvage.sources import Copy, Found, Sources
from outl_fs.salvage.writing import Disk
from outl_fs.sync.providers import is_archive
from outl_fs.system.times import DAY

EVENT_SECONDS = 600
RECENT_SECONDS = 30 * DAY


class Absent(NamedTuple):
    path: str
    source: str
    at: float
    is_offered: bool
    read: Callable[[], Found | None]


def is_page(folder: Folder, path: str) -> bool:
    """A workspace's pages come from its logs."""
    return folder.has_logs and path.partition("/")[0] in FOLDERS


class Absences:
    def __init__(
        self, folder: Folder, selection: Selection, sources: Sources, disk: Disk, taken: set[str]
    ) -> None:
        """`taken` are the sources that some file is being restored from already."""
        self._taken = taken
        self._folder, self._selection = folder, selection
        self._sources, self._disk = sources, disk
        self._hashes_by_size: dict[int, set[bytes]] = {}

    def sort_out(self, handled: set[str]) -> tuple[list[Absent], list[Available]]:
        """Those to put back, and those only to list."""
        absent = list(self._absent(handled))
        lost = self._lost_together([each for each in absent if each.path not in self._recorded])
        wanted, available = [], []
        for each in absent:
            if not self._selection.covers(each.path):
                continue
            if each.is_offered or each.path in lost or self._selection.was_named(each.path):
                wanted.append(each)
            else:
                available.append(Available(each.path, each.source, each.at))
        return wanted, available

    def _absent(self, handled: set[str]) -> Iterator[Absent]:
        named = {each.path: each for each in self._named_in_history() if each.path not in handled}
        lacking = {
            path: copies
            for path, copies in self._sources.by_path.items()
            if path not in handled and path not in named and self._is_lacking(path)
        }
        self._sources.expect([], [copies[0] for copies in lacking.values()])
        yield from named.values()
        for path, copies in sorted(lacking.items()):
            if absent := self._newest(path, copies):
                yield absent

    def _newest(self, path: str, copies: list[Copy]) -> Absent | None:
        """None if no copy is sound, or if the folder has that file under another path."""
        for copy in copies:
            source = self._sources.source_of(copy)
            if copy.file and copy.file.size > LARGEST_COMPARED:
                # A trash can hold hours of video, and at such sizes no two files are alike.
                is_accounted_for = copy.file.size in self._present
            elif found := self._sources.read(copy):
                content = found.content
                is_accounted_for = self._is_elsewhere(path, content) or self._is_recorded_elsewhere(
                    path, content
                )
            else:
                continue
            if is_accounted_for or source in self._taken:
                return None
            is_offered = any(each.is_offered for each in copies)
            return Absent(path, source, copy.at, is_offered, partial(self._sources.read, copy))
        return None

    def _is_recorded_elsewhere(self, path: str, content: bytes) -> bool:
        """A trash may hold, at its top, a note that history knows by its true path."""
        history = self._folder.history
        if history is None or path in self._recorded:
            return False
        return next(history.versions("hash = ?", content_hash(content)), None) is not None

    def _is_lacking(self, path: str) -> bool:
        if self._folder.scan.state_of(path) or is_page(self._folder, path) or is_archive(path):
            return False
        if not (scope.is_recorded(path) and scope.can_raise_alarm(path)):
            return False
        history = self._folder.history
        was_moved = history and path in self._recorded and history.file_at(path) is None
        return not was_moved and not os.path.lexists(self._folder.root / path)

    def _named_in_history(self) -> Iterator[Absent]:
        """One deleted note is no loss, but whoever names it wants it back."""
        history, folder = self._folder.history, self._folder
        if history is None:
            return
        for file in history.files("is_gone ORDER BY latest"):
            is_named = self._selection.was_named(file.path) and not is_page(folder, file.path)
            if is_named and folder.scan.state_of(file.path) is None:
                versions = history.versions_of(file.id)
                kept = [each for each in versions if each.event is not Event.DELETED and each.size]
                if kept and (found := self._sources.exact(kept[-1])):
                    read = partial(self._sources.exact, kept[-1])
                    yield Absent(file.path, found.source, versions[-1].at, False, read)

    @cached_property
    def _recorded(self) -> set[str]:
        """History saw these paths go, so if that was a loss it has said so."""
        history = self._folder.history
        rows = history.database.execute("SELECT DISTINCT path FROM versions") if history else ()
        return {os.fsdecode(path) for (path,) in rows}

    @cached_property
    def _present(self) -> dict[str | int, list[str]]:
        """The folder's files, by name and by size."""
        present: dict[str | int, list[str]] = defaultdict(list)
        for path, state in self._folder.scan.files():
            if not scope.is_settings_or_scratch(path):
                present[scope.name_of(path)].append(path)
                present[state.size].append(path)
        return present

    def _contents(self, key: str | int) -> Iterator[bytes]:
        for path in self._present.get(key, []):
            with suppress(Skipped):
                yield self._disk.read(path) or b""

    def _is_elsewhere(self, path: str, content: bytes) -> bool:
        """Archives also keep the notes that were only renamed or moved."""
        if len(content) not in self._hashes_by_size:
            self._hashes_by_size[len(content)] = set(
                map(content_hash, self._contents(len(content)))
            )
        if content_hash(content) in self._hashes_by_size[len(content)]:
            return True
        name = scope.name_of(path)
        if not scope.is_text(name) or name not in self._present:
            return False
        lines = lines_of(content)
        return any(len(lines & lines_of(each)) * 2 > len(lines) for each in self._contents(name))

    def _lost_together(self, absent: list[Absent]) -> set[str]:
        """Those that went lately, and so many at once that it was hardly done by hand."""
        since = time.time() - RECENT_SECONDS
        recent = sorted((each for each in absent if each.at > since), key=lambda each: each.at)
        if not recent:
            return set()
        events: list[list[Absent]] = []
        for each in recent:
            if not events or each.at - events[-1][-1].at > EVENT_SECONDS:
                events.append([])
            events[-1].append(each)
        left = sum(scope.can_raise_alarm(path) for path, _ in self._folder.scan.files())
        lost: set[str] = set()
        for event in reversed(events):
            if rules.is_many(len(event), left + len(event)):
                lost.update(each.path for each in event)
            left += len(event)
        return lost

"""Bringing a folder's history up to date with a scan. Every version is kept before it is judged."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.history import scope
from outl_fs.history.budget import Budget
from outl_fs.history.model import (
    LARGEST_OTHER,
    LARGEST_TEXT,
    Event,
    File,
    Form,
    Gap,
    Policy,
    Version,
    content_hash,
)
from outl_fs.history.noticing import Noticer
from outl_fs.history.renames import RenameFinder
from outl_fs.history.store import HistoryStore, stored_path
from outl_fs.history.text import Text, decoded, line_fingerprints, readable
from outl_fs.outline.pages import FOLDERS
from outl_fs.outline.sidecar import file_hash
from outl_fs.sync.changes import Change, Difference, FileState, Moved, Removed, changes_from
from outl_fs.sync.placeholders import is_not_downloaded, would_download
from outl_fs.sync.scan import Scan
from outl_fs.sync.scan_cache import state_from
from outl_fs.system.files import is_link, lstat, open_regular, read_file, read_with_status

_FILES_BEFORE_PROGRESS = 200
_MOST_RETRIED = 1000


class Source(NamedTuple):
    """The folder to record."""

    root: Path
    scan: Scan
    is_left_out: Callable[[str], bool]  # Ignored, or in a folder whose text may not be kept.
    afresh: bool = False  # Read even the files that look unchanged.
    progress: Callable[[int, int], None] | None = None


class _Reading(NamedTuple):
    state: FileState
    content: bytes | None  # None for a file that is only known by its size and time.
    hash: bytes | None
    is_text: bool  # By its name.


class Recorder:
    """Records one scan."""

    def __init__(
        self,
        history: HistoryStore,
        source: Source,
        policy: Policy,
        noticer: Noticer,
        budget: Budget,
    ) -> None:
        self._history, self._source, self._policy = history, source, policy
        self._noticer, self._budget = noticer, budget
        self._prefix = os.path.join(source.root, "")
        self._reads = 0
        self._expected_reads = source.scan.count
        self.postponed: set[str] = set()  # Unreadable or being written. The next scan tries again.
        self.arriving: set[str] = set()  # Those of them that a sync tool is sending.

    def run(self) -> None:
        history, scan = self._history, self._source.scan
        policy = json.dumps(self._policy)
        # In a workspace whose pages are left out, there may never be a file to record.
        if next(history.files(), None) is None and not history.recall("had_no_files"):
            self._record_all(known=False)
        else:
            self._record_changes(self._changes())
            is_outdated = history.recall("policy") != policy or history.recall("needs_rereading")
            if self._source.afresh or is_outdated:
                self._record_all(known=True)
                history.remember("needs_rereading", None)
        if self._source.progress and self._reads >= _FILES_BEFORE_PROGRESS:
            self._source.progress(self._expected_reads, self._expected_reads)
        history.remember("policy", policy)
        history.remember("had_no_files", next(history.files(), None) is None)
        can_list = len(self.postponed) <= _MOST_RETRIED
        history.remember("postponed", json.dumps(sorted(self.postponed) if can_list else []))
        history.remember("scan", scan.fingerprint if can_list else None)

    def _is_recorded(self, path: str) -> bool:
        return scope.is_recorded(path) and not self._source.is_left_out(path)

    def _record_all(self, *, known: bool) -> None:
        """One by one, since there may be a million. Text goes first, while there is room."""
        for wants_text in (True, False):
            for path, state in self._source.scan.files():
                if scope.is_text(path) == wants_text and self._is_recorded(path):
                    self._record(path, state, self._history.file_at(path) if known else None)

    def _changes(self) -> list[Change]:
        """The scan's own changes, unless a scan was saved or lost that the history never saw."""
        history, scan = self._history, self._source.scan
        if history.recall("scan") != scan.earlier_fingerprint:
            return changes_from(self._differences())
        retried = []
        listed = {change.path for change in scan.changes}
        for path in json.loads(history.recall("postponed") or "[]"):
            file = history.file_at(path)
            before = file.state if file and not file.is_gone else None
            if path not in listed:
                retried.append(Difference(path, before, scan.state_of(path)))
        return [*changes_from(retried), *scan.changes]

    def _differences(self) -> Iterator[Difference]:
        scan = self._source.scan
        yield from scan.rechecked
        for path, state in scan.files():
            if self._is_recorded(path):
                file = self._history.file_at(path)
                before = file.state if file and not file.is_gone else None
                if before != state:
                    yield Difference(path, before, state)
        for file in self._history.files("NOT is_gone"):
            if scan.state_of(file.path) is None:
                yield Difference(file.path, file.state, None)

    def _record_changes(self, changes: Iterable[Change]) -> None:
        left: set[str] = set()
        arrived: dict[str, FileState] = {}
        moves = []
        for change in changes:
            if isinstance(change, Removed):
                left.add(change.path)
            elif isinstance(change, Moved):
                moves.append(change)
            else:
                arrived[change.path] = change.after
        renames = []
        for move in moves:
            file = self._live_file(move.old_path)
            # Saving by way of a scratch file, or putting a conflict copy aside, renames no note.
            is_set_aside = scope.can_raise_alarm(move.old_path) and not scope.can_raise_alarm(
                move.path
            )
            if file and move.path not in left and not is_set_aside and self._is_recorded(move.path):
                renames.append((file, move))
            else:
                left.add(move.old_path)
                arrived[move.path] = move.after
        for file, move in renames:
            self._rename(file, move.path, move.after)
            # Inodes are reused and times can be set, so its bytes are read all the same.
            arrived[move.path] = move.after
        arrived = {path: state for path, state in arrived.items() if self._is_recorded(path)}
        gone = [self._file_if_gone(path) for path in sorted(left - arrived.keys())]
        self._record_arrivals(arrived, [file for file in gone if file])

    def _record_arrivals(self, arrived: dict[str, FileState], gone: list[File]) -> None:
        self._expected_reads = len(arrived)
        finder = RenameFinder(self._history, gone)
        for path in sorted(arrived, key=lambda path: not scope.is_text(path)):
            file = self._history.file_at(path)
            reading = self._read(path, arrived[path])
            if reading is None:
                continue
            if (file is None or file.is_gone) and scope.can_raise_alarm(path):
                draft = Text(self._describe(path, reading, Event.ADDED), reading.content)
                if origin := finder.origin_of(draft):
                    file = self._rename(origin, path, origin.state)
            self._store(path, reading, file)
        for file in finder.unmatched():
            last = self._history.version(file.latest)
            deletion = last._replace(
                at=self._noticer.now, event=Event.DELETED, size=0, hash=None, lines=None
            )
            self._noticer.deleted(last, self._history.add_version(file, deletion, file.state))

    def _live_file(self, path: str) -> File | None:
        file = self._history.file_at(path)
        return file if file and not file.is_gone else None

    def _file_if_gone(self, path: str) -> File | None:
        """Looks again, since only the system's word that nothing is there makes a deletion."""
        file = self._live_file(path)
        if file is None:
            return None
        above = (str(folder) for folder in Path(path).parents)
        if path in self._source.scan.in_transfer:
            self.arriving.add(path)
        elif not any(folder in self._source.scan.unreadable for folder in above):
            try:
                if not is_not_downloaded(self._prefix + path):
                    open_regular(self._prefix + path).close()
            except PermissionError:
                pass
            except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
                return file
            except OSError:
                if is_link(self._prefix + path):
                    return file
        self.postponed.add(path)
        return None

    def _rename(self, file: File, path: str, state: FileState) -> File:
        last = self._history.version(file.latest)
        moved = last._replace(at=self._noticer.now, event=Event.MOVED, path=path)
        self._history.add_version(file, moved, state, self._history.gap_of(file))
        row = (stored_path(file.path), last.id, self._noticer.now)
        self._history.database.execute("REPLACE INTO vacated VALUES (?, ?, ?)", row)
        return self._history.file(file.id)

    def _record(self, path: str, state: FileState, file: File | None) -> None:
        if reading := self._read(path, state):
            self._store(path, reading, file)

    def _read(self, path: str, scanned: FileState) -> _Reading | None:
        """None for a file that cannot be read now, or that changed while it was read."""
        if path in self._source.scan.arriving:
            self.arriving.add(path)
            self.postponed.add(path)
            return None
        is_text = scope.is_text(path)
        if self._policy.keeps_contents:
            limit = LARGEST_TEXT if is_text else LARGEST_OTHER
        else:
            limit = LARGEST_OTHER if is_text else -1
        if scanned.size > limit:
            return _Reading(scanned, None, None, is_text)
        self._reads += 1
        if self._source.progress and self._reads % _FILES_BEFORE_PROGRESS == 0:
            self._source.progress(self._reads, max(self._expected_reads, self._reads + 1))
        if path in self._source.scan.in_transfer and self._live_file(path):
            # Some tools empty the file that they are about to replace.
            with suppress(OSError):
                if lstat(self._prefix + path).st_size == 0:
                    self.arriving.add(path)
        if path not in self.arriving and (steady := _read_steady(self._prefix + path, limit)):
            content, state = steady
            return _Reading(state, content, content_hash(content), is_text)
        self.postponed.add(path)
        return None

    def _describe(self, path: str, reading: _Reading, event: Event) -> Version:
        scan, content = self._source.scan, reading.content
        if path in scan.damaged or path in scan.zeroed:
            form = Form.DAMAGED
        elif content is None or not reading.is_text:
            form = Form.OTHER
        elif not content.isascii() and decoded(content) is None:
            form = Form.LEGACY_TEXT
        elif self._matches_its_sidecar(path, content):
            form = Form.LOGGED
        else:
            form = Form.TEXT
        size, mtime_ns = reading.state.size, reading.state.mtime_ns
        now = self._noticer.now
        return Version(0, 0, 0, now, event, path, size, mtime_ns, reading.hash, form, None)

    def _matches_its_sidecar(self, path: str, content: bytes) -> bool:
        folder = path.rpartition("/")[0]
        if not path.endswith(".md") or scope.name_of(folder) not in FOLDERS:
            return False
        sidecar = f"{self._prefix}{path.removesuffix('.md')}.outl"
        with suppress(OSError):
            if not is_not_downloaded(sidecar):
                return file_hash(content).encode() in (read_file(sidecar, LARGEST_TEXT) or b"")
        return False

    def _store(self, path: str, reading: _Reading, file: File | None) -> None:
        history = self._history
        is_new = file is None or file.is_gone
        version = self._describe(path, reading, Event.ADDED if is_new else Event.CHANGED)
        before = history.version(file.latest) if file else None
        gap = self._keep(reading)
        if file and before and not is_new and _is_same(before, version):
            if (reading.state, gap) != (file.state, history.gap_of(file)):
                history.note_state(file, reading.state, gap)
            if before.hash is None and version.hash:
                statement = "UPDATE versions SET hash = ?, form = ? WHERE id = ?"
                history.database.execute(statement, (version.hash, version.form, before.id))
            return
        is_kept = self._policy.keeps_contents and gap is None
        if not is_kept and reading.content is not None and reading.is_text:
            version = version._replace(lines=line_fingerprints(readable(reading.content)))
        after = Text(history.add_version(file, version, reading.state, gap), reading.content)
        if file and before and not is_new:
            self._noticer.changed(before, after, file.state, reading.state)
        else:
            self._noticer.added(after, was_deleted=file is not None)

    def _keep(self, reading: _Reading) -> Gap | None:
        if not self._policy.keeps_contents:
            return None
        if reading.content is None or reading.hash is None:
            return Gap.TOO_LARGE
        history = self._history
        # Reading everything again also mends a copy that no longer reads back.
        is_checked = self._source.afresh
        if history.content(reading.hash) if is_checked else history.has_content(reading.hash):
            return None
        is_text = reading.is_text
        compressed = history.compress(reading.content)
        if not self._budget.take(len(compressed), is_text=is_text):
            return Gap.NO_ROOM_FOR_TEXT if is_text else Gap.NO_ROOM
        history.add_content(reading.hash, compressed)
        return None


def _read_steady(path: str, limit: int) -> tuple[bytes, FileState] | None:
    """A file's bytes and state, if it is downloaded and stays the same while it is read."""
    try:
        if would_download(path):
            return None
        content, status = read_with_status(path, limit)
        state = state_from(status)
        if len(content) == state.size and state == state_from(lstat(path)):
            return content, state
    except OSError:
        pass
    return None


def _is_same(before: Version, after: Version) -> bool:
    if before.hash and after.hash:
        return before.hash == after.hash
    return (before.size, before.mtime_ns) == (after.size, after.mtime_ns)

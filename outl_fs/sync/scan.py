"""One pass over a folder, gathering what changed and what is out of the ordinary. It only reads."""

import os
import re
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from outl_fs.errors import cause_of
from outl_fs.sync import content
from outl_fs.sync.changes import Change, Difference, FileState, changes_from
from outl_fs.sync.named import Named, named_in
from outl_fs.sync.names import Recognised
from outl_fs.sync.portable import Unportable, collisions, unportable_among, unused_name
from outl_fs.sync.scan_cache import SOUND, DirectoryRecord, ScanCache, Verdict, pack_state
from outl_fs.sync.walk import Directory, walk
from outl_fs.system.files import is_unsettled, lstat
from outl_fs.system.text import folded
from outl_fs.system.times import DAY

_TRANSFER_SECONDS = 3600  # A temporary file that is older was abandoned.
_READS_BEFORE_PROGRESS = 1000
_NAMES_FOLDED_AT_ONCE = 10_000
_START_OF_1971_NS = 365 * 86_400 * 10**9
# Packages ship empty sample files, and files with made-up dates.
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|site-packages|\.venv)/")


class Scan:
    """What a scan found. Paths are relative to the folder."""

    def __init__(self, cache: ScanCache) -> None:
        self._cache = cache
        self._looked_up: dict[str, DirectoryRecord] = {}
        self.is_first = not cache.prefixes()  # There was no earlier scan to compare with.
        self.count = 0
        self.named: list[Named] = []
        self.collisions: list[list[str]] = []
        self.unportable: dict[str, Unportable] = {}
        self.zeroed: dict[str, content.Zeroed] = {}
        self.damaged: dict[str, str] = {}  # Why the content cannot be what the name says.
        self.in_transfer: set[str] = set()  # A sync tool is writing the next version beside each.
        self.arriving: set[str] = set()  # They would be `damaged`, but are still being sent.
        self.bad_times: dict[str, int] = {}  # Each mtime that is in 1970 or over a day ahead.
        self.databases: list[str] = []  # Each file that has a write-ahead log beside it.
        self.markers: dict[str, content.Markers] = {}
        self.empty: dict[str, int | None] = {}  # When it was first seen emptied, if it was.
        self.unreadable: dict[str, str] = {}
        self.repositories: list[str] = []  # Each `.git` directory.
        self.marked: list[str] = []  # Directories where a sync tool may have a root of its own.
        self.rechecked: list[Difference] = []  # Same state, but unsettled at the last scan.

    def of_kind(self, *kinds: str) -> list[Named]:
        return sorted(each for each in self.named if each.recognised.kind in kinds)

    @cached_property
    def changes(self) -> list[Change]:
        """What happened to regular files since the last saved scan. At the first, all are Added.

        A file that could not be seen this time has no change. Nor has anything in `.git`, or a
        sync tool's own archives, placeholders and temporary files.
        """
        return changes_from(self._differences())

    def files(self) -> Iterator[tuple[str, FileState]]:
        """Every regular file. One that could not be seen this time has its earlier state."""
        for prefix in self._cache.present_prefixes():
            for name, state in self._cache.present(prefix).files():
                yield prefix + name, state

    def state_of(self, path: str) -> FileState | None:
        prefix, name = path[: path.rfind("/") + 1], path[path.rfind("/") + 1 :]
        if prefix not in self._looked_up:
            self._looked_up[prefix] = self._cache.present(prefix)
        return self._looked_up[prefix].state_of(name)

    def was_mount_point(self, prefix: str) -> bool:
        """Whether a drive was mounted at a directory when that last had files."""
        return self._cache.present(prefix).is_mount_point

    @property
    def fingerprint(self) -> bytes:
        return self._cache.fingerprint(with_updates=True)

    @property
    def earlier_fingerprint(self) -> bytes:
        """That of the scan which `changes` compares with."""
        return self._cache.fingerprint(with_updates=False)

    def _differences(self) -> Iterator[Difference]:
        yield from self.rechecked
        yield from self._cache.differences()


def _that_may_collide(names: list[str]) -> list[str]:
    """Compares hashes, which for a million names take a third of the memory of folded copies."""
    hashes: list[int] = []
    for start in range(0, len(names), _NAMES_FOLDED_AT_ONCE):
        joined = "/".join(names[start : start + _NAMES_FOLDED_AT_ONCE])
        hashes += map(hash, folded(joined).split("/"))
    if len(set(hashes)) == len(hashes):
        return []
    repeated = {first for first, second in pairwise(sorted(hashes)) if first == second}
    return [name for name, each in zip(names, hashes, strict=True) if each in repeated]


def _is_scaffolding(known: Recognised) -> bool:
    """Whether a file is surely a sync tool's stand-in for another."""
    return known.kind in ("temp", "placeholder") and not known.is_probable


def _names_in_transfer(directory: Directory) -> set[str]:
    """The names for which a sync tool has lately been writing a temporary file."""
    names = set()
    for name, known in directory.recognised.items():
        if known.kind == "temp" and known.original:
            with suppress(OSError):
                changed = lstat(os.path.join(directory.path, name)).st_ctime
                if time.time() - changed < _TRANSFER_SECONDS:
                    names.add(known.original)
    return names


class Scanner:
    """Scans one folder once. Call `save` on the cache afterwards to keep what it saw."""

    def __init__(
        self,
        cache: ScanCache,
        providers: Collection[str],
        *,
        unread: Collection[str] = (),
        afresh: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        """Files directly in the `unread` directories are not opened: they have their own checks."""
        self._cache = cache
        self._providers = providers
        self._unread = unread
        self._afresh = afresh
        self._progress = progress
        self._scan = Scan(cache)
        self._reads = 0
        self._tomorrow_ns = int((time.time() + DAY) * 1e9)
        self._listed: set[str] = set()  # The prefixes of the directories that were listed.
        self._possible: set[str] = {""}  # Those of whatever is, or may stand for, a directory.

    def run(self, root: Path, is_ignored: Callable[[str], bool]) -> Scan:
        scan = self._scan
        for directory in walk(root, is_ignored):
            if directory.problem:
                scan.unreadable[directory.shown_path] = directory.problem
                continue
            scan.named += named_in(directory)
            if not directory.in_git:
                scan.count += len(directory.names)
                self._check_names(directory)
                self._check_files(directory)
        self._forget_deleted_directories()
        if self._progress and self._reads >= _READS_BEFORE_PROGRESS:
            self._progress(scan.count, scan.count)
        return scan

    def _check_names(self, directory: Directory) -> None:
        prefix = directory.prefix
        names = directory.names + directory.absent_names()
        for group in collisions(_that_may_collide(names)):
            self._scan.collisions.append([prefix + name for name in group])
        taken: set[str] = set()
        for name, problem in unportable_among(names, self._providers):
            known = directory.recognised.get(name)
            if known is None or known.kind == "ambiguous" or known.is_probable:
                if not taken:
                    taken = set(map(folded, names))
                suggestion = unused_name(problem.suggestion, taken)
                self._scan.unportable[prefix + name] = problem._replace(suggestion=suggestion)
        if prefix and directory.left_out:
            self._scan.marked.append(prefix)
        if ".git" in names:
            self._scan.repositories.append(prefix + ".git")

    def _check_files(self, directory: Directory) -> None:
        is_bare = not directory.names and not directory.is_mount_point
        if is_bare and self._cache.recall(directory.prefix).is_mount_point:
            return  # Its drive is unplugged.
        unseen = {*directory.left_out, *directory.dataless, *directory.absent_names()}
        self._listed.add(directory.prefix)
        for name in (*directory.folders, *directory.special, *unseen):
            self._possible.add(f"{directory.prefix}{name}/")
        record = self._record(directory, unseen)
        self._cache.remember(directory.prefix, record)
        for name in record.names:
            if name.endswith("-wal") and record.state_of(name.removesuffix("-wal")):
                self._scan.databases.append(directory.prefix + name.removesuffix("-wal"))
        in_transfer = _names_in_transfer(directory)
        self._scan.in_transfer.update(directory.prefix + name for name in in_transfer)
        if directory.prefix not in self._unread:
            for name, verdict in record.verdicts.items():
                if verdict.problem and name in in_transfer:
                    self._scan.arriving.add(directory.prefix + name)
                elif name not in unseen:
                    self._report(directory.prefix + name, verdict)

    def _record(self, directory: Directory, unseen: set[str]) -> DirectoryRecord:
        """Record a directory's files, opening only those that may have changed."""
        earlier = self._cache.recall(directory.prefix, directory.names)
        record, unsettled = self._record_states(directory, earlier, unseen)
        record.verdicts = {
            name: verdict for name, verdict in earlier.verdicts.items() if record.state_of(name)
        }
        for name, before, after in self._files_to_judge(directory, earlier, record, unseen):
            if after is not None:
                verdict = self._judge(directory, name, before, after, earlier.verdicts.get(name))
                if verdict == SOUND:
                    record.verdicts.pop(name, None)
                else:
                    record.verdicts[name] = verdict
        for name in unsettled:
            record.verdicts[name] = replace(record.verdicts.get(name, SOUND), is_unsettled=True)
        return record

    def _record_states(
        self, directory: Directory, earlier: DirectoryRecord, unseen: set[str]
    ) -> tuple[DirectoryRecord, list[str]]:
        """Record each regular file, and list the unsettled ones.

        One that cannot be seen keeps its earlier state, and is added to `unseen`.
        """
        not_files = directory.folders | directory.special
        not_files.update(
            name for name, known in directory.recognised.items() if _is_scaffolding(known)
        )
        names = directory.names
        if unseen:
            names = sorted(names + list(unseen.difference(names)))
        record = DirectoryRecord()
        record.is_mount_point = directory.is_mount_point
        unsettled = []
        folder = os.path.join(directory.path, "")
        for name in names:
            if name in not_files:
                continue
            if name not in unseen:
                try:
                    status = lstat(folder + name)
                except FileNotFoundError:
                    unseen.add(name)  # It went just now. The next scan will see where to.
                except OSError as error:
                    unseen.add(name)
                    self._scan.unreadable[directory.prefix + name] = cause_of(error)
                else:
                    state = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
                    record.append(name, pack_state(*state))
                    if is_unsettled(status):
                        unsettled.append(name)
                    if not _START_OF_1971_NS <= status.st_mtime_ns <= self._tomorrow_ns:
                        self._note_bad_time(directory.prefix + name, status.st_mtime_ns)
                    continue
            if before := earlier.state_of(name):
                record.append(name, pack_state(*before))
        return record, unsettled

    def _note_bad_time(self, path: str, mtime_ns: int) -> None:
        if not _INSTALLED.search(path):
            self._scan.bad_times[path] = mtime_ns

    def _files_to_judge(
        self,
        directory: Directory,
        earlier: DirectoryRecord,
        record: DirectoryRecord,
        unseen: set[str],
    ) -> Iterator[Difference]:
        """The files that changed, then those whose verdict cannot be trusted."""
        yield from record.differences_from(earlier)
        for name in record.names if self._afresh else earlier.verdicts:
            verdict = earlier.verdicts.get(name, SOUND)
            if name in unseen or not (self._afresh or verdict.is_unread or verdict.is_unsettled):
                continue
            state = record.state_of(name)
            if state and state == earlier.state_of(name):
                if verdict.is_unsettled:
                    self._scan.rechecked.append(Difference(directory.prefix + name, state, state))
                yield Difference(name, state, state)

    def _judge(
        self,
        directory: Directory,
        name: str,
        before: FileState | None,
        after: FileState,
        earlier: Verdict | None,
    ) -> Verdict:
        is_text = content.is_text_name(name)
        if not is_text and not content.is_binary_name(name):
            return SOUND
        if after.size == 0 and not is_text:
            had_content = (before and before.size > 0) or (earlier and earlier.problem)
            is_new = content.may_start_empty(name) and not had_content
            return SOUND if is_new else Verdict(problem=content.EMPTY)
        if after.size == 0:
            if before and before.size > 0:
                return Verdict(is_empty=True, emptied_at=int(time.time()))
            return Verdict(is_empty=True, emptied_at=(earlier or SOUND).emptied_at)
        if directory.prefix in self._unread:
            return Verdict(is_unread=True)
        self._reads += 1
        if self._progress and self._reads % _READS_BEFORE_PROGRESS == 0:
            self._progress(self._reads, self._scan.count + _READS_BEFORE_PROGRESS)
        path = f"{directory.path}{os.sep}{name}"
        try:
            damage = (
                content.examine_text(path, after.size) if is_text else content.examine_binary(path)
            )
        except FileNotFoundError:
            return Verdict(is_unread=True)
        except OSError as error:
            # Windows refuses to open a document for as long as its program has it open.
            if is_text:
                self._scan.unreadable[directory.prefix + name] = cause_of(error)
            return Verdict(is_unread=True)
        return Verdict(damage.zeroed, damage.markers, damage.problem)

    def _report(self, path: str, verdict: Verdict) -> None:
        if verdict.is_empty:
            self._scan.empty[path] = verdict.emptied_at
        if verdict.zeroed:
            self._scan.zeroed[path] = verdict.zeroed
        if verdict.problem and not _INSTALLED.search(path):
            self._scan.damaged[path] = verdict.problem
        if verdict.markers:
            self._scan.markers[path] = verdict.markers

    def _forget_deleted_directories(self) -> None:
        """Forget a directory only if one above it was listed and shows that it is gone."""
        unlisted = [prefix for prefix in self._cache.prefixes() if prefix not in self._listed]
        # Some systems delete a mount point when its drive is unplugged.
        self._possible.update(
            prefix for prefix in unlisted if self._cache.recall(prefix).is_mount_point
        )
        for prefix in unlisted:
            above = prefix
            while above not in self._possible:
                above = above[: above.rfind("/", 0, -1) + 1]
            if above in self._listed:
                self._cache.forget(prefix)

"""One pass over a folder, gathering whatever is out of the ordinary. It writes nothing there."""

import os
import re
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from outl_fs.errors import cause_of
from outl_fs.sync import content
from outl_fs.sync.names import Recognised, classify_directory
from outl_fs.sync.portable import Unportable, collisions, unportable
from outl_fs.sync.scan_cache import ScanCache
from outl_fs.sync.walk import (
    HAS_DATALESS_FILES,
    Directory,
    glob_matcher,
    is_only_in_the_cloud,
    walk,
)
from outl_fs.system.files import signature
from outl_fs.system.text import folded

_READS_BEFORE_PROGRESS = 1000


class Named(NamedTuple):
    path: str
    recognised: Recognised
    is_directory: bool
    in_git: bool


class Scan:
    """Paths are relative to the folder."""

    def __init__(self) -> None:
        self.count = 0
        self.named: list[Named] = []
        self.collisions: list[list[str]] = []
        self.unportable: dict[str, Unportable] = {}
        self.zeroed: dict[str, dict[str, int]] = {}
        self.markers: dict[str, dict[str, list[int]]] = {}
        self.empty: dict[str, int | None] = {}  # When it was first seen emptied, if it was.
        self.unreadable: dict[str, str] = {}
        self.repositories: list[str] = []  # Each `.git` directory.
        self.marked: list[str] = []  # Directories where a sync tool may have a root of its own.

    def of_kind(self, *kinds: str) -> list[Named]:
        return sorted(each for each in self.named if each.recognised.kind in kinds)


def _named_in(directory: Directory) -> Iterator[Named]:
    in_refs = directory.in_git and "/refs/" in directory.prefix
    if not (directory.recognised or in_refs or HAS_DATALESS_FILES):
        return
    if absent := set(directory.absent_names()):
        names = [*absent, *(entry.name for entry in directory.entries)]
        for name, copy in classify_directory(names).items():
            if name in absent and copy.kind == "conflict":
                yield Named(directory.prefix + name, copy, False, directory.in_git)
    for entry in directory.entries:
        known = directory.recognised.get(entry.name)
        # No ref has a space in its name, so it needs no original beside it to be a copy.
        if (
            in_refs
            and not (known and known.kind != "ambiguous")
            and (match := re.fullmatch(r"(\S+) \d+", entry.name))
        ):
            sibling = (
                match[1]
                if os.path.lexists(os.path.join(os.path.dirname(entry.path), match[1]))
                else None
            )
            known = Recognised("conflict", "icloud", match[1], False, None, sibling)
        path, is_directory = directory.prefix + entry.name, entry.is_dir(follow_symlinks=False)
        if known and (not is_directory or known.kind != "placeholder"):
            yield Named(path, known, is_directory, directory.in_git)
        if is_only_in_the_cloud(entry):
            dataless = Recognised("placeholder", None, entry.name, False, None, None)
            yield Named(path, dataless, is_directory, directory.in_git)


def find_copies(root: Path, ignore: Sequence[str] = ()) -> list[Named]:
    """The conflict copies, ambiguous ones too, by their names alone."""
    named = (
        each for directory in walk(root, glob_matcher(ignore)) for each in _named_in(directory)
    )
    return sorted(each for each in named if each.recognised.kind in ("conflict", "ambiguous"))


def _unused(name: str, taken: set[str]) -> str:
    stem, ending = os.path.splitext(name)
    number = 1
    while folded(name) in taken:
        number += 1
        name = f"{stem}-{number}{ending}"
    taken.add(folded(name))
    return name


class Scanner:
    def __init__(
        self,
        memory: ScanCache,
        providers: Collection[str],
        *,
        unread: Collection[str] = (),
        afresh: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        """Files directly in the `unread` directories have checks of their own."""
        self._memory, self._providers, self._unread = memory, providers, unread
        self._afresh, self._progress = afresh, progress
        self._scan = Scan()
        self._reads = 0

    def run(self, root: Path, is_ignored: Callable[[str], bool]) -> Scan:
        scan = self._scan
        for directory in walk(root, is_ignored):
            if directory.problem:
                scan.unreadable[directory.prefix.rstrip("/") or "."] = directory.problem
                continue
            scan.named += _named_in(directory)
            if directory.in_git:
                continue
            scan.count += len(directory.entries)
            self._check_names(directory)
            if directory.prefix not in self._unread:
                self._check_contents(directory)
        self._memory.save(lambda prefix: not os.path.lexists(root / prefix))
        if self._progress and self._reads >= _READS_BEFORE_PROGRESS:
            self._progress(scan.count, scan.count)
        return scan

    def _check_names(self, directory: Directory) -> None:
        prefix, names = directory.prefix, [entry.name for entry in directory.entries]
        names += directory.absent_names()
        groups = collisions(names)
        self._scan.collisions += [[prefix + name for name in group] for group in groups]
        taken: set[str] = set()
        for name, problem in sorted((n, p) for n in names if (p := unportable(n, self._providers))):
            known = directory.recognised.get(name)
            if known is None or known.kind == "ambiguous" or known.is_probable:
                taken = taken or set(map(folded, names))
                suggestion = _unused(problem.suggestion, taken)
                self._scan.unportable[prefix + name] = problem._replace(suggestion=suggestion)
        if prefix and directory.left_out:
            self._scan.marked.append(prefix)
        if ".git" in names:
            self._scan.repositories.append(prefix + ".git")

    def _check_contents(self, directory: Directory) -> None:
        before = self._memory.recall(directory.prefix)
        # What cannot be looked at this time keeps its record, in case it comes back empty.
        unseen = (*directory.left_out, *directory.absent_names())
        now = {name: before[name] for name in unseen if name in before}
        for entry in directory.entries:
            name = entry.name
            if not content.is_text_name(name) or not entry.is_file(follow_symlinks=False):
                continue
            known = directory.recognised.get(name)
            if known and known.kind in ("temp", "placeholder"):
                continue
            try:
                record = (
                    before.get(name)
                    if is_only_in_the_cloud(entry)
                    else self._record(entry, before.get(name))
                )
            except FileNotFoundError:
                continue
            except OSError as error:
                self._scan.unreadable[directory.prefix + name] = cause_of(error)
                now |= {name: before[name]} if name in before else {}
                continue
            if record is not None:
                now[name] = record
                if not isinstance(record, str) and not is_only_in_the_cloud(entry):
                    self._report(directory.prefix + name, record)
        if now != before:
            self._memory.remember(directory.prefix, now)

    def _record(self, entry: os.DirEntry[str], before: Any) -> str | dict[str, Any]:
        """A sound file's signature; for any other, that and what is wrong with it."""
        status = entry.stat(follow_symlinks=False)
        mark = signature(status)
        was = before if isinstance(before, dict) else {"signature": before}
        if status.st_size == 0:
            had_text = before is not None and "emptied_at" not in was
            return {
                "signature": mark,
                "emptied_at": int(time.time()) if had_text else was.get("emptied_at"),
            }
        if mark and mark == was.get("signature") and not self._afresh:
            return mark if isinstance(before, str) else was
        self._reads += 1
        if self._progress and self._reads % _READS_BEFORE_PROGRESS == 0:
            self._progress(self._reads, self._scan.count + _READS_BEFORE_PROGRESS)
        damage = content.examine(entry.path)
        return {"signature": mark, **damage} if damage else mark

    def _report(self, path: str, record: dict[str, Any]) -> None:
        if "emptied_at" in record:
            self._scan.empty[path] = record["emptied_at"]
        if "zeroed" in record:
            self._scan.zeroed[path] = record["zeroed"]
        if "markers" in record:
            self._scan.markers[path] = record["markers"]

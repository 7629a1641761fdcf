"""Which paths are worth waking for, and finding their changes by looking."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.device.store import DeviceStore
from outl_fs.sync.names import classify_directory
from outl_fs.sync.providers import is_archive
from outl_fs.sync.walk import glob_matcher, is_only_in_the_cloud

_is_churn = re.compile(
    r"\.outl/(\.lock|tui\.log|repair-backup(/.*)?)|ops/\.(lock-\w+|append\.lock|ops-.*\.idx)"
    r"|(.*/)?\.git/objects(/.*)?"
).fullmatch

_Mark = tuple[int, ...]


def noise_filter(store: DeviceStore, root: Path, ignore: Sequence[str]) -> Callable[[str], bool]:
    """For relative paths. Our own state is noise, or a check would set off the next one."""
    ours = (store.directory, store.state_directory, store.cache_directory)
    inside = tuple(f"{os.path.relpath(os.path.realpath(each), root)}/" for each in ours)
    is_ignored = glob_matcher(ignore)

    def is_noise(path: str) -> bool:
        if f"{path}/".startswith(inside) or _is_churn(path) or is_archive(path):
            return True
        name = os.path.basename(path)
        known = classify_directory([name]).get(name)
        if known and known.kind == "temp":
            return True
        # An ignored log gets no finding, but is witnessed all the same.
        return not f"{path}/".startswith("ops/") and is_ignored(path)

    return is_noise


def _mark(status: os.stat_result) -> _Mark:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


class _Listed(NamedTuple):
    mark: _Mark
    entries: dict[str, _Mark | None]  # By path. A folder has the empty mark, and noise has None.
    below: tuple[str, ...] = ()


class Poller:
    def __init__(self, root: Path, is_noise: Callable[[str], bool]) -> None:
        self._root, self._is_noise = root, is_noise
        self._folders: dict[str, _Listed] = {}

    def changes(self, *, thorough: bool) -> set[str]:
        """The paths that differ from last time.

        Unless `thorough`, only `ops/` and the folders whose own times have changed are listed.
        """
        changed: set[str] = set()
        earlier, self._folders, pending = self._folders, {}, [""]
        while pending:
            prefix = pending.pop()
            before = earlier.get(prefix, _Listed((), {}))
            try:
                mark = _mark(os.stat(f"{self._root}/{prefix}"))
                is_stale = thorough or mark != before.mark or prefix.startswith("ops/")
                now = self._list(prefix, mark, before) if is_stale else before
            except OSError:
                now = _Listed((), {})
            if now is not before:
                differing = now.entries.items() ^ before.entries.items()
                changed.update(path for path, mark in differing if mark is not None)
            self._folders[prefix] = now
            pending += now.below
        return changed

    def _list(self, prefix: str, mark: _Mark, before: _Listed) -> _Listed:
        entries: dict[str, _Mark | None] = {}
        with os.scandir(f"{self._root}/{prefix}") as listing:
            for entry in listing:
                path = prefix + entry.name
                is_known = path in before.entries
                with suppress(FileNotFoundError):
                    if before.entries[path] is None if is_known else self._is_noise(path):
                        entries[path] = None
                    elif entry.is_dir(follow_symlinks=False) and not is_only_in_the_cloud(entry):
                        entries[path] = ()
                    else:
                        entries[path] = _mark(entry.stat(follow_symlinks=False))
        below = tuple(f"{path}/" for path, each in entries.items() if each == ())
        return _Listed(mark, entries, below)

"""Which paths are worth waking for, and finding their changes by looking."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.device.store import DeviceStore
from outl_fs.sync.names import classify_directory
from outl_fs.sync.outl_files import is_working_file
from outl_fs.sync.providers import is_archive
from outl_fs.sync.walk import is_only_in_the_cloud
from outl_fs.system.files import has_dataless_flag, is_folder, lstat, scandir, status_of
from outl_fs.system.globs import path_matcher

EVERYTHING = ""  # In place of a path: anything may have changed.

_is_churn = re.compile(r"\.outl/repair-backup(/.*)?|(.*/)?\.git/objects(/.*)?").fullmatch

# A file's size and times, or `_FOLDER`.
_Signature = tuple[int, ...]
_FOLDER: _Signature = ()


def noise_filter(store: DeviceStore, root: Path, ignore: Sequence[str]) -> Callable[[str], bool]:
    """A test for the relative paths whose changes need no check.

    Our own state is among them, or each check would set off the next.
    """
    ours = (store.directory, store.state_directory, store.cache_directory)
    resolved = (Path(os.path.realpath(each)) for each in ours)
    inside = tuple(
        f"{each.relative_to(root).as_posix()}/" for each in resolved if each.is_relative_to(root)
    )
    is_ignored = path_matcher(ignore)

    def is_noise(path: str) -> bool:
        if f"{path}/".startswith(inside) or _is_churn(path) or is_archive(path):
            return True
        if is_working_file(path):
            return True
        name = os.path.basename(path)
        known = classify_directory([name]).get(name)
        if known and known.kind == "temp":
            return True
        # An ignored log gets no finding, but is witnessed all the same.
        return not f"{path}/".startswith("ops/") and is_ignored(path)

    return is_noise


def identity_of(root: Path) -> tuple[int, int] | None:
    """None if the folder cannot be listed, or only by fetching it from the cloud."""
    try:
        status = status_of(root)
    except OSError:
        return None
    if status is None or has_dataless_flag(status):
        return None
    return status.st_dev, status.st_ino


def _signature(status: os.stat_result) -> _Signature:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


class _Listing(NamedTuple):
    signature: _Signature
    entries: dict[str, _Signature | None]  # By path. Noise has None.
    subfolders: tuple[str, ...] = ()


class Poller:
    def __init__(self, root: Path, is_noise: Callable[[str], bool]) -> None:
        self._root, self._is_noise = root, is_noise
        self._folders: dict[str, _Listing] = {}

    def changes(self, *, thorough: bool) -> set[str]:
        """The paths that differ from last time.

        Unless `thorough`, only `ops/` and the folders whose own times have changed are listed.
        """
        changed: set[str] = set()
        earlier, self._folders, pending = self._folders, {}, [""]
        if identity_of(self._root) is None:
            return {EVERYTHING} if earlier else set()
        while pending:
            prefix = pending.pop()
            before = earlier.get(prefix, _Listing((), {}))
            try:
                signature = _signature(lstat(self._root / prefix))
                is_stale = thorough or signature != before.signature or prefix.startswith("ops/")
                now = self._list(prefix, signature, before) if is_stale else before
            except OSError:
                now = _Listing((), {})
            if now is not before:
                differing = now.entries.items() ^ before.entries.items()
                changed.update(path for path, signature in differing if signature is not None)
            self._folders[prefix] = now
            pending += now.subfolders
        return changed

    def _list(self, prefix: str, signature: _Signature, before: _Listing) -> _Listing:
        entries: dict[str, _Signature | None] = {}
        with scandir(self._root / prefix) as listing:
            for entry in listing:
                path = prefix + entry.name
                # The last listing's verdict is reused, as judging a name is slow.
                if path in before.entries:
                    is_noise = before.entries[path] is None
                else:
                    is_noise = self._is_noise(path)
                with suppress(OSError):
                    if is_noise:
                        entries[path] = None
                    elif is_folder(entry) and not is_only_in_the_cloud(entry):
                        entries[path] = _FOLDER
                    else:
                        entries[path] = _signature(lstat(entry.path))
        subfolders = tuple(f"{path}/" for path, each in entries.items() if each == _FOLDER)
        return _Listing(signature, entries, subfolders)

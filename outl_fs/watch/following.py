"""Keeping a watcher's folders in step with the catalog."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import Entry
from outl_fs.catalog.refresh import refreshed_entries
from outl_fs.catalog.settings import names_and_settings
from outl_fs.device.moves import MovingRoots
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.watch.control import watcher_pids
from outl_fs.watch.watched_folder import WatchedFolder

_TICK_SECONDS = 1.0
# For what leaves the catalog's file alone, such as a workspace that outl (Rust) has opened.
_REREAD_SECONDS = 60.0


def file_signature(path: str | os.PathLike[str]) -> tuple[int, int, int] | None:
    """It changes when the file is written or replaced."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class CatalogFollower:
    """Adds to `folders` what joins the catalog, and stops what leaves it."""

    def __init__(
        self,
        store: DeviceStore,
        folders: list[WatchedFolder],
        start: Callable[[Entry], WatchedFolder],
    ) -> None:
        self._store, self._catalog = store, Catalog(store)
        self._folders, self._start = folders, start
        self._let_go: dict[int, Entry] = {}  # On request, by number.
        self._setups: dict[int, object] = {}  # Each entry's root and settings.
        self._signature: object = None
        self._tick_at = self._reread_at = 0.0

    @property
    def has_ended(self) -> bool:
        return not self._folders

    def handlers(self) -> dict[int, Callable[[], None]]:
        return {}

    def advance(self) -> float:
        """Returns the seconds until it is next needed."""
        for folder in self._folders:
            if folder.stop_reason == "request":
                self._let_go[folder.entry.number] = folder.entry
        now = time.monotonic()
        if now >= self._tick_at:
            self._tick_at = now + _TICK_SECONDS
            self._tick(now)
        return self._tick_at - now

    def _tick(self, now: float) -> None:
        signature, moving = file_signature(self._catalog.file), MovingRoots(self._store)
        for folder in self._folders:
            if folder.entry.root in moving:
                folder.check_soon()
        if self._let_go:
            # Once another watcher has had its turn, the folder is ours again.
            for number in watcher_pids(self._store):
                self._let_go.pop(number, None)
        if signature != self._signature or now >= self._reread_at:
            # A catalog that is busy or unreadable changes nothing, and is read again.
            with suppress(OSError, OutlError):
                is_complete = self._follow()
                self._signature = signature
                self._reread_at = now + (_REREAD_SECONDS if is_complete else 5 * _TICK_SECONDS)

    def _follow(self) -> bool:
        """False if a folder is left to another watcher, which may end at any time."""
        # Where one workspace has replaced another in a folder, only the later one is kept.
        by_root = {entry.root: entry for entry in refreshed_entries(self._catalog)}
        entries = {entry.number: entry for entry in by_root.values()}
        config = self._catalog.read(names_and_settings)
        before = self._setups
        self._setups = {n: (entry.root, config.settings(n)) for n, entry in entries.items()}
        for folder in self._folders:
            number = folder.entry.number
            if folder.is_stopped:
                continue
            if entries.pop(number, None) is None:
                folder.stop("forgotten")
            elif number in before and before[number] != self._setups[number]:
                folder.check_soon()
        self._let_go = {number: entries[number] for number in self._let_go if number in entries}
        taken = watcher_pids(self._store)
        for number, entry in entries.items():
            if number not in self._let_go and number not in taken:
                self._folders.append(self._start(entry))
        return not taken.keys() & entries.keys()

"""The watcher that a scheduler keeps running, until it is stopped, upgraded or uninstalled."""

import os
from collections.abc import Callable
from functools import partial

import outl_fs
from outl_fs.catalog.entries import Entry
from outl_fs.device.store import DeviceStore
from outl_fs.watch.control import RESUME, STOP, Claim
from outl_fs.watch.following import CatalogFollower, file_signature
from outl_fs.watch.watched_folder import WatchedFolder

# An installer takes the old files away before it has written all the new.
_UPGRADE_SECONDS = 5.0
_UNINSTALL_SECONDS = 120.0


class Service(CatalogFollower):
    """There is one for each device. It stays even with nothing to watch."""

    def __init__(
        self,
        store: DeviceStore,
        folders: list[WatchedFolder],
        start: Callable[[Entry], WatchedFolder],
    ) -> None:
        """Raises BUSY if there is one already."""
        super().__init__(store, folders, start)
        self._claim = Claim(store, None)
        self._code = self._code_on_disk = file_signature(outl_fs.__file__)
        self._code_changed_at = 0.0
        self._is_over = False
        self.is_upgraded = False

    @property
    def has_ended(self) -> bool:
        return self._is_over

    def handlers(self) -> dict[int, Callable[[], None]]:
        return {self._claim.fileno(): partial(self._claim.serve, self._respond)}

    def release(self) -> None:
        self._claim.release()

    def _respond(self, request: bytes) -> dict[str, object]:
        if request == STOP:
            self._is_over = True
        elif request == RESUME:
            self._let_go.clear()
            self._tick_at = self._reread_at = 0.0
        folders = [
            {key: status[key] for key in ("ref", "root", "state", "mode", "fallback")}
            for status in (folder.status() for folder in self._folders)
        ]
        for entry in self._let_go.values():
            names = {"ref": entry.ref, "root": entry.root}
            folders.append({**names, "state": "not watched", "mode": None, "fallback": None})
        return {"pid": os.getpid(), "folders": folders}

    def _tick(self, now: float) -> None:
        on_disk = file_signature(outl_fs.__file__)
        if on_disk != self._code_on_disk:
            self._code_on_disk, self._code_changed_at = on_disk, now
        patience = _UPGRADE_SECONDS if on_disk else _UNINSTALL_SECONDS
        if on_disk != self._code and now - self._code_changed_at >= patience:
            self._is_over, self.is_upgraded = True, on_disk is not None
        elif not self._claim.is_reachable:
            self._is_over = True
        elif not self._is_over:
            super()._tick(now)

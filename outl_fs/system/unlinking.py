"""Deleting many small files without waiting for the disk to free each one."""

import os
import sys
import threading
from contextlib import suppress

from outl_fs.system import patient
from outl_fs.system.files import NO_FOLLOW, OPEN_FLAGS

_BATCH = 16
_MOST_THREADS = 8

_closers: list[threading.Thread] = []


# Without it, dropping 1,166 bindings makes `doctor --repair` 15% slower on ext4.
class Unlinker:
    """Removes each name at once, and leaves the slow part to threads.

    A file's blocks are freed when it is last closed. So each file is opened before it is
    unlinked, and closed later by a thread.
    """

    def __init__(self) -> None:
        self._count = 0
        self._held: list[int] = []

    def unlink(self, path: str) -> None:
        self._count += 1
        # Windows cannot delete an open file, and a few files are not worth a thread.
        if sys.platform != "win32" and self._count > _BATCH:
            with suppress(OSError):
                self._held.append(os.open(path, os.O_RDONLY | NO_FOLLOW | OPEN_FLAGS))
        patient.unlink(path)
        if len(self._held) >= _BATCH:
            if len(_closers) == _MOST_THREADS:
                _closers.pop(0).join()
            batch, self._held = self._held, []
            _closers.append(threading.Thread(target=_close, args=(batch,)))
            _closers[-1].start()

    def __del__(self) -> None:
        _close(self._held)


def wait_for_closers() -> None:
    while _closers:
        _closers.pop().join()


def _close(descriptors: list[int]) -> None:
    """Neighbours are closed in one call, since each call takes the GIL from the main thread."""
    left = set(descriptors)
    while left:
        start = end = min(left)
        while end in left:
            left.remove(end)
            end += 1
        os.closerange(start, end)

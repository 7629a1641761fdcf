"""The child that stays with one folder and says which of its paths have changed."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.system.mounts import MountTable
from outl_fs.watch.children import Line
from outl_fs.watch.listening import EVERYTHING, Listener
from outl_fs.watch.polling import Poller

_TICK_SECONDS = 0.3
_GLANCE_SECONDS = {"events": 2.0, "polling": 0.5}
_SWEEP_SECONDS = 30.0
_LIVELY_SECONDS = 2.0
# Rest this many times as long as looking took, which bounds the idle cost of a large folder.
_REST_FACTOR = 400
_HUNG_SECONDS = 2.0


class Stir(NamedTuple):
    mode: str
    paths: set[str]


def keep_watch(line: Line, root: Path, is_noise: Callable[[str], bool]) -> None:
    """Until the parent has gone."""
    may_listen = True
    while True:
        identity, listener = _identity(root), None
        if identity and may_listen and _sends_events(root):
            with suppress(OSError):
                listener = Listener(root, is_noise)
        _follow(line, root, identity, listener, Poller(root, is_noise))
        if line.poll():
            return
        may_listen = _identity(root) != identity or not (listener and listener.has_failed)
        if listener:
            listener.close()


def _identity(root: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(root)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _sends_events(root: Path) -> bool:
    table = MountTable()
    inner = (each for point, each in table.by_point.items() if point.startswith(f"{root}/"))
    return not any(each.is_served for each in (table.holding(str(root)), *inner))


def _follow(
    line: Line,
    root: Path,
    identity: tuple[int, int] | None,
    listener: Listener | None,
    poller: Poller,
) -> None:
    """Returns when the watch must be set up again.

    Polling goes on slowly beside events, which stop without a word when a volume is remounted.
    """
    mode = "events" if listener else "polling"
    poller.changes(thorough=True)
    line.send(Stir(mode, {EVERYTHING}))
    looked = glance_at = time.monotonic()
    sweep_at, stirred = looked + _SWEEP_SECONDS, 0.0
    while not line.poll(_TICK_SECONDS):
        now = time.monotonic()
        if _identity(root) != identity or (listener and listener.has_failed):
            return
        # A mount that hung for a while may have been reported as away.
        paths = {EVERYTHING} if time.monotonic() - now > _HUNG_SECONDS else set()
        paths |= listener.take() if listener else set()
        is_lively = now - stirred < _LIVELY_SECONDS
        if (not paths and not is_lively and now >= glance_at) or (is_lively and not listener):
            thorough, started = now >= sweep_at and not is_lively, time.process_time()
            seen = poller.changes(thorough=thorough)
            rest = (time.process_time() - started) * _REST_FACTOR
            if thorough:
                sweep_at = now + max(_SWEEP_SECONDS, rest)
            glance_at = now + max(_GLANCE_SECONDS[mode], 0 if thorough or seen else min(rest, 30))
            if listener is None:
                paths |= seen
            elif seen and stirred < looked and not (paths := listener.take()):
                return
            elif stirred >= looked and not thorough:
                poller.changes(thorough=True)  # So that no sweep finds what events already told.
            looked = now
        if paths:
            stirred = now
            line.send(Stir(mode, paths))

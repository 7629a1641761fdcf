"""The child process that follows one folder and says which of its paths have changed."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from outl_fs.device.store import DeviceStore
from outl_fs.errors import cause_of
from outl_fs.system.mounts import MountTable
from outl_fs.watch.polling import EVERYTHING, Poller, identity_of, noise_filter

if TYPE_CHECKING:
    from outl_fs.watch.listening import Listener

EVENTS, POLLING = "events", "polling"

_TICK_SECONDS = {EVENTS: 0.1, POLLING: 0.3}
_QUICK_POLL_SECONDS = {EVENTS: 2.0, POLLING: 0.5}
_FULL_POLL_SECONDS = 30.0
# How long after a change a folder counts as busy.
_BUSY_SECONDS = 2.0
# Rest this many times as long as a poll took, which bounds the idle cost of a large folder.
_REST_FACTOR = 400
_HUNG_SECONDS = 2.0
# What fails this many times within so many seconds is given up on.
_MOST_FAILURES = 3
_FAILURE_SECONDS = 3600.0


class Changed(NamedTuple):
    mode: str  # EVENTS or POLLING.
    paths: set[str]
    fallback: str | None = None  # Why events were given up, where they should have worked.


class Failures:
    """Tells a mishap from something that keeps failing."""

    def __init__(self) -> None:
        self._times: list[float] = []

    def is_one_too_many(self) -> bool:
        now = time.monotonic()
        self._times = [at for at in self._times if now - at < _FAILURE_SECONDS] + [now]
        return len(self._times) >= _MOST_FAILURES


def follow_changes(
    store: DeviceStore, root: Path, ignore: Sequence[str], parent: int, fallback: str | None
) -> Iterator[Changed]:
    """Yield a folder's changes while the process `parent` lives. With a `fallback`, only poll."""
    is_noise, is_wanted = noise_filter(store, root, ignore), _life_test(parent)
    reason, misses = fallback, Failures()
    while is_wanted():
        identity, listener = identity_of(root), None
        if identity and not reason and _sends_events(root):
            from outl_fs.watch.listening import Listener

            try:
                listener = Listener(root, is_noise)
            except OSError as error:
                reason = f"the system would not send its changes ({cause_of(error)})"
        follower = _Follower(listener, Poller(root, is_noise))
        yield Changed(follower.mode, {EVERYTHING}, reason)
        while follower.is_reliable:
            time.sleep(_TICK_SECONDS[follower.mode])
            now = time.monotonic()
            if not is_wanted() or identity_of(root) != identity:
                break
            if paths := follower.changes(now):
                yield Changed(follower.mode, paths, reason)
        # A listener that failed would fail again, unless the folder has been replaced.
        if identity_of(root) != identity:
            reason = fallback
        elif listener and listener.has_failed:
            reason = "the system stopped sending its changes"
        elif listener and misses.is_one_too_many():
            reason = "the system kept leaving changes out"
        if listener:
            listener.close()


def _life_test(parent: int) -> Callable[[], bool]:
    if sys.platform == "win32":
        import psutil

        # There, an orphan keeps the id of its parent.
        return psutil.Process(parent).is_running
    return lambda: os.getppid() == parent


def _sends_events(root: Path) -> bool:
    table = MountTable()
    inner = (each for point, each in table.by_point.items() if root in Path(point).parents)
    return not any(each.is_served for each in (table.holding(str(root)), *inner))


class _Follower:
    """Finds changes by events if it has a listener, else by polling.

    Polling goes on slowly beside events, which stop without warning when a volume is remounted.
    """

    def __init__(self, listener: "Listener | None", poller: Poller) -> None:
        self._listener, self._poller = listener, poller
        self.mode = EVENTS if listener else POLLING
        self._has_missed_events = False
        poller.changes(thorough=True)
        self._changed_at = 0.0
        self._polled_at = self._next_poll_at = time.monotonic()
        self._next_full_poll_at = self._polled_at + _FULL_POLL_SECONDS

    @property
    def is_reliable(self) -> bool:
        """If not, the folder must be followed anew."""
        return not self._has_missed_events and not (self._listener and self._listener.has_failed)

    def changes(self, now: float) -> set[str]:
        """The paths that changed since the last call. `now` is from before the root was touched."""
        paths = set()
        if time.monotonic() - now > _HUNG_SECONDS:
            paths.add(EVERYTHING)  # A check may have reported the folder as away meanwhile.
        is_busy = now - self._changed_at < _BUSY_SECONDS
        if self._listener:
            paths |= self._listener.take()
            if not paths and not is_busy and now >= self._next_poll_at:
                paths = self._verify_events(self._listener, now)
        elif is_busy or (not paths and now >= self._next_poll_at):
            paths |= self._poll(now, thorough=not is_busy and now >= self._next_full_poll_at)
        if paths:
            self._changed_at = now
        return paths

    def _verify_events(self, listener: "Listener", now: float) -> set[str]:
        """Poll for changes that no event announced. Returns the events that came meanwhile."""
        had_events = self._changed_at >= self._polled_at
        thorough = now >= self._next_full_poll_at
        polled = self._poll(now, thorough=thorough)
        if had_events and not thorough:
            # Or the next full poll would find what the events have already announced.
            self._poller.changes(thorough=True)
        if polled and not had_events:
            late_events = listener.take()
            self._has_missed_events = not late_events
            return late_events
        return set()

    def _poll(self, now: float, *, thorough: bool) -> set[str]:
        started = time.process_time()
        paths = self._poller.changes(thorough=thorough)
        rest = (time.process_time() - started) * _REST_FACTOR
        pause = _QUICK_POLL_SECONDS[self.mode]
        if thorough:
            self._next_full_poll_at = now + max(_FULL_POLL_SECONDS, rest)
        elif not paths:
            pause = max(pause, min(rest, _FULL_POLL_SECONDS))
        self._polled_at, self._next_poll_at = now, now + pause
        return paths

"""The watcher's main loop. It has no threads, so it can fork, and it sleeps until needed."""

import math
import selectors
import signal
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from outl_fs.doctor.kinds import all_kinds
from outl_fs.system.children import reap
from outl_fs.watch.following import CatalogFollower
from outl_fs.watch.watched_folder import WatchedFolder

_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
_STOP_SIGNALS = ("SIGTERM", "SIGHUP", "SIGBREAK")
_CHECKS_AT_ONCE = 2
# A check that is slower than this may be hung, and no longer keeps others waiting.
_TURN_SECONDS = 1.0
_REAP_SECONDS = 0.5
_SHORTEST_SLEEP_SECONDS = 0.05


@contextmanager
def stop_signals() -> Iterator[socket.socket]:
    """A socket that becomes readable when the process is asked to end."""
    reader, writer = socket.socketpair()
    with reader, writer, ExitStack() as undo:
        writer.setblocking(False)
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer.fileno()))
        for number in (getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)):
            if signal.getsignal(number) is not signal.SIG_IGN:
                undo.callback(signal.signal, number, signal.signal(number, lambda *_: None))
        yield reader


def run_until_stopped(
    folders: list[WatchedFolder], signals: socket.socket, catalog: CatalogFollower | None = None
) -> None:
    """Watch until every folder has been stopped, or a signal arrives.

    With `catalog`, that keeps `folders` up to date, and says when to end.
    """
    all_kinds()  # Imports the checks once, for every forked child.
    while True:
        timeout = catalog.advance() if catalog else math.inf
        folders[:] = [folder for folder in folders if not folder.is_stopped]
        has_ended = catalog.has_ended if catalog else not folders
        if has_ended:
            return
        timeout = min(timeout, _start_what_is_due(folders))
        if not reap():
            timeout = min(timeout, _REAP_SECONDS)
        owners: list[WatchedFolder | CatalogFollower] = [*folders]
        if catalog:
            owners.append(catalog)
        with _Selector() as selector:
            selector.register(signals, selectors.EVENT_READ)
            for owner in owners:
                for descriptor, handler in owner.handlers().items():
                    selector.register(descriptor, selectors.EVENT_READ, (owner, handler))
            ready = [key for key, _ in selector.select(timeout)]
        if any(key.fileobj is signals for key in ready):
            for folder in folders:
                folder.stop("signal")
            return
        # One handler for each folder, since it may close that folder's other descriptors.
        handlers: dict[object, Callable[[], None]] = {}
        for key in ready:
            handlers.setdefault(*key.data)
        for handler in handlers.values():
            handler()


def _start_what_is_due(folders: Sequence[WatchedFolder]) -> float:
    """Returns the seconds until anything else is due."""
    now = time.monotonic()
    running = sum(
        folder.is_checking and now - folder.check_started_at < _TURN_SECONDS for folder in folders
    )
    for folder in sorted(folders, key=lambda each: each.due_at):
        if folder.due_at <= now and running < _CHECKS_AT_ONCE:
            folder.advance()
            if folder.is_checking:
                running += 1
    next_due_at = min((folder.due_at for folder in folders), default=math.inf)
    return max(next_due_at - time.monotonic(), _SHORTEST_SLEEP_SECONDS)

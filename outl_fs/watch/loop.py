"""The watcher's main loop. It has no threads, so it can fork, and it sleeps until needed."""

import selectors
import signal
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from outl_fs.doctor.kinds import all_kinds
from outl_fs.system.children import reap
from outl_fs.watch.watched_folder import WatchedFolder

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
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:
                undo.callback(signal.signal, number, signal.signal(number, lambda *_: None))
        yield reader


def run_until_stopped(folders: Sequence[WatchedFolder], signals: socket.socket) -> None:
    """Watch until every folder has been stopped, or a signal arrives."""
    all_kinds()  # Imports the checks once, for every forked child.
    while folders := [folder for folder in folders if not folder.is_stopped]:
        timeout = _start_what_is_due(folders)
        if not reap():
            timeout = min(timeout, _REAP_SECONDS)
        with selectors.PollSelector() as selector:
            selector.register(signals, selectors.EVENT_READ)
            for folder in folders:
                for descriptor, handler in folder.handlers().items():
                    selector.register(descriptor, selectors.EVENT_READ, (folder, handler))
            ready = [key for key, _ in selector.select(timeout)]
        if any(key.fileobj is signals for key in ready):
            for folder in folders:
                folder.stop("signal")
            return
        # One handler for each folder, since it may close that folder's other descriptors.
        handlers: dict[WatchedFolder, Callable[[], None]] = {}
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
    next_due_at = min(folder.due_at for folder in folders)
    return max(next_due_at - time.monotonic(), _SHORTEST_SLEEP_SECONDS)

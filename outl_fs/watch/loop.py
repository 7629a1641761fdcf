"""The watcher's one loop. It has no threads, so it can fork, and it sleeps until needed."""

import selectors
import signal
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from outl_fs.doctor.kinds import all_kinds
from outl_fs.watch.children import reap
from outl_fs.watch.watched_folder import WatchedFolder

_CHECKS_AT_ONCE = 2
# A check that is slower than this may be hung, and no longer keeps others waiting.
_TURN_SECONDS = 1.0
_REAP_SECONDS = 0.5


@contextmanager
def ending_signals() -> Iterator[socket.socket]:
    """A socket that becomes readable when the process is asked to end."""
    alarm, bell = socket.socketpair()
    with alarm, bell, ExitStack() as undo:
        bell.setblocking(False)
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(bell.fileno()))
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:
                undo.callback(signal.signal, number, signal.signal(number, lambda *_: None))
        yield alarm


def attend(posts: Sequence[WatchedFolder], alarm: socket.socket) -> None:
    """Until every post has been stopped, or the alarm goes."""
    all_kinds()  # Imports the checks once, for every child.
    while posts := [post for post in posts if post.is_held]:
        pause = _advance(posts)
        with selectors.PollSelector() as selector:
            selector.register(alarm, selectors.EVENT_READ)
            for post in posts:
                for source, hear in (
                    (post.sentry, post.hear_sentry),
                    (post.check, post.hear_check),
                    (post.hold, post.hear_request),
                ):
                    if source:
                        selector.register(source, selectors.EVENT_READ, (post, hear))
            ready = selector.select(pause if reap() else min(pause, _REAP_SECONDS))
        # One source for each post, since hearing it may close the others.
        heard: dict[WatchedFolder, Callable[[], None]] = {}
        for key, _ in ready:
            if key.data is None:
                for post in posts:
                    post.stop("signal")
                return
            heard.setdefault(*key.data)
        for hear in heard.values():
            hear()


def _advance(posts: Sequence[WatchedFolder]) -> float:
    """Start what is due, and return how long nothing else will be."""
    now = time.monotonic()
    running = sum(bool(each.check) and now - each.check_started < _TURN_SECONDS for each in posts)
    for post in sorted(posts, key=lambda each: each.due):
        if post.due <= now and running < _CHECKS_AT_ONCE:
            post.advance()
            running += bool(post.check)
    return max(min(post.due for post in posts) - time.monotonic(), 0.05)

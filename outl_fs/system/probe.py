"""Looking at paths that may be on a hung mount, within a time limit.

A thread stuck in the kernel can keep its whole process from exiting, so the looking is done by
child processes that share no file with us, and that are killed but never waited for.
"""

import gc
import io
import os
import pickle
import selectors
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NoReturn, TypeVar

from outl_fs.system.mounts import MountTable

Answer = TypeVar("Answer")

_SILENCE_SECONDS = 2.5
_ROUNDS = 2
_REMEMBER_SECONDS = 30

# Paths and mount points that went silent, so that one command waits for each only once.
_silent_until: dict[str, float] = {}


def probe(
    look: Callable[[str], Answer], paths: Iterable[str], patience: float = _SILENCE_SECONDS
) -> dict[str, Answer]:
    """Apply `look` to each path. One that does not answer in time is left out of the result."""
    if sys.platform == "win32":
        return {path: look(path) for path in paths}
    mounts = MountTable()
    answers: dict[str, Answer] = {}
    waiting = list(dict.fromkeys(paths))
    # A second round serves the paths that were only queued behind a link to a hung mount.
    for _ in range(_ROUNDS):
        if not waiting:
            break
        queues: dict[str, list[str]] = {}
        for path in waiting:
            mount = mounts.holding(path)
            point = mount.point if mount.is_served else ""
            if not _is_silent(path) and not _is_silent(point):
                queues.setdefault(point, []).append(path)
        waiting = []
        for (point, queue), replies in zip(
            queues.items(), _ask(look, queues, patience), strict=True
        ):
            answers.update(zip(queue, replies, strict=False))
            if unanswered := queue[len(replies) :]:
                _silent_until[point or unanswered[0]] = time.monotonic() + _REMEMBER_SECONDS
                waiting += unanswered
    return answers


def _is_silent(path: str) -> bool:
    return _silent_until.get(path, 0) > time.monotonic()


def _ask(
    look: Callable[[str], Answer], queues: dict[str, list[str]], patience: float
) -> list[list[Answer]]:
    children = dict(_start(look, queue) for queue in queues.values())
    received = {pipe: bytearray() for pipe in children}
    with selectors.DefaultSelector() as selector:
        try:
            for pipe in children:
                selector.register(pipe, selectors.EVENT_READ)
            while selector.get_map() and (ready := selector.select(patience)):
                for key, _ in ready:
                    if piece := os.read(key.fd, 1 << 20):
                        received[key.fd] += piece
                    else:
                        selector.unregister(key.fd)
                        with suppress(ChildProcessError):
                            os.waitpid(children[key.fd], 0)
        finally:
            for stuck in selector.get_map().values():
                with suppress(ProcessLookupError):
                    os.kill(children[stuck.fd], signal.SIGKILL)
            for pipe in children:
                os.close(pipe)
    return [_replies(bytes(content)) for content in received.values()]


def _start(look: Callable[[str], object], queue: list[str]) -> tuple[int, int]:
    reader, writer = os.pipe()
    with warnings.catch_warnings():
        # Python warns about forking with threads. A child that deadlocks is just a silent one.
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if child == 0:
        _serve(look, queue, writer)
    os.close(writer)
    return reader, child


def _serve(look: Callable[[str], object], queue: list[str], writer: int) -> NoReturn:
    try:
        gc.disable()
        # Holding our locks or our output open would make others wait for a stuck child.
        os.closerange(0, writer)
        os.closerange(writer + 1, os.sysconf("SC_OPEN_MAX"))
        # Or the next files to be opened would be taken for the standard streams.
        for _ in range(3):
            os.open(os.devnull, os.O_RDWR)
        with open(writer, "wb") as pipe:
            pickler = pickle.Pickler(pipe)
            for path in queue:
                pickler.dump(look(path))
                pipe.flush()
    finally:
        os._exit(0)


def _replies(content: bytes) -> list[Answer]:
    replies: list[Answer] = []
    unpickler = pickle.Unpickler(io.BytesIO(content))
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            replies.append(unpickler.load())
    return replies

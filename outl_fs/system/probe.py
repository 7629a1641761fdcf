"""Looking at paths that may be on a hung mount, within a time limit.

A thread that is stuck in the kernel can keep its whole process from exiting, so children look.
"""

import io
import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple, TypeVar

from outl_fs.errors import OutlError, explain
from outl_fs.system import children
from outl_fs.system.children import Child
from outl_fs.system.mounts import SHARE_PREFIX, MountTable

Answer = TypeVar("Answer")

_SILENCE_SECONDS = 2.5
_ROUNDS = 2
_REMEMBER_SECONDS = 30

# Paths and mount points that went silent, so that one command waits for each only once.
_silent_until: dict[str, float] = {}


class Answers(dict[str, Answer]):
    """By path. A path that hung or failed is left out."""

    def __init__(self) -> None:
        super().__init__()
        self.failures: dict[str, str] = {}  # By path, the cause. One that hung is not here.


class _Failure(NamedTuple):
    error: BaseException


def probe(
    look: Callable[[str], Answer], paths: Iterable[str], patience: float = _SILENCE_SECONDS
) -> Answers[Answer]:
    """Apply `look`, which must be picklable, to each path, giving each `patience` seconds."""
    answers: Answers[Answer] = Answers()
    waiting = list(dict.fromkeys(paths))
    if not children.can_start():
        _record(answers, waiting, _look_at_each(look, waiting))
        return answers
    # A second round serves the paths that were only queued behind a link to a hung mount.
    for _ in range(_ROUNDS):
        if not waiting:
            break
        queues, waiting = _by_mount(waiting), []
        replies, hung = _ask(look, queues, patience)
        for point, queue in queues.items():
            _record(answers, queue, replies[point])
            unanswered = queue[len(replies[point]) :]
            if unanswered and point in hung:
                _silent_until[point or unanswered[0]] = time.monotonic() + _REMEMBER_SECONDS
            waiting += unanswered
    return answers


def _by_mount(paths: Iterable[str]) -> dict[str, list[str]]:
    """A queue for each mount that can hang, and one under "" for all the others."""
    mounts = MountTable()
    served = (SHARE_PREFIX, *(point for point, mount in mounts.by_point.items() if mount.is_served))
    queues: dict[str, list[str]] = {}
    for path in paths:
        point = ""
        # The test of the prefix spares most paths the slower search for their mount.
        if path.startswith(served) and (mount := mounts.holding(path)).is_served:
            point = mount.point
        if not _is_silent(path) and not _is_silent(point):
            queues.setdefault(point, []).append(path)
    return queues


def _is_silent(path: str) -> bool:
    return _silent_until.get(path, 0) > time.monotonic()


def _ask(
    look: Callable[[str], object], queues: dict[str, list[str]], patience: float
) -> tuple[dict[str, list[Any]], set[str]]:
    """The replies to each queue as far as they came, and the queues that went silent."""
    received: dict[Child, list[bytes]] = {}
    with ExitStack() as started:
        for queue in queues.values():
            child = Child(partial(_pickled_looks, look, queue))
            started.callback(child.end)
            received[child] = []
        while running := [child for child in received if not child.has_ended]:
            if not (ready := children.wait(running, patience)):
                break
            for child in ready:
                received[child] += child.receive()
    replies, hung = {}, set()
    for point, (child, pickles) in zip(queues, received.items(), strict=True):
        unpickler = pickle.Unpickler(io.BytesIO(b"".join(pickles)))
        replies[point] = [unpickler.load() for _ in pickles]
        if child.error:
            replies[point].append(_Failure(child.error))
        elif not child.has_ended:
            hung.add(point)
    return replies, hung


def _pickled_looks(look: Callable[[str], object], paths: Sequence[str]) -> Iterator[bytes]:
    """One pickler sends what the answers share only once, which halves the cost of many paths."""
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer)
    for reply in _look_at_each(look, paths):
        pickler.dump(reply)
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


def _look_at_each(look: Callable[[str], object], paths: Sequence[str]) -> Iterator[object]:
    for path in paths:
        try:
            yield look(path)
        except Exception as error:
            yield _Failure(children.portable(error))


def _record(answers: Answers[Any], paths: Sequence[str], replies: Iterable[object]) -> None:
    for path, reply in zip(paths, replies, strict=False):
        if not isinstance(reply, _Failure):
            answers[path] = reply
        elif isinstance(reply.error, OSError | OutlError):
            answers.failures[path] = explain(reply.error).message
        else:
            import logging

            # Raising would let one folder stop the look at all the others.
            answers.failures[path] = repr(reply.error)
            message = "Looking at %r crashed: %r. This is a bug in outl-fs; please report it."
            logging.getLogger("outl_fs").error(message, path, reply.error)

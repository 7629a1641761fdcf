"""Sharing work out over the cores, in forked children that answer through pipes."""

import gc
import os
import pickle
import selectors
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from io import FileIO
from typing import Any, NoReturn, TypeVar

from outl_fs.errors import OutlError

Part = TypeVar("Part")
Result = TypeVar("Result")

# One parent takes in all the results, so more children would only cost memory.
_MOST_CHILDREN = 2
_PIPE_BYTES = 1 << 20
_LENGTH_BYTES = 8
_RESULT, _ERROR, _DONE = range(3)


def worker_count() -> int:
    """How many parts `share_out` would work on at once."""
    # A lock that another thread holds at the fork would stay locked in the child for good.
    if not hasattr(os, "fork") or threading.active_count() > 1:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_CHILDREN)


def share_out(work: Callable[[Part], Iterable[Result]], parts: Sequence[Part]) -> Iterator[Result]:
    """Everything that `work` yields for each part. One part's results come in order, but those
    of different parts interleave. `work` cannot use a file or a database that is already open.
    """
    count = min(worker_count(), len(parts))
    with ExitStack() as running:
        pipes = []
        if count > 1:
            try:
                pipes = [_start(work, parts[first::count], running) for first in range(count)]
            except OSError:
                running.close()
        if pipes:
            yield from _gather(pipes)
        else:
            for part in parts:
                yield from work(part)


def _start(
    work: Callable[[Part], Iterable[object]], parts: Sequence[Part], running: ExitStack
) -> FileIO:
    import fcntl

    reader, writer = os.pipe()
    pipe = running.enter_context(FileIO(reader))
    try:
        if sys.platform == "linux":
            with suppress(OSError):
                fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        child = os.fork()
        if child == 0:
            _serve(work, parts, writer)
        running.callback(_end, child)
    finally:
        os.close(writer)
    return pipe


def _end(child: int) -> None:
    with suppress(ChildProcessError, ProcessLookupError):
        if os.waitpid(child, os.WNOHANG)[0] == 0:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _gather(pipes: Sequence[FileIO]) -> Iterator[Any]:
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ, pipe)
        while selector.get_map():
            for key, _ in selector.select():
                length = int.from_bytes(_receive(key.data, _LENGTH_BYTES))
                kind, content = pickle.loads(_receive(key.data, length))
                if kind == _RESULT:
                    yield content
                elif kind == _ERROR:
                    raise content
                else:
                    selector.unregister(key.data)


def _receive(pipe: FileIO, length: int) -> bytearray:
    content = bytearray(length)
    rest = memoryview(content)
    while rest:
        if not (count := pipe.readinto(rest)):
            raise OutlError(
                "IO_ERROR",
                "a worker process was stopped before it had finished",
                "Check that there is enough free memory, then run the command again.",
            )
        rest = rest[count:]
    return content


def _serve(
    work: Callable[[Part], Iterable[object]], parts: Sequence[Part], writer: int
) -> NoReturn:
    try:
        # Collecting the parent's objects would copy their pages and close their descriptors.
        gc.freeze()
        with open(_close_all_but(writer), "wb") as pipe:

            def send(kind: int, content: object) -> None:
                message = pickle.dumps((kind, content), pickle.HIGHEST_PROTOCOL)
                pipe.writelines((len(message).to_bytes(_LENGTH_BYTES), message))
                pipe.flush()

            try:
                for part in parts:
                    for result in work(part):
                        send(_RESULT, result)
                send(_DONE, None)
            except BaseException as error:
                send(_ERROR, _portable(error))
    finally:
        os._exit(0)


def _close_all_but(descriptor: int) -> int:
    """Let go of the parent's locks and output. Returns the descriptor's new number."""
    kept = 3
    os.dup2(descriptor, kept)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in range(kept):
        os.dup2(nowhere, standard)
    os.closerange(kept + 1, os.sysconf("SC_OPEN_MAX"))
    return kept


def _portable(error: BaseException) -> BaseException:
    """The error itself, unless it would not survive the pipe."""
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(repr(error))
    return error

"""Sharing work out over the cores."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

from outl_fs.system import children
from outl_fs.system.children import Child, NeedsFork

Part = TypeVar("Part")
Result = TypeVar("Result")

# One parent takes in all the results, so more children would only cost memory.
_MOST_CHILDREN = 2


def worker_count() -> int:
    """How many parts `share_out` would work on at once."""
    if not children.can_start():
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_CHILDREN)


def share_out(work: Callable[[Part], Iterable[Result]], parts: Sequence[Part]) -> Iterator[Result]:
    """Everything that `work`, which must be picklable, yields for each part.

    One part's results come in order, but those of different parts interleave. Where no child can
    be started, this process does the work.
    """
    count = min(worker_count(), len(parts))
    if count > 1:
        with ExitStack() as started:
            workers = []
            try:
                for first in range(count):
                    share = partial(_work_through, work, parts[first::count])
                    workers.append(Child(share, large_pipe=True))
                    started.callback(workers[-1].end)
            except (OSError, NeedsFork):
                pass
            else:
                yield from _gather(workers)
                return
    yield from _work_through(work, parts)


def _work_through(
    work: Callable[[Part], Iterable[Result]], parts: Sequence[Part]
) -> Iterator[Result]:
    for part in parts:
        yield from work(part)


def _gather(workers: Sequence[Child]) -> Iterator[Any]:
    while running := [worker for worker in workers if not worker.has_ended]:
        for worker in children.wait(running):
            yield from worker.receive()
            if worker.error:
                raise worker.error

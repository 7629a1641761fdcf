"""Building the index from nothing: workers decode the logs while this process stores the ops."""

import gc
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from outl_fs.oplog.chunks import Chunk, ChunkRead, LogChangedError, cut, join
from outl_fs.oplog.listing import Log
from outl_fs.oplog.reading import LogReader, Progress
from outl_fs.system.workers import share_out
from outl_fs.workspace.index.feeding import OnProgress
from outl_fs.workspace.index.replaying import Row, add_ops, replay_all
from outl_fs.workspace.index.tables import TABLES, Index

STRETCH_BYTES = 2 << 20
_OPS_PER_BATCH = 1000
_WORTH_SHOWING = 8 << 20


def build(index: Index, logs: Sequence[Log], on_progress: OnProgress | None) -> None:
    index.database.executescript(f"BEGIN; {TABLES}")
    with _no_collection():
        try:
            _load(index, [each for log in logs for each in cut(log, STRETCH_BYTES)], on_progress)
        except LogChangedError:
            index.database.execute("DELETE FROM ops")
            _load(index, [Chunk(log, 0, None) for log in logs], on_progress)
        replay_all(index)
    index.database.execute("COMMIT")


@contextmanager
def _no_collection() -> Iterator[None]:
    """Ops hold no cycles, and searching so many objects for them is slow."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _decode(stretches: Sequence[Chunk]) -> Iterator[Sequence[Row] | ChunkRead]:
    for stretch in stretches:
        reader = LogReader(stretch.log, Progress(size=stretch.start), stretch.end)
        ops = iter(reader)
        while rows := [op[:5] for op in islice(ops, _OPS_PER_BATCH)]:
            yield rows
        yield ChunkRead(stretch, reader.progress, reader.flaws)


def _load(index: Index, stretches: Sequence[Chunk], on_progress: OnProgress | None) -> None:
    done, total = 0, sum(log.size for log in {stretch.log for stretch in stretches})
    # Small logs are read sooner than a worker is started.
    parts = [[each] for each in stretches] if total > STRETCH_BYTES else [list(stretches)]
    show = on_progress if total > _WORTH_SHOWING else None
    readings: dict[str, list[ChunkRead]] = defaultdict(list)
    for result in share_out(_decode, parts):
        if isinstance(result, ChunkRead):
            readings[result.stretch.log.name].append(result)
            done += result.progress.size - result.stretch.start
            if show and done < total:
                show(done, total)
        else:
            add_ops(index, result)
    if show:
        show(total, total)
    for name in sorted(readings):
        index.note_reading(name, 0, *join(readings[name]))

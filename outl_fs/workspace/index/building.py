"""Reading the logs into the index: all of them anew, or only the bytes that they have gained."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from outl_fs.oplog.chunks import Chunk, ChunkRead, LogChangedError, cut, join
from outl_fs.oplog.listing import Log
from outl_fs.oplog.ops import Op
from outl_fs.oplog.reading import LogReader, Progress, only_grew
from outl_fs.workspace.index.replaying import RivalOpsError, add_ops, replay_all, replay_more
from outl_fs.workspace.index.tables import TABLES, Index

OnProgress = Callable[[int, int], None]
# A log that we have just appended to, with its signature before and after.
Appended = Mapping[str, tuple[str, str]]

CHUNK_BYTES = 2 << 20
_VALUES_PER_BATCH = 5000
_SHOW_PROGRESS_ABOVE = 8 << 20


def build(index: Index, logs: Sequence[Log], on_progress: OnProgress | None) -> None:
    """Fill an empty index. Workers decode the logs while this process stores the ops."""
    index.database.executescript(f"BEGIN; {TABLES}")
    chunks = []
    for log in logs:
        chunks += cut(log, CHUNK_BYTES)
    try:
        _load(index, chunks, on_progress)
    except LogChangedError:
        index.database.execute("DELETE FROM ops")
        _load(index, [Chunk(log, 0, None) for log in logs], on_progress)
    replay_all(index)
    index.database.execute("COMMIT")


def _decode(chunks: Sequence[Chunk]) -> Iterator[list[object] | ChunkRead]:
    for chunk in chunks:
        reader = LogReader(chunk.log, Progress(size=chunk.start, crc=chunk.crc_before), chunk.end)
        values: list[object] = []
        for op in reader:
            values += op[:5]
            if len(values) >= _VALUES_PER_BATCH:
                yield values
                values = []
        yield values
        yield ChunkRead(chunk, reader.progress, reader.flaws)


def _load(index: Index, chunks: Sequence[Chunk], on_progress: OnProgress | None) -> None:
    # Imported late: most commands find the index built.
    from outl_fs.system.workers import share_out

    done = 0
    total = sum(log.size for log in {chunk.log for chunk in chunks})
    # Reading small logs takes less time than starting a worker.
    parts = [[each] for each in chunks] if total > CHUNK_BYTES else [list(chunks)]
    show = on_progress if total > _SHOW_PROGRESS_ABOVE else None
    readings: dict[str, list[ChunkRead]] = defaultdict(list)
    for result in share_out(_decode, parts):
        if isinstance(result, ChunkRead):
            readings[result.chunk.log.name].append(result)
            done += result.progress.size - result.chunk.start
            if show and done < total:
                show(done, total)
        else:
            add_ops(index, result)
    if show:
        show(total, total)
    for name in sorted(readings):
        index.note_reading(name, 0, *join(readings[name]))


def catch_up(index: Index, logs: Sequence[Log], appended: Appended) -> bool:
    """Add the logs' new ops. False if the index must be built anew, or that would be quicker."""
    known = index.progress()
    if known.keys() - {log.name for log in logs}:
        return False
    changed, gained = [], 0
    for log in logs:
        before = known.get(log.name, Progress())
        if log.signature and log.signature == before.signature:
            continue
        signatures = (before.signature, log.signature)
        only_we_appended = all(signatures) and appended.get(log.name) == signatures
        if not only_grew(log, before, trusted=only_we_appended):
            return False
        changed.append(log)
        gained += log.size - before.size
    if not changed:
        return True
    if gained > max(1 << 20, sum(log.size for log in logs) // 5):
        return False
    try:
        with index.database:
            index.database.execute("BEGIN")
            replay_more(index, _read_new_ops(index, changed))
    except RivalOpsError:
        return False
    return True


def _read_new_ops(index: Index, logs: Sequence[Log]) -> Iterator[Op]:
    known = index.progress()
    for log in logs:
        reader = LogReader(log, known.get(log.name))
        start = reader.progress.size
        yield from reader
        index.note_reading(log.name, start, reader.progress, reader.flaws)

"""Bringing the index up to date with the bytes that the logs have gained."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from outl_fs.oplog.listing import Log
from outl_fs.oplog.ops import Op
from outl_fs.oplog.reading import LogReader, Progress, only_grew
from outl_fs.workspace.index.tables import Index

OnProgress = Callable[[int, int], None]
# A log that we have just appended to, with its signature before and after.
Appended = Mapping[str, tuple[str, str]]


def _read_on(index: Index, logs: Sequence[Log]) -> Iterator[Op]:
    known = index.progress()
    for log in logs:
        reader = LogReader(log, known.get(log.name))
        start = reader.progress.size
        yield from reader
        index.note_reading(log.name, start, reader.progress, reader.flaws)


def catch_up(index: Index, logs: Sequence[Log], appended: Appended) -> bool:
    """False if the index has to be built anew, or if that would be quicker."""
    known = index.progress()
    if known.keys() - {log.name for log in logs}:
        return False
    changed, gained = [], 0
    for log in logs:
        before = known.get(log.name, Progress())
        if log.signature and log.signature == before.signature:
            continue
        is_ours = bool(log.signature) and appended.get(log.name) == (
            before.signature,
            log.signature,
        )
        if not only_grew(log, before, trusted=is_ours and bool(before.signature)):
            return False
        changed.append(log)
        gained += log.size - before.size
    if not changed:
        return True
    if gained > max(1 << 20, sum(log.size for log in logs) // 5):
        return False
    from outl_fs.workspace.index.replaying import RivalOpsError, replay_more

    try:
        with index.database:
            index.database.execute("BEGIN")
            replay_more(index, _read_on(index, changed))
    except RivalOpsError:
        return False
    return True

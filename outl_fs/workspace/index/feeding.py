"""Bringing the index up to date with the bytes that the logs have gained."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from outl_fs.oplog.listing import Log
from outl_fs.oplog.ops import Op
from outl_fs.oplog.reading import LogReader, Progress, only_grew
from outl_fs.workspace.index.tables import TABLES, Index

OnProgress = Callable[[int, int], None]
# A log that we have just appended to, with its signature before and after.
Appended = Mapping[str, tuple[str, str]]

_WORTH_SHOWING = 8 << 20
_REPORT_EVERY = 4096


def _read(index: Index, logs: Sequence[Log], on_progress: OnProgress | None) -> Iterator[Op]:
    known = index.progress()
    total = sum(log.size - known.get(log.name, Progress()).size for log in logs)
    done = 0
    for log in logs:
        reader = LogReader(log, known.get(log.name))
        start = reader.progress.size
        if on_progress and total > _WORTH_SHOWING:
            for number, op in enumerate(reader):
                if number % _REPORT_EVERY == 0:
                    on_progress(min(done + reader.offset() - start, total), total)
                yield op
        else:
            yield from reader
        done += reader.progress.size - start
        database = index.database
        database.execute("DELETE FROM flaws WHERE log = ? AND offset >= ?", (log.name, start))
        database.executemany("INSERT INTO flaws VALUES (?, ?, ?, ?, ?, ?)", reader.flaws)
        database.execute(
            "REPLACE INTO logs VALUES (?, ?, ?, ?, ?, ?)", (log.name, *reader.progress)
        )


def build(index: Index, logs: Sequence[Log], on_progress: OnProgress | None) -> None:
    from outl_fs.workspace.index.replaying import replay_all

    index.database.executescript(f"BEGIN; {TABLES}")
    replay_all(index, _read(index, logs, on_progress))
    index.database.execute("COMMIT")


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
            replay_more(index, _read(index, changed, None))
    except RivalOpsError:
        return False
    return True

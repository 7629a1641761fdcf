"""The mark: proof that an actor's log has not been rolled back.

Extending a rolled-back log would make it the newest, and sync would put it over the longer one
that other devices hold. So for each actor we keep the stamp and hash of the last op seen in its
log. A mark holds no text, and is never collected. It still holds once outl (Rust) has split the log
into shards, or compacted the marked op away.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

from outl_fs.device import records
from outl_fs.device.store import MARKS, DeviceStore
from outl_fs.errors import OutlError, cause_of, newer_format
from outl_fs.oplog.compaction import removable_move
from outl_fs.oplog.listing import NOT_DOWNLOADED, Log, list_logs, log_name
from outl_fs.oplog.ops import MOVE, Op, encode_op, stamp_parts
from outl_fs.oplog.reading import MAX_LINE_BYTES, lines_of
from outl_fs.sync.placeholders import is_dataless, is_not_downloaded
from outl_fs.system import locks
from outl_fs.system.files import open_regular, status_of

VERSION = "1"
_REQUIRED = {"stamp", "op_hash", "offset", "size"}
_NO_OP = "none"


class Mark(NamedTuple):
    stamp: str
    op_hash: str
    offset: int  # Where its line was, which saves searching.
    size: int  # The log's size then.
    follows: str = _NO_OP  # For a Move, the stamp before it. Empty in a mark of release 0.1.


def _hash(op: Op) -> str:
    return hashlib.sha256(repr(op.body).encode("ascii", "backslashreplace")).hexdigest()[:32]


class Marks:
    def __init__(self, store: DeviceStore, ops: Path) -> None:
        self._store = store
        self._ops = ops

    def _read(self, actor: str) -> Mark | None:
        """Raises ValueError for a damaged mark."""
        name = f"{MARKS}/{actor}"
        content = self._store.read(name)
        if content is None:
            return None
        record, damage = records.inspect(content)
        values = record.values
        if not damage and values.get("version", VERSION) != VERSION:
            raise newer_format(self._store.path_of(name))
        if damage or not values.keys() >= _REQUIRED:
            raise ValueError(name)
        offset, size = int(values["offset"]), int(values["size"])
        return Mark(values["stamp"], values["op_hash"], offset, size, values.get("follows", ""))

    def objection(self, actor: str) -> str | None:
        """Why this copy's log of `actor` must not be extended, if there is a reason."""
        path = self._ops / log_name(actor)
        try:
            if is_not_downloaded(path):
                return f"{path} {NOT_DOWNLOADED}"
            mark = self._read(actor)
            if mark is None:
                return None
            with suppress(FileNotFoundError), open_regular(path) as file:
                if _has_marked_op(file, mark):
                    return None
            if self._was_moved_or_compacted(actor, mark):
                return None
            if status_of(path) is None:
                return f"{path} is missing"
        except OSError as error:
            return f"{path} cannot be checked ({cause_of(error)})"
        except ValueError:
            return f"this device's record of {path} is damaged"
        return f"{path} lacks a change that this device has seen in it"

    def _was_moved_or_compacted(self, actor: str, mark: Mark) -> bool:
        """Whether outl (Rust) is why the actor's flat log lacks the marked op."""
        logs = list_logs(self._ops).logs
        own = [log for log in logs if log.actor == actor]
        for log in own:
            if log.name != log_name(actor):
                with open_regular(log.path) as file:
                    if _has_marked_op(file, mark):
                        return True
        if mark.follows == _NO_OP:
            return False
        earlier = (op for op in _ops_in(own) if op.stamp < mark.stamp)
        create = max(earlier, key=lambda op: op.stamp, default=None)
        if create is None or mark.follows not in ("", create.stamp):
            return False
        of_node = (op for op in _ops_in(logs, create.node) if op.node == create.node)
        move = removable_move(create, mark.stamp, of_node)
        return move is not None and _hash(move) == mark.op_hash

    def _is_behind(self, actor: str) -> bool:
        """Whether the log has another size than at its mark. Compaction makes it shorter."""
        status = status_of(self._ops / log_name(actor))
        mark = self._read(actor)
        if status is None or is_dataless(status):
            return False
        return status.st_size not in (0, mark.size if mark else 0)

    def advance(self, op: Op, log_size: int) -> None:
        """Mark the op that we have just appended. Hold the writer's lock."""
        mark = Mark(op.stamp, _hash(op), log_size - len(encode_op(op)), log_size)
        if op.kind == MOVE:
            with suppress(OSError), open_regular(self._ops / log_name(op.actor)) as file:
                found = _mark_for_last_op(file)
                if found and found.stamp == op.stamp:
                    mark = mark._replace(follows=found.follows)
        self._write(op.actor, mark)

    def catch_up(self, actor: str) -> None:
        """Mark what another program has appended, unless one of our writers is about to."""
        with suppress(OSError, OutlError, ValueError):
            if not self._is_behind(actor):
                return
            # Open the log only once, in case sync replaces it between the two reads.
            lock = locks.exclusive(self._store.writer_lock(actor), 0)
            with lock, open_regular(self._ops / log_name(actor)) as file:
                mark = self._read(actor)
                is_whole = (
                    mark is None
                    or _has_marked_op(file, mark)
                    or self._was_moved_or_compacted(actor, mark)
                )
                if is_whole and (last := _mark_for_last_op(file)):
                    self._write(actor, last)

    def _write(self, actor: str, mark: Mark) -> None:
        values = {"version": VERSION} | {key: str(each) for key, each in mark._asdict().items()}
        # A power cut may bring back the mark before, as a kill would leave it.
        self._store.replace(f"{MARKS}/{actor}", records.serialise(values), full_sync=False)


def _ops_of(line: bytes) -> list[Op]:
    """An op of a kind that we do not know can be rolled back like any other."""
    # Imported late: msgspec would add an eighth to `page get`.
    from outl_fs.oplog.decode import decode_line
    from outl_fs.oplog.newer import newer_op

    if ops := decode_line(line).ops:
        return ops
    newer = newer_op(line)
    return [newer] if newer else []


def _ops_in(logs: list[Log], mentioning: str = "") -> Iterator[Op]:
    wanted = mentioning.encode()
    for log in logs:
        with open_regular(log.path) as file:
            for line, _ in lines_of(file):
                if wanted in line:
                    yield from _ops_of(line)


def _has_marked_op(file: BufferedReader, mark: Mark) -> bool:
    def is_marked(line: bytes) -> bool:
        ops = _ops_of(line)
        return any(op.stamp == mark.stamp and _hash(op) == mark.op_hash for op in ops)

    milliseconds = str(stamp_parts(mark.stamp)[0]).encode()
    file.seek(mark.offset)
    if is_marked(file.readline(MAX_LINE_BYTES)):
        return True
    # git may have changed the line endings, and so every offset.
    file.seek(0)
    return any(milliseconds in line and is_marked(line) for line, _ in lines_of(file))


def _mark_for_last_op(file: BufferedReader) -> Mark | None:
    """Last by its stamp: a peer may have sent compacted Moves back, to the end of the log."""
    size = file.seek(0, os.SEEK_END)
    tail: dict[str, tuple[Op, int]] = {}
    for op, offset in _ops_backwards(file, size):
        tail.setdefault(op.stamp, (op, offset))
        if op.kind != MOVE:
            break
    if not tail:
        return None
    *earlier, last = sorted(tail)
    op, offset = tail[last]
    follows = max(earlier, default=_NO_OP) if op.kind == MOVE else _NO_OP
    return Mark(op.stamp, _hash(op), offset, size, follows)


def last_kept_stamp(log: Log) -> str:
    """The stamp of the log's last op that compaction would never take out. Empty if none."""
    with open_regular(log.path) as file:
        return next((op.stamp for op, _ in _ops_backwards(file, log.size) if op.kind != MOVE), "")


def _ops_backwards(file: BufferedReader, end: int) -> Iterator[tuple[Op, int]]:
    """Each op before the offset `end`, with its line's offset."""
    reach = 1 << 12
    while end > 0 and reach <= 4 * MAX_LINE_BYTES:
        start = file.seek(max(0, end - reach))
        lines = file.read(end - start).split(b"\n")
        if start > 0:
            del lines[0]  # It may be only the end of a line.
        for line in reversed(lines):
            end -= len(line) + 1
            for op in reversed(_ops_of(line)):
                yield op, end + 1
        reach *= 4

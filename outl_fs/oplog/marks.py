"""The mark: proof that an actor's log has not been rolled back.

Extending a rolled-back log would make it the newest, and sync would put it over the longer one
that other devices hold. So for each actor we keep the stamp and hash of the last op seen in its
log. A mark holds no text, and is never collected.
"""

import hashlib
import os
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

from outl_fs.device import records
from outl_fs.device.store import MARKS, DeviceStore
from outl_fs.errors import OutlError, cause_of, newer_format
from outl_fs.oplog.listing import NOT_DOWNLOADED, log_name
from outl_fs.oplog.ops import Op, encode_op, stamp_parts
from outl_fs.oplog.reading import MAX_LINE_BYTES, lines_of
from outl_fs.sync.placeholders import is_dataless, is_not_downloaded
from outl_fs.system import locks
from outl_fs.system.files import open_regular, status_of

VERSION = "1"


class Mark(NamedTuple):
    stamp: str
    op_hash: str
    offset: int  # Where its line was, which saves searching.
    size: int  # The log's size then.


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
        if damage or not values.keys() >= set(Mark._fields):
            raise ValueError(name)
        return Mark(values["stamp"], values["op_hash"], int(values["offset"]), int(values["size"]))

    def objection(self, actor: str) -> str | None:
        """Why this copy's log of `actor` must not be extended, if there is a reason."""
        path = self._ops / log_name(actor)
        try:
            if is_not_downloaded(path):
                return f"{path} {NOT_DOWNLOADED}"
            mark = self._read(actor)
            if mark is None:
                return None
            with open_regular(path) as file:
                if _has_marked_op(file, mark):
                    return None
        except FileNotFoundError:
            return f"{path} is missing"
        except OSError as error:
            return f"{path} cannot be checked ({cause_of(error)})"
        except ValueError:
            return f"this device's record of {path} is damaged"
        return f"{path} lacks an op that this device has seen in it"

    def _is_behind(self, actor: str) -> bool:
        """Whether the log has grown since its mark was written."""
        status = status_of(self._ops / log_name(actor))
        mark = self._read(actor)
        if status is None or is_dataless(status):
            return False
        return status.st_size > (mark.size if mark else 0)

    def advance(self, op: Op, log_size: int) -> None:
        """Mark the op that we have just appended. Hold the writer's lock."""
        self._write(op.actor, Mark(op.stamp, _hash(op), log_size - len(encode_op(op)), log_size))

    def catch_up(self, actor: str) -> None:
        """Mark what another program has appended, unless one of our writers is about to."""
        with suppress(OSError, OutlError, ValueError):
            if not self._is_behind(actor):
                return
            # Open the log only once, in case sync replaces it between the two reads.
            lock = locks.exclusive(self._store.writer_lock(actor), 0)
            with lock, open_regular(self._ops / log_name(actor)) as file:
                mark = self._read(actor)
                if (mark is None or _has_marked_op(file, mark)) and (
                    last := _mark_for_last_op(file)
                ):
                    self._write(actor, last)

    def _write(self, actor: str, mark: Mark) -> None:
        values = {"version": VERSION} | {key: str(each) for key, each in mark._asdict().items()}
        self._store.replace(f"{MARKS}/{actor}", records.serialise(values))


def _has_marked_op(file: BufferedReader, mark: Mark) -> bool:
    # Imported late, here and below: msgspec would add an eighth to `page get`.
    from outl_fs.oplog.decode import decode_line

    def is_marked(line: bytes) -> bool:
        ops = decode_line(line).ops
        return any(op.stamp == mark.stamp and _hash(op) == mark.op_hash for op in ops)

    milliseconds = str(stamp_parts(mark.stamp)[0]).encode()
    file.seek(mark.offset)
    if is_marked(file.readline(MAX_LINE_BYTES)):
        return True
    # git may have changed the line endings, and so every offset.
    file.seek(0)
    return any(milliseconds in line and is_marked(line) for line, _ in lines_of(file))


def _mark_for_last_op(file: BufferedReader) -> Mark | None:
    from outl_fs.oplog.decode import decode_line

    size, reach = file.seek(0, os.SEEK_END), 1 << 12
    while reach <= 4 * MAX_LINE_BYTES:
        start = file.seek(max(0, size - reach))
        lines = file.read(size - start).split(b"\n")
        if start > 0:
            del lines[0]  # It may be only the end of a line.
        offset = size + 1
        for line in reversed(lines):
            offset -= len(line) + 1
            if ops := decode_line(line).ops:
                return Mark(ops[-1].stamp, _hash(ops[-1]), offset, size)
        if start == 0:
            break
        reach *= 4
    return None

"""Reading a log from where an earlier reading stopped."""

import zlib
from collections.abc import Iterator
from io import BufferedReader
from typing import NamedTuple

from outl_fs.oplog.listing import Log
from outl_fs.oplog.ops import Op
from outl_fs.system.files import naming, open_regular

MAX_LINE_BYTES = 64 << 20
PIECE = 1 << 20
_BUFFER_BYTES = 1 << 18
_NEWLINE = ord("\n")


class Flaw(NamedTuple):
    log: str
    line: int
    offset: int
    length: int
    kind: str  # One of those in decode.py.
    is_last: bool  # No newline follows, so its writer may not have finished.


class Progress(NamedTuple):
    """How much of a log has been read, and enough to tell whether that part is unchanged."""

    signature: str = ""
    size: int = 0
    crc: int = 0  # CRC-32, because it can be carried on over appended bytes.
    lines: int = 0
    ops: int = 0


def checksum(file: BufferedReader, size: int) -> int | None:
    """The CRC of the file's first `size` bytes, or None if it is shorter."""
    crc = 0
    file.seek(0)
    while size:
        piece = file.read(min(size, PIECE))
        if not piece:
            return None
        crc, size = zlib.crc32(piece, crc), size - len(piece)
    return crc


def only_grew(log: Log, before: Progress, *, trusted: bool = False) -> bool:
    """Whether reading can go on from `before`. `trusted` skips rereading after our own append."""
    if before.size == 0:
        return True
    with naming(log.path), open_regular(log.path) as file:
        if not trusted and checksum(file, before.size) != before.crc:
            return False
        # A last line that had no newline must not have become a longer line.
        file.seek(before.size - 1)
        around = file.read(3)
    return around[:1] == b"\n" or around[1:2] in (b"", b"\n") or around[1:] == b"\r\n"


def lines_of(file: BufferedReader) -> Iterator[tuple[bytes, bool]]:
    """Each line, and whether it is whole. An overlong line comes in pieces, none of them whole."""
    is_overlong = False
    while line := file.readline(MAX_LINE_BYTES):
        continues = len(line) == MAX_LINE_BYTES and line[-1] != _NEWLINE
        yield line, not (is_overlong or continues)
        is_overlong = continues


class LogReader:
    """Yields a log's ops. Afterwards, `progress` and `flaws` describe what was read."""

    def __init__(self, log: Log, before: Progress | None = None, end: int | None = None) -> None:
        """With an `end`, reading stops after the line that reaches that offset."""
        self._log = log
        self._end = end
        self.progress = before or Progress()
        self.flaws: list[Flaw] = []

    def __iter__(self) -> Iterator[Op]:
        # Imported late: msgspec would add an eighth to a `page get` that has no new ops to read.
        from outl_fs.oplog.decode import BAD, FOREIGN, Decoded, decode_line, plain_op

        log, end = self._log, self._end
        _, size, crc, lines, count = self.progress
        with naming(log.path), open_regular(log.path) as file:
            file.seek(size)
            buffered = BufferedReader(file.raw, _BUFFER_BYTES)
            for line, is_whole in lines_of(buffered):
                has_newline = line[-1] == _NEWLINE
                is_last = is_whole and not has_newline
                op = plain_op(line) if is_whole else None
                if op and op.stamp.endswith(log.actor):
                    count += 1
                    yield op
                else:
                    found, kind = decode_line(line) if is_whole else Decoded([], BAD)
                    if any(each.actor != log.actor for each in found):
                        kind = FOREIGN
                    is_unfinished = is_last and not found
                    if kind:
                        self.flaws.append(
                            Flaw(log.name, lines + 1, size, len(line), kind, is_unfinished)
                        )
                    if is_unfinished:
                        break
                    count += len(found)
                    yield from found
                size += len(line)
                crc = zlib.crc32(line, crc)
                if has_newline:
                    lines += 1
                if is_last or (end and size >= end):
                    break
        self.progress = Progress(log.signature, size, crc, lines, count)

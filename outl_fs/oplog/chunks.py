"""Cutting a log into chunks of whole lines for parallel reading, and joining the results."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

from outl_fs.oplog.listing import Log
from outl_fs.oplog.reading import Flaw, Progress
from outl_fs.system.files import naming, open_regular

_LOOK_AHEAD = 1 << 16


class Chunk(NamedTuple):
    log: Log
    start: int
    end: int | None  # The last one goes on to the end of the file.
    crc_before: int = 0  # Of all the log's bytes before `start`.


class ChunkRead(NamedTuple):
    """A chunk that has been read. Its lines and ops are counted from its own start."""

    chunk: Chunk
    progress: Progress
    flaws: list[Flaw]


class LogChangedError(Exception):
    """The log was rewritten between being cut and being read."""


def cut(log: Log, length: int) -> list[Chunk]:
    """Cut a log at line ends, into chunks of about `length` bytes."""
    chunks = []
    current = Chunk(log, 0, None)
    crc = 0
    with naming(log.path), open_regular(log.path) as file:
        while (end := file.tell() + length) < log.size:
            # In small pieces, because a large one would be fresh memory each time.
            while piece := file.read(min(_LOOK_AHEAD, end - file.tell())):
                crc = zlib.crc32(piece, crc)
            if file.tell() < end:
                break  # The log has shrunk.
            rest_of_line = file.readline(_LOOK_AHEAD)
            crc = zlib.crc32(rest_of_line, crc)
            if rest_of_line.endswith(b"\n"):
                chunks.append(current._replace(end=file.tell()))
                current = Chunk(log, file.tell(), None, crc)
    return [*chunks, current]


def join(readings: Iterable[ChunkRead]) -> tuple[Progress, list[Flaw]]:
    """What one reading of the whole log would have given."""
    whole = Progress()
    flaws = []
    for chunk, part, found in sorted(readings, key=lambda reading: reading.chunk.start):
        if chunk.start != whole.size or chunk.crc_before != whole.crc:
            raise LogChangedError
        for flaw in found:
            flaws.append(flaw._replace(line=whole.lines + flaw.line))
        whole = part._replace(lines=whole.lines + part.lines, ops=whole.ops + part.ops)
    return whole, flaws

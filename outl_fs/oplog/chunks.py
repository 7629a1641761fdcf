"""Cutting a log into runs of whole lines that can be read apart, and joining what they gave."""

from collections.abc import Iterable
from typing import NamedTuple

from outl_fs.oplog.listing import Log
from outl_fs.oplog.reading import Flaw, Progress
from outl_fs.system.files import naming, open_regular

_LOOK_AHEAD = 1 << 16
# CRC-32 keeps a polynomial's lowest power in the highest bit.
_POLYNOMIAL, _ONE = 0xEDB88320, 1 << 31


class Chunk(NamedTuple):
    log: Log
    start: int
    end: int | None  # The last one goes on to the end of the file.


class ChunkRead(NamedTuple):
    """A stretch that has been read. Its lines, ops and CRC count from its own start."""

    stretch: Chunk
    progress: Progress
    flaws: list[Flaw]


class LogChangedError(Exception):
    """Lines no longer end where the log was cut."""


def cut(log: Log, length: int) -> list[Chunk]:
    """Stretches of about `length` bytes."""
    starts = [0]
    with naming(log.path), open_regular(log.path) as file:
        for offset in range(length, log.size, length):
            if offset >= starts[-1]:
                file.seek(offset)
                if file.readline(_LOOK_AHEAD).endswith(b"\n"):
                    starts.append(file.tell())
    return [Chunk(log, *span) for span in zip(starts, [*starts[1:], None], strict=True)]


def join(readings: Iterable[ChunkRead]) -> tuple[Progress, list[Flaw]]:
    """What one reading of the whole log would have given."""
    whole = Progress()
    flaws = []
    for stretch, part, found in sorted(readings, key=lambda reading: reading.stretch.start):
        if stretch.start != whole.size:
            raise LogChangedError
        flaws += [flaw._replace(line=whole.lines + flaw.line) for flaw in found]
        crc = _carried_over(whole.crc, part.size - stretch.start) ^ part.crc
        lines, ops = whole.lines + part.lines, whole.ops + part.ops
        whole = Progress(part.signature, part.size, crc, lines, ops)
    return whole, flaws


def _carried_over(crc: int, length: int) -> int:
    """A CRC's share in the CRC of the same bytes and `length` more: crc times x^(8 * length)."""
    factor = _ONE >> 8
    while length:
        if length & 1:
            crc = _product(crc, factor)
        factor, length = _product(factor, factor), length >> 1
    return crc


def _product(left: int, right: int) -> int:
    product = 0
    for power in range(32):
        if left & _ONE >> power:
            product ^= right
        right = right >> 1 ^ (_POLYNOMIAL if right & 1 else 0)
    return product

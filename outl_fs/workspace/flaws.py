"""A log's flawed lines, and whether anything is still missing because of them."""

import hashlib
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from functools import cached_property
from io import BufferedReader
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple

from outl_fs.oplog.listing import actor_of, log_name
from outl_fs.oplog.newer import newer_op
from outl_fs.oplog.ops import (
    SHARED_PREFIX,
    Op,
    encode_op,
    make_stamp,
    stamp_time,
)
from outl_fs.oplog.reading import Flaw
from outl_fs.system.files import naming, open_regular
from outl_fs.workspace.index.tables import Index

_STAMP = rb'"physical_ms":(\d{1,19}),"logical":(\d{1,9}),'
_SHORTEST_OP = 180
_REACHES = (1 << 10, 1 << 16)  # How far from a line its neighbours' stamps are looked for.
_MOST_DAMAGED_BYTES = 2


def ops_at(index: Index, stamp: str) -> Iterator[Op]:
    time = stamp_time(stamp)
    return index.ops("stamp > ? AND stamp < ?", time, time + "~")


def is_accounted_for(index: Index, op: Op) -> bool:
    """Some log holds an op of the same time and body, whoever stamped it."""
    return any(each.body == op.body for each in ops_at(index, op.stamp))


def differs_slightly(op: Op, logged: Op) -> bool:
    """Whether the line of an op from the index is that of `op`, but for a byte or two."""
    if logged.kind != op.kind:
        return False
    ours, theirs = encode_op(op), encode_op(logged._replace(old=op.old))
    if len(ours) != len(theirs):
        return False
    return sum(a != b for a, b in zip(ours, theirs, strict=True)) <= _MOST_DAMAGED_BYTES


def look_alikes(index: Index, op: Op) -> list[Op]:
    """The ops with a missing op's stamp that are so like it that one must be damaged."""
    return [each for each in index.ops("stamp = ?", op.stamp) if differs_slightly(op, each)]


def fingerprint(*parts: str | bytes) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


class FlawedLine(NamedTuple):
    flaw: Flaw
    key: str  # What accepting it records.
    is_settled: bool  # It was accepted, or what it held is in some log.
    missing: list[Op]  # Whole ops inside it that no log holds.
    newer: Op | None = None  # If it is no flaw, but an op of a kind that we do not know.


def flawed_lines(index: Index, ops: Path, accepted: Collection[str]) -> Iterator[FlawedLine]:
    for name, flaws in groupby(index.flaws(), lambda flaw: flaw.log):
        with naming(ops / name), open_regular(ops / name) as file:
            salvaged = _Salvaged(index, ops, name)
            for flaw in flaws:
                line = _line_of(file, flaw)
                key = fingerprint(name, line)
                if flaw.kind == "bad" and (newer := newer_op(line)):
                    yield FlawedLine(flaw, key, True, [], newer)
                elif key in accepted or flaw.kind not in ("bad", "torn"):
                    yield FlawedLine(flaw, key, key in accepted, [])
                else:
                    yield _judge(index, salvaged, file, flaw, line, key)


def newer_ops(index: Index, ops: Path) -> set[Op]:
    """The logs' ops of a kind that we do not know. Unlike `flawed_lines`, it judges no damage."""
    found: set[Op] = set()
    bad = (flaw for flaw in index.flaws() if flaw.kind == "bad")
    for name, flaws in groupby(bad, lambda flaw: flaw.log):
        with naming(ops / name), open_regular(ops / name) as file:
            found.update(op for flaw in flaws if (op := newer_op(_line_of(file, flaw))))
    return found


def _line_of(file: BufferedReader, flaw: Flaw) -> bytes:
    file.seek(flaw.offset)
    return file.read(flaw.length).rstrip(b"\r\n")


def _stamps(content: bytes) -> list[str]:
    return [make_stamp(int(ms), int(counter), "") for ms, counter in re.findall(_STAMP, content)]


class _Salvaged:
    """The lines that salvage has written for one log's actor."""

    def __init__(self, index: Index, ops: Path, log: str) -> None:
        self._index, self._ops, self._log = index, ops, log

    @cached_property
    def _running_sizes(self) -> tuple[list[str], list[int]]:
        """Their stamps in order, and how many bytes come before each."""
        prefix = log_name((actor_of(self._log) or "")[:SHARED_PREFIX]).removesuffix(".jsonl")
        sizes: dict[str, int] = {}
        for name in self._index.progress():
            if name.startswith(prefix) and name != self._log:
                with open_regular(self._ops / name) as file:
                    sizes |= {stamp: len(line) for line in file for stamp in _stamps(line)[:1]}
        stamps = sorted(sizes)
        return stamps, [0, *accumulate(sizes[stamp] for stamp in stamps)]

    def bytes_between(self, earliest: str = "", latest: str = "~") -> int:
        """By default all of them, since `~` sorts after every stamp."""
        stamps, before = self._running_sizes
        return max(0, before[bisect_left(stamps, latest)] - before[bisect_right(stamps, earliest)])


def _judge(
    index: Index, salvaged: _Salvaged, file: BufferedReader, flaw: Flaw, line: bytes, key: str
) -> FlawedLine:
    from outl_fs.oplog.decode import TORN, decode_line, ops_inside

    whole = list(ops_inside(line))
    if missing := [op for op in whole if not is_accounted_for(index, op)]:
        return FlawedLine(flaw, key, False, missing)
    stamps = _stamps(line)
    # A write that never finished, with the next one run on to it, was never acknowledged.
    first_piece = line[: line.find(b'{"ts":', 1)]
    if whole and _stamps(first_piece) and decode_line(first_piece).flaw == TORN:
        stamps = stamps[1:]
    is_known = bool(stamps) and all(any(ops_at(index, stamp)) for stamp in stamps)
    # A long run of NULs may cover more ops than those whose stamps are left.
    if is_known and (whole or bytes(_SHORTEST_OP) not in line):
        return FlawedLine(flaw, key, True, [])
    return FlawedLine(flaw, key, not whole and _gap_is_filled(salvaged, file, flaw), [])


def _gap_is_filled(salvaged: _Salvaged, file: BufferedReader, flaw: Flaw) -> bool:
    """Whether salvage has put back about a line's worth of ops between that line's neighbours."""
    if not salvaged.bytes_between():
        return False
    for reach in _REACHES:
        start = file.seek(max(0, flaw.offset - reach))
        before = _stamps(file.read(flaw.offset - start))
        file.seek(flaw.offset + flaw.length)
        after = _stamps(file.read(reach))
        if before and after:
            break
    size = salvaged.bytes_between(before[-1] if before else "", *after[:1])
    return size > 0 and size + _SHORTEST_OP > flaw.length

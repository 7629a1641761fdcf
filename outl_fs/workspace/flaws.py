"""A log's flawed lines, and whether anything is still missing because of them."""

import hashlib
import re
from collections.abc import Collection, Iterator
from io import BufferedReader
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from outl_fs.oplog.listing import actor_of, log_name
from outl_fs.oplog.ops import Op, make_stamp, stamp_time
from outl_fs.oplog.reading import Flaw
from outl_fs.system.files import naming, open_regular
from outl_fs.workspace.index.tables import Index

# A salvage log's actor starts like the one that lost the ops, so the two sort side by side.
SHARED_PREFIX = 16
_STAMP = rb'"physical_ms":(\d{1,19}),"logical":(\d{1,9}),'
_SHORTEST_OP = 180
_NEIGHBOURHOOD = 1 << 16


def ops_at(index: Index, stamp: str) -> Iterator[Op]:
    time = stamp_time(stamp)
    return index.ops("stamp > ? AND stamp < ?", time, time + "~")


def is_accounted_for(index: Index, op: Op) -> bool:
    """Some log holds an op of the same time and body, whoever stamped it."""
    return any(each.body == op.body for each in ops_at(index, op.stamp))


def fingerprint(*parts: str | bytes) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


class FlawedLine(NamedTuple):
    flaw: Flaw
    key: str  # What accepting it records.
    is_settled: bool  # It was accepted, or what it held is in some log.
    missing: list[Op]  # Whole ops inside it that no log holds.


def flawed_lines(index: Index, ops: Path, accepted: Collection[str]) -> Iterator[FlawedLine]:
    for name, flaws in groupby(index.flaws(), lambda flaw: flaw.log):
        with naming(ops / name), open_regular(ops / name) as file:
            for flaw in flaws:
                file.seek(flaw.offset)
                line = file.read(flaw.length).rstrip(b"\r\n")
                key = fingerprint(name, line)
                if key in accepted or flaw.kind not in ("bad", "torn"):
                    yield FlawedLine(flaw, key, key in accepted, [])
                else:
                    yield _judge(index, ops, file, flaw, line, key)


def _stamps(content: bytes) -> list[str]:
    return [make_stamp(int(ms), int(counter), "") for ms, counter in re.findall(_STAMP, content)]


def _judge(
    index: Index, ops: Path, file: BufferedReader, flaw: Flaw, line: bytes, key: str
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
    return FlawedLine(flaw, key, not whole and _gap_is_filled(index, ops, file, flaw), [])


def _gap_is_filled(index: Index, ops: Path, file: BufferedReader, flaw: Flaw) -> bool:
    """Whether salvage has put back about a line's worth of ops between that line's neighbours."""
    start = file.seek(max(0, flaw.offset - _NEIGHBOURHOOD))
    before = _stamps(file.read(flaw.offset - start))
    file.seek(flaw.offset + flaw.length)
    after = _stamps(file.read(_NEIGHBOURHOOD))
    earliest = before[-1] if before else ""
    latest = after[0] if after else "~"  # Sorts after every stamp.
    prefix = log_name((actor_of(flaw.log) or "")[:SHARED_PREFIX]).removesuffix(".jsonl")
    restored: dict[str, int] = {}
    for name in index.progress():
        if name.startswith(prefix) and name != flaw.log:
            with open_regular(ops / name) as salvaged:
                lengths = ((stamp, len(line)) for line in salvaged for stamp in _stamps(line)[:1])
                restored |= {stamp: size for stamp, size in lengths if earliest < stamp < latest}
    return bool(restored) and sum(restored.values()) + _SHORTEST_OP > flaw.length

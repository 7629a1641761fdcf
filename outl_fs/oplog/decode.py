"""Turning a log's line into ops, accepting and refusing what outl (Rust) does."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from outl_fs.oplog import ops
from outl_fs.oplog.ops import Op, compact_json, make_stamp
from outl_fs.system import ulid
from outl_fs.system.text import trim

GLUED = "glued"  # Several ops on one line. All count.
FOREIGN = "foreign"  # The line names two actors, or not its file's. It counts.
TORN = "torn"  # The start of an op whose write never finished.
BAD = "bad"  # Dropped whole, even if some of it is sound.

_LINE_START = '{"ts":{"physical_ms":'
_Property = dict[str, Any] | None


class Decoded(NamedTuple):
    ops: list[Op]
    flaw: str | None = None


class _Stamp(msgspec.Struct, gc=False):
    physical_ms: int
    logical: int
    actor: str


class _Create(msgspec.Struct, gc=False):
    node: str
    parent: str
    position: str


class _Move(msgspec.Struct, gc=False):
    node: str
    new_parent: str
    position: str
    old_parent: str
    old_position: str


class _Edit(msgspec.Struct, gc=False):
    node: str
    text_op: list[int]


class _SetProp(msgspec.Struct, gc=False):
    node: str
    key: str
    value: _Property = None
    old_value: _Property = None


class _SetCollapsed(msgspec.Struct, gc=False):
    node: str
    value: bool
    old_value: bool


class _Snooze(msgspec.Struct, gc=False):
    node: str
    until_ms: int | None = None
    old_until_ms: int | None = None


class _Variant(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    Create: _Create | None = None
    Move: _Move | None = None
    Edit: _Edit | None = None
    SetProp: _SetProp | None = None
    SetCollapsed: _SetCollapsed | None = None
    SnoozeRemind: _Snooze | None = None


class _Line(msgspec.Struct, gc=False):
    ts: _Stamp
    actor: str
    op: _Variant


_decode = msgspec.json.Decoder(_Line).decode
_DAMAGE = (msgspec.MsgspecError, ValueError, RecursionError)

# Rust refuses a line with a repeated field, but msgspec does not notice one. A line with exactly
# one colon for each required field cannot have any. Other lines are checked by `_op_at`.
# Checking every line that way would double the time to decode a log.
_COLONS = {ops.CREATE: 10, ops.MOVE: 12, ops.EDIT: 9, ops.SET_COLLAPSED: 10}
# A SetProp's two values are optional, so its colons are counted only when both are seen present.
_FIRST_VALUE_END, _FIRST_VALUE_COLONS = b',"old_value":null}}}\n', 12


@lru_cache(maxsize=4096)
def _id(text: str) -> str:
    if normal := ulid.parse(text):
        return normal
    raise ValueError("not a ULID")


def _unsigned(number: int, bits: int) -> int:
    if number >> bits:
        raise ValueError("out of range")
    return number


def _property(value: _Property) -> str | None:
    """Check a property's value, and return it as compact JSON."""
    if value is None:
        return None
    pending: list[Any] = [value]
    while pending:
        each = pending.pop()
        if not isinstance(each, dict) or len(each) != 1:
            raise ValueError("not a property value")
        [(kind, held)] = each.items()
        if kind == "List" and isinstance(held, list):
            pending += held
        elif kind not in ("Text", "PageRef", "Tag") or not isinstance(held, str):
            raise ValueError("not a property value")
    return compact_json(value)


def _moment(ms: int | None) -> str | None:
    return None if ms is None else str(_unsigned(ms, 64))


def _to_op(line: _Line) -> Op:
    ts, op = line.ts, line.op
    if ts.physical_ms >> 64 or ts.logical >> 32:
        raise ValueError("out of range")
    stamp = make_stamp(ts.physical_ms, ts.logical, _id(ts.actor))
    if edit := op.Edit:
        update = bytes(bytearray(edit.text_op))  # Takes half the time of bytes() alone.
        return Op(stamp, ops.EDIT, _id(edit.node), "", update)
    if create := op.Create:
        node, parent = _id(create.node), _id(create.parent)
        return Op(stamp, ops.CREATE, node, parent, create.position)
    if move := op.Move:
        node, parent = _id(move.node), _id(move.new_parent)
        was = (_id(move.old_parent), move.old_position)
        return Op(stamp, ops.MOVE, node, parent, move.position, was)
    if prop := op.SetProp:
        value, old = _property(prop.value), _property(prop.old_value)
        return Op(stamp, ops.SET_PROPERTY, _id(prop.node), prop.key, value, old)
    if fold := op.SetCollapsed:
        return Op(stamp, ops.SET_COLLAPSED, _id(fold.node), "", fold.value, fold.old_value)
    if snooze := op.SnoozeRemind:
        until, before = _moment(snooze.until_ms), _moment(snooze.old_until_ms)
        return Op(stamp, ops.SNOOZE, _id(snooze.node), "", until, before)
    raise ValueError("no op")


def plain_op(line: bytes) -> Op | None:
    """Decode an ordinary line quickly. None for any other line, which needs `decode_line`."""
    try:
        decoded = _decode(line)
        op = _to_op(decoded)
    except _DAMAGE:
        return None
    colons = _COLONS.get(op.kind)
    if op.kind == ops.SET_PROPERTY and op.value and line.endswith(_FIRST_VALUE_END):
        colons = _FIRST_VALUE_COLONS
    # Skipping an Edit's long list of numbers halves the time to count.
    found = line.count(b":", 0, line.rfind(b":") + 1)
    is_plain = found == colons and decoded.actor == decoded.ts.actor
    return op if is_plain else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) != len(pairs):
        raise ValueError("a repeated field")
    return fields


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


_next_value = json.JSONDecoder(
    object_pairs_hook=_without_repeats, parse_constant=_refuse
).raw_decode


def _op_at(text: str, start: int) -> tuple[Op, bool, int]:
    """The op, whether its two actor fields agree, and where it ends."""
    value, end = _next_value(text, start)
    if text.find("\\u", start, end) >= 0:
        compact_json(value).encode()  # Refuses a lone surrogate.
    line = msgspec.convert(value, _Line)
    if len(value["op"]) != 1:
        raise ValueError("more than one op")
    op = _to_op(line)
    return op, _id(line.actor) == op.actor, end


def decode_line(line: bytes) -> Decoded:
    if op := plain_op(line):
        return Decoded([op])
    found, agree, start = [], True, 0
    try:
        text = trim(line.decode())
        while start < len(text):
            op, agrees, start = _op_at(text, start)
            found.append(op)
            agree = agree and agrees
            while start < len(text) and text[start] in " \t\r":
                start += 1
    except _DAMAGE:
        return Decoded([], TORN if _is_torn(line.rstrip(b"\r\n")) else BAD)
    if len(found) > 1:
        return Decoded(found, GLUED)
    if not agree:
        return Decoded(found, FOREIGN)
    return Decoded(found)


def _is_torn(line: bytes) -> bool:
    """Whether the line is the start of one op, cut off before its end."""
    start = _LINE_START.encode()
    if not line.startswith(start):
        return start.startswith(line)
    if line.count(start) > 1:
        return False
    # A cut inside a word or an escape reads as a syntax error, so step back to before it.
    whole_tokens = re.sub(rb"(?<=[:,\[])[a-z]{1,4}\Z|\\(u[0-9a-fA-F]{0,3})?\Z", b"", line)
    try:
        msgspec.json.decode(whole_tokens, type=msgspec.Raw)
    except _DAMAGE as error:
        return "truncated" in str(error)
    return False


def ops_inside(line: bytes) -> Iterator[Op]:
    """The whole ops within a damaged line."""
    text = line.decode(errors="surrogateescape")
    # Each piece is decoded alone, since a JSON error takes time in proportion to its offset.
    for rest in text.split(_LINE_START)[1:]:
        with suppress(*_DAMAGE):
            piece = _LINE_START + rest
            op, _, end = _op_at(piece, 0)
            piece[:end].encode()
            yield op

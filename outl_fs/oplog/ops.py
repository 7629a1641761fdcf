"""Ops, their stamps, and the bytes that outl (Rust) writes for them."""

import json
import struct
import time
from typing import Any, NamedTuple

from outl_fs.system import ulid
from outl_fs.system.times import DAY_MS

ROOT = "0" * 26
TRASH = "0" * 25 + "1"

CREATE = "Create"
MOVE = "Move"
EDIT = "Edit"
SET_PROPERTY = "SetProp"
SET_COLLAPSED = "SetCollapsed"
SNOOZE = "SnoozeRemind"

# A stamp is milliseconds, a counter and the actor, as fixed-width text that sorts in op order.
_MS_END, _TIME_END = 16, 24
_pack_time = struct.Struct(">QI").pack
_LAST_COUNTER = 2**32 - 1
# outl's peer sync drops an op that is dated further ahead than this.
FUTURE_MS = DAY_MS
# Salvage gives a lost op a new actor, which starts with this many characters of the old one.
SHARED_PREFIX = 16


def make_stamp(ms: int, counter: int, actor: str) -> str:
    try:
        return _pack_time(ms, counter).hex() + actor  # Five times as fast as formatting.
    except struct.error:
        return f"{ms:016x}{counter:08x}{actor}"


def stamp_parts(stamp: str) -> tuple[int, int, str]:
    return int(stamp[:_MS_END], 16), int(stamp[_MS_END:_TIME_END], 16), stamp[_TIME_END:]


def stamp_time(stamp: str) -> str:
    """The stamp without its actor."""
    return stamp[:_TIME_END]


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def is_far_ahead(stamp: str) -> bool:
    return stamp_parts(stamp)[0] > now_ms() + FUTURE_MS


def next_stamp(last: str, now: int) -> str:
    """Strictly after `last`, even if the clock has gone back: outl's snapshots rely on that."""
    ms, counter, actor = stamp_parts(last)
    if now > ms or counter == _LAST_COUNTER:
        return make_stamp(max(now, ms + 1), 0, actor)
    return make_stamp(ms, counter + 1, actor)


def stamp_after(stamp: str) -> str:
    """The stamp that follows an op and all its salvaged twins, and precedes any later op."""
    ms, counter, actor = stamp_parts(stamp)
    stem = actor[:SHARED_PREFIX].rstrip(ulid.ALPHABET[-1])
    if stem == "7":  # No actor sorts after these.
        return next_stamp(stamp, 0)
    raised = stem[:-1] + ulid.ALPHABET[ulid.ALPHABET.index(stem[-1]) + 1]
    return make_stamp(ms, counter, raised.ljust(len(actor), "0"))


class Op(NamedTuple):
    """One change to one node.

    | kind          | target     | value                           | old                 |
    | CREATE        | the parent | the position                    |                     |
    | MOVE          | the parent | the position                    | (parent, position)  |
    | EDIT          |            | a Yjs update, as bytes          |                     |
    | SET_PROPERTY  | the key    | compact JSON, or None to remove | likewise            |
    | SET_COLLAPSED |            | a bool                          | likewise            |
    | SNOOZE        |            | milliseconds as text, or None   | likewise            |
    """

    stamp: str
    kind: str
    node: str
    target: str
    value: Any
    old: Any = None  # The state before the op. Replay ignores it, and the index drops it.

    @property
    def actor(self) -> str:
        return self.stamp[_TIME_END:]

    @property
    def body(self) -> tuple[str, str, str, Any]:
        """What the op does, whoever stamped it."""
        return self.kind, self.node, self.target, self.value


_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


def compact_json(value: object) -> str:
    return _encode(value)


def _fields(op: Op) -> dict[str, object]:
    if op.kind == CREATE:
        return {"parent": op.target, "position": op.value}
    if op.kind == MOVE:
        place = {"new_parent": op.target, "position": op.value}
        return place | {"old_parent": op.old[0], "old_position": op.old[1]}
    if op.kind == EDIT:
        return {"text_op": list(op.value)}
    if op.kind == SET_COLLAPSED:
        return {"value": bool(op.value), "old_value": bool(op.old)}
    value = json.loads(op.value or "null")
    old = json.loads(op.old or "null")
    if op.kind == SET_PROPERTY:
        return {"key": op.target, "value": value, "old_value": old}
    return {"until_ms": value, "old_until_ms": old}


def encode_op(op: Op) -> bytes:
    ms, counter, actor = stamp_parts(op.stamp)
    line = {
        "ts": {"physical_ms": ms, "logical": counter, "actor": actor},
        "actor": actor,
        "op": {op.kind: {"node": op.node, **_fields(op)}},
    }
    return compact_json(line).encode() + b"\n"

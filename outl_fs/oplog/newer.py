"""Telling a line that a later outl wrote, with a kind of op that we lack, from a damaged one."""

import json
import re
from typing import Any

from outl_fs.oplog import ops
from outl_fs.oplog.ops import Op, compact_json, make_stamp
from outl_fs.system import ulid

_KNOWN = (ops.CREATE, ops.MOVE, ops.EDIT, ops.SET_PROPERTY, ops.SET_COLLAPSED, ops.SNOOZE)
_MOST_DAMAGED_LETTERS = 2


def newer_op(line: bytes) -> Op | None:
    """The op in a line that is sound but for its kind. Its value is all its fields, as JSON."""
    try:
        document = json.loads(line)
        ts = document["ts"]
        ms, counter, actor = ts["physical_ms"], ts["logical"], ulid.parse(ts["actor"])
        if ms >> 64 or counter >> 32 or not actor or ulid.parse(document["actor"]) != actor:
            return None
        variant = document["op"]
        # A kind that has no fields is written as its bare name.
        [(kind, fields)] = [(variant, None)] if isinstance(variant, str) else variant.items()
        if not re.fullmatch("[A-Z][A-Za-z0-9]{1,63}", kind) or kind in _KNOWN:
            return None
        if _is_misspelt(document, kind, fields):
            return None
        return Op(make_stamp(ms, counter, actor), kind, "", "", compact_json(fields))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def _is_misspelt(document: dict[str, Any], kind: str, fields: object) -> bool:
    """Whether the line is a known op with a letter or two of its kind changed."""
    # Imported late: few logs have such a line.
    from rapidfuzz.distance import Levenshtein

    from outl_fs.oplog.decode import decode_line

    for known in _KNOWN:
        if Levenshtein.distance(kind, known) <= _MOST_DAMAGED_LETTERS:
            corrected = json.dumps(document | {"op": {known: fields}})
            if decode_line(corrected.encode()).ops:
                return True
    return False

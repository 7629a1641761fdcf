"""Values of a property that were overwritten by a device that had not seen them.

The latest value wins. Each op records the value that it replaced, which shows what its writer had.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from outl_fs.oplog.ops import CREATE, EDIT, SET_PROPERTY, SHARED_PREFIX, Op, stamp_time
from outl_fs.outline import positions
from outl_fs.outline.changes import Source, source_of
from outl_fs.outline.double_imports import imported_id
from outl_fs.outline.model import Outline, printed
from outl_fs.outline.pages import KIND, SLUG
from outl_fs.outline.render import property_line
from outl_fs.outline.text import write_text


class LostValue(NamedTuple):
    line: str  # As a page showed it.
    winner: str  # The line that replaced it, with no value if the property was removed.
    block_id: str  # Of the child that keeps it. Every device derives the same.


def lost_values(
    outline: Outline, ops: Sequence[Op], old_value: Callable[[Op], str | None]
) -> Iterator[LostValue]:
    """Those that no child keeps yet. `ops` are all of one node's, in order.

    `old_value` gives the value that an op replaced. It is slow, so it is asked last.
    """
    by_key = defaultdict(list)
    for op in ops:
        if op.kind == SET_PROPERTY and op.target not in (SLUG, KIND):
            by_key[op.target].append(op)
    for setters in by_key.values():
        for op in _last_of_each_writer(setters):
            later = setters[setters.index(op) + 1 :]
            if not later or not _shown(op) or _is_default(op, ops):
                continue
            if _shown(op) in map(_shown, later):
                continue
            line = _line(op)
            block_id = imported_id(0, "property", op.node, line, stamp_time(op.stamp))
            if is_kept(outline, op.node, block_id, line):
                continue
            known = {each.value for each in setters}
            if not any(_may_have_seen(each, old_value(each), op, known) for each in later):
                yield LostValue(line, _line(setters[-1]), block_id)


def _writer(op: Op) -> str:
    """Equal for an op and its salvaged twin."""
    return op.actor[:SHARED_PREFIX]


def _last_of_each_writer(setters: Sequence[Op]) -> Iterator[Op]:
    by_writer = defaultdict(list)
    for op in setters:
        by_writer[_writer(op)].append(op)
    for own in by_writer.values():
        time = stamp_time(own[-1].stamp)
        # Two values at one time are a damaged op and its true twin, which salvage has settled.
        if len({op.value for op in own if stamp_time(op.stamp) == time}) == 1:
            yield own[-1]


def _is_default(setter: Op, ops: Sequence[Op]) -> bool:
    """Whether a template gave this value, which is then dated before its block."""
    creates = [op for op in ops if op.kind == CREATE and _writer(op) == _writer(setter)]
    return bool(creates) and setter.stamp < creates[0].stamp


def _may_have_seen(later: Op, old: str | None, earlier: Op, known: set[str | None]) -> bool:
    if old is None:
        # Only for an import is it sure that there was no value, and not just no record of one.
        return source_of(later) is Source.COMMAND
    # An unknown value is from an op that has not arrived, whose writer may have seen this one.
    return old == earlier.value or old not in known


def _shown(op: Op) -> str | None:
    return None if op.value is None else printed(json.loads(op.value))


def _line(op: Op) -> str:
    return property_line(0, op.target, _shown(op) or "").removesuffix("\n")


def is_kept(outline: Outline, node_id: str, block_id: str, line: str) -> bool:
    """Whether the line has a block, or had one that a person has since changed or deleted."""
    block = outline.node(block_id)
    if block is not None and block.edited:
        return True
    return any(child.text == line for child in outline.children(node_id))


def keeping_ops(outline: Outline, node_id: str, block_id: str, line: str) -> list[Op]:
    """The ops, without stamps, that make the line the node's last child."""
    last = max((child.position for child in outline.children(node_id)), default=None)
    position = positions.choose(block_id, last, None) or "a"
    return [
        Op("", CREATE, block_id, node_id, position),
        Op("", EDIT, block_id, "", write_text([], line)),
    ]

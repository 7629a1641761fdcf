"""What a device had seen of the blocks that it deleted, and what it had not.

A Move does not say what its writer knew. But a position in the trash orders nothing, so ours spell
out the time of the latest change that the deleter had seen there from each device.
"""

import hashlib
import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from outl_fs.oplog.ops import (
    CREATE,
    EDIT,
    MOVE,
    ROOT,
    SET_PROPERTY,
    SHARED_PREFIX,
    TRASH,
    Op,
    make_stamp,
    stamp_parts,
    stamp_time,
)
from outl_fs.outline.history import History, OpsOf
from outl_fs.outline.model import Node, Outline, ancestry, printed, walk
from outl_fs.outline.pages import KIND, SLUG
from outl_fs.outline.render import property_line
from outl_fs.outline.tree import content_of

# `s`, then for each device: its name, `x`, milliseconds, `y`, a counter and `w`, in hexadecimal.
_TO_LETTERS = str.maketrans("0123456789abcdef", "abcdefghijklmnop")
_FROM_LETTERS = str.maketrans("abcdefghijklmnop", "0123456789abcdef")
_ENTRY = "([a-p]{8})x([a-p]{1,16})y([a-p]{1,8})w"


@cache
def _device(actor: str) -> str:
    return hashlib.sha256(actor[:SHARED_PREFIX].encode()).hexdigest()[:8].translate(_TO_LETTERS)


def position_for(seen: Sequence[Op]) -> str:
    """The position in the trash which records that these ops were seen."""
    latest = {_device(op.actor): op.stamp for op in sorted(seen, key=lambda op: op.stamp)}
    position = "s"
    for device, stamp in sorted(latest.items()):
        ms, counter, _ = stamp_parts(stamp)
        position += device + f"x{ms:x}y{counter:x}w".translate(_TO_LETTERS)
    return position


def _times_in(position: str) -> dict[str, str] | None:
    """None for a deletion by outl's apps or by release 0.1, which leave no record."""
    if not re.fullmatch(f"s(?:{_ENTRY})*", position):
        return None
    times = {}
    for device, *numbers in re.findall(_ENTRY, position):
        ms, counter = (int(number.translate(_FROM_LETTERS), 16) for number in numbers)
        times[device] = make_stamp(ms, counter, "")
    return times


class Deletion:
    """The Moves that put one node in the trash. Several devices may have made one each."""

    def __init__(self, ops: Sequence[Op], doubt_ms: int = 0) -> None:
        """Where there is no record, a change is unseen from `doubt_ms` before the deletion on."""
        self._doubt_ms = doubt_ms
        self._moves: list[tuple[Op, dict[str, str] | None]] = []
        for op in reversed(ops):
            if op.kind == MOVE and op.target == TRASH:
                self._moves.append((op, _times_in(op.value)))
            elif op.kind == MOVE and self._moves:
                # A Move after the last deletion had no effect, or the node would not be here.
                break
        # Nobody deletes a block before it and its first text have arrived.
        firsts = (next((op for op in ops if op.kind == kind), None) for kind in (CREATE, EDIT))
        self._firsts = [op for op in firsts if op]

    def saw(self, op: Op) -> bool:
        return not self._moves or any(self._saw(op, *move) for move in self._moves)

    def _saw(self, op: Op, move: Op, times: dict[str, str] | None) -> bool:
        device = _device(op.actor)
        is_own = device == _device(move.actor)
        if times is not None:
            is_in_record = stamp_time(op.stamp) <= times.get(device, "")
            return is_in_record or (is_own and op.stamp >= move.stamp)
        if is_own:
            return True
        if op.stamp > move.stamp:
            return False
        age = stamp_parts(move.stamp)[0] - stamp_parts(op.stamp)[0]
        return age >= self._doubt_ms or op in self._firsts


def trash_position(outline: Outline, ops_of: OpsOf, node: Node) -> str:
    """The position that records what this device knows of a node and all under it."""
    ops = ops_of(node.id)
    for below in outline.descendants(node.id):
        ops += ops_of(below.id)
    *line, top = ancestry(outline, node.id)
    if top == TRASH:
        # It is on no page, so nobody is looking at what the first deleter missed.
        ops = list(filter(Deletion(ops_of(line[-1])).saw, ops))
    return position_for(ops)


class Unseen(NamedTuple):
    """What one block in the trash has that its deleter did not know."""

    node: Node
    has_new_text: bool
    properties: dict[str, str]
    stamp: str  # Of the latest such change.

    @property
    def lines(self) -> list[str]:
        """The text and the properties, as a page would show them."""
        lines = [self.node.text] if self.has_new_text else []
        return lines + [property_line(0, *pair).strip() for pair in self.properties.items()]


def unseen_changes(outline: Outline, ops_of: OpsOf, top: Node, doubt_ms: int = 0) -> list[Unseen]:
    """In reading order, the changes to a deleted node and all under it that the deleter missed."""
    deletion = Deletion(ops_of(top.id), doubt_ms)
    nodes = [top, *(node for _, node in walk(outline, top.id))]
    inside = {node.id for node in nodes}
    arrivals: dict[str, str] = {}  # When each node that the deleter did not know there came.
    changes = []
    for node in nodes:
        ops = ops_of(node.id)
        seen = list(filter(deletion.saw, ops))
        stamps = [op.stamp for op in ops if not deletion.saw(op)]
        if node.parent in arrivals:
            stamps.append(arrivals[node.parent])
        if not stamps:
            continue
        places = History(seen).placings
        is_known_here = bool(places) and places[-1].target in inside and node.parent not in arrivals
        if node is not top and not is_known_here:
            arrivals[node.id] = max(stamps)
            seen = []
        change = _change_since(node, seen, max(stamps))
        if change.lines:
            changes.append(change)
    return changes


def _change_since(node: Node, seen: Sequence[Op], stamp: str) -> Unseen:
    before = content_of(op for op in seen if op.kind in (EDIT, SET_PROPERTY))
    old_words = iter(before.text.split())
    has_new_text = not all(word in old_words for word in node.text.split())
    properties = {}
    for key, value in sorted(node.properties.items()):
        if key not in (SLUG, KIND) and value != before.properties.get(key):
            properties[key] = printed(value) or "…"
    return Unseen(node, has_new_text, properties, stamp)


def way_back(outline: Outline, ops_of: OpsOf, top: Node) -> list[Op]:
    """The places that a deleted node, then each deleted node above it, must return to.

    Empty if that leads to no page.
    """
    places: list[Op] = []
    deleted = top.id
    while True:
        passed = {deleted, *(place.node for place in places)}
        for place in reversed(History(ops_of(deleted)).placings):
            line = ancestry(outline, place.target)
            if place.target != TRASH and line[-1] in (ROOT, TRASH) and passed.isdisjoint(line):
                break
        else:
            return []
        places.append(place)
        if line[-1] == ROOT:
            return places
        deleted = line[-2]


def former_page(outline: Outline, ops_of: OpsOf, top: Node) -> Node | None:
    """The page that a deleted node is or was on, as it would be if it were not deleted."""
    places = way_back(outline, ops_of, top)
    if not places:
        return None
    line = [places[-1].node, *ancestry(outline, places[-1].target)]
    page = outline.node(line[-2])
    if page is None or page.text_property(SLUG) is None:
        return None
    return page._replace(parent=ROOT)

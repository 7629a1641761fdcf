"""Turning single changes into ops. Each reaches the index at once, so the next one sees it."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from outl_fs.errors import OutlError
from outl_fs.oplog import ops
from outl_fs.oplog.ops import (
    ROOT,
    TRASH,
    Op,
    compact_json,
    is_far_ahead,
    make_stamp,
    next_stamp,
    now_ms,
    stamp_parts,
    stamp_time,
)
from outl_fs.outline import positions
from outl_fs.outline.changes import Source
from outl_fs.outline.deletions import trash_position
from outl_fs.outline.model import Node, Value, ancestry, walk
from outl_fs.outline.pages import slug_of
from outl_fs.outline.text import write_text
from outl_fs.outline.tree import PLACING
from outl_fs.system import ulid
from outl_fs.system.times import DAY_MS
from outl_fs.workspace.index.replaying import replay_more
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.limits import MAX_DEPTH, MAX_TEXT_BYTES
from outl_fs.workspace.page_files import Rendering, rendering_of

# Where among its siblings a node goes: after the one with that id, or at either end.
FIRST, LAST = "first", "last"
_EARLIEST_DEFAULT_MS = 7 * DAY_MS


def require_text(text: str) -> None:
    try:
        size = len(text.encode())
    except UnicodeEncodeError as error:
        message = f"the text is not valid Unicode at character {error.start}"
        raise OutlError("INVALID_ARG", message, "Convert it to UTF-8.") from None
    if size > MAX_TEXT_BYTES:
        message = f"the text has {size:,} bytes, and the limit is {MAX_TEXT_BYTES:,}"
        raise OutlError("LIMIT_EXCEEDED", message, "Split it, or keep it as a file in assets/.")


class Editor:
    def __init__(self, index: Index, actor: str) -> None:
        self.index = index
        self._actor = actor
        self.ops: list[Op] = []
        # Each page that was touched, as it was before; None if it was not a page then.
        self.touched: dict[str, Rendering | None] = {}
        # Nodes that a change asked for, even if it needed no op. An earlier run may have been
        # killed after logging that same change, so their page files may still be out of date.
        self.named: set[str] = set()
        self._stamp = index.last_stamp(actor, now_ms())
        self._change_start: int | None = None  # Where in `ops` the present change begins.
        self._overruling_stamp: str | None = None
        # For each node that was put in a gap, the position at which its run of siblings began.
        self._run_starts: dict[str, str] = {}

    @contextmanager
    def all_or_nothing(self) -> Iterator[Self]:
        """A change that fails halfway leaves no op, even if the caller carries on."""
        database, count, pages = self.index.database, len(self.ops), len(self.touched)
        database.execute("SAVEPOINT change")
        try:
            yield self
        except BaseException:
            del self.ops[count:]
            if self._change_start is not None and self._change_start >= count:
                self._change_start = None
            while len(self.touched) > pages:
                self.touched.popitem()
            if database.in_transaction:
                database.execute("ROLLBACK TO change")
            raise
        finally:
            if database.in_transaction:
                database.execute("RELEASE change")

    def end_change(self, first_counter: int = Source.COMMAND) -> str | None:
        """End the present change, so that later ops begin another. Returns its last stamp.

        `first_counter` records what kind of change it was: see `outline/changes.py`.
        """
        start, self._change_start = self._change_start, None
        if start is None:
            return None
        for number, op in enumerate(self.ops[start:], start):
            ms, counter, actor = stamp_parts(op.stamp)
            if first_counter and actor == self._actor:
                self._stamp = make_stamp(ms, counter + first_counter, actor)
                self.ops[number] = op._replace(stamp=self._stamp)
                self.index.restamp(op.stamp, self._stamp)
        return self._stamp

    def _emit(self, kind: str, node: str, target: str, value: Any, old: Any = None) -> None:
        self._apply(Op(self._next_stamp(kind, node, target), kind, node, target, value, old))

    def _apply(self, op: Op) -> None:
        replay_more(self.index, [op])
        self.ops.append(op)

    def _next_stamp(self, kind: str, node: str, target: str) -> str:
        """The actor's next stamp, unless an op that is dated far ahead would undo this one.

        Then it is just after that op's, under an actor for this edit alone. Under our own, every
        later op would have to be dated as far ahead.
        """
        rival = self._rival_far_ahead(kind, node, target)
        if rival is None:
            now = 0  # The ops of one change share their millisecond.
            if self._change_start is None:
                self._change_start = len(self.ops)
                now = max(now_ms(), stamp_parts(self._stamp)[0] + 1)
            self._stamp = next_stamp(self._stamp, now)
            return self._stamp
        last = self._overruling_stamp or make_stamp(0, 0, ulid.fresh())
        actor = stamp_parts(last)[2]
        self._overruling_stamp = next_stamp(stamp_time(max(last, rival)) + actor, 0)
        return self._overruling_stamp

    def _rival_far_ahead(self, kind: str, node: str, target: str) -> str | None:
        """The latest stamp far ahead of an op that sets the same place or property."""
        if kind == ops.MOVE:
            rivals = self.index.ops(f"node = ? AND kind IN {PLACING}", node)
        elif kind == ops.SET_PROPERTY:
            rivals = self.index.ops("node = ? AND kind = ? AND target = ?", node, kind, target)
        else:
            return None
        return max((op.stamp for op in rivals if is_far_ahead(op.stamp)), default=None)

    def unused_id(self, *origin: str) -> str:
        """An id that every device derives alike from `origin`, and that no node has had yet."""
        for generation in itertools.count():
            node_id = ulid.derived(*origin, generation)
            if self.index.node(node_id) is None:
                break
        return node_id

    def _touch(self, node_id: str) -> int:
        """Note the page that holds a node, and return how many levels below it the node is."""
        *below, top = ancestry(self.index, node_id)
        if top == ROOT and below and below[-1] not in self.touched:
            page_id = below[-1]
            page = self.index.node(page_id)
            if page is not None and slug_of(page) is not None:
                self.touched[page_id] = rendering_of(self.index, page)
            else:
                self.touched[page_id] = None
        return len(below) - 1

    def _position(self, node_id: str, parent: str, after: str) -> str:
        """A position for the node. Siblings are shifted only if the gap has no room."""
        if after == LAST:
            position = positions.choose(node_id, self.index.last_position(parent), None)
        else:
            position = self._position_in_gap(node_id, parent, after)
        return position or self._make_room(node_id, parent, after)

    def _position_in_gap(self, node_id: str, parent: str, after: str) -> str | None:
        previous = None if after == FIRST else self.index.node(after)
        left = previous.position if previous else None
        right = self.index.next_position(parent, previous, skipping=node_id)
        first = self._run_starts.get(after)
        if first and left and right:
            position = positions.continue_run(node_id, first, left, right)
            if position:
                self._run_starts[node_id] = first
                return position
        if position := positions.choose(node_id, left, right):
            self._run_starts[node_id] = position
        return position

    def _make_room(self, node_id: str, parent: str, after: str) -> str:
        siblings = [node for node in self.index.children(parent) if node.id != node_id]
        if after == FIRST:
            at = 0
        elif after == LAST:
            at = len(siblings)
        else:
            at = [node.id for node in siblings].index(after) + 1
        position, shifted = positions.make_room(node_id, siblings, at)
        for number, new in shifted.items():
            self._place(siblings[number], parent, new)
        self._run_starts[node_id] = position
        return position

    def _place(self, node: Node, parent: str, position: str) -> None:
        self._emit(ops.MOVE, node.id, parent, position, (node.parent, node.position))
        placed = self.index.node(node.id)
        if placed is None or (placed.parent, placed.position) != (parent, position):
            raise _clock_skew_error(node.id)

    def create(
        self, parent: str, text: str = "", after: str = LAST, node_id: str | None = None
    ) -> str:
        require_text(text)
        _require_depth(self._touch(parent) + 1)
        node_id = node_id or ulid.fresh()
        self._emit(ops.CREATE, node_id, parent, self._position(node_id, parent, after))
        if parent == ROOT:
            self.touched.setdefault(node_id, None)
        if text:
            self._emit(ops.EDIT, node_id, "", write_text([], text))
        return node_id

    def move(self, node: Node, parent: str, after: str = LAST) -> None:
        if node.id in ancestry(self.index, parent):
            message = f"block {node.id} cannot go under itself or one of its own children"
            raise OutlError("CYCLE_REJECTED", message, "Choose another parent.")
        old_depth = self._touch(node.id)
        new_depth = self._touch(parent) + 1
        if new_depth > old_depth:
            levels_below = max((1 + depth for depth, _ in walk(self.index, node.id)), default=0)
            _require_depth(new_depth + levels_below)
        if parent == ROOT:
            self.touched.setdefault(node.id, None)
        self._place(node, parent, self._position(node.id, parent, after))

    def trash(self, node: Node) -> None:
        self._touch(node.id)
        self._place(node, TRASH, trash_position(self.index, self.index.ops_of, node))

    def add(self, op: Op) -> None:
        """Stamp and apply an op that was worked out elsewhere."""
        node = self.index.node(op.node)
        self._touch(op.node)
        if op.kind in (ops.CREATE, ops.MOVE):
            self._touch(op.target)
        if op.target == ROOT:
            self.touched.setdefault(op.node, None)
        if op.kind == ops.MOVE and node:
            self._place(node, op.target, op.value)
        else:
            self._emit(op.kind, op.node, op.target, op.value, op.old)

    def set_text(self, node: Node, text: str) -> None:
        require_text(text)
        if text != node.text:
            self._touch(node.id)
            earlier = [op.value for op in self.index.ops_of(node.id) if op.kind == ops.EDIT]
            self._emit(ops.EDIT, node.id, "", write_text(earlier, text))

    def set_property(self, node_id: str, key: str, value: Value | str | None) -> None:
        """A string is stored as Text, and None removes the property."""
        new = {"Text": value} if isinstance(value, str) else value
        if (old := self._property(node_id, key)) != new:
            encoded, before = _encode_value(new), _encode_value(old)
            require_text(key + (encoded or ""))
            self._touch(node_id)
            self._emit(ops.SET_PROPERTY, node_id, key, encoded, before)
            if self._property(node_id, key) != new:
                raise _clock_skew_error(node_id)

    def set_default(self, node_id: str, key: str, value: Value) -> None:
        """Give a property to a node that is about to be created, here and perhaps elsewhere.

        The latest value wins, and another device may have created the node and changed this one
        already. So it is dated as early as the actor's log allows, up to a week ago.
        """
        encoded = compact_json(value)
        require_text(key + encoded)
        if not self.ops:
            self._stamp = self.index.last_stamp(self._actor, now_ms() - _EARLIEST_DEFAULT_MS)
        self._stamp = next_stamp(self._stamp, 0)
        self._apply(Op(self._stamp, ops.SET_PROPERTY, node_id, key, encoded))

    def _property(self, node_id: str, key: str) -> Value | None:
        node = self.index.node(node_id)
        return node.properties.get(key) if node else None


def _encode_value(value: Value | None) -> str | None:
    return None if value is None else compact_json(value)


def _require_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        message = f"that would nest blocks {depth} deep, and the limit is {MAX_DEPTH}"
        raise OutlError("LIMIT_EXCEEDED", message, "Put them under a parent further up.")


def _clock_skew_error(node_id: str) -> OutlError:
    return OutlError(
        "CLOCK_SKEW",
        f"{node_id} has a change stamped later than this device's clock, which would undo this one",
        "Nothing was written. Check the clocks of your devices. This ends within a day.",
    )

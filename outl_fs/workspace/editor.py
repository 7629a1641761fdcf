"""Turning single changes into ops. Each reaches the index at once, so the next one sees it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from outl_fs.errors import OutlError
from outl_fs.oplog import ops
from outl_fs.oplog.ops import ROOT, TRASH, Op, compact_json, next_stamp, now_ms
from outl_fs.outline import positions
from outl_fs.outline.model import Node, Value, ancestry, walk
from outl_fs.outline.pages import slug_of
from outl_fs.outline.text import write_text
from outl_fs.system import ulid
from outl_fs.workspace.index.replaying import replay_more
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.limits import MAX_DEPTH, MAX_TEXT_BYTES
from outl_fs.workspace.page_files import Rendering, rendering_of

# Where among its siblings a node goes: after the one with that id, or at either end.
FIRST, LAST = "first", "last"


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
        self.ops: list[Op] = []
        # Each page that was touched, as it was before; None if it was not a page then.
        self.touched: dict[str, Rendering | None] = {}
        # Nodes that a change named. An interrupted run may have logged it, and no more.
        self.named: set[str] = set()
        self._stamp = index.last_stamp(actor, now_ms())

    @contextmanager
    def all_or_nothing(self) -> Iterator[Self]:
        """A change that fails halfway leaves no op, even if the caller carries on."""
        database, count, pages = self.index.database, len(self.ops), len(self.touched)
        database.execute("SAVEPOINT change")
        try:
            yield self
        except BaseException:
            del self.ops[count:]
            while len(self.touched) > pages:
                self.touched.popitem()
            if database.in_transaction:
                database.execute("ROLLBACK TO change")
            raise
        finally:
            if database.in_transaction:
                database.execute("RELEASE change")

    def _emit(self, kind: str, node: str, target: str, value: Any, old: Any = None) -> None:
        self._stamp = next_stamp(self._stamp, now_ms())
        op = Op(self._stamp, kind, node, target, value, old)
        replay_more(self.index, [op])
        self.ops.append(op)

    def _touch(self, node_id: str) -> int:
        """Note the page that holds a node, and return how many levels below it the node is."""
        *line, top = ancestry(self.index, node_id)
        if top == ROOT and line and line[-1] not in self.touched:
            page = self.index.node(line[-1])
            is_page = page is not None and slug_of(page) is not None
            self.touched[line[-1]] = rendering_of(self.index, page) if page and is_page else None
        return len(line) - 1

    def _position(self, parent: str, after: str, moving: str | None = None) -> str:
        if after == LAST and (position := positions.after(self.index.last_position(parent))):
            return position
        siblings = [node for node in self.index.children(parent) if node.id != moving]
        ids = [node.id for node in siblings]
        at = len(ids) if after == LAST else 0 if after == FIRST else ids.index(after) + 1
        position, shifted = positions.make_room([node.position for node in siblings], at)
        for number, new in shifted.items():
            self._place(siblings[number], parent, new)
        return position

    def _place(self, node: Node, parent: str, position: str) -> None:
        self._emit(ops.MOVE, node.id, parent, position, (node.parent, node.position))
        placed = self.index.node(node.id)
        if placed is None or (placed.parent, placed.position) != (parent, position):
            raise _overruled(node.id)

    def create(
        self, parent: str, text: str = "", after: str = LAST, node_id: str | None = None
    ) -> str:
        require_text(text)
        _require_depth(self._touch(parent) + 1)
        node_id = node_id or ulid.fresh()
        self._emit(ops.CREATE, node_id, parent, self._position(parent, after))
        if parent == ROOT:
            self.touched.setdefault(node_id, None)
        if text:
            self._emit(ops.EDIT, node_id, "", write_text([], text))
        return node_id

    def move(self, node: Node, parent: str, after: str = LAST) -> None:
        if node.id in ancestry(self.index, parent):
            message = f"block {node.id} cannot go under itself or one of its own children"
            raise OutlError("CYCLE_REJECTED", message, "Choose another parent.")
        was, depth = self._touch(node.id), self._touch(parent) + 1
        if depth > was:
            _require_depth(
                depth + max((1 + below for below, _ in walk(self.index, node.id)), default=0)
            )
        if parent == ROOT:
            self.touched.setdefault(node.id, None)
        self._place(node, parent, self._position(parent, after, node.id))

    def trash(self, node: Node) -> None:
        self._touch(node.id)
        self._place(node, TRASH, "a")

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
            encoded, before = (None if each is None else compact_json(each) for each in (new, old))
            require_text(key + (encoded or ""))
            self._touch(node_id)
            self._emit(ops.SET_PROPERTY, node_id, key, encoded, before)
            if self._property(node_id, key) != new:
                raise _overruled(node_id)

    def _property(self, node_id: str, key: str) -> Value | None:
        node = self.index.node(node_id)
        return node.properties.get(key) if node else None


def _require_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        message = f"that would nest blocks {depth} deep, and the limit is {MAX_DEPTH}"
        raise OutlError("LIMIT_EXCEEDED", message, "Put them under a parent further up.")


def _overruled(node_id: str) -> OutlError:
    return OutlError(
        "CLOCK_SKEW",
        f"{node_id} has a change stamped later than this device's clock, which would undo this one",
        "Nothing was written. Check the clocks of your devices, then try again.",
    )

"""Replay: the outline that a set of ops gives, whatever order they came in."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from outl_fs.oplog.ops import CREATE, EDIT, MOVE, ROOT, SET_COLLAPSED, SET_PROPERTY, TRASH, Op
from outl_fs.outline.model import Node, Value
from outl_fs.outline.text import merge_updates

PLACING = (CREATE, MOVE)


def precedence(op: Op) -> tuple[str, str]:
    """A sort key by which every device picks the same of two ops that share a stamp."""
    value = int(op.value) if op.kind == SET_COLLAPSED else op.value
    return op.stamp, repr((op.kind, op.node, op.target, value))


def in_order(ops: Iterable[Op]) -> list[Op]:
    """Sort ops by stamp, keeping one op for each stamp."""
    first: dict[str, Op] = {}
    for op in ops:
        rival = first.setdefault(op.stamp, op)
        if rival is not op:
            first[op.stamp] = min(rival, op, key=precedence)
    return [first[stamp] for stamp in sorted(first)]


def takes_effect(kind: str, node: str, parent: str, parent_of: Callable[[str], str | None]) -> bool:
    """Whether a Create or a Move changes the tree that `parent_of` describes."""
    if node in (ROOT, TRASH):
        return False
    exists = parent_of(node) is not None
    if (kind == CREATE and exists) or (kind == MOVE and not exists):
        return False
    # A node cannot go under itself.
    above: str | None = parent
    while above is not None and above != node:
        above = parent_of(above)
    return above is None


class Content(NamedTuple):
    """A node's state apart from its place. It depends on that node's ops alone."""

    text: str
    properties: dict[str, Value]
    collapsed: bool
    edited: bool
    incomplete: bool
    garbled: bool


def content_of(ops: Iterable[Op]) -> Content:
    """Fold one node's ops, given in order."""
    updates, properties, collapsed = [], {}, False
    for op in ops:
        if op.kind == EDIT:
            updates.append(op.value)
        elif op.kind == SET_PROPERTY and op.value is not None:
            properties[op.target] = json.loads(op.value)
        elif op.kind == SET_PROPERTY:
            properties.pop(op.target, None)
        elif op.kind == SET_COLLAPSED:
            collapsed = bool(op.value)
    text, incomplete, garbled = merge_updates(updates)
    return Content(text, properties, collapsed, bool(updates), incomplete, garbled)


class Tree:
    """An outline in memory. The index gives the same answers from disk."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._children: dict[str, dict[str, str]] = defaultdict(dict)
        self._ops: dict[str, list[Op]] = defaultdict(list)
        self._contents: dict[str, Content] = {}

    def apply(self, op: Op) -> None:
        """Apply the next op in order."""
        if op.kind not in PLACING:
            self._ops[op.node].append(op)
            self._contents.pop(op.node, None)
        elif takes_effect(op.kind, op.node, op.target, self._parents.get):
            if op.kind == MOVE:
                del self._children[self._parents[op.node]][op.node]
            self._parents[op.node] = op.target
            self._children[op.target][op.node] = op.value

    def _node(self, node_id: str) -> Node:
        if node_id not in self._contents:
            self._contents[node_id] = content_of(self._ops.get(node_id, ()))
        parent = self._parents[node_id]
        return Node(node_id, parent, self._children[parent][node_id], *self._contents[node_id])

    def node(self, node_id: str) -> Node | None:
        return self._node(node_id) if node_id in self._parents else None

    def children(self, node_id: str) -> list[Node]:
        nodes = map(self._node, self._children.get(node_id, ()))
        return sorted(nodes, key=lambda node: (node.position, node.id))

    def descendants(self, node_id: str) -> Iterator[Node]:
        pending = [node_id]
        while pending:
            below = self._children.get(pending.pop(), {})
            pending += below
            yield from map(self._node, below)

"""Nodes, property values, and walking an outline."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol

from outl_fs.oplog.ops import ROOT

# As in the log: {"Text": s}, {"PageRef": s}, {"Tag": s} or {"List": [values]}.
Value = Mapping[str, Any]


class Node(NamedTuple):
    id: str
    parent: str
    position: str
    text: str
    properties: Mapping[str, Value]
    collapsed: bool
    edited: bool  # It has had a text update.
    incomplete: bool  # An update to its text builds on one that no log holds.
    garbled: bool = False  # An update to its text could not be decoded.

    def text_property(self, key: str) -> str | None:
        value: str | None = self.properties.get(key, {}).get("Text")
        return value


class Outline(Protocol):
    def node(self, node_id: str) -> Node | None: ...

    def children(self, node_id: str) -> list[Node]:
        """In order of position, then id."""

    def descendants(self, node_id: str) -> Iterable[Node]:
        """In any order."""


Rows = list[tuple[int, Node]]


def walk(outline: Outline, top: str) -> Rows:
    """Everything under `top` in reading order, with its depth from 0. Any depth is fine."""
    children: dict[str, list[tuple[str, str, Node]]] = defaultdict(list)
    for node in outline.descendants(top):
        children[node.parent].append((node.position, node.id, node))
    rows: Rows = []
    stack = [(0, child) for _, _, child in sorted(children[top], reverse=True)]
    while stack:
        depth, node = stack.pop()
        rows.append((depth, node))
        if node.id in children:
            for _, _, child in sorted(children[node.id], reverse=True):
                stack.append((depth + 1, child))
    return rows


def ancestry(outline: Outline, node_id: str) -> list[str]:
    """The node's id, then each one above it, ending at the root, the trash or an unknown id."""
    line = [node_id]
    while node := outline.node(line[-1]):
        line.append(node.parent)
    return line


def is_live(outline: Outline, node_id: str) -> bool:
    """Whether a node is the root or under it, and so neither deleted nor lacking a parent."""
    return ancestry(outline, node_id)[-1] == ROOT


def page_id_of(outline: Outline, node_id: str) -> str | None:
    """The id of the root's child that a live node is, or is under."""
    *below, top = ancestry(outline, node_id)
    return below[-1] if below and top == ROOT else None


def printed(value: Value) -> str | None:
    """A value as a page shows it. Lists are not shown."""
    if "List" in value:
        return None
    return str(next(iter(value.values())))


def flattened(value: Value) -> str:
    """A value as text, with the items of a list joined by spaces."""
    if "List" in value:
        return " ".join(map(flattened, value["List"]))
    return printed(value) or ""

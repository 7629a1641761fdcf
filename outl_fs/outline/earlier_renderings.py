"""Telling a file that sync has yet to replace from one that a person edited."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from outl_fs.oplog.ops import Op
from outl_fs.outline.dialect import bare_lines, lines_of
from outl_fs.outline.escapes import escaped
from outl_fs.outline.history import History
from outl_fs.outline.model import Node, walk
from outl_fs.outline.pages import FRONT_MATTER
from outl_fs.outline.render import (
    block_lines,
    every_rendering,
    header,
    header_of_0_12,
    property_line,
    shown_properties,
)
from outl_fs.outline.tree import PLACING, Tree, in_order


def is_earlier_rendering(text: str, page_id: str, ops: Iterable[Op]) -> bool:
    """Whether some device may have rendered the page as `text`, now or before.

    `ops` are those of the page and of every node that has ever been under it.
    """
    ordered = in_order(ops)
    if _has_new_line(text, ordered):
        return False
    return any(_is_rendered_on_the_way(text, page_id, order) for order in _arrival_orders(ordered))


def _has_new_line(text: str, ops: Sequence[Op]) -> bool:
    """Whether the text has a line that none of these ops ever produced."""
    by_node: dict[str, list[Op]] = defaultdict(list)
    for op in ops:
        by_node[op.node].append(op)
    unexplained = bare_lines(text)
    for history in map(History, by_node.values()):
        for earlier in history.texts():
            unexplained -= bare_lines(earlier) | bare_lines(escaped(earlier))
        for key, value in history.properties:
            unexplained -= bare_lines(property_line(0, key, value))
            if key == FRONT_MATTER:
                unexplained -= bare_lines(value)
    return bool(unexplained)


def _arrival_orders(ops: list[Op]) -> Iterator[list[Op]]:
    """The ops in order, and then with each actor's ops in turn arriving last."""
    yield ops
    for actor in sorted({op.actor for op in ops}):
        delayed = sorted(ops, key=lambda op: op.actor == actor)
        if delayed != ops:
            yield delayed


def _size(text: str) -> int:
    """The length without whitespace and backslashes, so that indents and escapes do not count."""
    return len("".join(text.split())) - text.count("\\")


def _size_of(block: Node) -> int:
    lines = [property_line(0, *pair) for pair in shown_properties(block).items()]
    return _size("".join([*lines, block_lines(0, block.text)]))


def _is_rendered_on_the_way(text: str, page_id: str, ops: Sequence[Op]) -> bool:
    """Whether the page renders as `text` at some point while `ops` are applied."""
    # Rendering after every op would take quadratic time, so render only when the size matches.
    tree, wanted, lines = Tree(), _size(text), lines_of(text)
    sizes: dict[str, int] = {}  # Of the page and the nodes now under it.
    total, header_sizes = 0, {0}
    for op in ops:
        tree.apply(op)
        if not (node := tree.node(op.node)):
            continue
        was_shown = node.id in sizes
        is_shown = node.id == page_id or node.parent in sizes
        if not was_shown and not is_shown:
            continue
        if node.id == page_id:
            header_sizes = {_size(header(node)), _size(header_of_0_12(node))}
        affected = [node]
        if op.kind in PLACING and was_shown != is_shown:
            affected += tree.descendants(node.id)
        for each in affected:
            total -= sizes.pop(each.id, 0)
            if is_shown:
                sizes[each.id] = 0 if each.id == page_id else _size_of(each)
                total += sizes[each.id]
        if wanted - total not in header_sizes:
            continue
        page = tree.node(page_id)
        if page and lines in map(lines_of, every_rendering(page, walk(tree, page_id))):
            return True
    return False

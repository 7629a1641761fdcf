"""Giving tied siblings positions of their own, since outl's apps shuffle them and can crash."""

import heapq
from collections.abc import Collection, Mapping, Sequence

from outl_fs.oplog.ops import Op
from outl_fs.outline.model import Node
from outl_fs.outline.positions import after, is_valid, spread


def new_positions(siblings: Sequence[Node], loose: Collection[str] = ()) -> dict[str, str]:
    """The changes of position that put the siblings in this order, with no tie.

    The `loose` ones are moved rather than their neighbours. Any device works out the same.
    """
    changes: dict[str, str] = {}
    left: str | None = None

    def can_stay(node: Node) -> bool:
        is_after = left is None or node.position > left
        return is_after and node.id not in loose

    # An invalid position has a finding and a cure of its own.
    nodes = [node for node in siblings if is_valid(node.position)]
    start = 0
    while start < len(nodes):
        if can_stay(nodes[start]):
            left = nodes[start].position
            start += 1
            continue
        end, positions = start, None
        while positions is None:
            # Where the gap is too narrow, the next siblings shift too.
            end = min(end + max(end - start, 1), len(nodes))
            while end < len(nodes) and not can_stay(nodes[end]):
                end += 1
            right = nodes[end].position if end < len(nodes) else None
            positions = spread(left, right, [node.id for node in nodes[start:end]])
        for node, position in zip(nodes[start:end], positions, strict=True):
            if position != node.position:
                changes[node.id] = position
        left, start = positions[-1], end
    return changes


def reunited(
    siblings: Sequence[Node], placed_by: Mapping[str, Op], returned: Collection[str]
) -> tuple[list[Node], set[str]]:
    """A sensible order once lost siblings have `returned`, and the ones that must move for it.

    Notes that were appended while others were lost took the same places, so the two runs would
    alternate. They are put in the order in which they were written.
    """

    def stamp_of(node: Node) -> str:
        return placed_by[node.id].stamp

    lost_since = min(stamp_of(node) for node in siblings if node.id in returned)
    older = [node.position for node in siblings if stamp_of(node) < lost_since]
    last_older = max(older, default=None)
    head = [node for node in siblings if last_older is not None and node.position <= last_older]
    tail = siblings[len(head) :]
    lost = [node for node in tail if node.id in returned]
    kept = [node for node in tail if node.id not in returned]
    place = after(last_older)
    if place and lost and kept and all(run[0].position.startswith(place) for run in (lost, kept)):
        order = [*head, *heapq.merge(lost, kept, key=stamp_of)]
        if order != list(siblings):
            return order, {node.id for node in lost}
    return list(siblings), set()

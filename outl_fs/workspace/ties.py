"""Finding the siblings that share a position, and the Moves that give them distinct ones."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from outl_fs.oplog.ops import MOVE, ROOT, TRASH, Op, stamp_after
from outl_fs.outline.model import is_live
from outl_fs.outline.positions import is_valid
from outl_fs.outline.tree import PLACING
from outl_fs.workspace.index.tables import Index


def tied_parents(index: Index) -> dict[str, int]:
    """For each live parent with a tie, how many children share a position with another."""
    parents = index.search_changed("parents-with-ties", lambda among: [*_count_ties(index, among)])
    counts = _count_ties(index, {parent for parent in parents if is_live(index, parent)})
    return dict(sorted(counts.items()))


def _count_ties(index: Index, parents: set[str] | None) -> dict[str, int]:
    """Under these parents, or with None under all."""
    condition, value = "parent != ?", TRASH
    if parents is not None:
        condition = "parent IN (SELECT value FROM json_each(?))"
        value = json.dumps([*parents - {TRASH}])
    query = f"""SELECT parent, position, count(*) FROM nodes WHERE {condition}
        GROUP BY parent, position HAVING count(*) > 1"""
    counts: dict[str, int] = defaultdict(int)
    for parent, position, count in index.database.execute(query, (value,)):
        if is_valid(position):
            counts[parent] += count
    return counts


def untying_moves(index: Index, returned: Sequence[Op] = ()) -> Iterator[Op]:
    """Moves that leave no tie, and put the `returned` ops' blocks in a sensible order.

    Each is dated just after the op that placed its node, so that any later move or deletion wins,
    even one that has not arrived yet.
    """
    from outl_fs.outline.ties import new_positions, reunited

    placings: dict[str, list[Op]] = defaultdict(list)
    for op in returned:
        # Pages are listed by name, so their order does not matter.
        if op.kind in PLACING and op.target not in (ROOT, TRASH):
            placings[op.target].append(op)
    for parent in sorted({*tied_parents(index), *placings}):
        siblings, loose = index.children(parent), set[str]()
        placed_by = {node.id: _placing_op(index, node.id) for node in siblings}
        back = {
            op.node
            for op in placings[parent]
            if op.node in placed_by and placed_by[op.node].body == op.body
        }
        if back:
            siblings, loose = reunited(siblings, placed_by, back)
        for node, position in new_positions(siblings, loose).items():
            placing = placed_by[node]
            was = (parent, placing.value)
            yield Op(stamp_after(placing.stamp), MOVE, node, parent, position, was)


def _placing_op(index: Index, node: str) -> Op:
    """Unlike `History.placings`, this passes over a Move that would have made a cycle."""
    return max(index.ops(f"node = ? AND kind IN {PLACING} AND stamp NOT IN ignored", node))

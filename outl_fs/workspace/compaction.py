"""Whether an op that no log holds was taken out by `outl compact`, which loses nothing."""

import json
from collections.abc import Iterable

from outl_fs.oplog.compaction import removable_move
from outl_fs.oplog.ops import MOVE, SHARED_PREFIX, SNOOZE, Op, stamp_parts
from outl_fs.outline.snapshot import Snapshot
from outl_fs.outline.tree import PLACING, content_of
from outl_fs.workspace.index.tables import Index

# Nothing stood between the two when they were compacted, but others' ops may have come since.
_OPS_BETWEEN = 50


def compacted_move_at(index: Index, stamp: str, missing_before: str = "") -> Op | None:
    """The Move that compaction could have taken from this stamp.

    `missing_before` is the stamp of the actor's missing op before it, if there is one.
    """
    actor = stamp_parts(stamp)[2][:SHARED_PREFIX]
    query = "SELECT *, NULL FROM ops WHERE stamp < ? ORDER BY stamp DESC LIMIT ?"
    for op in map(Op._make, index.database.execute(query, (stamp, _OPS_BETWEEN))):
        if op.actor.startswith(actor):
            if missing_before > op.stamp:
                return None
            return removable_move(op, stamp, index.ops_of(op.node))
    return None


def compacted_among(index: Index, missing: Iterable[Op]) -> set[Op]:
    """Give it all the missing ops at once: a Move that undoes another missing one is lost too."""
    compacted = set()
    last_missing: dict[str, str] = {}
    lost_nodes = set()
    by_stamp: dict[str, set[Op]] = {}
    for op in missing:
        by_stamp.setdefault(op.stamp, set()).add(op)
    for stamp in sorted(by_stamp):
        for op in by_stamp[stamp]:
            move = None
            if op.kind == MOVE and op.node not in lost_nodes:
                move = compacted_move_at(index, stamp, last_missing.get(op.actor, ""))
            if move and move.body == op.body:
                compacted.add(op)
            else:
                lost_nodes.add(op.node)
                last_missing[op.actor] = stamp
    return compacted


def logs_give(index: Index, snapshot: Snapshot) -> bool:
    """Whether the ops up to a snapshot's cutoffs give just what it shows."""
    cutoffs = {actor[:SHARED_PREFIX]: "" for actor in snapshot.cutoffs}
    for actor, stamp in snapshot.cutoffs.items():
        cutoffs[actor[:SHARED_PREFIX]] = max(stamp, cutoffs[actor[:SHARED_PREFIX]])

    def included(ops: Iterable[Op]) -> list[Op]:
        return [op for op in ops if op.stamp <= cutoffs.get(op.actor[:SHARED_PREFIX], "")]

    def shown(node: str) -> tuple[object, ...]:
        text, properties = snapshot.texts.get(node, ""), snapshot.properties.get(node, {})
        return snapshot.places[node], text, properties, node in snapshot.collapsed

    unmatched = set(snapshot.places)
    query = "SELECT id, parent, position, text, properties, collapsed FROM nodes"
    for node, parent, position, text, properties, collapsed in index.database.execute(query):
        now = (parent, position), text, json.loads(properties or "{}"), bool(collapsed)
        if node in unmatched and shown(node) == now:
            unmatched.remove(node)
    for node in unmatched:
        ops = included(index.ops("node = ? AND stamp NOT IN ignored", node))
        places = [(op.target, op.value) for op in ops if op.kind in PLACING]
        then = content_of(ops)
        if not places or shown(node) != (places[-1], then.text, then.properties, then.collapsed):
            return False
    snoozes = {op.node: op.value for op in included(index.ops("kind = ?", SNOOZE))}
    return snapshot.snoozed == {node: int(until) for node, until in snoozes.items() if until}

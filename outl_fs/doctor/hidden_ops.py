"""Comparing one of outl's snapshots with the ops that it claims to include."""

import json
from collections.abc import Mapping

from outl_fs.oplog.ops import SET_PROPERTY, SNOOZE, Op
from outl_fs.outline.history import History
from outl_fs.outline.snapshot import Snapshot
from outl_fs.outline.tree import PLACING, content_of
from outl_fs.workspace.index.tables import Index


def ops_skipped(index: Index, cutoffs: Mapping[str, str]) -> int:
    """How many ops outl would not read. It reads all if one is new to it yet in its past."""
    query = """SELECT substr(stamp, -26), max(stamp), count(*) FROM ops
        WHERE stamp <= ? GROUP BY 1"""
    rows = index.database.execute(query, (max(cutoffs.values(), default=""),)).fetchall()
    is_used = all(last <= cutoffs.get(actor, "") for actor, last, _ in rows)
    return sum(count for _, _, count in rows) if is_used else 0


def nodes_behind(index: Index, snapshot: Snapshot) -> list[str]:
    """The nodes that the snapshot shows as they were before an op that it claims to include."""
    cutoff = max(snapshot.cutoffs.values())
    query = "SELECT id, parent, position, text, properties, collapsed FROM nodes"
    differing = [
        node
        for node, parent, position, text, properties, collapsed in index.database.execute(query)
        if snapshot.places.get(node) != (parent, position)
        or snapshot.texts.get(node, "") != text
        or snapshot.properties.get(node, {}) != (json.loads(properties) if properties else {})
        or (node in snapshot.collapsed) != bool(collapsed)
    ]
    effective = "node = ? AND stamp <= ? AND stamp NOT IN ignored"
    behind = {
        node
        for node in differing
        if _is_behind(snapshot, node, list(index.ops(effective, node, cutoff)))
    }
    snoozes = {op.node: op.value for op in index.ops("kind = ? AND stamp <= ?", SNOOZE, cutoff)}
    for node, until in snoozes.items():
        if snapshot.snoozed.get(node) != (until and int(until)):
            behind.add(node)
    return sorted(behind)


def _is_behind(snapshot: Snapshot, node: str, ops: list[Op]) -> bool:
    """A value that no op gave is from ops that the logs lack, which is not hiding."""
    places = [(op.target, op.value) for op in ops if op.kind in PLACING]
    place, text = snapshot.places.get(node), snapshot.texts.get(node, "")
    if places and place != places[-1] and (place is None or place in places):
        return True
    content = content_of(ops)
    if text != content.text and (not text or History(ops).had_text(text)):
        return True
    shown = snapshot.properties.get(node, {})
    given = [
        (op.target, json.loads(op.value)) for op in ops if op.kind == SET_PROPERTY and op.value
    ]
    return (node in snapshot.collapsed) != content.collapsed or any(
        shown.get(key) != content.properties.get(key) and shown.get(key) in (None, value)
        for key, value in given
    )


def holds_unlogged_text(index: Index, snapshot: Snapshot) -> bool:
    rows = index.database.execute("SELECT id, text FROM nodes")
    current = {node for node, text in rows if snapshot.texts.get(node) == text}
    return any(
        text and node not in current and not index.history(node).had_text(text)
        for node, text in snapshot.texts.items()
    )

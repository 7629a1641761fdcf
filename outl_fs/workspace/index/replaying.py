"""Keeping the `nodes` table equal to a replay of the `ops` table."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from outl_fs.oplog.ops import Op, compact_json
from outl_fs.outline.pages import SLUG, folded
from outl_fs.outline.tree import PLACING, Content, content_of, precedence, takes_effect
from outl_fs.workspace.index.tables import NODE_INDEXES, OP_INDEXES, Index

_IS_PLACING = f"kind IN {PLACING}"
_INSERT_OP = "INSERT INTO ops VALUES (?, ?, ?, ?, ?)"
_INSERT_NODE = "INSERT OR REPLACE INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_INSERT_IGNORED = "INSERT INTO ignored VALUES (?)"


def _content_columns(content: Content) -> tuple[object, ...]:
    text, properties, collapsed, edited, incomplete, garbled = content
    if not properties:
        return text, None, collapsed, edited, incomplete, garbled, None
    slug = properties.get(SLUG, {}).get("Text")
    return (
        text,
        compact_json(properties),
        collapsed,
        edited,
        incomplete,
        garbled,
        slug and folded(slug),
    )


def replay_all(index: Index, ops: Iterable[Op]) -> None:
    """Fill empty tables. Only the tree's shape is held in memory."""
    database = index.database
    database.executemany(_INSERT_OP, (op[:5] for op in ops))
    for statement in OP_INDEXES:
        database.execute(statement)
    _drop_duplicates(index)

    parents: dict[str, str] = {}
    positions: dict[str, str] = {}
    ignored = []
    placing = f"SELECT * FROM ops WHERE {_IS_PLACING} ORDER BY stamp"
    for stamp, kind, node, parent, position in database.execute(placing):
        if takes_effect(kind, node, parent, parents.get):
            parents[node], positions[node] = parent, position
        else:
            ignored.append((stamp,))
    database.executemany(_INSERT_IGNORED, ignored)

    def rows() -> Iterator[tuple[object, ...]]:
        query = f"SELECT *, NULL FROM ops WHERE NOT {_IS_PLACING} ORDER BY node"
        for node, own in groupby(map(Op._make, database.execute(query)), attrgetter("node")):
            if node in positions:
                content = content_of(sorted(own))
                yield node, parents[node], positions.pop(node), *_content_columns(content)
        blank = _content_columns(content_of(()))
        for node, position in positions.items():
            yield node, parents[node], position, *blank

    database.executemany(_INSERT_NODE, rows())
    for statement in NODE_INDEXES:
        database.execute(statement)


def _drop_duplicates(index: Index) -> None:
    repeated = "SELECT stamp FROM ops GROUP BY stamp HAVING count(*) > 1"
    for (stamp,) in index.database.execute(repeated).fetchall():
        kept = min(index.ops("stamp = ?", stamp), key=precedence)
        index.database.execute("DELETE FROM ops WHERE stamp = ?", (stamp,))
        index.database.execute(_INSERT_OP, kept[:5])


class RivalOpsError(Exception):
    """Two different ops share a stamp. Only a full replay settles that."""


def replay_more(index: Index, ops: Iterable[Op]) -> None:
    """Add ops to filled tables, wherever in time they belong."""
    fresh = []
    for op in ops:
        known = next(index.ops("stamp = ?", op.stamp), None)
        if known is None:
            index.database.execute(_INSERT_OP, op[:5])
            fresh.append(op)
        elif known.body != op.body:
            raise RivalOpsError
    if stamps := [op.stamp for op in fresh if op.kind in PLACING]:
        _place_again(index, list(index.ops(f"stamp >= ? AND {_IS_PLACING}", min(stamps))))
    for node in {op.node for op in fresh if op.kind not in PLACING}:
        index.database.execute(
            "UPDATE nodes SET (text, properties, collapsed, edited, incomplete, garbled, slug)"
            " = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
            (*_content_columns(content_of(index.ops_of(node))), node),
        )


def _place_again(index: Index, ops: Sequence[Op]) -> None:
    """Step back to before `ops`, which are all the Creates and Moves since some stamp."""
    database, since = index.database, ops[0].stamp
    effective = f"node = ? AND stamp < ? AND {_IS_PLACING} AND stamp NOT IN ignored"
    placed = {
        node: max(index.ops(effective, node, since), default=None)
        for node in {op.node for op in ops}
    }

    def parent_of(node: str) -> str | None:
        if node not in placed:
            return index.parent_of(node)
        last = placed[node]
        return last.target if last else None

    database.execute("DELETE FROM ignored WHERE stamp >= ?", (since,))
    for op in ops:
        if takes_effect(op.kind, op.node, op.target, parent_of):
            placed[op.node] = op
        else:
            database.execute(_INSERT_IGNORED, (op.stamp,))
    for node, last in placed.items():
        if last is None:
            database.execute("DELETE FROM nodes WHERE id = ?", (node,))
            continue
        move = "UPDATE nodes SET parent = ?, position = ? WHERE id = ?"
        if not database.execute(move, (last.target, last.value, node)).rowcount:
            content = _content_columns(content_of(index.ops_of(node)))
            database.execute(_INSERT_NODE, (node, last.target, last.value, *content))

"""Keeping the `nodes` table equal to a replay of the `ops` table."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter

from outl_fs.oplog.ops import Op, compact_json
from outl_fs.outline.pages import SLUG
from outl_fs.outline.tree import PLACING, Content, content_of, precedence, takes_effect
from outl_fs.system.text import folded
from outl_fs.workspace.index.tables import NODE_INDEXES, OP_INDEXES, Index

Row = tuple[object, ...]

NODES_PER_PART = 2000

_MOST_VARIABLES = 500  # Any build of SQLite allows 999.
_OP_COLUMNS, _NODE_COLUMNS = 5, 10
_IS_PLACING = f"kind IN {PLACING}"
_INSERT_OP = "INSERT INTO ops VALUES (?, ?, ?, ?, ?)"
_INSERT_NODE = "INSERT OR REPLACE INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_INSERT_IGNORED = "INSERT INTO ignored VALUES (?)"


def _content_columns(content: Content) -> Row:
    text, properties, collapsed, edited, incomplete, garbled = content
    # sqlite3 binds an int three times as fast as a bool.
    flags = int(collapsed), int(edited), int(incomplete), int(garbled)
    if not properties:
        return text, None, *flags, None
    slug = properties.get(SLUG, {}).get("Text")
    if slug:
        slug = folded(slug)
    return text, compact_json(properties), *flags, slug


def add_ops(index: Index, values: list[object]) -> None:
    """Store ops for `replay_all`. `values` has the fields of one op after another, but no `old`."""
    _insert_many(index, "ops", _OP_COLUMNS, values)


def _insert_many(index: Index, table: str, columns: int, values: list[object]) -> None:
    """Many rows in one statement take two fifths less time than `executemany`."""
    row = f"({', '.join('?' * columns)})"
    step = _MOST_VARIABLES // columns * columns
    for start in range(0, len(values), step):
        some = values[start : start + step]
        rows = ", ".join([row] * (len(some) // columns))
        index.database.execute(f"INSERT INTO {table} VALUES {rows}", some)


def replay_all(index: Index) -> None:
    """Fill the other tables from `ops`. Only the tree's shape is held in memory."""
    # Imported late: most commands find the index built.
    from outl_fs.system.workers import share_out

    database = index.database
    for statement in OP_INDEXES:
        database.execute(statement)
    _drop_duplicates(index)
    parents, positions = _place_all(index)
    # Workers read the ops from the file.
    database.commit()
    database.execute("BEGIN")

    ids = sorted(parents)
    parts = [ids[start : start + NODES_PER_PART] for start in range(0, len(ids), NODES_PER_PART)]
    for values in share_out(partial(_node_values, index, parents, positions), parts):
        _insert_many(index, "nodes", _NODE_COLUMNS, values)
    for statement in NODE_INDEXES:
        database.execute(statement)


def _node_values(
    index: Index, parents: dict[str, str], positions: dict[str, str], nodes: Sequence[str]
) -> Iterator[list[object]]:
    query = (
        f"SELECT *, NULL FROM ops WHERE node BETWEEN ? AND ? AND NOT {_IS_PLACING} ORDER BY node"
    )
    source = index.reopened()
    ops = map(Op._make, source.database.execute(query, (nodes[0], nodes[-1])))
    own = {node: sorted(each) for node, each in groupby(ops, attrgetter("node"))}
    if source is not index:
        source.database.close()
    values: list[object] = []
    for node in nodes:
        content = content_of(own.get(node, ()))
        values += node, parents[node], positions[node]
        values += _content_columns(content)
    yield values


def _place_all(index: Index) -> tuple[dict[str, str], dict[str, str]]:
    """Each node's parent, and its position."""
    parents: dict[str, str] = {}
    positions: dict[str, str] = {}
    ignored = []
    placing = f"SELECT * FROM ops WHERE {_IS_PLACING} ORDER BY stamp"
    for stamp, kind, node, parent, position in index.database.execute(placing):
        if takes_effect(kind, node, parent, parents.get):
            parents[node], positions[node] = parent, position
        else:
            ignored.append((stamp,))
    index.database.executemany(_INSERT_IGNORED, ignored)
    return parents, positions


def _drop_duplicates(index: Index) -> None:
    surplus = """SELECT (SELECT count(*) FROM ops) - count(*)
        FROM (SELECT DISTINCT stamp FROM ops)"""
    if not index.database.execute(surplus).fetchone()[0]:
        return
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
    """Rewind the tree to before `ops`, then replay them.

    `ops` are all the Creates and Moves since some stamp.
    """
    database, since = index.database, ops[0].stamp
    effective = f"node = ? AND stamp < ? AND {_IS_PLACING} AND stamp NOT IN ignored"
    placed: dict[str, Op | None] = {}  # The op that last placed each node.
    for op in ops:
        if op.node not in placed:
            placed[op.node] = max(index.ops(effective, op.node, since), default=None)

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

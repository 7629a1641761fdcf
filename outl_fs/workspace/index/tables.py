"""The index's tables, and reading the outline from them."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from outl_fs.oplog.ops import ROOT, Op, make_stamp
from outl_fs.oplog.reading import Flaw, Progress
from outl_fs.outline.history import History
from outl_fs.outline.model import Node
from outl_fs.outline.pages import preferred, slug_of
from outl_fs.outline.tree import PLACING
from outl_fs.system.text import folded, short_hash

VERSION = 2

TABLES = """
CREATE TABLE logs (name TEXT PRIMARY KEY, signature, size, crc, lines, ops);
CREATE TABLE flaws (log, line, offset, length, kind, is_last);
CREATE TABLE ops (stamp, kind, node, target, value);
-- Creates and Moves that had no effect, which is needed to step back in time for a late op.
CREATE TABLE ignored (stamp PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE nodes (
    id, parent, position, text, properties, collapsed, edited, incomplete, garbled, slug
);
CREATE TABLE memos (name TEXT PRIMARY KEY, json);
"""
_IS_ODD = (
    "(incomplete OR garbled OR position = '' OR position GLOB '*[^a-z]*'"
    # GLOB stops at a NUL.
    " OR instr(position, char(0)) OR instr(text, '((blk-'))"
)
# Made once the tables are full, which is quicker than keeping them up meanwhile.
OP_INDEXES = (
    "CREATE INDEX ops_by_stamp ON ops (stamp)",
    "CREATE INDEX ops_by_node ON ops (node)",
)
NODE_INDEXES = (
    "CREATE UNIQUE INDEX nodes_by_id ON nodes (id)",
    "CREATE INDEX nodes_by_parent ON nodes (parent, position)",
    "CREATE INDEX nodes_by_slug ON nodes (slug) WHERE slug IS NOT NULL",
    f"CREATE INDEX odd_nodes ON nodes (id) WHERE {_IS_ODD}",
)

_NODE = "id, parent, position, text, properties, collapsed, edited, incomplete, garbled"
_QUALIFIED_NODE = ", ".join(f"nodes.{column}" for column in _NODE.split(", "))


class Patterns(NamedTuple):
    """A search, as SQLite can run it."""

    needle: str  # Folded.
    like: str  # Loose enough for every spelling.
    spellings: dict[str, set[str]]  # If there are any: a closer LIKE, and the GLOBs behind it.


def _to_node(row: tuple[Any, ...]) -> Node:
    node_id, parent, position, text, properties, collapsed, edited, incomplete, garbled = row
    values = json.loads(properties) if properties else {}
    flags = collapsed == 1, edited == 1, incomplete == 1, garbled == 1
    return Node(node_id, parent, position, text, values, *flags)


def _open_for_child(file: Path) -> "Index":
    # SQLite's record of its own locks is wrong after a fork, and `immutable` takes none.
    address = f"{file.absolute().as_uri()}?mode=ro&immutable=1"
    database = sqlite3.connect(address, uri=True, isolation_level=None)
    database.execute("PRAGMA temp_store = MEMORY")
    return Index(database, file)


class Index:
    """An `Outline`, plus what else is known about the logs."""

    def __init__(self, database: sqlite3.Connection, file: Path | None = None) -> None:
        self.database = database
        self._file = file

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undo every change afterwards. None reaches the file, so its disk may be full."""
        self.database.executescript(
            "PRAGMA journal_mode = MEMORY; PRAGMA temp_store = MEMORY; PRAGMA cache_spill = OFF;"
            "BEGIN"
        )
        try:
            yield
        finally:
            self.database.rollback()
            if self._file is not None:
                self.database.executescript("PRAGMA journal_mode = DELETE; PRAGMA cache_spill = ON")

    def reopened(self) -> "Index":
        """A second connection for a child to read. Its parent must add no ops meanwhile."""
        return self if self._file is None else _open_for_child(self._file)

    def __reduce__(self) -> tuple[Callable[[Path], "Index"], tuple[Path]]:
        if self._file is None:
            from outl_fs.system.children import NeedsFork

            raise NeedsFork("an index in memory cannot be sent to another process")
        return _open_for_child, (self._file,)

    @property
    def version(self) -> str:
        """Text that changes whenever the bytes read from the logs do."""
        logs = sorted(self.progress().items())
        return " ".join(f"{name}:{read.size}:{read.crc}" for name, read in logs)

    def bookmark(self) -> list[object]:
        """For `nodes_since`: the newest op's row, and the ops that had no effect."""
        ignored = "".join(stamp for (stamp,) in self.database.execute("SELECT stamp FROM ignored"))
        newest = self.database.execute("SELECT coalesce(max(rowid), 0) FROM ops").fetchone()[0]
        return [newest, short_hash(ignored)]

    def nodes_since(self, bookmark: list[object] | None) -> set[str] | None:
        """The nodes changed since a bookmark, with every parent that they ever had.

        None if any node may have changed.
        """
        # A late op can give an old Move its effect or take it away, anywhere in the tree.
        if bookmark is None or bookmark[1] != self.bookmark()[1]:
            return None
        query = "SELECT node FROM ops WHERE rowid > ?"
        nodes = {node for (node,) in self.database.execute(query, (bookmark[0],))}
        parents = set()
        for node in nodes:
            for op in self.ops_of(node):
                if op.kind in PLACING:
                    parents.add(op.target)
        return nodes | parents

    def recall(self, name: str) -> Any:
        """The value last remembered under this name, or None. A rebuilt index has none."""
        row = self.database.execute("SELECT json FROM memos WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def remember(self, name: str, value: object) -> None:
        """Keep anything that JSON can hold, if there is room."""
        with suppress(sqlite3.OperationalError):
            self.database.execute("REPLACE INTO memos VALUES (?, ?)", (name, json.dumps(value)))

    def memo(self, name: str, version: str, compute: Callable[[], object]) -> Any:
        """Cache the result of `compute`, as JSON, until `version` changes."""
        kept = self.recall(name)
        if kept is None or kept[0] != version:
            kept = json.loads(json.dumps([version, compute()]))
            self.remember(name, kept)
        return kept[1]

    def search_changed(self, name: str, find: Callable[[set[str] | None], list[str]]) -> list[str]:
        """The ids that `find` gives for the whole outline, without searching all of it again.

        `find` gets the ids that it found last time with the `nodes_since` then, or None if it must
        look everywhere. It is not called while no op has been added.
        """
        bookmark, found = self.recall(name) or (None, [])
        now = self.bookmark()
        if bookmark != now:
            changed = self.nodes_since(bookmark)
            found = find(None if changed is None else changed.union(found))
            self.remember(name, [now, found])
        return list(found)

    def _nodes(self, condition: str, *values: object) -> list[Node]:
        rows = self.database.execute(f"SELECT {_NODE} FROM nodes WHERE {condition}", values)
        return list(map(_to_node, rows))

    def node(self, node_id: str) -> Node | None:
        return next(iter(self._nodes("id = ?", node_id)), None)

    def parent_of(self, node_id: str) -> str | None:
        row = self.database.execute("SELECT parent FROM nodes WHERE id = ?", (node_id,)).fetchone()
        return row[0] if row else None

    def children(self, node_id: str) -> list[Node]:
        return self._nodes("parent = ? ORDER BY position, id", node_id)

    def last_position(self, parent: str) -> str | None:
        query = "SELECT max(position) FROM nodes WHERE parent = ?"
        position: str | None = self.database.execute(query, (parent,)).fetchone()[0]
        return position

    def next_position(self, parent: str, after: Node | None, skipping: str) -> str | None:
        """The position of the child that follows `after`, or else of the first child."""
        query = """
            SELECT position FROM nodes
            WHERE parent = ?1 AND position >= ?2 AND (position > ?2 OR id > ?3) AND id != ?4
            ORDER BY position LIMIT 1"""
        start = (after.position, after.id) if after else ("", "")
        row = self.database.execute(query, (parent, *start, skipping)).fetchone()
        return row[0] if row else None

    def descendants(self, node_id: str) -> Iterable[Node]:
        # The recursion copies each of its rows twice, so the texts are left out of it.
        query = f"""
            WITH RECURSIVE below (number, id) AS (
                SELECT rowid, id FROM nodes WHERE parent = ?
                UNION ALL
                SELECT nodes.rowid, nodes.id FROM below JOIN nodes ON nodes.parent = below.id
            ) SELECT {_QUALIFIED_NODE} FROM below CROSS JOIN nodes ON nodes.rowid = number"""
        return map(_to_node, self.database.execute(query, (node_id,)))

    def odd_nodes(self) -> list[Node]:
        """By id: those incomplete, garbled, placed outside [a-z]+, or referring to a block."""
        return self._nodes(f"{_IS_ODD} ORDER BY id")

    def nodes_with_link_marks(self) -> list[Node]:
        """By id: those whose text holds `[[` or `#`."""
        return self._nodes("instr(text, '[[') OR instr(text, '#') ORDER BY +id")

    def pages_like(self, slug: str) -> list[Node]:
        """The pages whose slug equals this one but for case and Unicode form."""
        key = folded(slug).encode(errors="replace").decode()
        return [node for node in self._nodes("slug = ?", key) if node.parent == ROOT]

    def page(self, slug: str) -> Node | None:
        return preferred(slug, (page for page in self.pages_like(slug) if slug_of(page) == slug))

    def pages(self) -> list[Node]:
        """One page for each slug, by slug."""
        by_slug: dict[str, list[Node]] = {}
        for node in self.children(ROOT):
            if (slug := slug_of(node)) is not None:
                by_slug.setdefault(slug, []).append(node)
        pages = []
        for slug in sorted(by_slug):
            if page := preferred(slug, by_slug[slug]):
                pages.append(page)
        return pages

    def pages_with(self, key: str) -> list[Node]:
        """The pages that have this property."""
        condition = "parent = ? AND instr(properties, ?) ORDER BY position, id"
        candidates = self._nodes(condition, ROOT, json.dumps(key))
        return [node for node in candidates if key in node.properties and slug_of(node)]

    def nodes_matching(self, patterns: Patterns, likely: int) -> Iterator[Node]:
        """By the place of the match, then the text's length. Quick for the `likely` first ones."""
        conditions, values = [], []
        for like, globs in (patterns.spellings or {patterns.like: set()}).items():
            any_glob = " OR ".join(["text GLOB ?"] * len(globs)) or "1"
            conditions.append(f"(text LIKE ? AND ({any_glob}))")
            values += [like, *globs]
        query = f"""
            SELECT id FROM nodes WHERE {" OR ".join(conditions)}
            ORDER BY
                coalesce(nullif(instr(lower(text), ?), 0), nullif(instr(text, ?), 0), 1e9),
                length(CAST(text AS BLOB)), id
            LIMIT ? OFFSET ?"""
        values += [patterns.needle, patterns.needle.capitalize()]
        for count, skipped in ((likely, 0), (-1, likely)):
            rows = self.database.execute(query, (*values, count, skipped)).fetchall()
            for (node_id,) in rows:
                yield from self._nodes("id = ?", node_id)
            if len(rows) < likely:
                return

    def pages_matching(self, patterns: Patterns) -> list[Node]:
        """The pages whose own text, or whose properties as JSON, may match."""
        condition = "parent = ?1 AND (text LIKE ?2 OR properties LIKE ?2)"
        if not patterns.needle.isascii():
            # LIKE says little then, but a page in plain ASCII cannot match.
            condition += (
                " AND length(text || properties) < length(CAST(text || properties AS BLOB))"
            )
        nodes = self._nodes(condition, ROOT, patterns.like)
        return [node for node in nodes if slug_of(node) is not None]

    def ops(self, condition: str = "1", *values: object) -> Iterator[Op]:
        """Ops in order, without duplicates and without their `old` fields."""
        query = f"SELECT *, NULL FROM ops WHERE {condition} ORDER BY stamp"
        return map(Op._make, self.database.execute(query, values))

    def ops_of(self, node_id: str) -> list[Op]:
        return list(self.ops("node = ?", node_id))

    def effective_placings(self, node_id: str) -> list[Op]:
        """The Create and the Moves that did put the node somewhere."""
        return list(self.ops(f"node = ? AND kind IN {PLACING} AND stamp NOT IN ignored", node_id))

    def restamp(self, old: str, new: str) -> None:
        """For an op that is still a draft. The order of the ops must stay the same."""
        for table in ("ops", "ignored"):
            self.database.execute(f"UPDATE {table} SET stamp = ? WHERE stamp = ?", (new, old))

    def history(self, node_id: str) -> History:
        return History(self.ops_of(node_id))

    def last_stamp(self, actor: str, now: int) -> str:
        """A stamp for the actor's next op to follow: just before `now`, or its latest if later."""
        floor = make_stamp(now - 1, 0, actor)
        ahead = [op.stamp for op in self.ops("stamp > ? AND stamp GLOB ?", floor, f"*{actor}")]
        return max([floor, *ahead])

    def progress(self) -> dict[str, Progress]:
        return {
            name: Progress(*rest) for name, *rest in self.database.execute("SELECT * FROM logs")
        }

    def note_reading(self, log: str, start: int, progress: Progress, flaws: list[Flaw]) -> None:
        """Record how far a log has now been read, and its flaws from the offset `start` on."""
        self.database.execute("DELETE FROM flaws WHERE log = ? AND offset >= ?", (log, start))
        self.database.executemany("INSERT INTO flaws VALUES (?, ?, ?, ?, ?, ?)", flaws)
        self.database.execute("REPLACE INTO logs VALUES (?, ?, ?, ?, ?, ?)", (log, *progress))

    def flaws(self) -> list[Flaw]:
        rows = self.database.execute("SELECT * FROM flaws ORDER BY log, offset")
        return list(map(Flaw._make, rows))

    def op_count(self) -> int:
        """Every op in every log, duplicates included."""
        return sum(each.ops for each in self.progress().values())

    def node_count(self) -> int:
        return int(self.database.execute("SELECT count(*) FROM nodes").fetchone()[0])

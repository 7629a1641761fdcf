"""Searching the whole outline for what is amiss. Results are ids, so the index can keep them."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, TypedDict

from outl_fs.oplog.ops import CREATE, EDIT, ROOT, TRASH
from outl_fs.outline.model import Node
from outl_fs.outline.pages import preferred, slug_of
from outl_fs.outline.positions import is_valid
from outl_fs.outline.text import Document
from outl_fs.system.text import short_hash
from outl_fs.workspace.double_imports import double_imports_in
from outl_fs.workspace.index.tables import Index

LISTED = 20
_ABSENT = "absent-nodes"
_HANDLE_LENGTH = 6
_CODE = r"(?s)(`+).*?\1"
_REFERENCE = r"\(\(blk-([0-9A-Za-z]+)\)\)"


class Sample(TypedDict):
    count: int
    first: list[str]
    digest: str  # Of them all.


class TreeProblems(TypedDict):
    trash: Sample
    unknown_nodes: Sample
    unknown_parents: list[str]
    bad_positions: list[str]
    garbled: list[str]
    incomplete: list[str]
    hidden_pages: list[list[str]]  # A page, and the one that owns its slug.
    broken_references: list[list[str]]  # A block, and the handles in it that match nothing.
    duplicates: list[list[str]]  # The later block, and the earlier one with its text.
    doubles: list[list[str]]  # A page, an imported block, and the one that it repeats.


def find_tree_problems(index: Index, reconciled: Collection[str]) -> TreeProblems:
    surveyor = _Surveyor(index)
    odd = sorted(node for node in index.odd_nodes() if surveyor.is_live(node.id))
    unknown_nodes, unknown_parents = surveyor.absent()
    return TreeProblems(
        trash=_sample(surveyor.ids("SELECT id FROM nodes WHERE parent = ? ORDER BY id", TRASH)),
        unknown_nodes=_sample(unknown_nodes),
        unknown_parents=[node.id for parent in unknown_parents for node in index.children(parent)],
        bad_positions=[node.id for node in odd if not is_valid(node.position)],
        garbled=[node.id for node in odd if node.garbled and surveyor.ends_garbled(node.id)],
        incomplete=[node.id for node in odd if node.incomplete],
        hidden_pages=list(surveyor.hidden_pages()),
        broken_references=list(surveyor.broken_references(odd)),
        duplicates=list(surveyor.duplicates(reconciled)),
        doubles=double_imports_in(index),
    )


def _sample(ids: list[str]) -> Sample:
    return Sample(count=len(ids), first=ids[:LISTED], digest=short_hash(" ".join(ids)))


class _Surveyor:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._live: dict[str | None, bool] = {ROOT: True, None: False}

    def ids(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self._index.database.execute(query, values)]

    def absent(self) -> list[list[str]]:
        """The ids without a node that ops are about, and those that nodes have as parent."""
        among = json.dumps(self._index.search_changed(_ABSENT, self._absent_among))
        return [self._absent("node", "ops", among), self._absent("parent", "nodes", among)]

    def _absent_among(self, ids: set[str] | None) -> list[str]:
        among = None if ids is None else json.dumps([*ids])
        return self._absent("node", "ops", among) + self._absent("parent", "nodes", among)

    def _absent(self, column: str, table: str, among: str | None) -> list[str]:
        # With the ORDER BY, SQLite merges two indexes and looks nothing up.
        query = f"SELECT {column} FROM {table} EXCEPT SELECT id FROM nodes ORDER BY 1"
        if among:
            query = f"""SELECT DISTINCT value FROM json_each(?) AS suspect
                WHERE EXISTS (SELECT 1 FROM {table} WHERE {column} = suspect.value)
                AND NOT EXISTS (SELECT 1 FROM nodes WHERE id = suspect.value) ORDER BY 1"""
        ids = self.ids(query, *[among] if among else [])
        return [each for each in ids if each not in (ROOT, TRASH)]

    def is_live(self, node: str | None) -> bool:
        line = []
        while node is not None and node not in self._live:
            line.append(node)
            node = self._index.parent_of(node)
        self._live.update(dict.fromkeys(line, self._live[node]))
        return self._live[node]

    def ends_garbled(self, node: str) -> bool:
        """A text that was written again since has lost nothing that anyone still wants."""
        *_, last = self._index.ops("node = ? AND kind = ?", node, EDIT)
        return not Document().apply(last.value)

    def hidden_pages(self) -> Iterator[list[str]]:
        repeated = "SELECT slug FROM nodes WHERE slug IS NOT NULL GROUP BY slug HAVING count(*) > 1"
        for key in self.ids(repeated):
            pages = self._index.pages_like(key)
            for page in pages:
                slug = slug_of(page) or ""
                owner = preferred(slug, (each for each in pages if slug_of(each) == slug))
                if owner and owner.id != page.id:
                    yield [page.id, owner.id]

    def broken_references(self, nodes: list[Node]) -> Iterator[list[str]]:
        named = {node.id: re.findall(_REFERENCE, re.sub(_CODE, "", node.text)) for node in nodes}
        endings = {each[-_HANDLE_LENGTH:].upper() for handles in named.values() for each in handles}
        if not endings:
            return
        query = "SELECT id FROM nodes WHERE substr(id, ?) IN (SELECT value FROM json_each(?))"
        targets = filter(self.is_live, self.ids(query, -_HANDLE_LENGTH, json.dumps([*endings])))
        known = {each[-size:] for each in targets for size in range(_HANDLE_LENGTH, len(each) + 1)}
        for node, handles in named.items():
            if broken := sorted({each for each in handles if each.upper() not in known}):
                yield [node, *broken]

    def duplicates(self, reconciled: Collection[str]) -> Iterator[list[str]]:
        query = """SELECT group_concat(id) FROM nodes WHERE text != '' AND parent IN (
                SELECT parent FROM nodes WHERE id IN (SELECT value FROM json_each(?))
            ) GROUP BY parent, text HAVING count(*) > 1"""
        for group in self.ids(query, json.dumps([*reconciled])):
            alike = filter(self.is_live, group.split(","))
            creates = sorted(
                min(self._index.ops("node = ? AND kind = ?", n, CREATE)) for n in alike
            )
            ours = [op for op in creates if op.node in reconciled]
            actors = {op.actor for op in ours}
            theirs = [op for op in creates if op.actor not in actors]
            for pair in zip(ours, theirs, strict=False):
                # Two devices that both reconciled must name the same block, or both would go.
                yield [max(pair).node, min(pair).node]

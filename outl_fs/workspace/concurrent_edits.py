"""Finding and settling the edits that several devices made to one block at once."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

from outl_fs.oplog.ops import EDIT
from outl_fs.outline.concurrent import ConcurrentEdit, find_concurrent_edit, settling_ops
from outl_fs.outline.model import Node, page_id_of
from outl_fs.outline.pages import slug_of
from outl_fs.workspace.index.tables import Index

if TYPE_CHECKING:
    from outl_fs.workspace.editor import Editor

_ACTOR = "substr(stamp, 25)"


def page_of(index: Index, node_id: str) -> Node | None:
    """The page that shows a node, if any does."""
    page_id = page_id_of(index, node_id)
    page = index.node(page_id) if page_id else None
    return page if page and slug_of(page) is not None else None


def concurrent_edit_of(index: Index, node_id: str) -> ConcurrentEdit | None:
    node = index.node(node_id)
    updates = [op.value for op in index.ops("node = ? AND kind = ?", node_id, EDIT)]
    return find_concurrent_edit(index, node, updates) if node else None


def concurrent_edits(index: Index) -> Iterator[tuple[Node, ConcurrentEdit]]:
    """Each unsettled conflict on a page, with that page."""

    def find(among: set[str] | None) -> list[str]:
        return [
            node for node in _edited_by_several(index, among) if concurrent_edit_of(index, node)
        ]

    for node_id in index.search_changed("concurrent-edits", find):
        if (page := page_of(index, node_id)) and (conflict := concurrent_edit_of(index, node_id)):
            yield page, conflict


def _edited_by_several(index: Index, among: set[str] | None) -> list[str]:
    # Reading the whole table in its own order is several times faster than through an index.
    source, values = "ops NOT INDEXED WHERE", [EDIT]
    if among is not None:
        source = "ops WHERE node IN (SELECT value FROM json_each(?)) AND"
        values.insert(0, json.dumps([*among]))
    query = f"""SELECT node FROM {source} kind = ?
        GROUP BY node HAVING min({_ACTOR}) != max({_ACTOR})"""
    return [node for (node,) in index.database.execute(query, values)]


def settle_concurrent_edit(editor: "Editor", node_id: str) -> None:
    index = editor.index
    if page_of(index, node_id) and (conflict := concurrent_edit_of(index, node_id)):
        for op in settling_ops(index, index.ops_of, conflict):
            editor.add(op)

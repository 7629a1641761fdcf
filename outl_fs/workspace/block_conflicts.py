"""Finding and settling what two devices did to one block at once: edits, or an edit and a delete.

The index remembers where the last search found something, so only that and what has changed since
is searched again.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from outl_fs.oplog.ops import EDIT, MOVE, ROOT, TRASH, Op
from outl_fs.outline.concurrent import ConcurrentEdit, find_concurrent_edit, settling_ops
from outl_fs.outline.deletions import (
    Deletion,
    Unseen,
    former_page,
    position_for,
    unseen_changes,
    way_back,
)
from outl_fs.outline.model import Node, ancestry, page_id_of, walk
from outl_fs.outline.pages import SLUG, file_stem, slug_of
from outl_fs.system.times import DAY_MS
from outl_fs.workspace.index.tables import Index

if TYPE_CHECKING:
    from outl_fs.workspace.editor import Editor

# How long before an unrecorded deletion a change may have been made without arriving in time.
_DOUBT_MS = DAY_MS
_ACTOR = "substr(stamp, 25)"


class EditedInTrash(NamedTuple):
    top: Node  # The deleted block or page.
    page: Node
    changes: list[Unseen]


def page_of(index: Index, node_id: str) -> Node | None:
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


class Trash:
    """Finds the changes in the trash that their deleter had not seen, and that no page shows."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def edited(self) -> list[EditedInTrash]:
        index = self._index
        tops = index.memo("edited-in-trash", index.version, self._tops_with_lost_changes)
        return [each for top in tops if (each := self._lost_under(top))]

    def perhaps_edited(self, stem: str) -> list[EditedInTrash]:
        """Of one page, with the changes made shortly before a deletion that left no record."""
        tops = self._deleted_from.get(stem, [])
        return [each for top in tops if (each := self._lost_under(top.id, _DOUBT_MS))]

    def _tops_with_lost_changes(self) -> list[str]:
        suspects = self._index.search_changed("unseen-in-trash", self._tops_with_unseen_changes)
        return [top for top in suspects if self._lost_under(top)]

    def _tops_with_unseen_changes(self, among: set[str] | None) -> list[str]:
        index = self._index
        if among is None:
            tops = index.children(TRASH)
        else:
            lines = [ancestry(index, node) for node in among - {TRASH}]
            ids = {line[-2] for line in lines if line[-1] == TRASH}
            tops = [top for top in map(index.node, ids) if top]
        return sorted(top.id for top in tops if unseen_changes(index, index.ops_of, top))

    @cached_property
    def _deleted_from(self) -> dict[str, list[Node]]:
        """By the stem of their page's files."""
        tops = defaultdict(list)
        for top in self._index.children(TRASH):
            if page := former_page(self._index, self._index.ops_of, top):
                tops[file_stem(page)].append(top)
        return tops

    def _lost_under(self, top_id: str, doubt_ms: int = 0) -> EditedInTrash | None:
        index = self._index
        top = index.node(top_id)
        page = former_page(index, index.ops_of, top) if top else None
        if top is None or page is None:
            return None
        changes = unseen_changes(index, index.ops_of, top, doubt_ms)
        lost = [change for change in changes if not self._was_kept(change, page)]
        return EditedInTrash(top, page, lost) if lost else None

    def _was_kept(self, change: Unseen, page: Node) -> bool:
        """Whether another block of the page has this too, or had it until someone changed that."""
        index, text = self._index, change.node.text
        shown = index.page(slug_of(page) or "")
        live = [node for _, node in walk(index, shown.id)] if shown else []
        if any(node.text == text and _has_properties(node, change) for node in live):
            return True
        return any(self._had_later(node, change) for node in live) or any(
            self._had_later(node, change)
            for node in self._deleted_knowingly(page)
            if node.id != change.node.id
        )

    def _had_later(self, node: Node, change: Unseen) -> bool:
        history = self._index.history(node.id)
        was_edited_later = any(op.kind == EDIT and op.stamp > change.stamp for op in history.ops)
        return (
            was_edited_later
            and history.properties.issuperset(change.properties.items())
            and history.had_text(change.node.text)
        )

    def _deleted_knowingly(self, page: Node) -> Iterator[Node]:
        index = self._index
        for top in self._deleted_from.get(file_stem(page), []):
            deletion = Deletion(index.ops_of(top.id))
            for node in (top, *index.descendants(top.id)):
                if all(map(deletion.saw, index.ops_of(node.id))):
                    yield node


def _has_properties(node: Node, change: Unseen) -> bool:
    return all(node.properties.get(key) == change.node.properties[key] for key in change.properties)


def settle_concurrent_edit(editor: "Editor", node_id: str) -> None:
    index = editor.index
    if page_of(index, node_id) and (conflict := concurrent_edit_of(index, node_id)):
        for op in settling_ops(index, index.ops_of, conflict):
            editor.add(op)


def bring_back(editor: "Editor", node_ids: Iterable[str]) -> None:
    """Return nodes to their page, with the blocks above them. All else stays deleted."""
    index = editor.index
    wanted: set[str] = set()
    places: dict[str, Op] = {}
    for node_id in node_ids:
        *line, end = ancestry(index, node_id)
        top = index.node(line[-1]) if end == TRASH else None
        if top is None:
            continue
        wanted.update(line)
        for place in reversed(way_back(index, index.ops_of, top)):
            wanted.update(ancestry(index, place.target))
            places.setdefault(place.node, place)
    # First, so that each keeps the record of what its deleter had seen.
    for top_id in places:
        for node in _unwanted_under(index, top_id, wanted):
            editor.trash(node)
    for place in places.values():
        _put_back(editor, place)


def _unwanted_under(index: Index, top_id: str, wanted: Collection[str]) -> list[Node]:
    below = [node for _, node in walk(index, top_id)]
    return [node for node in below if node.parent in wanted and node.id not in wanted]


def _put_back(editor: "Editor", place: Op) -> None:
    index = editor.index
    node = index.node(place.node)
    assert node is not None
    if place.target == ROOT and (rivals := index.pages_like(node.text_property(SLUG) or "")):
        _give_to(editor, node, rivals[0])
        return
    siblings = index.children(place.target)
    if tied := [sibling for sibling in siblings if sibling.position == place.value]:
        editor.move(node, place.target, tied[-1].id)
    else:
        editor.add(place._replace(kind=MOVE, old=(node.parent, node.position)))


def _give_to(editor: "Editor", deleted: Node, page: Node) -> None:
    """Another page has taken a deleted page's name, and so takes what comes back."""
    index = editor.index
    for child in index.children(deleted.id):
        editor.move(child, page.id)
    for change in unseen_changes(index, index.ops_of, deleted):
        if change.lines:
            editor.create(page.id, "\n".join(change.lines))
    all_seen = position_for(index.ops_of(deleted.id))
    editor.add(Op("", MOVE, deleted.id, TRASH, all_seen, (TRASH, deleted.position)))

"""Finding and bringing back what one device wrote in a block or page that another deleted."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from outl_fs.oplog.ops import MOVE, ROOT, TRASH, Op
from outl_fs.outline.deletions import (
    Deletion,
    Unseen,
    former_page,
    position_for,
    unseen_changes,
    way_back,
)
from outl_fs.outline.history import History
from outl_fs.outline.model import Node, ancestry, walk
from outl_fs.outline.pages import SLUG, file_stem, slug_of
from outl_fs.system.times import DAY_MS
from outl_fs.workspace.index.tables import Index

if TYPE_CHECKING:
    from outl_fs.workspace.editor import Editor

# How long before an unrecorded deletion a change may have been made without arriving in time.
_DOUBT_MS = DAY_MS


class EditedInTrash(NamedTuple):
    top: Node  # The deleted block or page.
    page: Node
    changes: list[Unseen]


class Trash:
    """Finds the changes in the trash that their deleter had not seen, and that no page shows."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._kept_by_stem: dict[str, _KeptTexts] = {}

    def edited(self) -> list[EditedInTrash]:
        index = self._index
        found = []
        for top, page, rows in index.memo("lost-in-trash", index.version, self._all_lost):
            # The memo is JSON, which gives each tuple back as a list.
            changes = [Unseen(Node(*node), *rest) for node, *rest in rows]
            found.append(EditedInTrash(Node(*top), Node(*page), changes))
        return found

    def perhaps_edited(self, stem: str) -> list[EditedInTrash]:
        """Of one page, with the changes made shortly before a deletion that left no record."""
        tops = self._deleted_from.get(stem, [])
        return [each for top in tops if (each := self._lost_under(top.id, _DOUBT_MS))]

    def _all_lost(self) -> list[EditedInTrash]:
        suspects = self._index.search_changed("unseen-in-trash", self._tops_with_unseen_changes)
        return [each for top in suspects if (each := self._lost_under(top))]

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
        lost = [change for change in changes if not self._kept_on(page).include(change)]
        return EditedInTrash(top, page, lost) if lost else None

    def _kept_on(self, page: Node) -> "_KeptTexts":
        index, stem = self._index, file_stem(page)
        if stem not in self._kept_by_stem:
            shown = index.page(slug_of(page) or "")
            live = list(index.descendants(shown.id)) if shown else []
            self._kept_by_stem[stem] = _KeptTexts(index, live, self._deleted_knowingly(page))
        return self._kept_by_stem[stem]

    def _deleted_knowingly(self, page: Node) -> Iterator[Node]:
        index = self._index
        for top in self._deleted_from.get(file_stem(page), []):
            deletion = Deletion(index.ops_of(top.id))
            for node in (top, *index.descendants(top.id)):
                if all(map(deletion.saw, index.ops_of(node.id))):
                    yield node


class _KeptTexts:
    """What a page's blocks say, and what they said until someone changed or deleted that."""

    def __init__(self, index: Index, live: list[Node], deleted: Iterable[Node]) -> None:
        self._live: dict[str, list[Node]] = defaultdict(list)
        for node in live:
            self._live[node.text].append(node)
        histories = [(node.id, index.history(node.id)) for node in (*live, *deleted)]
        # Working out earlier texts is slow, so it waits until a change is older than their edits.
        self._unread = sorted(histories, key=lambda each: each[1].last_edit_stamp)
        self._once_had: dict[str, dict[str, History]] = defaultdict(dict)

    def include(self, change: Unseen) -> bool:
        """Whether another block has this too, or had it and was edited after this change."""
        text = change.node.text
        if any(_has_properties(node, change) for node in self._live[text]):
            return True
        self._read_edited_after(change.stamp)
        return any(
            node_id != change.node.id
            and history.last_edit_stamp > change.stamp
            and history.properties.issuperset(change.properties.items())
            for node_id, history in self._once_had[text].items()
        )

    def _read_edited_after(self, stamp: str) -> None:
        while self._unread and self._unread[-1][1].last_edit_stamp > stamp:
            node_id, history = self._unread.pop()
            for text in history.texts():
                self._once_had[text][node_id] = history


def _has_properties(node: Node, change: Unseen) -> bool:
    return all(node.properties.get(key) == change.node.properties[key] for key in change.properties)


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
            text = "\n".join(change.lines)
            editor.create(page.id, text, node_id=editor.unused_id("kept", change.node.id, text))
    all_seen = position_for(index.ops_of(deleted.id))
    editor.add(Op("", MOVE, deleted.id, TRASH, all_seen, (TRASH, deleted.position)))

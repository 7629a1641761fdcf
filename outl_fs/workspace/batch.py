"""The changes that a program can make to a workspace."""

import functools
import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from typing import Concatenate, ParamSpec, TypeVar

from outl_fs.errors import OutlError
from outl_fs.oplog.ops import ROOT, TRASH
from outl_fs.outline.model import Node, Value, ancestry, walk
from outl_fs.outline.pages import JOURNAL, KIND, SLUG, page_id, slug_of, slug_problem
from outl_fs.system.text import trim
from outl_fs.workspace.arguments import (
    require_flags,
    require_strings,
    require_strings_or_none,
    require_type,
)
from outl_fs.workspace.editor import LAST, Editor, require_text
from outl_fs.workspace.limits import MAX_SLUG_BYTES
from outl_fs.workspace.views import Page, find_node, find_page, page_view

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_NOT_COPIED = (SLUG, KIND, "template", "params")


def add_page(editor: Editor, slug: str, kind: str) -> str:
    """Make an empty page of a slug that no page has, and return its id."""
    problem = slug_problem(slug)
    if problem is None and len(slug.encode()) > MAX_SLUG_BYTES:
        problem = f"is longer than {MAX_SLUG_BYTES} bytes, which leaves no room for a file ending"
    if problem:
        raise OutlError(
            "INVALID_ARG", f"the slug `{slug}` {problem}", "Choose another, or slugify it."
        )
    if rivals := editor.index.pages_like(slug):
        message = f"`{slug}` and the page `{slug_of(rivals[0])}` would be one file on many systems"
        raise OutlError("SLUG_CONFLICT", message, "Use that page, or choose another slug.")
    node_id = page_id(slug)
    earlier = editor.index.node(node_id)
    if earlier is None:
        editor.create(ROOT, node_id=node_id)
    elif earlier.parent == TRASH:
        _revive_empty(editor, earlier)
    elif earlier.parent != ROOT or slug_of(earlier) is not None:
        # A page that was renamed still has the id of its old slug.
        node_id = editor.create(ROOT, node_id=editor.unused_id("page", slug))
    editor.set_property(node_id, SLUG, slug)
    editor.set_property(node_id, KIND, kind)
    return node_id


def _revive_empty(editor: Editor, page: Node) -> None:
    for child in editor.index.children(page.id):
        editor.trash(child)
    for key in page.properties.keys() - {SLUG, KIND}:
        editor.set_property(page.id, key, None)
    editor.set_text(page, "")
    editor.move(page, ROOT)


def _all_or_nothing(
    change: Callable[Concatenate["Batch", _Arguments], _Result],
) -> Callable[Concatenate["Batch", _Arguments], _Result]:
    """Decorate a method of Batch, so that it leaves no op behind if it raises."""

    @functools.wraps(change)
    def guarded(batch: "Batch", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with batch._editor.all_or_nothing():
            return change(batch, *args, **kwargs)

    return guarded


class Batch:
    """Changes that reach the disk together. Get one from `Workspace.batch`."""

    def __init__(
        self,
        editor: Editor,
        now: Callable[[], datetime],
        import_edits: Callable[..., None] = lambda *nodes: None,
    ) -> None:
        # It runs before a change that may fail, since what it imports must not be rolled back.
        self._import_edits = import_edits
        self._open_editor: Editor | None = editor
        self._now = now

    @property
    def _editor(self) -> Editor:
        if self._open_editor is None:
            raise OutlError("INVALID_ARG", "this batch has ended", "Start another.")
        return self._open_editor

    def _end(self) -> None:
        self._open_editor = None

    def _block(self, block_id: str) -> Node:
        require_strings(block_id=block_id)
        node = find_node(self._editor.index, block_id)
        if slug := slug_of(node):
            message = f"{block_id} is the page `{slug}`, not a block"
            raise OutlError("INVALID_ARG", message, "Name one of its blocks.")
        return node

    def _parent(self, parent_id: str) -> Node:
        parent = find_node(self._editor.index, parent_id)
        if ancestry(self._editor.index, parent.id)[-1] == TRASH:
            message = f"block `{parent_id}` has been deleted"
            raise OutlError("BLOCK_NOT_FOUND", message, "Choose a parent that is on a page.")
        return parent

    def _view(self, slug: str) -> Page:
        page = find_page(self._editor.index, slug)
        self._editor.named.add(page.id)
        return page_view(page)

    @_all_or_nothing
    def create_page(self, slug: str, *, title: str | None = None, icon: str | None = None) -> Page:
        """Create a page. One that exists is returned as it is; a deleted one starts empty."""
        require_strings(slug=slug)
        require_strings_or_none(title=title, icon=icon)
        if self._editor.index.page(slug) is None:
            require_text(f"{title}{icon}")
            node_id = add_page(self._editor, slug, "page")
            if title == slug:
                title = None
            self._editor.set_property(node_id, "title", title or None)
            self._editor.set_property(node_id, "icon", icon or None)
        return self._view(slug)

    @_all_or_nothing
    def delete_page(self, slug: str) -> Page:
        """Move a page to the trash. The logs keep its text."""
        require_strings(slug=slug)
        page = find_page(self._editor.index, slug)
        self._editor.trash(page)
        return page_view(page)

    @_all_or_nothing
    def journal(self, day: date | None = None) -> Page:
        """That day's journal, by default today's. A new one is made from the template."""
        require_type("day", day, date | None, "a datetime.date or None")
        day = day or self._now().date()
        slug = date.isoformat(day)
        if self._editor.index.page(slug) is None:
            self._start_journal(slug)
            # Other devices start it with the same lines, which then say nothing of what follows.
            self._editor.end_change()
        return self._view(slug)

    def _start_journal(self, slug: str) -> None:
        """Devices that start one journal at once make the same blocks from the template."""
        editor = self._editor
        template = journal_template(editor)
        if template is None:
            add_page(editor, slug, JOURNAL)
            return
        fill = _placeholder_filler(slug, self._now())
        originals = [node for _, node in walk(editor.index, template.id)]
        texts, copies = {}, {}
        for node in originals:
            texts[node.id] = trim(fill(node.text))
            # Two texts for one block, as `{{time}}` gives, would be joined. So they get two ids.
            copies[node.id] = editor.unused_id("copy", slug, node.id, texts[node.id])
            for key, value in _copied_properties(node, fill):
                editor.set_default(copies[node.id], key, value)
        copies[template.id] = add_page(editor, slug, JOURNAL)
        for node in originals:
            editor.create(copies[node.parent], texts[node.id], node_id=copies[node.id])

    @_all_or_nothing
    def append(self, parent_id: str, text: str) -> str:
        """Add a block, trimmed, as the last child of a page or a block. Returns its id."""
        require_strings(parent_id=parent_id, text=text)
        return self._editor.create(self._parent(parent_id).id, trim(text))

    def update(self, block_id: str, text: str, *, force: bool = False) -> None:
        """Replace a block's text. `force` does so even while part of it has yet to arrive."""
        require_strings(text=text)
        require_flags(force=force)
        self._import_edits(self._block(block_id))
        block = self._block(block_id)
        if block.incomplete and not force:
            raise OutlError(
                "BLOCK_INCOMPLETE",
                f"part of the text of block {block.id} has not arrived, and would join yours",
                "Wait for sync, or pass --force.",
            )
        self._editor.named.add(block.id)
        with self._editor.all_or_nothing():
            self._editor.set_text(block, text)

    def move(self, block_id: str, *, parent: str | None = None, after: str | None = None) -> str:
        """Put a block under `parent`, by default its own, after `after` or else last."""
        require_strings_or_none(parent=parent, after=after)
        named = [
            find_node(self._editor.index, each) for each in (parent, after) if each is not None
        ]
        self._import_edits(self._block(block_id), *named)
        block = self._block(block_id)
        target = self._parent(block.parent if parent is None else parent)
        place = LAST
        if after is not None:
            sibling = find_node(self._editor.index, after)
            if sibling.parent != target.id or sibling.id == block.id:
                message = f"block {sibling.id} is not another child of {target.id}"
                raise OutlError("INVALID_ARG", message, "Name its parent too.")
            place = sibling.id
        with self._editor.all_or_nothing():
            self._editor.move(block, target.id, place)
        return target.id

    def delete(self, block_id: str) -> None:
        """Move a block, with its children, to the trash."""
        self._import_edits(self._block(block_id))
        block = self._block(block_id)
        if block.parent != TRASH:
            with self._editor.all_or_nothing():
                self._editor.trash(block)

    def set_property(self, node_id: str, key: str, value: str | None) -> None:
        """Set a property of a page or a block. None removes it."""
        require_strings(node_id=node_id, key=key)
        require_strings_or_none(value=value)
        node = find_node(self._editor.index, node_id)
        if key in (SLUG, KIND) or not re.fullmatch(r"(?!.*::)\S+", key):
            hint = "Use one word without `::`, other than page-slug and page-kind."
            raise OutlError("INVALID_ARG", f"`{key}` cannot be a property's key", hint)
        self._editor.named.add(node.id)
        self._import_edits(node)
        with self._editor.all_or_nothing():
            self._editor.set_property(node.id, key, value)


def _placeholder_filler(slug: str, now: datetime) -> Callable[[str], str]:
    today = now.date()
    variables = {
        "date": slug,
        "page": slug,
        "time": f"{now:%H:%M}",
        "yesterday": (today - timedelta(days=1)).isoformat(),
        "today": today.isoformat(),
        "tomorrow": (today + timedelta(days=1)).isoformat(),
    }

    def fill(text: str) -> str:
        return re.sub(r"\{\{(\w+)\}\}", lambda match: variables.get(match[1], match[0]), text)

    return fill


def _copied_properties(node: Node, fill: Callable[[str], str]) -> Iterator[tuple[str, Value]]:
    for key, value in sorted(node.properties.items()):
        if key in _NOT_COPIED or "List" in value:
            continue
        if "Text" in value:
            value = {"Text": fill(value["Text"])}
        yield key, value


def journal_template(editor: Editor) -> Node | None:
    for page in editor.index.pages_with("template"):
        if page.text_property("template") == JOURNAL:
            return page
    return None

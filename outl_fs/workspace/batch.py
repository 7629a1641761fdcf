"""The changes that a program can make to a workspace."""

import functools
import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from typing import Any, Concatenate, ParamSpec, TypeVar

from outl_fs.errors import OutlError
from outl_fs.oplog.ops import TRASH
from outl_fs.outline.model import Node, ancestry, walk
from outl_fs.outline.pages import KIND, SLUG, slug_of
from outl_fs.system.text import trim
from outl_fs.workspace.arguments import (
    require_flags,
    require_strings,
    require_strings_or_none,
    require_type,
)
from outl_fs.workspace.deleted import Deleted, QuoteCommand, describe
from outl_fs.workspace.editor import LAST, Editor, require_text
from outl_fs.workspace.hints import WAIT_OR_REPLACE
from outl_fs.workspace.new_pages import add_page, start_journal
from outl_fs.workspace.reconcile.pending import PendingEdits
from outl_fs.workspace.views import (
    Block,
    Page,
    block_view,
    block_views,
    find_node,
    find_page,
    page_view,
)

_NEXT_MARKER = {None: "TODO ", "TODO": "DOING ", "DOING": "DONE ", "DONE": ""}

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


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
        pending: PendingEdits,
        command: QuoteCommand,
    ) -> None:
        self._command = command
        self._pending = pending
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

    def create_page(self, slug: str, *, title: str | None = None, icon: str | None = None) -> Page:
        """Create a page. One that exists takes only the icon; a deleted one starts empty."""
        require_strings(slug=slug)
        require_strings_or_none(title=title, icon=icon)
        if self._editor.index.page(slug):
            return self.update_page(slug, icon=icon) if icon else self._view(slug)
        require_text(f"{title}{icon}")
        with self._editor.all_or_nothing():
            node_id = add_page(self._editor, slug, "page")
            if title == slug:
                title = None
            self._editor.set_property(node_id, "title", title or None)
            self._editor.set_property(node_id, "icon", icon or None)
        return self._view(slug)

    def update_page(self, slug: str, *, title: str | None = None, icon: str | None = None) -> Page:
        """Set a page's title, its icon or both. An empty icon removes it."""
        require_strings(slug=slug)
        require_strings_or_none(title=title, icon=icon)
        if title is None and icon is None:
            raise OutlError("INVALID_ARG", "there is nothing to update", "Give a title or an icon.")
        if title is not None and not trim(title):
            raise OutlError("INVALID_ARG", "the title is blank", "Give it some text.")
        page = find_page(self._editor.index, slug)
        self._pending.import_first(page)
        with self._editor.all_or_nothing():
            if title is not None:
                self._editor.set_property(page.id, "title", trim(title))
            if icon is not None:
                self._editor.set_property(page.id, "icon", trim(icon) or None)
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
            start_journal(self._editor, slug, self._now())
            # Other devices start it with the same lines, which then say nothing of what follows.
            self._editor.end_change()
        return self._view(slug)

    @_all_or_nothing
    def append(self, parent_id: str, text: str) -> str:
        """Add a block, trimmed, as the last child of a page or a block. Returns its id."""
        require_strings(parent_id=parent_id, text=text)
        return self._editor.create(self._parent(parent_id).id, trim(text))

    def append_tree(self, parent_id: str, tree: Mapping[str, Any]) -> Block:
        """Add `{"text": ..., "children": [...]}` as a last child, and return that block."""
        require_strings(parent_id=parent_id)
        parent = self._parent(parent_id)
        self._pending.import_first(parent)
        with self._editor.all_or_nothing():
            return self._add_tree(parent.id, tree)

    def _add_tree(self, parent_id: str, tree: Mapping[str, Any]) -> Block:
        require_type("a tree", tree, Mapping, "a dict")
        text, children = tree.get("text"), tree.get("children") or []
        require_strings(text=text)
        require_type("children", children, list | tuple, "a list")
        block_id = self._editor.create(parent_id, trim(tree["text"]))
        below = [self._add_tree(block_id, child) for child in children]
        return block_view(find_node(self._editor.index, block_id), below)

    @_all_or_nothing
    def append_outline(self, parent_id: str, markdown: str) -> list[str]:
        """Add the blocks of some Markdown, nested as they are there. Returns all their ids."""
        # Imported late: few appends need the parser.
        from outl_fs.outline.other_bullets import with_dashes
        from outl_fs.outline.parse import parse_page

        require_strings(parent_id=parent_id, markdown=markdown)
        editor, parents = self._editor, [self._parent(parent_id).id]
        # After an empty line, `---` opens no front matter.
        parsed = parse_page("\n" + with_dashes(markdown))
        # Properties above the first bullet would replace the page's own, so they stay text.
        lines = [trim(f"{key}:: {value}") for key, value in parsed.properties.items()]
        made = [editor.create(parents[0], line) for line in lines]
        for block in parsed.blocks:
            del parents[block.depth + 1 :]
            block_id = editor.create(parents[-1], block.text)
            for key, value in block.properties.items():
                editor.set_property(block_id, key, value)
            parents.append(block_id)
            made.append(block_id)
        return made

    def insert(self, after: str, text: str) -> str:
        """Add a block, trimmed, right after another and at its level. Returns its id."""
        require_strings(text=text)
        self._pending.import_first(self._block(after))
        sibling = self._parent(self._block(after).id)
        with self._editor.all_or_nothing():
            return self._editor.create(sibling.parent, trim(text), sibling.id)

    def toggle_todo(self, block_id: str) -> Block:
        """Take a block one step along: no task, TODO, DOING, DONE, and no task again."""
        self._pending.import_first(self._block(block_id))
        block = self._block(block_id)
        if block.incomplete:
            message = f"part of the text of block {block.id} has not arrived"
            raise OutlError("BLOCK_INCOMPLETE", message, WAIT_OR_REPLACE)
        # A task's marker belongs before a quote's, but is also read after it.
        quote = "> " if block.text.startswith("> ") else ""
        task = block_view(block._replace(text=block.text.removeprefix(quote)), [])
        index = self._editor.index
        with self._editor.all_or_nothing():
            self._editor.set_text(block, _NEXT_MARKER[task.todo] + quote + task.text)
        return block_view(find_node(index, block.id), block_views(walk(index, block.id)))

    def update(self, block_id: str, text: str, *, force: bool = False) -> None:
        """Replace a block's text. `force` does so even while part of it has yet to arrive."""
        require_strings(text=text)
        require_flags(force=force)
        self._pending.import_first(self._block(block_id))
        block = self._block(block_id)
        if block.incomplete and not force:
            raise OutlError(
                "BLOCK_INCOMPLETE",
                f"part of the text of block {block.id} has not arrived, and would join yours",
                "Wait for sync, or pass --force.",
            )
        self._editor.named.add(block.id)
        with self._editor.all_or_nothing():
            self._pending.keep_typed_text(block, text)
            self._editor.set_text(block, text)

    def move(self, block_id: str, *, parent: str | None = None, after: str | None = None) -> str:
        """Put a block under `parent`, by default its own, after `after` or else last."""
        require_strings_or_none(parent=parent, after=after)
        named = [
            find_node(self._editor.index, each) for each in (parent, after) if each is not None
        ]
        self._pending.import_first(self._block(block_id), *named)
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
        self._pending.import_first(self._block(block_id))
        block = self._block(block_id)
        if block.parent != TRASH:
            with self._editor.all_or_nothing():
                self._editor.trash(block)
            self._pending.tell_of_deletion(block)

    def restore(self, node_id: str) -> Deleted:
        """Bring back a deleted page, or a block as the last child of its former parent."""
        require_strings(node_id=node_id)
        index = self._editor.index
        node = find_node(index, node_id)
        entry = describe(index, node, self._command)
        if entry.refusal:
            raise entry.refusal
        assert entry.parent is not None
        if parent := index.node(entry.parent):
            self._pending.import_first(parent)
        # The edit that was just imported may have brought it back.
        if index.parent_of(node.id) == TRASH:
            with self._editor.all_or_nothing():
                self._editor.move(node, entry.parent)
        # Deleting a page leaves its file if that has an edit.
        self._pending.import_first(node)
        return entry

    def set_property(self, node_id: str, key: str, value: str | None) -> None:
        """Set a property of a page or a block. None removes it."""
        require_strings(node_id=node_id, key=key)
        require_strings_or_none(value=value)
        node = find_node(self._editor.index, node_id)
        if key in (SLUG, KIND) or not re.fullmatch(r"(?!.*::)\S+", key):
            hint = "Use one word without `::`, other than page-slug and page-kind."
            raise OutlError("INVALID_ARG", f"`{key}` cannot be a property's key", hint)
        self._editor.named.add(node.id)
        self._pending.import_first(node)
        with self._editor.all_or_nothing():
            self._editor.set_property(node.id, key, value)

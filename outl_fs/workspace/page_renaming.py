"""Giving a page another slug: the ops, the links to it, and its files."""

import json
import os
from collections.abc import Iterator
from typing import NamedTuple

from outl_fs.errors import OutlError, Skipped, explain
from outl_fs.oplog.ops import ROOT, SET_PROPERTY
from outl_fs.outline.model import Node, page_id_of
from outl_fs.outline.pages import (
    PAGES_FOLDER,
    SLUG,
    is_journal,
    slug_of,
    slug_problem,
    title_of,
)
from outl_fs.system.text import folded, shell_arguments
from outl_fs.workspace import projection
from outl_fs.workspace.editor import Editor
from outl_fs.workspace.hints import WAIT_OR_REPLACE
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.limits import MAX_SLUG_BYTES
from outl_fs.workspace.new_pages import require_free_slug
from outl_fs.workspace.page_files import OnDisk, Rendering, rendering_of, why_not_replaceable
from outl_fs.workspace.page_links import Relinker, mentions_in
from outl_fs.workspace.page_paths import refusal_here
from outl_fs.workspace.reconcile.pending import PendingEdits
from outl_fs.workspace.replica import Replica
from outl_fs.workspace.search import BlockHit
from outl_fs.workspace.views import Page, find_node, find_page, page_view


class Renamed(NamedTuple):
    page: Page
    rewritten: list[BlockHit]  # The blocks whose links were respelled.
    left: list[BlockHit]  # Those that still link to the old slug.
    sub_page_links: list[tuple[str, str]]  # A block's id and a name such as `old/child`.


class PageRename:
    """Call `import_edit` in one batch, `draft` in the next, and then `move_files`."""

    def __init__(self, replica: Replica, slug: str, new_slug: str) -> None:
        self._replica, self._slug, self._new_slug = replica, slug, new_slug

    def _page(self, index: Index) -> Node:
        """The page, even if it has its new slug already and only its files are left to move."""
        renamed = index.page(self._new_slug)
        if renamed and not index.page(self._slug):
            for op in index.ops("node = ? AND kind = ?", renamed.id, SET_PROPERTY):
                if op.target == SLUG and json.loads(op.value or "{}") == {"Text": self._slug}:
                    return renamed
        if len(alike := index.pages_like(self._slug)) == 1:
            self._slug = slug_of(alike[0]) or ""  # A hint may spell it as its file does.
        page = find_page(index, self._slug)
        if is_journal(page):
            message = f"`{self._slug}` is a journal, whose slug is its date"
            raise OutlError("INVALID_ARG", message, "Use `outl block move` on its blocks.")
        if self._new_slug != self._slug:
            require_free_slug(index, self._new_slug, but_for=page.id)
        return page

    def _old_files(self, index: Index, page: Node) -> OnDisk | None:
        """None if the old slug can have no files, or they are those of a page with a like slug."""
        slug, stem = self._slug, f"{PAGES_FOLDER}/{self._slug}"
        if slug_problem(slug) or refusal_here(slug):
            return None
        files = self._replica.files
        if len(slug.encode()) > MAX_SLUG_BYTES and not os.path.lexists(files.paths(stem)[0]):
            return None
        disk = files.read(stem)
        rivals = {each.id for each in index.pages_like(slug)} - {page.id}
        if not rivals or disk.obstacle:
            return disk
        if disk.sidecar:
            return None if disk.sidecar.page_id in rivals else disk
        return disk if rendering_of(index, page).matches(disk.markdown) else None

    def import_edit(self, editor: Editor, pending: PendingEdits) -> None:
        page = self._page(editor.index)
        old = self._old_files(editor.index, page)
        if (old and old.is_newer) or self._replica.loss(editor.index).newer:
            message = f"a newer outl has written here, so `{self._slug}` is not renamed"
            raise OutlError("NEWER_FORMAT", message, "Upgrade outl-fs.")
        if slug_of(page) == self._new_slug:
            return
        self._require_unmixed_files(editor.index)
        if old and not old.obstacle:
            pending.import_first(page)

    def _require_unmixed_files(self, index: Index) -> None:
        """Where case is ignored, sync can leave one page's file beside another's sidecar."""
        alike = index.pages_like(self._slug)
        if len(alike) < 2:
            return
        disk = self._replica.files.read(f"{PAGES_FOLDER}/{self._slug}")
        if disk.markdown is None or disk.sidecar is None or disk.is_in_step:
            return
        shares = {page.id: _share_in(disk.markdown, rendering_of(index, page)) for page in alike}
        likest = max(alike, key=lambda page: shares[page.id])
        if shares.get(disk.sidecar.page_id, 1) < shares[likest.id]:
            markdown, sidecar = self._replica.files.paths(disk.stem)
            raise OutlError(
                "SLUG_CONFLICT",
                f"{markdown} has the text of page `{slug_of(likest)}` and another's .outl file",
                f"Move it and {sidecar.name} out of the workspace, and run this again. "
                "The logs have both pages. Then copy back any lines that only that file has.",
            )

    def draft(self, editor: Editor, pending: PendingEdits) -> Renamed:
        index = editor.index
        page = self._page(index)
        if slug_of(page) == self._new_slug:
            return Renamed(page_view(page), [], [], [])
        self._require_movable_files(index, page)
        pages = list(map(page_view, index.pages()))
        after = page._replace(properties={**page.properties, SLUG: {"Text": self._new_slug}})
        relinker = Relinker(pages, page_view(page), self._new_slug, title_of(after))
        for block, holder in _blocks_naming(index, relinker):
            if holder.id != page.id and relinker.respelled(block.text) != block.text:
                pending.import_first(holder)
        editor.set_property(page.id, SLUG, self._new_slug)
        renamed = Renamed(page_view(after), [], [], [])
        for block, holder in _blocks_naming(index, relinker):
            # An edit to a text that has not all arrived would be joined with the rest of it.
            text = block.text if block.incomplete else relinker.respelled(block.text)
            editor.set_text(block, text)
            hit, mentions = BlockHit(block.id, text, page_view(holder)), list(mentions_in(text))
            if text != block.text:
                renamed.rewritten.append(hit)
            is_still_its_title = renamed.page.title == self._slug
            if not is_still_its_title and any(each.name == self._slug for each in mentions):
                renamed.left.append(hit)
            below = {each.name for each in mentions if relinker.names_sub_page(each)}
            renamed.sub_page_links.extend((block.id, name) for name in sorted(below))
        editor.touched.pop(page.id, None)  # `move_files` writes it.
        return renamed

    def _require_movable_files(self, index: Index, page: Node) -> None:
        rendering, command = rendering_of(index, page), self._replica.command
        if page.incomplete or any(node.incomplete for _, node in rendering.rows):
            message = f"part of the text of page `{self._slug}` has not arrived"
            raise OutlError("BLOCK_INCOMPLETE", message, WAIT_OR_REPLACE)
        old = self._old_files(index, page)
        if old and old.obstacle:
            message = f"{old.stem}.md cannot be moved: {old.obstacle}"
            raise OutlError("IO_ERROR", message, f"{command('doctor')} says more.")
        if old and (reason := why_not_replaceable(index, old, rendering)):
            hint = f"Run {command(f'reconcile {shell_arguments(self._slug)}')} first."
            raise OutlError("PAGE_MARKDOWN_AHEAD_OF_LOG", f"{old.stem}.md stays: {reason}", hint)
        new = self._replica.files.read(f"{PAGES_FOLDER}/{self._new_slug}")
        if old and new[1:] == old[1:] and folded(self._slug) == folded(self._new_slug):
            return  # They are the same files.
        if reason := new.obstacle or why_not_replaceable(index, new, rendering):
            message = f"{new.stem}.md is in the way: {reason}"
            raise OutlError("SLUG_CONFLICT", message, "Choose another slug, or move that file.")

    def move_files(self, index: Index, page_id: str) -> Iterator[str]:
        """Yields a notice for what it cannot do. The logs hold all that it removes."""
        page, replica = find_node(index, page_id), self._replica
        rendering = rendering_of(index, page)
        # The old files go first: after a change of case, they may be the new ones too.
        try:
            old = self._old_files(index, page) if self._slug != self._new_slug else None
            if old and (reason := old.obstacle or why_not_replaceable(index, old, rendering)):
                step = f"{replica.command('doctor')} says more."
                yield f"{old.stem}.md was left as it is: {reason}. {step}"
            elif old:
                replica.files.remove(old)
        except Skipped as changed:
            yield f"{changed}. {replica.command('doctor')} says more."
        except OSError as error:
            yield f"the page is renamed, but its old file is still there: {explain(error)}"
        yield from projection.project(index, replica, {page_id: None})
        # A page with a like slug may have had no file until now.
        projection.catch_up(index, replica, [each.id for each in index.pages_like(self._slug)])


def _share_in(markdown: bytes, rendering: Rendering) -> float:
    """How much of a page's lines a file has, from 0 to 1."""
    lines = set(rendering.markdown.splitlines())
    return len(lines.intersection(markdown.splitlines())) / max(len(lines), 1)


def _blocks_naming(index: Index, relinker: Relinker) -> Iterator[tuple[Node, Node]]:
    """Each block that names the page or one below it, with the page that the block is on."""
    for node in index.nodes_with_link_marks():
        mentions = mentions_in(node.text) if node.parent != ROOT else ()
        is_naming = any(relinker.names_page(m) or relinker.names_sub_page(m) for m in mentions)
        if is_naming and (page_id := page_id_of(index, node.id)):
            yield node, find_node(index, page_id)

"""An open workspace: the public way to read and write notes."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Self

from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, explain
from outl_fs.oplog.ops import is_far_ahead, now_ms
from outl_fs.outline.model import Node, Rows, walk
from outl_fs.outline.pages import JOURNAL, is_journal
from outl_fs.outline.render import render
from outl_fs.system.text import shell_word
from outl_fs.workspace import deleted, projection, search, settings, views
from outl_fs.workspace.arguments import (
    require_count,
    require_flags,
    require_strings,
    require_strings_or_none,
    require_type,
)
from outl_fs.workspace.batch import Batch
from outl_fs.workspace.editor import Editor, require_text
from outl_fs.workspace.first_pages import add_first_pages
from outl_fs.workspace.index.building import OnProgress
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.opening import Identity, identify, initialise
from outl_fs.workspace.reconcile.pending import PendingEdits
from outl_fs.workspace.replica import Replica
from outl_fs.workspace.views import Block, Counts, Page

if TYPE_CHECKING:
    from outl_fs.workspace.page_renaming import Renamed
    from outl_fs.workspace.reconcile.report import Report


def open_workspace(
    path: str | os.PathLike[str], *, progress: OnProgress | None = None
) -> "Workspace":
    """Open a workspace, binding this device's actor there if need be.

    `progress` is called with bytes done and bytes in all, while much of the logs is being read.
    """
    layout, store = _checked_layout(path, progress), DeviceStore()
    return Workspace(Replica(layout, store, progress), identify(layout, store))


def init_workspace(
    path: str | os.PathLike[str], *, progress: OnProgress | None = None
) -> "Workspace":
    """Create a workspace with a journal template and today's journal, keeping what exists."""
    layout, store = _checked_layout(path, progress), DeviceStore()
    workspace = Workspace(Replica(layout, store, progress), initialise(layout, store))
    try:
        with workspace._editing() as (editor, pending):
            batch = Batch(editor, settings.now, pending, workspace._replica.command)
            add_first_pages(batch, editor, workspace._replica)
    except BaseException:
        workspace.close()
        raise
    return workspace


def _checked_layout(path: str | os.PathLike[str], progress: OnProgress | None) -> Layout:
    require_type("path", path, str | os.PathLike, "a string or a Path")
    if "\0" in str(path):
        raise OutlError("INVALID_ARG", f"the path {path!r} holds a NUL", "Remove it.")
    if progress is not None and not callable(progress):
        raise OutlError("INVALID_ARG", "progress cannot be called", "Pass a function or None.")
    return Layout(Path(path))


def _require_search(query: str, limit: int) -> None:
    require_strings(query=query)
    require_text(query)
    require_count("limit", limit)


class Workspace:
    """Every call sees the logs as they are at that moment. Use it from one thread at a time."""

    def __init__(self, replica: Replica, identity: Identity) -> None:
        self._replica = replica
        self._writer = identity.writer
        self._is_editing = False
        self._is_closed = False
        self._presence = replica.layout.announce_presence()
        self.root: Path = replica.layout.root
        self.workspace_id: str | None = identity.workspace_id
        self.notices: list[str] = identity.notices  # What a person should be told. It grows.
        self._writer.catch_up_mark()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._is_editing:
            raise OutlError("INVALID_ARG", "a batch is still open", "Close the workspace after it.")
        self._is_closed = True
        self._replica.close()
        if self._presence is not None:
            os.close(self._presence)
            self._presence = None

    @property
    def actor(self) -> str | None:
        """The actor that this device writes under, or None if this copy can only be read."""
        return self._writer.actor

    def would_use_standby(self) -> bool:
        """Whether another program holds the actor, so that a write would use our second one."""
        return self._writer.is_actor_taken()

    def today(self) -> date:
        """Today in outl's `[calendar] timezone`, else in local time."""
        return settings.now().date()

    def _add_notice(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def _require_open(self) -> None:
        if self._is_closed:
            raise OutlError("INVALID_ARG", f"the workspace {self.root} is closed", "Open it again.")

    @contextmanager
    def _reading(self) -> Iterator[Index]:
        self._require_open()
        with self._replica.reading() as index:
            for name, reason in self._replica.listing.unavailable.items():
                self._add_notice(f"ops/{name} {reason}, so some notes may be missing.")
            self._writer.catch_up_mark()
            yield index

    def _walk(self, index: Index, top: Node) -> Rows:
        rows = walk(index, top.id)
        for node in (top, *(node for _, node in rows)):
            if node.incomplete:
                self._add_notice(
                    f"block {node.id} is incomplete: part of its text has not arrived."
                )
        return rows

    def counts(self) -> Counts:
        with self._reading() as index:
            pages = index.pages()
            journals = sum(map(is_journal, pages))
            return Counts(len(pages) - journals, journals, index.op_count(), index.node_count())

    def pages(self, *, kind: str | None = None, tag: str | None = None) -> list[Page]:
        """Pages and journals by slug: all, those of one `kind`, or those that mention `#tag`."""
        require_strings_or_none(kind=kind, tag=tag)
        if kind not in (None, "page", JOURNAL):
            message = f"`{kind}` is not a kind of page"
            raise OutlError("INVALID_ARG", message, "Use `page` or `journal`.")
        with self._reading() as index:
            pages = []
            for node in index.pages():
                page = views.page_view(node)
                if kind is not None and page.kind != kind:
                    continue
                if tag is None or views.mentions_tag(node, walk(index, node.id), tag):
                    pages.append(page)
        return pages

    def page(self, slug: str) -> Page:
        require_strings(slug=slug)
        with self._reading() as index:
            return views.page_view(views.find_page(index, slug))

    def journals(self, first: date, last: date) -> list[Page]:
        """The journals that exist from one day to another, both included. None is created."""
        require_type("first", first, date, "a datetime.date")
        require_type("last", last, date, "a datetime.date")
        start, end = date.isoformat(first), date.isoformat(last)
        if start > end:
            raise OutlError("INVALID_ARG", f"{start} is after {end}", "Give the earlier day first.")
        dated = (page for page in self.pages() if re.fullmatch(r"\d{4}-\d\d-\d\d", page.slug))
        return [page for page in dated if start <= page.slug <= end]

    def outline(self, slug: str) -> list[Block]:
        """A page's top-level blocks."""
        require_strings(slug=slug)
        with self._reading() as index:
            return views.block_views(self._walk(index, views.find_page(index, slug)))

    def render(self, slug: str) -> str:
        """A page as Markdown, from the logs."""
        require_strings(slug=slug)
        with self._reading() as index:
            page = views.find_page(index, slug)
            return render(page, self._walk(index, page))

    def block(self, block_id: str) -> Block:
        """A block by id, even one in the trash."""
        require_strings(block_id=block_id)
        with self._reading() as index:
            node = views.find_node(index, block_id)
            return views.block_view(node, views.block_views(self._walk(index, node)))

    def search_blocks(self, query: str, *, limit: int = 50) -> list[search.BlockHit]:
        """The blocks on pages whose text holds `query`, in any case or Unicode form."""
        _require_search(query, limit)
        with self._reading() as index:
            return search.find_blocks(index, query, limit)

    def search_pages(self, query: str, *, limit: int = 50) -> list[Page]:
        """The pages whose title or slug holds `query`, in any case or Unicode form."""
        _require_search(query, limit)
        with self._reading() as index:
            return search.find_pages(index, query, limit)

    def trash(self) -> list[deleted.Deleted]:
        """The deleted pages and blocks, oldest first."""
        with self._reading() as index:
            return deleted.deletions(index, self._replica.command)

    @contextmanager
    def batch(self) -> Iterator[Batch]:
        """Make changes. They are appended and synced once, at the end, or not at all on an error.

        Other outl-fs processes wait meanwhile, so gather slow input first.
        """
        with self._editing() as (editor, pending):
            batch = Batch(editor, settings.now, pending, self._replica.command)
            try:
                yield batch
            finally:
                batch._end()

    def rename_page(self, slug: str, new_slug: str) -> "Renamed":
        """Give a page another slug, move its files, and respell the links and tags that name it.

        Where only the old files are left, as after a crash, this removes them.
        """
        from outl_fs.workspace.page_renaming import PageRename

        require_strings(slug=slug, new_slug=new_slug)
        rename = PageRename(self._replica, slug, new_slug)
        known = len(self.notices)
        # A batch of its own, since an import rewrites the file that it read.
        with self._editing() as (editor, pending):
            rename.import_edit(editor, pending)
        try:
            with self._editing() as (editor, pending):
                renamed = rename.draft(editor, pending)
        except OutlError as error:
            if error.code == "PAGE_MARKDOWN_AHEAD_OF_LOG":
                del self.notices[known:]  # That of the failed import says that a change was saved.
            raise
        try:
            with self._writing(), self._reading() as index:
                for notice in rename.move_files(index, renamed.page.id):
                    self._add_notice(notice)
        except (OSError, OutlError) as error:
            self._note_pages_behind(explain(error).message)
        return renamed

    def reconcile(
        self,
        *slugs: str,
        dry_run: bool = False,
        force: bool = False,
        ahead_of_log: bool = False,
        allow_bulk_delete: bool = False,
    ) -> "Report":
        """Import the Markdown files of `slugs`, or else all, as `outl reconcile` does."""
        # Imported late: it would add a tenth to `page get` and `daily append`.
        from outl_fs.workspace.double_imports import double_imports_in
        from outl_fs.workspace.reconcile.importing import Reconciliation

        for slug in slugs:
            require_strings(slug=slug)
        require_flags(dry_run=dry_run, force=force, ahead_of_log=ahead_of_log)
        require_flags(allow_bulk_delete=allow_bulk_delete)
        with self._writing() as actor:
            # Before drafting, so that the index can remember the search.
            with self._reading() as index:
                with_doubles = None if slugs else {each[0] for each in double_imports_in(index)}
            with self._drafting(actor) as editor:
                run = Reconciliation(
                    self._replica,
                    editor,
                    force=force,
                    wait_for_logs=not ahead_of_log,
                    allow_bulk_delete=allow_bulk_delete,
                )
                run.draft(slugs, with_doubles)
                run.render()
            if dry_run:
                run.describe_rewrites()
            else:
                command = " ".join(["reconcile", *map(shell_word, slugs)])
                run.commit(command, lambda: self._commit(actor, editor))
        return run.report

    @contextmanager
    def _editing(self) -> Iterator[tuple[Editor, PendingEdits]]:
        """The one write path: append the editor's ops, then update the files of `touched` pages."""
        with self._writing() as actor:
            with self._drafting(actor) as editor:
                pending = PendingEdits(self._replica, editor, self._add_notice)
                yield editor, pending
                pending.render()
            pending.commit(lambda: self._commit(actor, editor))
            if not editor.ops:
                with self._reading() as index:
                    projection.catch_up(index, self._replica, editor.named)

    @contextmanager
    def _writing(self) -> Iterator[str]:
        self._require_open()
        if self._is_editing:
            raise OutlError("INVALID_ARG", "a batch is already open", "Use that one.")
        self._is_editing = True
        try:
            with self._writer.turn() as actor:
                with self._reading() as index:
                    if not is_far_ahead(index.last_stamp(actor, now_ms())):
                        yield actor
                        return
                self._writer.leave_dated_ahead(actor)
            with self._writer.turn() as actor, self._reading():
                yield actor
        finally:
            self._is_editing = False

    @contextmanager
    def _drafting(self, actor: str) -> Iterator[Editor]:
        """An editor whose changes to the index are rolled back. They last only once logged."""
        with self._reading() as index, index.trial():
            yield Editor(index, actor)

    def _commit(self, actor: str, editor: Editor) -> None:
        if not editor.ops:
            return
        appended = self._writer.append(actor, editor.ops)
        # The ops are on disk. Failing now would make the caller write them twice.
        try:
            index = self._replica.refresh(appended)
            for notice in projection.project(index, self._replica, editor.touched):
                self._add_notice(notice)
        except (OSError, OutlError) as error:
            self._note_pages_behind(explain(error).message)
        except (sqlite3.Error, MemoryError) as error:
            self._note_pages_behind(f"the index failed ({error!r})")

    def _note_pages_behind(self, cause: str) -> None:
        self._add_notice(
            f"the change is saved in the log, but its page was not updated: {cause}. "
            f"Once that is put right, run {self._replica.command('doctor --repair')}."
        )

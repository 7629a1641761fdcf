"""Importing edited page files: plan, back up, append the ops, then rewrite the files."""

import re
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from outl_fs.backup.model import FileChange, digest
from outl_fs.errors import OutlError, Skipped
from outl_fs.outline.merge import ImportPlan, Remark
from outl_fs.outline.pages import FOLDERS, JOURNAL, JOURNALS_FOLDER, file_stem
from outl_fs.outline.sidecar import file_hash
from outl_fs.repair import engine
from outl_fs.repair.engine import attempt, backed_up
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.system.text import shell_word
from outl_fs.workspace.batch import add_page
from outl_fs.workspace.editor import Editor
from outl_fs.workspace.page_files import OnDisk, Rendering, rendering_of, why_unwritable
from outl_fs.workspace.reconcile.applying import apply_plan
from outl_fs.workspace.reconcile.edits import (
    WAIT_OR_FORCE,
    ImportPlanner,
    find_clutter,
    markdown_stems,
    read_text,
)
from outl_fs.workspace.replica import Replica
from outl_fs.workspace.views import find_node, find_page

REWRITE_PAGE = RepairKind("rewrite_page", "rewrite", "rewrote", "page")


class Status(StrEnum):
    IMPORTED = "imported"
    REWRITTEN = "rewritten"  # It held nothing new, and its files now match the logs.
    SKIPPED = "skipped"
    REFUSED = "refused"


class TrashedBlock(NamedTuple):
    id: str
    text: str


class PageReport(NamedTuple):
    slug: str
    path: str
    status: Status
    reason: str = ""
    created: int = 0
    edited: int = 0
    moved: int = 0
    properties: int = 0
    trashed: Sequence[TrashedBlock] = ()
    remarks: Sequence[Remark] = ()


class Report(NamedTuple):
    pages: list[PageReport]  # Those that were not in step with the logs.
    unchanged: int
    ops: int
    backup_id: str | None


class _Import(NamedTuple):
    disk: OnDisk
    page_id: str
    plan: ImportPlan


class _Rewrite(NamedTuple):
    disk: OnDisk
    rendering: Rendering
    sidecar: bytes


class Reconciliation:
    """`draft` while the editor's changes are in the index; then `commit`, unless a dry run."""

    def __init__(self, replica: Replica, editor: Editor, *, force: bool) -> None:
        self._replica = replica
        self._editor = editor
        self._index = editor.index
        self._planner = ImportPlanner(editor.index, replica.files.hashes, force=force)
        self._reason_to_wait = None if force else replica.loss(editor.index).hold
        self._slugs = markdown_stems(replica.layout)
        self._clutter = {name: find_clutter(each) for name, each in self._slugs.items()}
        self._named: set[str] = set()
        self._imports: list[_Import] = []
        self._rewrites: list[_Rewrite] = []
        self._in_step: dict[str, str] = {}
        self._reports: dict[str, PageReport] = {}
        self._unchanged = 0
        self._backup_id: str | None = None

    @property
    def report(self) -> Report:
        pages = list(self._reports.values())
        return Report(pages, self._unchanged, len(self._editor.ops), self._backup_id)

    def draft(self, slugs: Sequence[str]) -> None:
        self._named = set(slugs)
        for stem in self._stems(slugs):
            try:
                with self._editor.all_or_nothing():
                    self._draft_page(stem)
            except Skipped as reason:
                self._leave(stem, Status.SKIPPED, str(reason))
            except OutlError as error:
                self._leave(stem, Status.REFUSED, str(error))
        # Rendered last, since one file's edit may reach a block that is now on another page.
        for disk, page_id, _ in self._imports:
            rendering = rendering_of(self._index, find_node(self._index, page_id))
            self._rewrites.append(_Rewrite(disk, rendering, rendering.sidecar()))
            self._editor.touched.pop(page_id, None)

    def _stems(self, slugs: Sequence[str]) -> list[str]:
        if not slugs:
            return [
                f"{folder}/{slug}"
                for folder in FOLDERS
                for slug in sorted(self._slugs[folder])
                if not slug.startswith(".") or self._index.page(slug)
            ]
        stems = []
        for slug in dict.fromkeys(slugs):
            found = [f"{folder}/{slug}" for folder in FOLDERS if slug in self._slugs[folder]]
            stems += found or [file_stem(find_page(self._index, slug))]
        return stems

    def _leave(self, stem: str, status: Status, reason: str) -> None:
        self._reports[stem] = PageReport(stem.partition("/")[2], f"{stem}.md", status, reason)

    def _draft_page(self, stem: str) -> None:
        if self._reason_to_wait:
            raise Skipped(f"{self._reason_to_wait}. {WAIT_OR_FORCE}")
        disk = self._replica.files.read(stem)
        if disk.obstacle:
            raise Skipped(f"{disk.obstacle}.")
        if disk.markdown is None:
            raise Skipped("it is missing, which is never taken for a deletion.")
        slug = stem.partition("/")[2]
        if disk.is_in_step:
            self._in_step[stem] = file_hash(disk.markdown)
        page = self._index.page(slug)
        found = self._plan_edit(disk, rendering_of(self._index, page)) if page else self._add(disk)
        if found is None:
            self._unchanged += 1
            return
        apply_plan(self._editor, found.plan)
        self._imports.append(found)
        self._reports[stem] = _describe(slug, found, is_new=page is None)

    def _plan_edit(self, disk: OnDisk, current: Rendering) -> _Import | None:
        if current.stem != disk.stem:
            raise OutlError("SLUG_CONFLICT", f"its page is {current.stem}.md", "Rename this file.")
        is_current = disk.markdown == current.markdown
        self._planner.require_logged_sidecar(disk, current)
        if is_current and disk.is_in_step:
            return None
        if reason := why_unwritable(self._index, current, disk):
            raise Skipped(f"{reason}.")
        if is_current:
            return _Import(disk, current.page.id, ImportPlan())
        folder, _, slug = disk.stem.partition("/")
        copy = self._clutter[folder].copy_of.get(slug)
        plan = self._planner.plan(disk, current, read_text(disk, current), copy)
        return None if plan is None else _Import(disk, current.page.id, plan)

    def _add(self, disk: OnDisk) -> _Import:
        folder, _, slug = disk.stem.partition("/")
        clutter = self._clutter[folder]
        if slug in clutter.slugs and slug in clutter.doubtful:
            if slug not in self._named:
                command = f"`outl reconcile {shell_word(slug)}`"
                raise Skipped(f"it is named like a conflict copy. If it is none, run {command}.")
        elif slug in clutter.slugs:
            raise Skipped(
                "it is named like a conflict copy or a temporary. Rename it if it is not."
            )
        is_journal = folder == JOURNALS_FOLDER
        if is_journal and not re.fullmatch(r"\d{4}-\d\d-\d\d", slug, re.ASCII):
            message = "a journal's name is a date, as in 2026-04-22.md"
            raise OutlError("INVALID_DATE", message, "Rename it, or move it to pages/.")
        self._planner.require_logged_sidecar(disk, None)
        text = read_text(disk, None)
        self._planner.require_new_page(disk, slug, text)
        page = find_node(
            self._index, add_page(self._editor, slug, JOURNAL if is_journal else "page")
        )
        return _Import(disk, page.id, self._planner.plan_new_page(page, text))

    def commit(self, slugs: Sequence[str], append_ops: Callable[[], None]) -> None:
        """Each step is on disk before the next, so a kill at any point loses nothing."""
        replica = self._replica
        repairs = {each.disk.stem: self._repair(each) for each in self._rewrites}
        command = " ".join(["reconcile", *map(shell_word, slugs)])
        with backed_up(replica.store, [*repairs.values()], command, replica.layout.root) as backup:
            self._backup_id = backup.id if backup else None
            self._record_imports()
            append_ops()
            for stem, repair in repairs.items():
                action = attempt(repair)
                if action.status is engine.Status.SKIPPED:
                    self._left_unwritten(stem, f"{action.detail}. Run this again.")
                elif action.status is engine.Status.FAILED:
                    self._left_unwritten(stem, action.detail)

    def _record_imports(self) -> None:
        created = []
        for _, _, plan in self._imports:
            created += [each.id for each in plan.placements if each.text is not None]
        self._replica.files.hashes.note_pages(self._in_step)
        self._replica.files.hashes.note_reconciled(created)

    def _left_unwritten(self, stem: str, cause: str) -> None:
        reason = f"its edits are in the log, but its files were not rewritten: {cause}"
        self._reports[stem] = self._reports[stem]._replace(status=Status.REFUSED, reason=reason)

    def _repair(self, rewrite: _Rewrite) -> Repair:
        disk, rendering, sidecar = rewrite
        files = self._replica.files
        markdown_path, sidecar_path = files.paths(disk.stem)
        changes = [FileChange(sidecar_path, digest(sidecar))]
        if disk.markdown != rendering.markdown:
            changes.insert(0, FileChange(markdown_path, digest(rendering.markdown)))
        path, write = f"{disk.stem}.md", partial(files.write, disk, rendering, sidecar)
        root = self._replica.layout.root
        return Repair(REWRITE_PAGE, path, f"rewrite {path}", write, tuple(changes), root)


def _describe(slug: str, found: _Import, *, is_new: bool) -> PageReport:
    plan = found.plan
    created = sum(placement.text is not None for placement in plan.placements)
    return PageReport(
        slug,
        f"{found.disk.stem}.md",
        Status.REWRITTEN if plan.is_empty and not is_new else Status.IMPORTED,
        created=created,
        edited=len(plan.edits),
        moved=len(plan.placements) - created,
        properties=len(plan.properties),
        trashed=[TrashedBlock(node.id, node.text) for node in plan.trashed],
        remarks=plan.remarks,
    )

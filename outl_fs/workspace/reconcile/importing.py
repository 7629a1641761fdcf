"""Importing edited page files: plan, back up, append the ops, then rewrite the files."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from outl_fs.backup.model import FileChange, digest
from outl_fs.errors import OutlError, Skipped
from outl_fs.outline.changes import REPEATS_TEXT, Source
from outl_fs.outline.double_imports import find_double_imports
from outl_fs.outline.merge import ImportPlan, Remark
from outl_fs.outline.model import Node, ancestry, is_live
from outl_fs.outline.pages import (
    FOLDERS,
    JOURNAL,
    JOURNALS_FOLDER,
    PAGES_FOLDER,
    file_stem,
    slug_of,
)
from outl_fs.outline.parse import ParsedPage
from outl_fs.outline.sidecar import file_hash
from outl_fs.repair import engine
from outl_fs.repair.engine import attempt, backed_up, require_backup_allowed
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.system.text import folded, shell_word
from outl_fs.workspace.editor import Editor
from outl_fs.workspace.loss import NEWER_CHANGES
from outl_fs.workspace.new_pages import add_page
from outl_fs.workspace.page_files import OnDisk, Rendering, rendering_of, why_unwritable
from outl_fs.workspace.past import Past
from outl_fs.workspace.reconcile.applying import apply_plan, keep_once
from outl_fs.workspace.reconcile.edits import (
    WAIT_FOR_LOGS,
    EarlierVersion,
    ImportPlanner,
    equals_page,
    find_clutter,
    markdown_stems,
    read_text,
)
from outl_fs.workspace.reconcile.inspector import FileInspector
from outl_fs.workspace.reconcile.kept_edits import keep_edits
from outl_fs.workspace.reconcile.new_files import require_kept_structure, require_usable_name
from outl_fs.workspace.reconcile.report import PageReport, Report, Status, TrashedBlock, diff_of
from outl_fs.workspace.replica import Replica
from outl_fs.workspace.views import find_node, find_page

REWRITE_PAGE = RepairKind("rewrite_page", "rewrite", "rewrote", "page")


class _Import(NamedTuple):
    disk: OnDisk
    page_id: str
    plan: ImportPlan
    file: ParsedPage | None = None  # None if it was not read, as it holds nothing new.


class _Rewrite(NamedTuple):
    disk: OnDisk
    rendering: Rendering
    sidecar: bytes


class Reconciliation:
    """`draft` and `render` while the editor's changes are in the index; then `commit`."""

    def __init__(
        self,
        replica: Replica,
        editor: Editor,
        *,
        force: bool = False,
        wait_for_logs: bool = True,
        allow_bulk_delete: bool = False,
    ) -> None:
        self._other_app = None if force else replica.layout.other_app
        self._replica = replica
        self._editor = editor
        self._index = editor.index
        self._inspector = FileInspector(replica)
        self._planner = ImportPlanner(
            editor.index,
            self._inspector,
            force=force,
            wait_for_logs=wait_for_logs,
            allow_bulk_delete=allow_bulk_delete,
        )
        loss = replica.loss(editor.index)
        self._reason_to_wait = f"{NEWER_CHANGES}." if loss.newer else None
        if loss.hold and wait_for_logs and not force and not loss.newer:
            self._reason_to_wait = f"{loss.hold}. {WAIT_FOR_LOGS}"
        self._slugs = markdown_stems(replica.layout)
        self._clutter = {name: find_clutter(each) for name, each in self._slugs.items()}
        self._named: set[str] = set()
        self._spared: set[str] = set()
        self._with_doubles: set[str] | None = None
        self._imports: list[_Import] = []
        self._import_stamps: dict[str, str] = {}
        self._rewrites: list[_Rewrite] = []
        self._in_step: dict[str, str] = {}
        self._reports: dict[str, PageReport] = {}
        self._unchanged = 0
        self._backup_id: str | None = None

    @property
    def report(self) -> Report:
        pages = list(self._reports.values())
        return Report(pages, self._unchanged, len(self._editor.ops), self._backup_id)

    def draft(self, slugs: Sequence[str], with_doubles: set[str] | None) -> None:
        """`with_doubles` are the only pages that can have a line twice, if that is known."""
        self._named, self._with_doubles = set(slugs), with_doubles
        for stem in dict.fromkeys(self._stems(slugs)):
            self._try_page(stem)

    def draft_before_change(self, stem: str, nodes: Sequence[str]) -> PageReport | None:
        """Import one file ahead of a change to `nodes`, which it may therefore not trash."""
        self._spared = {above for node in nodes for above in ancestry(self._index, node)}
        replica = self._replica
        try:
            require_backup_allowed(replica.store, replica.layout.root, replica.files.paths(stem)[0])
        except OutlError as error:
            self._leave(stem, Status.REFUSED, str(error))
        else:
            self._try_page(stem)
        return self._reports.get(stem)

    def _try_page(self, stem: str) -> None:
        self._editor.end_change()
        try:
            with self._editor.all_or_nothing():
                self._draft_page(stem)
        except Skipped as reason:
            self._leave(stem, Status.SKIPPED, str(reason))
        except OutlError as error:
            self._leave(stem, Status.REFUSED, str(error))

    def render(self) -> None:
        """Call it last, since one file's edit may reach a block that is now on another page."""
        for each in self._imports:
            page = find_node(self._index, each.page_id)
            if slug_of(page) is None:  # The batch went on to delete it.
                continue
            rendering = self._replica.files.to_write(each.disk, rendering_of(self._index, page))
            self._rewrites.append(_Rewrite(each.disk, rendering, rendering.sidecar()))
            self._editor.touched.pop(each.page_id, None)

    def describe_rewrites(self) -> None:
        """For a dry run, in place of `commit`."""
        for disk, rendering, _ in self._rewrites:
            report = self._reports[disk.stem]
            diff = diff_of(report.path, disk.markdown or b"", rendering.markdown)
            self._reports[disk.stem] = report._replace(diff=diff)

    def _stem(self, folder: str, name: str) -> str:
        """A file's name may differ from its page's slug by case or Unicode form."""
        slugs = {slug_of(page) or "" for page in self._index.pages_like(name)}
        if name not in slugs and folder == PAGES_FOLDER:
            name = min(slugs - self._slugs[folder], default=name)
        return f"{folder}/{name}"

    def _stems(self, slugs: Sequence[str]) -> list[str]:
        if not slugs:
            return [
                self._stem(folder, slug)
                for folder in FOLDERS
                for slug in sorted(self._slugs[folder])
                if not slug.startswith(".") or self._index.page(slug)
            ]
        stems = []
        for slug in dict.fromkeys(slugs):
            found = [self._stem(folder, slug) for folder in FOLDERS if slug in self._slugs[folder]]
            stems += found or [file_stem(find_page(self._index, slug))]
        return stems

    def _leave(self, stem: str, status: Status, reason: str) -> None:
        self._reports[stem] = PageReport(stem.partition("/")[2], f"{stem}.md", status, reason)

    def _draft_page(self, stem: str) -> None:
        if self._reason_to_wait:
            raise Skipped(self._reason_to_wait)
        disk = self._replica.files.read(stem)
        if disk.obstacle:
            raise Skipped(f"{disk.obstacle}.")
        if disk.markdown is None:
            raise Skipped("it is missing, which is never taken for a deletion.")
        slug = stem.partition("/")[2]
        if disk.is_in_step:
            self._in_step[stem] = file_hash(disk.markdown)
        page = self._index.page(slug)
        if self._other_app and disk.sidecar_bytes is None:
            self._spare_other_apps_file(self._other_app, disk, page)
        doubles = self._settle_doubles(page) if page else []
        if page is None:
            found: _Import | None = self._add(disk)
        else:
            found = self._plan_edit(disk, page, must_rewrite=bool(doubles or self._spared))
        if found is None:
            self._unchanged += 1
            return
        found.plan.trashed = [node for node in found.plan.trashed if node.id not in self._spared]
        apply_plan(self._editor, found.plan)
        self._end_import(found)
        self._imports.append(found)
        self._reports[stem] = _describe(slug, found, doubles, is_new=page is None)

    def _spare_other_apps_file(self, app: str, disk: OnDisk, page: Node | None) -> None:
        """Such a file is skipped, never refused: nobody asked for it to be a page."""
        if page and rendering_of(self._index, page).matches(disk.markdown):
            return
        try:
            if page is None:
                require_usable_name(self._index, disk.stem, self._clutter[disk.stem.split("/")[0]])
            require_kept_structure(app, disk)
        except OutlError as error:
            raise Skipped(f"{error.message}.") from error

    def _settle_doubles(self, page: Node) -> list[Remark]:
        if self._with_doubles is not None and page.id not in self._with_doubles:
            return []
        remarks, history = [], self._planner.past.history(page.id)
        for double in list(find_double_imports(self._index, history)):
            # Settling its parent may have settled it too.
            are_live = all(is_live(self._index, node) for node in (double.extra, double.kept))
            if are_live and double.extra not in self._spared:
                keep_once(self._editor, history, double)
                remarks.append(Remark(double.kept, double.text, "imported twice: kept once"))
        self._editor.end_change(Source.OLDER_FILE)
        if remarks:
            self._planner.past = Past(self._index)
        return remarks

    def _end_import(self, found: _Import) -> None:
        """Record what a later import may conclude from the lines that this one added."""
        stem, source = found.disk.stem, Source.OLDER_FILE
        if found.file and not self._inspector.may_be_ahead_of_its_log(stem):
            page = find_node(self._index, found.page_id)
            if equals_page(found.file, rendering_of(self._index, page)):
                source = Source.FILE
        first_counter = source + REPEATS_TEXT if found.plan.repeats_text else source
        if stamp := self._editor.end_change(first_counter):
            self._import_stamps[stem] = stamp if self._inspector.is_saved_here(stem) else ""

    def _plan_edit(self, disk: OnDisk, page: Node, *, must_rewrite: bool) -> _Import | None:
        """With `must_rewrite`, a file that is only behind the logs is brought up to date."""
        current = rendering_of(self._index, page)
        if current.stem != disk.stem:
            raise OutlError("SLUG_CONFLICT", f"its page is {current.stem}.md", "Rename this file.")
        is_current = current.matches(disk.markdown)
        self._planner.require_logged_sidecar(disk, current)
        if is_current and disk.is_in_step and not must_rewrite:
            return None
        if reason := why_unwritable(self._index, current, disk):
            raise Skipped(f"{reason}.")
        if is_current:
            return _Import(disk, page.id, ImportPlan())
        folder, _, slug = disk.stem.partition("/")
        copy = self._clutter[folder].copy_of.get(folded(slug))
        try:
            planned = self._planner.plan(disk, current, read_text(disk, current), copy)
        except EarlierVersion as earlier:
            if not must_rewrite:
                raise
            return _Import(disk, page.id, ImportPlan(remarks=earlier.remarks))
        if planned is None:
            return _Import(disk, page.id, ImportPlan()) if must_rewrite else None
        return _Import(disk, page.id, *planned)

    def _add(self, disk: OnDisk) -> _Import:
        folder, _, slug = disk.stem.partition("/")
        clutter = self._clutter[folder]
        if slug in clutter.slugs and slug in clutter.doubtful and slug not in self._named:
            command = self._replica.command(f"reconcile {shell_word(slug)}")
            raise Skipped(f"it is named like a conflict copy. If it is none, run {command}.")
        require_usable_name(self._index, disk.stem, clutter)
        self._planner.require_logged_sidecar(disk, None)
        text = read_text(disk, None)
        self._planner.require_new_page(disk, text)
        kind = JOURNAL if folder == JOURNALS_FOLDER else "page"
        page = find_node(self._index, add_page(self._editor, slug, kind))
        return _Import(disk, page.id, *self._planner.plan_new_page(page, text))

    def commit(self, command: str, append_ops: Callable[[], None]) -> None:
        """Each step is on disk before the next, so a kill at any point loses nothing."""
        replica = self._replica
        repairs = {each.disk.stem: self._repair(each) for each in self._rewrites}
        with backed_up(replica.store, [*repairs.values()], command, replica.layout.root) as backup:
            self._backup_id = backup.id if backup else None
            replica.files.hashes.note_pages(self._in_step)
            replica.files.hashes.note_imports(self._import_stamps)
            append_ops()
            self._keep_waiting_edits()
            for stem, repair in repairs.items():
                action = attempt(repair)
                if action.status is engine.Status.SKIPPED:
                    self._left_unwritten(stem, f"{action.detail}. Run this again.")
                elif action.status is engine.Status.FAILED:
                    self._left_unwritten(stem, action.detail)

    def _keep_waiting_edits(self) -> None:
        files: dict[str, bytes | None] = {}
        for stem in self._reports:
            folder, _, slug = stem.partition("/")
            if slug not in self._clutter[folder].slugs:
                files[stem] = None
        files.update((each.disk.stem, each.disk.markdown) for each in self._imports)
        keep_edits(self._replica, files)

    def leave_unwritten(self, cause: str) -> None:
        """The ops were appended without `commit`."""
        for each in self._rewrites:
            self._left_unwritten(each.disk.stem, cause)

    def _left_unwritten(self, stem: str, cause: str) -> None:
        report = self._reports[stem]
        if report.status is Status.IMPORTED:
            reason = f"its edits are in the log, but its files were not rewritten: {cause}"
            self._reports[stem] = report._replace(reason=reason)
        else:
            self._reports[stem] = report._replace(status=Status.REFUSED, reason=cause)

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


def _describe(slug: str, found: _Import, doubles: list[Remark], *, is_new: bool) -> PageReport:
    plan = found.plan
    created = sum(placement.text is not None for placement in plan.placements)
    return PageReport(
        slug,
        f"{found.disk.stem}.md",
        Status.REWRITTEN if plan.is_empty and not (is_new or doubles) else Status.IMPORTED,
        created=created,
        edited=len(plan.edits),
        moved=len(plan.placements) - created,
        properties=len(plan.properties),
        trashed=[TrashedBlock(node.id, node.text) for node in plan.trashed],
        remarks=[*doubles, *plan.remarks],
    )

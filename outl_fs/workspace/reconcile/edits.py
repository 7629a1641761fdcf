"""Finding the page files that a person edited, and telling them from half-arrived sync."""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from outl_fs.errors import OutlError, Skipped
from outl_fs.outline.base import Base, recover_base
from outl_fs.outline.double_imports import ImportedIds
from outl_fs.outline.encoding import UnsupportedEncoding, decode_markdown
from outl_fs.outline.merge import ImportPlan, Remark, is_mass_deletion, plan_merge
from outl_fs.outline.model import Node
from outl_fs.outline.page_history import PageHistory
from outl_fs.outline.pages import FOLDERS
from outl_fs.outline.parse import ParsedPage, parse_page
from outl_fs.outline.render import shown_properties
from outl_fs.outline.seen import FileEvidence, SeenByEditor
from outl_fs.outline.unlogged import is_older_rendering, shows_page, unlogged_entries
from outl_fs.sync.content import merge_markers
from outl_fs.sync.names import classify_directory
from outl_fs.sync.placeholders import stands_for
from outl_fs.system.files import entries_of
from outl_fs.system.text import folded, trim
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.page_files import OnDisk, Rendering
from outl_fs.workspace.past import Past
from outl_fs.workspace.reconcile.inspector import FileInspector

WAIT_FOR_LOGS = "Wait for sync, or pass --ahead-of-log if that is done."


class Clutter(NamedTuple):
    """The slugs in one folder whose files were probably left by a sync tool or an editor."""

    slugs: set[str]
    doubtful: set[str]  # Those of them that people choose too, such as `plan 2`.
    copy_of: dict[str, str]  # For each folded slug that has one, the name of a conflict copy.


def find_clutter(slugs: Collection[str]) -> Clutter:
    found = Clutter({slug for slug in slugs if slug.startswith((".", "~", "#"))}, set(), {})
    for name, each in classify_directory([f"{slug}.md" for slug in sorted(slugs)]).items():
        if each.weak and not each.weak.made_by:
            continue  # As in `Meeting (2026-03-14)`, which is far more often a page than a copy.
        if each.kind != "ambiguous":
            found.slugs.add(name.removesuffix(".md"))
        if each.weak:
            found.doubtful.add(name.removesuffix(".md"))
        if each.kind == "conflict" and each.sibling:
            found.copy_of[folded(each.sibling.removesuffix(".md"))] = name
    return found


def markdown_stems(layout: Layout) -> dict[str, set[str]]:
    """The slugs that have a file in each folder, downloaded or not."""
    found: dict[str, set[str]] = {folder: set() for folder in FOLDERS}
    for folder, slugs in found.items():
        if layout.leads_out(folder):
            continue
        for entry in entries_of(layout.root / folder):
            name = stands_for(entry.name) or entry.name
            if name.endswith(".md"):
                slugs.add(name.removesuffix(".md"))
    return found


def read_text(disk: OnDisk, current: Rendering | None) -> str:
    try:
        text = decode_markdown(disk.markdown or b"")
    except UnsupportedEncoding as error:
        raise OutlError("INVALID_ARG", f"it {error}", "Save it as UTF-8.") from error
    if not trim(text):
        raise Skipped("it is empty, which is never taken for a deletion.")
    if "\0" in text and not (current and b"\0" in current.markdown):
        message = "it holds NUL bytes, so it is damaged or is not text"
        raise OutlError("INVALID_ARG", message, "Remove them, or copy it from another device.")
    if markers := merge_markers(text):
        message = f"it has an unresolved merge at line {markers[0]}"
        raise OutlError("INVALID_ARG", message, "Finish the merge first.")
    return text


class EarlierVersion(Skipped):
    """The file holds nothing new, and the page once looked just like it."""

    def __init__(self, remarks: list[Remark], repair: str) -> None:
        super().__init__(
            "it equals an earlier version of the page, as an open editor or sync can leave. "
            f"{repair} brings it up to date. If you undid its changes, pass --force."
        )
        self.remarks = remarks


class Planned(NamedTuple):
    plan: ImportPlan
    file: ParsedPage


class ImportPlanner:
    """Plans a file's import. Raises Skipped if sync may be unfinished, OutlError to refuse."""

    def __init__(
        self,
        index: Index,
        inspector: FileInspector,
        *,
        force: bool = False,
        wait_for_logs: bool = True,
        allow_bulk_delete: bool = False,
    ) -> None:
        self._allow_bulk_delete = allow_bulk_delete
        self._index = index
        self._inspector = inspector
        self._force = force
        self._wait_for_logs = wait_for_logs and not force
        self.past = Past(index)

    def require_logged_sidecar(self, disk: OnDisk, current: Rendering | None) -> None:
        if not self._wait_for_logs:
            return
        if disk.sidecar and (
            self._index.node(disk.sidecar.page_id) is None
            or unlogged_entries(disk.sidecar, current.rows if current else [], self._index.history)
        ):
            raise Skipped(f"its .outl file has a block that no log here has. {WAIT_FOR_LOGS}")

    def require_new_page(self, disk: OnDisk, text: str) -> None:
        former = disk.former_page_id
        if self._force or self._index.node(former) is None:
            return
        is_logged = disk.sidecar and not unlogged_entries(disk.sidecar, [], self._index.history)
        if (disk.is_in_step and is_logged) or self.past.could_show(text, former):
            raise Skipped(
                "its page was deleted or renamed, and it is unedited. "
                "--force makes a page of it anyway. "
                f"{self._inspector.command('doctor')} says whether the file can go."
            )

    def plan_new_page(self, page: Node, text: str) -> Planned:
        history = self.past.history(page.id)
        seen = SeenByEditor(history, [], FileEvidence(is_certain=True))
        new_id = ImportedIds(self._index, history).next_for
        base = Base([], {page.id: {}})
        file = parse_page(text)
        return Planned(plan_merge(self._index, page, file, base, seen, new_id), file)

    def plan(self, disk: OnDisk, current: Rendering, text: str, copy: str | None) -> Planned | None:
        """None if the file is as outl (Rust) last imported it, tidy or not."""
        page, history_of = current.page, cache(self._index.history)
        sidecar = disk.sidecar if disk.sidecar and disk.sidecar.page_id == page.id else None
        base = recover_base(sidecar, history_of) if sidecar else None
        history = self.past.history(page.id)
        file = parse_file(text, base, current, history)
        if sidecar and shows_page(disk.markdown or b"", sidecar, page, current.rows, history_of):
            return None
        if sidecar and is_older_rendering(disk.markdown or b"", sidecar, history_of):
            if self._wait_for_logs:
                raise EarlierVersion([], self._inspector.command("doctor --repair"))
            return Planned(ImportPlan(), file)
        evidence = self._inspector.evidence(disk, has_conflict_copy=copy is not None)
        # A sidecar that is ahead of the logs came from another device, whatever the person says.
        if self._force and base and sidecar and len(base.blocks) == len(sidecar.entries):
            evidence = evidence._replace(is_certain=True)
        seen = SeenByEditor(history, [block.text for block in file.blocks], evidence)
        new_id = ImportedIds(self._index, history).next_for
        plan = plan_merge(self._index, page, file, base, seen, new_id)
        if copy and plan.has_doubts:
            plan.remarks.append(
                Remark(page.id, copy, "nothing trashed, because of a conflict copy")
            )
        if self._force:
            return Planned(plan, file)
        is_behind = plan.is_empty and not equals_page(file, current)
        if self._wait_for_logs and sidecar and is_behind and self.past.could_show(text, page.id):
            raise EarlierVersion(plan.remarks, self._inspector.command("doctor --repair"))
        deleted = len(plan.trashed) - plan.trashed_as_front_matter
        if base and is_mass_deletion(deleted, len(base.blocks)) and not self._allow_bulk_delete:
            message = f"it would trash {deleted:,} of {len(base.blocks):,} blocks"
            hint = "If that is meant, pass --allow-bulk-delete or --force."
            raise OutlError("CONFIRM_REQUIRED", message, hint)
        return Planned(plan, file)


def parse_file(
    text: str, base: Base | None, current: Rendering, history: PageHistory
) -> ParsedPage:
    """Read the file, recognising the texts and properties that the page has had."""
    texts = [block.text for block in base.blocks] if base else []
    listed = {(block.id, block.text) for block in base.blocks} if base else set()
    texts += [node.text for _, node in current.rows if (node.id, node.text) not in listed]
    known = set(texts)
    for node in history.blocks:
        texts += [each.text for each in history.wordings(node) if each.text not in known]
    nodes = (history.page_id, *history.blocks)
    return parse_page(text, texts, (pair for node in nodes for pair in history.of(node).properties))


def equals_page(file: ParsedPage, rendering: Rendering) -> bool:
    """Whether a file says just what the logs say, however it is laid out."""
    blocks = [(depth, node.text, shown_properties(node)) for depth, node in rendering.rows]
    return (shown_properties(rendering.page, is_page=True), blocks) == tuple(file)


def is_earlier_version(planner: ImportPlanner, disk: OnDisk, current: Rendering) -> bool:
    """Whether an import would take the file for an earlier version of its page, and not an edit."""
    try:
        text = read_text(disk, current)
        if planner.past.could_show(text, current.page.id):
            planner.plan(disk, current, text, None)
    except (Skipped, OutlError) as error:
        return isinstance(error, EarlierVersion)
    return False

"""Rendering a page again once a copy of it goes, so that it shows what both devices wrote."""

from outl_fs.conflicts.evidence import evidence_in
from outl_fs.repair.model import Repair
from outl_fs.workspace.inspection import Inspection
from outl_fs.workspace.page_files import rendering_of
from outl_fs.workspace.page_repairs import page_repair
from outl_fs.workspace.page_states import Mismatch, PageState, judge_page


def render_again(folder: Inspection, stem: str) -> Repair | None:
    """None if there is no need, or if the page's files may hold what the logs lack."""
    evidence = evidence_in(folder)
    page = evidence.page_at(stem)
    if page is None or folder.loss.hold:
        return None
    rendering, disk = rendering_of(folder.index, page), folder.replica.files.read(stem)
    state = judge_page(folder.index, rendering, disk)
    if (
        state in (PageState.MATCHING, PageState.BLOCKED, PageState.SIDECAR_AHEAD)
        or disk.sidecar_problem
    ):
        return None
    if disk.markdown is not None and not evidence.holds_page(stem, disk.markdown):
        return None
    return page_repair(folder.replica, Mismatch(state, rendering, disk))

"""Rendering a page again once a copy of it goes, so that it shows what both devices wrote."""

from outl_fs.doctor.conflicts.evidence import evidence_in
from outl_fs.doctor.findings import Repair
from outl_fs.doctor.page_repairs import page_repair
from outl_fs.doctor.page_survey import Mismatch, State, judge_page
from outl_fs.doctor.subjects import Folder
from outl_fs.workspace.page_files import rendering_of


def render_again(folder: Folder, stem: str) -> Repair | None:
    """None if there is no need, or if the page's files may hold what the logs lack."""
    evidence = evidence_in(folder)
    page = evidence.page_at(stem)
    if page is None or folder.loss.hold:
        return None
    rendering, disk = rendering_of(folder.index, page), folder.replica.files.read(stem)
    state = judge_page(folder.index, rendering, disk)
    if state in (State.MATCHING, State.BLOCKED, State.SIDECAR_AHEAD) or disk.sidecar_problem:
        return None
    if disk.markdown is not None and not evidence.holds_page(stem, disk.markdown):
        return None
    return page_repair(folder.replica, Mismatch(state, rendering, disk))

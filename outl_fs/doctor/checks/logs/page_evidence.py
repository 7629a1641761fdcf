"""Which text of a page's files the logs lack, as the end of a finding's message."""

from outl_fs.doctor.checks.logs.wording import evidence
from outl_fs.doctor.context import FolderContext
from outl_fs.outline.encoding import UnsupportedEncoding, decode_markdown
from outl_fs.outline.unlogged import unlogged_entries
from outl_fs.system.text import counted, split_lines
from outl_fs.workspace.page_files import OnDisk, Rendering


def difference(folder: FolderContext, disk: OnDisk, page: Rendering | None) -> str:
    """The first line that only the file has, or else the first that it lacks."""
    if disk.markdown is None:
        return ""
    try:
        lines = [line.strip() for line in split_lines(decode_markdown(disk.markdown))]
    except UnsupportedEncoding:
        return ""
    logged = _lines_of(page) if page else []
    # A line that another device has changed since is not what was typed here.
    known = {"", "-", *logged}
    known.update(_earlier_lines(folder, disk, known))
    if new := [number for number, line in enumerate(lines, 1) if line not in known]:
        more = f" and {len(new) - 1:,} more" if len(new) > 1 else ""
        return f", at line {new[0]}{more}{evidence(folder, lines[new[0] - 1])}"
    present = {"", *lines}
    if gone := [line for line in logged if line not in present]:
        return f", and lacks {counted(len(gone), 'line')}{evidence(folder, gone[0])}"
    return ""


def _lines_of(page: Rendering) -> list[str]:
    return [line.strip() for line in split_lines(page.markdown.decode())]


def _earlier_lines(folder: FolderContext, disk: OnDisk, current: set[str]) -> list[str]:
    if disk.sidecar is None or folder.index.node(disk.sidecar.page_id) is None:
        return []
    lines = []
    for entry in disk.sidecar.entries:
        shown = [line.strip() for line in split_lines(f"- {entry.text}")]
        if not entry.text or current.issuperset(shown):
            continue
        if folder.index.history(entry.id).had_text(entry.text):
            lines += shown
    return lines


def unlogged_in_sidecar(folder: FolderContext, disk: OnDisk, page: Rendering | None) -> str:
    if disk.sidecar is None:
        return ""
    entries = unlogged_entries(disk.sidecar, page.rows if page else [], folder.index.history)
    return evidence(folder, next((entry.text for entry in entries if entry.text), ""))

"""Files among the pages that reconcile leaves alone, so that no hint sends anyone there."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from outl_fs.doctor.accepting import accept_command
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.errors import OutlError, Skipped
from outl_fs.outline.pages import FOLDERS
from outl_fs.system.files import entries_of, is_folder
from outl_fs.system.text import shell_word
from outl_fs.workspace.page_files import OnDisk

if TYPE_CHECKING:
    from outl_fs.workspace.reconcile.edits import Clutter

NOT_IMPORTED = Kind(
    "page.not-imported",
    severities=(Severity.INFO, Severity.WARN),
    many="files among the pages are not imported",
    cause="A note in `pages/` or `journals/` cannot be a page, or may be another app's. "
    "A warning if it looks meant for outl.",
    cure="Do what the finding says, or keep versions of it with `outl protect`.",
)
_OTHER_NOTES = (".org", ".markdown")


def _finding(folder: FolderContext, path: str, reason: str, step: str = "") -> Finding:
    """With a `step`, the file could be a page."""
    is_meant_for_us = bool(step) and folder.layout.other_app is None
    leave_it = (
        f"If it is fine as it is, {accept_command(folder, NOT_IMPORTED, path)} accepts that. "
        f"`outl protect {shell_word(folder.path)}` keeps its versions."
    )
    return NOT_IMPORTED.finding(
        f"{path} is not imported: {reason}",
        path=path,
        hint=step if is_meant_for_us else leave_it,
        severity=Severity.WARN if is_meant_for_us else Severity.INFO,
        subject=f"{path} {reason}",  # Such a note goes on being edited after it is accepted.
    )


def not_imported(folder: FolderContext, disk: OnDisk, clutter: "Clutter | None") -> Finding | None:
    """None if reconcile is good advice. `clutter` is given for a file that has no page."""
    app = folder.layout.other_app if disk.sidecar_bytes is None else None
    if clutter is None and (app is None or disk.markdown is None):
        return None
    # Imported late: it would add a tenth to a repeated `doctor`.
    from outl_fs.workspace.reconcile.edits import read_text
    from outl_fs.workspace.reconcile.new_files import require_usable_name

    path = f"{disk.stem}.md"
    if disk.obstacle:
        return _finding(folder, path, disk.obstacle, disk.way_past)
    try:
        if clutter:
            require_usable_name(folder.index, disk.stem, clutter)
            read_text(disk, None)
    except Skipped as reason:
        return _finding(folder, path, str(reason).removesuffix("."))
    except OutlError as error:
        return _finding(folder, path, error.message, error.hint)
    return _finding(folder, path, f"it has no .outl file, so it may be {app}'s") if app else None


def check_other_notes(folder: FolderContext) -> Iterator[Finding]:
    for name in FOLDERS:
        for entry in () if folder.layout.leads_out(name) else entries_of(folder.layout.root / name):
            path = f"{name}/{entry.name}"
            if entry.name.endswith((".md", ".outl")) or entry.name.startswith("."):
                continue
            if folder.is_ignored(path):
                continue
            if is_folder(entry):
                if _holds_notes(entry.path):
                    yield _finding(folder, path, f"pages are not read from folders inside {name}/")
            elif entry.name.lower().endswith((".md", *_OTHER_NOTES)):
                yield _finding(folder, path, "a page's name ends in .md")


def _holds_notes(directory: str) -> bool:
    pending = [directory]
    while pending:
        with suppress(OSError):
            for entry in entries_of(pending.pop()):
                if is_folder(entry):
                    pending.append(entry.path)
                elif entry.name.lower().endswith((".md", *_OTHER_NOTES)):
                    return True
    return False


CHECKS = (Check("Pages", check_other_notes, (NOT_IMPORTED,)),)

"""The next step for a page that differs from the logs. None sends anyone where it cannot help."""

from outl_fs.doctor.accepting import accept_command
from outl_fs.doctor.checks.logs.damage import BAD_LINE
from outl_fs.doctor.checks.logs.wording import IF_SYNC_IS_DONE, reconcile_command
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.lost_ops import LOST_OPS
from outl_fs.errors import OutlError, Skipped
from outl_fs.outline.pages import slug_problem
from outl_fs.system.text import shell_arguments
from outl_fs.workspace.page_files import OnDisk
from outl_fs.workspace.page_paths import refusal_here
from outl_fs.workspace.page_states import Mismatch, PageState


def only_the_sidecar_is_ahead(each: Mismatch) -> bool:
    return each.state is PageState.SIDECAR_AHEAD and each.rendering.matches(each.disk.markdown)


def way_past_the_hold(folder: FolderContext) -> str:
    loss = folder.loss
    if loss.unavailable:
        return "First make that log readable, or let it download."
    if loss.recoverable:
        return f"First bring back what is missing, with {folder.command('salvage')}."
    is_damaged = any(line.flaw.kind == "bad" and not line.is_settled for line in loss.lines)
    accept = accept_command(folder, BAD_LINE if is_damaged else LOST_OPS)
    return f"First let sync bring what is missing, or do without it: {accept}."


def _after_the_hold(folder: FolderContext, hint: str) -> str:
    return f"{way_past_the_hold(folder)} {hint}" if folder.loss.hold else hint


def import_hint(folder: FolderContext, mismatch: Mismatch, hint: str) -> str:
    """`hint`, which says to reconcile, unless reconcile would pass over the file."""
    # Imported late: it would add a tenth to a repeated `doctor`.
    from outl_fs.workspace.reconcile.edits import read_text

    repair = f"{folder.command('doctor --repair')} writes it again from the logs"
    try:
        read_text(mismatch.disk, mismatch.rendering)
    except Skipped:
        return f"An empty file is never taken for a deletion. Delete the file, and {repair}."
    except OutlError as error:
        return (
            f"It cannot be imported, since {error.message}. {error.hint} "
            f"Or move it out of the workspace, and {repair}."
        )
    return _after_the_hold(folder, hint)


def _hint_while_held(folder: FolderContext) -> str:
    """Importing the text now could give it twice, once the logs are whole again."""
    return f"{way_past_the_hold(folder)} The doctor then says what is left to do here."


def unlogged_hint(folder: FolderContext, mismatch: Mismatch, slug: str) -> str:
    if folder.loss.hold:
        return _hint_while_held(folder)
    if only_the_sidecar_is_ahead(mismatch):
        forced = folder.command("doctor --repair --force")
        return f"{IF_SYNC_IS_DONE} {forced} backs up its .outl file and rebuilds that."
    if mismatch.disk.markdown is None:
        return (
            f"{IF_SYNC_IS_DONE} copy what you need from its .outl file, move that out of the "
            f"workspace, and run {folder.command('doctor --repair')}."
        )
    hint = f"{IF_SYNC_IS_DONE} {reconcile_command(folder, slug, '--ahead-of-log')} imports it."
    return import_hint(folder, mismatch, hint)


def new_page_hint(folder: FolderContext, disk: OnDisk, slug: str) -> str:
    if disk.sidecar is None:
        return _after_the_hold(folder, f"{reconcile_command(folder, slug)} imports it.")
    if folder.loss.hold:
        return _hint_while_held(folder)
    # An outl wrote it, so a plain reconcile would wait for its log for ever.
    flag = "--force" if folder.index.node(disk.former_page_id) else "--ahead-of-log"
    return f"{IF_SYNC_IS_DONE} {reconcile_command(folder, slug, flag)} imports it."


def blocked_hint(folder: FolderContext, disk: OnDisk, slug: str) -> str:
    has_rival = not disk.obstacle and len(folder.index.pages_like(slug)) > 1
    if slug_problem(slug) or refusal_here(slug) or has_rival:
        rename = folder.command(f"page rename {shell_arguments(slug, 'NEW')}")
        return f"{rename} gives it another name."
    if disk.obstacle:
        return disk.way_past
    doctor = folder.command("doctor --only log.incomplete-block")
    return f"{IF_SYNC_IS_DONE} {doctor} names the block, and says how to replace it."

"""`outl salvage`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from outl_fs.api import salvage as api
from outl_fs.cli.app import App, Command, complete_workspace
from outl_fs.cli.output import answer, notify
from outl_fs.cli.progress import progress_bar
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system.text import counted
from outl_fs.workspace.salvage.ops import Discarded, PageSalvage, Salvage

_BACKUPS_STAY = "Backups were not touched; `outl undo --list` shows them."


@click.command(cls=Command)
@click.argument("path", required=False, shell_complete=complete_workspace)
@click.option("--dry-run", is_flag=True, help="Show, page by page, what would happen.")
@click.option(
    "--from",
    "sources",
    multiple=True,
    metavar="PATH",
    help="Also a backup, .stversions or one log.",
)
@click.option("--into", metavar="DIR", help="Rebuild there a workspace whose folder is gone.")
@click.option("--discard", is_flag=True, help="Accept the loss, and erase this device's copy.")
@click.option("--confirm", is_flag=True, help="Needed by --discard, which cannot be undone.")
@click.pass_obj
def salvage(
    app: App,
    path: str | None,
    dry_run: bool,
    sources: tuple[str, ...],
    into: str | None,
    discard: bool,
    confirm: bool,
) -> None:
    """Bring back ops that sync lost, into new logs. No log is edited or removed.

    It looks in this device's witness, in conflict copies of logs and in damaged lines.
    """
    if discard and (sources or into):
        raise click.UsageError("--discard goes with neither --from nor --into.")
    if discard and not (confirm or dry_run):
        hint = "See what it is with --dry-run, then add --confirm."
        raise OutlError("CONFIRM_REQUIRED", "--discard erases what may be the last copy", hint)
    store = DeviceStore()
    if into is not None:
        is_named = path or app.workspace or os.environ.get("OUTL_WORKSPACE")
        gone = app.find_folder(path) if is_named else None
        _report(app, api.rebuild_into(store, gone, Path(into), sources, dry_run=dry_run), dry_run)
        return
    root = app.find_folder(path) or app.require_folder()
    if discard:
        _report_discard(app, api.discard(store, root, dry_run=dry_run), dry_run)
        return
    with progress_bar("Reading the logs") as show:
        result = api.salvage(store, root, sources, dry_run=dry_run, progress=show)
    _report(app, result, dry_run)


def _page_lines(pages: Sequence[PageSalvage], *, with_text: bool) -> Iterator[str]:
    for page in pages:
        yield f"{page.slug or '(no page)'}: {counted(page.ops, 'op')}"
        yield from (f"  + {text}" for text in page.texts if with_text)


def _report(app: App, result: Salvage, dry_run: bool) -> None:
    notify(result.notices)
    lines = list(_page_lines(result.pages, with_text=dry_run))
    lines += [
        f"Block {block} keeps its newer text. The lost text was: {text}"
        for block, text in result.superseded
    ]
    if not result.ops:
        lines.append("Nothing to salvage: the logs hold every op that this device knows of.")
    elif dry_run:
        lines.append(f"Would bring back {counted(result.ops, 'op')}. Nothing was changed.")
    else:
        lines.append(f"Brought back {counted(result.ops, 'op')}, in {', '.join(result.logs)}.")
    data = result._asdict() | {
        "dry_run": dry_run,
        "pages": [page._asdict() for page in result.pages],
        "superseded": [{"block": block, "text": text} for block, text in result.superseded],
    }
    answer(app, data, lines)


def _report_discard(app: App, result: Discarded, dry_run: bool) -> None:
    what = f"the loss of {counted(result.ops, 'op')}, and {counted(result.lines, 'flawed line')}"
    closing_line = (
        f"Would accept {what}. Nothing was changed."
        if dry_run
        else f"Accepted {what}. {_BACKUPS_STAY}"
    )
    # What is being scrubbed is shown only beforehand, not echoed into a log afterwards.
    pages = [page if dry_run else page._replace(texts=[]) for page in result.pages]
    data = {
        "dry_run": dry_run,
        "ops": result.ops,
        "lines": result.lines,
        "pages": [page._asdict() for page in pages],
    }
    answer(app, data, [*_page_lines(pages, with_text=True), closing_line])

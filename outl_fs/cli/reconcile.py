"""`outl reconcile`."""

import os
from collections.abc import Iterator
from typing import Any

import click

from outl_fs.cli.app import App, Command, complete_slug
from outl_fs.cli.session import acknowledge, opened, respond
from outl_fs.system.text import counted
from outl_fs.workspace.reconcile.report import PageReport, Report, Status, details_of, summary_of
from outl_fs.workspace.reconcile.targets import targets_of

_DRY_RUN_VERBS = {Status.IMPORTED: "would import", Status.REWRITTEN: "would rewrite"}


def _complete_page(context: click.Context, parameter: click.Parameter, start: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    return complete_slug(context, parameter, start) or [CompletionItem(start, type="file")]


@click.command(cls=Command)
@click.argument("slugs", metavar="[SLUG|PATH]...", nargs=-1, shell_complete=_complete_page)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option("--ahead-of-log", is_flag=True, help="Do not wait for logs that may be on their way.")
@click.option("--allow-bulk-delete", is_flag=True, help="Let an edit delete most of a page.")
@click.option(
    "--force",
    is_flag=True,
    help="Do not wait, and delete whatever the file lacks and its .outl file lists, however much.",
)
@click.pass_obj
def reconcile(
    app: App,
    slugs: tuple[str, ...],
    dry_run: bool,
    ahead_of_log: bool,
    allow_bulk_delete: bool,
    force: bool,
) -> int:
    """Import Markdown that was edited or created in an editor: each SLUG, or else every file.

    A PATH is a page's file or a workspace. Blocks keep their ids, and each file that is rewritten
    is backed up first.
    """
    is_named = bool(app.workspace or os.environ.get("OUTL_WORKSPACE"))
    root, named = targets_of(slugs, app.require_folder, is_named=is_named)
    with opened(root) as workspace:
        report = workspace.reconcile(
            *named,
            dry_run=dry_run,
            force=force,
            ahead_of_log=ahead_of_log,
            allow_bulk_delete=allow_bulk_delete,
        )
    data = report._asdict() | {"dry_run": dry_run, "pages": list(map(_page_data, report.pages))}
    report_to = acknowledge if report.ops and not dry_run else respond
    report_to(app, workspace, data, _lines(report, dry_run))
    return 1 if any(page.status is Status.REFUSED for page in report.pages) else 0


def _page_data(page: PageReport) -> dict[str, object]:
    return page._asdict() | {
        "trashed": [block._asdict() for block in page.trashed],
        "remarks": [remark._asdict() for remark in page.remarks],
    }


def _lines(report: Report, dry_run: bool) -> Iterator[str]:
    for page in report.pages:
        verb = _DRY_RUN_VERBS.get(page.status, page.status) if dry_run else page.status
        yield f"{verb} {page.path}: {page.reason or summary_of(page) or 'nothing new'}"
        for line in details_of(page, "would trash" if dry_run else "trashed"):
            yield f"  {line}"
        yield from page.diff
    written = "to write" if dry_run else "written"
    changes, pages = counted(report.ops, "change"), counted(report.unchanged, "page")
    yield f"{changes} {written}, {pages} unchanged."
    if report.backup_id:
        yield f"To get the files back as they were: outl undo {report.backup_id}"

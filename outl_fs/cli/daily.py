"""`outl daily`."""

from datetime import date

import click

from outl_fs.cli.app import App, Group, shared_options
from outl_fs.cli.input import read_text, text_option
from outl_fs.cli.page_output import outline_data, page_data, page_lines
from outl_fs.cli.session import acknowledge, opened, respond
from outl_fs.errors import OutlError
from outl_fs.system.text import trim
from outl_fs.workspace.dates import parse_date
from outl_fs.workspace.views import Page
from outl_fs.workspace.workspace import Workspace


@click.group(cls=Group, params=shared_options())
def daily() -> None:
    """Read and add to the journal.

    A DATE is today, yesterday, tomorrow, 2026-04-22, 2026/04/22, 22/04/2026,
    "April 22nd, 2026" or "22 April 2026".
    """


@daily.command()
@click.pass_obj
def today(app: App) -> None:
    """Show today's journal, creating it if need be."""
    _show(app, "today")


@daily.command()
@click.argument("when", metavar="DATE")
@click.pass_obj
def get(app: App, when: str) -> None:
    """Show the journal of DATE, creating it if need be."""
    _show(app, when)


def _show(app: App, when: str) -> None:
    with opened(app.require_folder()) as workspace:
        day = parse_date(when, workspace.today())
        journal = _journal(workspace, day)
        blocks = workspace.outline(journal.slug)
        data: dict[str, object] = {"date": day.isoformat(), "meta": page_data(journal)}
        if app.as_json:
            data |= {"outline": outline_data(journal, blocks), "md": workspace.render(journal.slug)}
    respond(app, workspace, data, page_lines(journal, blocks))


def _journal(workspace: Workspace, day: date) -> Page:
    """Look before starting a batch, so that a read-only copy can show its journals."""
    try:
        return workspace.page(day.isoformat())
    except OutlError as error:
        if error.code != "PAGE_NOT_FOUND":
            raise
    with workspace.batch() as batch:
        return batch.journal(day)


@daily.command()
@text_option
@click.option("--date", "when", default="today", metavar="DATE", help="Default: today.")
@click.pass_obj
def append(app: App, text: str, when: str) -> None:
    """Add a block at the end of a journal, creating that if need be."""
    text = trim(read_text(text))
    with opened(app.require_folder()) as workspace:
        day = parse_date(when, workspace.today())
        with workspace.batch() as batch:
            block_id = batch.append(batch.journal(day).id, text)
    data = {"date": day.isoformat(), "block_id": block_id, "text": text}
    acknowledge(app, workspace, data, [f"Appended block {block_id} to {day}."])

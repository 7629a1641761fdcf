"""`outl daily`."""

import sys
from collections.abc import Iterator
from datetime import date

import click
from click.core import ParameterSource

from outl_fs.cli.app import App, Group, TextCommand, shared_options
from outl_fs.cli.input import STDIN, read_text
from outl_fs.cli.output import say
from outl_fs.cli.page_output import outline_data, page_data, page_lines
from outl_fs.cli.session import acknowledge, opened, respond
from outl_fs.errors import OutlError
from outl_fs.system.text import counted, trim
from outl_fs.workspace.dates import parse_date
from outl_fs.workspace.views import Block, Page
from outl_fs.workspace.workspace import Workspace

# The JSON of a range has an entry for every day.
_MOST_DAYS = 100_000

_no_create_option = click.option(
    "--no-create", is_flag=True, help="Only read: make no journal if there is none."
)


@click.group(cls=Group, params=shared_options())
def daily() -> None:
    """Read and add to the journal.

    A DATE is today, yesterday, tomorrow, 2026-04-22, 2026/04/22, 22/04/2026,
    "April 22nd, 2026" or "22 April 2026".
    """


@daily.command()
@_no_create_option
@click.pass_obj
def today(app: App, no_create: bool) -> None:
    """Show today's journal, creating it if need be."""
    _show(app, "today", may_create=not no_create)


@daily.command()
@click.argument("when", metavar="DATE")
@_no_create_option
@click.pass_obj
def get(app: App, when: str, no_create: bool) -> None:
    """Show the journal of DATE, creating it if need be."""
    _show(app, when, may_create=not no_create)


def _show(app: App, when: str, *, may_create: bool) -> None:
    with opened(app.require_folder()) as workspace:
        day = parse_date(when, workspace.today())
        journal = _journal(workspace, day, may_create=may_create)
        data: dict[str, object] = {"date": day.isoformat(), "meta": None, "outline": [], "md": ""}
        lines = [f"There is no journal for {day}."]
        if journal:
            blocks = workspace.outline(journal.slug)
            if app.as_json:
                data["meta"], data["outline"] = page_data(journal), outline_data(journal, blocks)
                data["md"] = workspace.render(journal.slug)
            else:
                lines = list(page_lines(journal, blocks))
    if not may_create:
        data["exists"] = journal is not None
    respond(app, workspace, data, lines)


def _journal(workspace: Workspace, day: date, *, may_create: bool) -> Page | None:
    """Look before starting a batch, so that a read-only copy can show its journals."""
    try:
        return workspace.page(day.isoformat())
    except OutlError as error:
        if error.code != "PAGE_NOT_FOUND":
            raise
    if not may_create:
        return None
    with workspace.batch() as batch:
        return batch.journal(day)


@daily.command("range")
@click.option("--from", "start", required=True, metavar="DATE", help="The first day.")
@click.option("--to", "end", required=True, metavar="DATE", help="The last day.")
@click.pass_obj
def show_range(app: App, start: str, end: str) -> None:
    """Show the journals from one day to another. None is created."""
    with opened(app.require_folder()) as workspace:
        first, last = parse_date(start, workspace.today()), parse_date(end, workspace.today())
        found = [(page, workspace.outline(page.slug)) for page in workspace.journals(first, last)]
    days = _days_data(first, last, found) if app.as_json else None
    lines = (line for page, blocks in found for line in page_lines(page, blocks))
    respond(app, workspace, {"journals": days}, lines)
    if not found and not app.as_json:
        say(f"There are no journals from {first} to {last}.", err=True)


def _days_data(
    first: date, last: date, found: list[tuple[Page, list[Block]]]
) -> list[dict[str, object]]:
    if (last - first).days >= _MOST_DAYS:
        message = f"that range has more than {_MOST_DAYS:,} days"
        raise OutlError("LIMIT_EXCEEDED", message, "Ask for a shorter one.")
    days: dict[str, dict[str, object]] = {}
    for number in range(first.toordinal(), last.toordinal() + 1):
        day = date.fromordinal(number).isoformat()
        days[day] = {"date": day, "exists": False}
    for page, blocks in found:
        if entry := days.get(page.slug):
            entry.update(exists=True, meta=page_data(page), outline=outline_data(page, blocks))
    return list(days.values())


@daily.command(cls=TextCommand)
@click.argument("words", metavar="[TEXT]...", nargs=-1)
@click.option("--text", metavar="TEXT", help="The same as TEXT.")
@click.option("--outline", is_flag=True, help="Make a block of each bullet, nested as it is.")
@click.option("--date", "when", default="today", metavar="DATE", help="Default: today.")
@click.pass_obj
def append(app: App, words: tuple[str, ...], text: str | None, outline: bool, when: str) -> None:
    """Add a block at the end of a journal, creating that if need be.

    With no TEXT, or with -, it reads stdin. Put -- before a TEXT that starts with a dash.
    """
    source = _source(words, text)
    text = read_text(source) if outline else trim(read_text(source))
    made: list[str] = []
    with opened(app.require_folder()) as workspace:
        day = parse_date(when, workspace.today())
        if words:
            workspace.notices.extend(_swallowed_words())
        if not trim(text) and (source == STDIN or outline):
            empty = "stdin" if source == STDIN else "the outline"
            workspace.notices.append(f"{empty} is empty, so nothing was added.")
        else:
            with workspace.batch() as batch:
                journal = batch.journal(day).id
                made = (
                    batch.append_outline(journal, text)
                    if outline
                    else [batch.append(journal, text)]
                )
    data: dict[str, object] = {"date": day.isoformat(), "block_id": None, "text": text}
    lines = []
    if made:
        data["block_id"] = made[0]
        added = counted(len(made), "block") if outline else f"block {made[0]}"
        lines.append(f"Appended {added} to {day}.")
    if outline:
        data["block_ids"] = made
    acknowledge(app, workspace, data, lines)


def _swallowed_words() -> Iterator[str]:
    """Notices for the options that do nothing, which among words were probably meant as words."""
    context = click.get_current_context()
    for name, option in (("verbose", "-v"), ("theme", "--theme")):
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            yield f"{option} was taken for an option. To keep it in a note, put -- before the text."


def _source(words: tuple[str, ...], text: str | None) -> str:
    """The text as it was given, or STDIN."""
    context = click.get_current_context()
    if words and text is not None:
        raise click.UsageError("Give TEXT or --text, not both.", context)
    if text is not None:
        return text
    if words:
        return " ".join(words)
    if sys.stdin is None or sys.stdin.isatty():
        raise click.UsageError("Give TEXT, or pipe it in.", context)
    return STDIN

"""`outl trash`."""

from collections.abc import Iterator

import click

from outl_fs.cli.app import App, Group, shared_options
from outl_fs.cli.output import say
from outl_fs.cli.session import acknowledge, opened, respond
from outl_fs.system.text import counted
from outl_fs.workspace.deleted import Deleted


@click.group(cls=Group, params=shared_options())
def trash() -> None:
    """List and restore deleted pages and blocks. The trash is never emptied."""


@trash.command("list")
@click.pass_obj
def list_deletions(app: App) -> None:
    """List what was deleted, oldest first. `outl block tree ID` shows all of one."""
    with opened(app.require_folder()) as workspace:
        entries = workspace.trash()
    respond(app, workspace, {"entries": list(map(_entry_data, entries))}, _lines(entries))
    if not entries and not app.as_json:
        say("The trash is empty.", err=True)


def _entry_data(entry: Deleted) -> dict[str, object]:
    refusal = None if entry.refusal is None else str(entry.refusal)
    return {**entry._asdict(), "restorable": refusal is None, "refusal": refusal}


def _lines(entries: list[Deleted]) -> Iterator[str]:
    for entry in entries:
        yield f"{entry.id}  {_summary(entry)}"
        if entry.refusal:
            yield f"{' ' * len(entry.id)}  {entry.refusal}"


def _summary(entry: Deleted) -> str:
    summary = f"- {entry.preview}" if entry.page is None else f"page {entry.page}"
    if entry.blocks > 1:
        summary += f" (with {counted(entry.blocks - 1, 'block')})"
    return summary


@trash.command()
@click.argument("node_id", metavar="ID")
@click.pass_obj
def restore(app: App, node_id: str) -> None:
    """Bring back a page, or a block as the last child of its former parent."""
    with opened(app.require_folder()) as workspace, workspace.batch() as batch:
        entry = batch.restore(node_id)
    data = {key: getattr(entry, key) for key in ("id", "preview", "blocks", "page", "parent")}
    acknowledge(app, workspace, data, [f"Restored {entry.id}  {_summary(entry)}"])

"""`outl catalog`."""

import json
import sys

import click

from outl_fs.api import catalog as api
from outl_fs.catalog import changes, transfer
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.settings import SIZE_LIMIT
from outl_fs.cli.app import App, Group, shared_options
from outl_fs.cli.output import answer, notify, print_json, print_table, say
from outl_fs.device.store import DeviceStore


@click.group(cls=Group, params=shared_options())
def catalog() -> None:
    """Review, undo, export and import names and settings."""


@catalog.command()
@click.pass_obj
def log(app: App) -> None:
    """Show the last 20 changes, newest first."""
    keys = ("version", "at", "by", "summary")
    versions = [each[: len(keys)] for each in changes.history(Catalog(DeviceStore()))]
    if app.as_json:
        print_json({"changes": [dict(zip(keys, each, strict=True)) for each in versions]})
    elif versions:
        print_table([key.title() for key in keys], [list(map(str, each)) for each in versions])
    else:
        say("Nothing has been changed yet.", err=True)


@catalog.command()
@click.pass_obj
def undo(app: App) -> None:
    """Undo the latest change. Run it again to go further back."""
    store = DeviceStore()
    version, summary = changes.undo(Catalog(store))
    notify(api.kept_despite_privacy(store))
    answer(app, {"version": version, "undone": summary}, [f"Undid: {summary}"])


@catalog.command()
@click.pass_obj
def export(app: App) -> None:
    """Print names and settings as JSON, for `catalog import` on another device."""
    document = transfer.export(Catalog(DeviceStore()))
    answer(app, document, json.dumps(document, indent=1).split("\n"))


@catalog.command("import")
@click.argument("file")
@click.option("--force", is_flag=True, help="Also take names that other workspaces have.")
@click.pass_obj
def import_file(app: App, file: str, force: bool) -> None:
    """Merge in an exported FILE, or - for stdin. Workspaces are matched by id."""
    with sys.stdin.buffer if file == "-" else open(file, "rb") as source:
        content = source.read(SIZE_LIMIT + 1)
    store = DeviceStore()
    version, unmatched = api.import_settings(Catalog(store), content, file, force=force)
    notify(api.kept_despite_privacy(store))
    notify(
        f"{each} has no copy here, so its names and settings were left out" for each in unmatched
    )
    answer(
        app,
        {"version": version, "unmatched": unmatched},
        [f"Imported. The catalog is at version {version}."],
    )

"""`outl name`."""

import click

from outl_fs.api.catalog import current_entry
from outl_fs.catalog import changes
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.refresh import refreshed_entries
from outl_fs.catalog.settings import names_and_settings, require_name
from outl_fs.cli.app import App, Group, complete_workspace, shared_options
from outl_fs.cli.output import answer, notify, print_json, print_table, say
from outl_fs.device.store import DeviceStore


@click.group(cls=Group, params=shared_options())
def name() -> None:
    """Name workspaces, so that `-w garden` means one."""


@name.command("set")
@click.argument("word", metavar="NAME")
@click.option("--force", is_flag=True, help="Take the name from the workspace that has it.")
@click.pass_obj
def set_name(app: App, word: str, force: bool) -> None:
    """Give the -w workspace a name."""
    require_name(word)
    catalog = Catalog(DeviceStore())
    entry = current_entry(catalog, app.workspace, notify)
    version = changes.set_name(catalog, word, entry, force=force)
    data = {"name": word, "ref": entry.ref, "root": entry.root, "version": version}
    answer(app, data, [f"`{word}` is {entry.ref}, at {entry.root}."])


@name.command("list")
@click.pass_obj
def list_names(app: App) -> None:
    """List the names."""
    catalog = Catalog(DeviceStore())
    entries = {entry.number: entry for entry in refreshed_entries(catalog)}
    names = [
        {
            "name": word,
            "ref": entry.ref,
            "root": entry.root,
            "workspace_id": entry.workspace_id,
            "created_at": named["created_at"],
            "created_by": named["created_by"],
        }
        for word, named in sorted(catalog.read(names_and_settings).names.items())
        if (entry := entries.get(named["entry"]))
    ]
    if app.as_json:
        print_json({"names": names})
    elif names:
        print_table(
            ["Name", "Number", "Path"],
            [[each[key] for key in ("name", "ref", "root")] for each in names],
        )
    else:
        say("No names yet. Give one with `outl -w PATH name set NAME`.", err=True)


@name.command()
@click.argument("word", metavar="NAME", shell_complete=complete_workspace)
@click.pass_obj
def remove(app: App, word: str) -> None:
    """Remove a name. Its workspace stays."""
    version = changes.remove_name(Catalog(DeviceStore()), word)
    answer(app, {"name": word, "version": version}, [f"Removed the name `{word}`."])

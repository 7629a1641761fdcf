"""The `outl workspace` commands that work on the catalog's entries."""

import os

import click

from outl_fs.catalog import changes, purge, refs
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import Entry
from outl_fs.catalog.refresh import Census, add_folder, is_another
from outl_fs.catalog.settings import SETTINGS, NamesAndSettings
from outl_fs.cli.app import App, Command, complete_workspace
from outl_fs.cli.locate import entry_at_url
from outl_fs.cli.output import answer, notify, print_json, print_table, say
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system.markers import id_at
from outl_fs.watch.control import watcher_pids


def current_entry(app: App, catalog: Catalog) -> Entry:
    """The entry of the -w workspace. A folder that has none is added."""
    word = app.workspace or os.environ.get("OUTL_WORKSPACE")
    if word and (entry := refs.look_up_checked(catalog.store, word)):
        return entry
    return add_folder(catalog, app.require_folder())


def _describe(
    entry: Entry, document: NamesAndSettings, names: dict[int, list[str]]
) -> dict[str, object]:
    settings = document.settings(entry.number)
    return {
        "ref": entry.ref,
        "root": entry.root,
        "workspace_id": entry.workspace_id,
        "names": names.get(entry.number, []),
        "label": settings.get("label"),
        "settings": settings,
        "actor": entry.actor,
        "provider": entry.provider,
        "last_check": entry.last_check,
    }


def _described(catalog: Catalog, entry: Entry) -> dict[str, object]:
    document = catalog.read(changes.document_in)
    return _describe(entry, document, document.names_by_entry())


def _check_cell(entry: Entry) -> str:
    if entry.last_check is None:
        return "never"
    check = entry.last_check
    problems = ", ".join(f"{check[kind]} {kind}" for kind in ("errors", "warnings") if check[kind])
    return f"{check['at'][:10]} {problems or 'healthy'}"


@click.command("list", cls=Command)
@click.pass_obj
def list_entries(app: App) -> None:
    """List this device's workspaces and folders."""
    catalog = Catalog(DeviceStore())
    census = Census(catalog)
    entries = census.entries()
    document = catalog.read(changes.document_in)
    names, states = document.names_by_entry(), census.states(entries)
    listed = list(zip(entries, states, strict=True))
    watchers = watcher_pids(catalog.store)
    if app.as_json:
        print_json(
            {
                "workspaces": [
                    _describe(e, document, names)
                    | {"state": state, "watcher": watchers.get(e.number)}
                    for e, state in listed
                ]
            }
        )
    elif not entries:
        say("No workspaces yet. Open one, or run `outl workspace add PATH`.", err=True)
    else:
        rows = [
            [
                entry.ref,
                ", ".join(names.get(entry.number, ["-"])),
                entry.root,
                state,
                entry.provider or "-",
                _check_cell(entry),
                document.settings(entry.number).get("label", "-"),
                str(watchers.get(entry.number, "-")),
            ]
            for entry, state in listed
        ]
        headings = ["Ref", "Names", "Root", "State", "Synced by", "Last check", "Label", "Watcher"]
        print_table(headings, rows)


@click.command(cls=Command)
@click.argument("path", required=False)
@click.pass_obj
def add(app: App, path: str | None) -> None:
    """Add a workspace, or any folder, to the catalog."""
    catalog = Catalog(DeviceStore())
    entry = add_folder(catalog, app.find_folder(path, as_path=True) or app.require_folder())
    answer(app, _described(catalog, entry), [f"{entry.root} is {entry.ref}."])


@click.command(cls=Command)
@click.argument("ref", shell_complete=complete_workspace)
@click.option("--purge", "purging", is_flag=True, help="Also erase its witness, index and backups.")
@click.option("--confirm", is_flag=True, help="Needed by --purge, which cannot be undone.")
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
@click.pass_obj
def forget(app: App, ref: str, purging: bool, confirm: bool, dry_run: bool) -> None:
    """Drop an entry from the catalog. The folder is not touched."""
    catalog = Catalog(DeviceStore())
    entries = Census(catalog).entries()
    store = catalog.store
    entry = entry_at_url(store, ref) or refs.look_up(store, ref) or _by_path(entries, ref)
    if purging and not (confirm or dry_run):
        message = f"--purge erases what may be the last copy of notes lost from {entry.root}"
        raise OutlError("CONFIRM_REQUIRED", message, "See it with --dry-run, then add --confirm.")
    doomed = purge.kept_for(catalog.store, entry) if purging else []
    data = {"ref": entry.ref, "root": entry.root, "purged": doomed, "dry_run": dry_run}
    if dry_run:
        answer(
            app, data, [f"Would forget {entry.ref}.", *(f"Would erase {each}" for each in doomed)]
        )
        return
    # Erased first: once the entry is gone, an interrupted purge could not be run again.
    purge.erase(doomed)
    if catalog.read(changes.document_in).settings(entry.number).get("local-copies") is False:
        notify(["its `local-copies off` goes too, so the next open keeps note text outside it."])
    changes.forget(catalog, entry)
    lines = [f"Erased {each}" for each in doomed]
    answer(app, data, [*lines, f"Forgot {entry.ref}. To bring the entry back: outl catalog undo"])


def _by_path(entries: list[Entry], path: str) -> Entry:
    matching = [each for each in entries if each.root == os.path.abspath(path)]
    matching = matching or [each for each in entries if each.root == os.path.realpath(path)]
    if len(matching) > 1:
        matching = [each for each in matching if not is_another(each, id_at(each.root))]
    if len(matching) != 1:
        hint = "`outl workspace list` shows the refs."
        raise OutlError("REF_NOT_FOUND", f"no one entry of the catalog is at {path}", hint)
    return matching[0]


@click.command(
    "set",
    cls=Command,
    epilog="\b\n" + "\n".join(f"{key}: {takes}" for key, (_, takes) in SETTINGS.items()),
)
@click.argument(
    "key", shell_complete=lambda _, __, start: [k for k in SETTINGS if k.startswith(start)]
)
@click.argument("value")
@click.pass_obj
def set_setting(app: App, key: str, value: str) -> None:
    """Change a setting of the -w workspace, on this device. An empty VALUE unsets it."""
    NamesAndSettings().set(0, key, value)
    if key == "skip":
        from outl_fs.doctor.kinds import matching_ids

        matching_ids(filter(str.strip, value.split(",")))
    catalog = Catalog(DeviceStore())
    entry = current_entry(app, catalog)
    version = changes.set_setting(catalog, entry, key, value)
    if key == "local-copies" and not catalog.store.keeps_text(entry.root):
        notify(
            f"{kept} stays, as it may hold lost notes. `outl salvage` or a purge settles that."
            for kept in purge.drop_copies(catalog.store, entry)
        )
    line = f"Set {key} of {entry.ref}." if value else f"Unset {key} of {entry.ref}."
    answer(app, _described(catalog, entry) | {"version": version}, [line])

"""`outl workspace`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from outl_fs.api import catalog as api
from outl_fs.api.locate import default_in_force
from outl_fs.catalog import changes
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import Entry
from outl_fs.catalog.refresh import add_folder
from outl_fs.catalog.settings import DEFAULT, SETTINGS, NamesAndSettings, names_and_settings
from outl_fs.cli.app import App, Group, complete_workspace, shared_options
from outl_fs.cli.output import answer, field_lines, notify, print_json, print_table, say
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders.presence import Presence
from outl_fs.system.text import counted
from outl_fs.watch.control import watcher_pids


@click.group(cls=Group, params=shared_options())
def workspace() -> None:
    """List, set up, move and forget workspaces."""


def _describe(
    entry: Entry, config: NamesAndSettings, names: dict[int, list[str]]
) -> dict[str, object]:
    settings = config.settings(entry.number)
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


def _describe_now(catalog: Catalog, entry: Entry) -> dict[str, object]:
    config = catalog.read(names_and_settings)
    return _describe(entry, config, config.names_by_entry())


def _check_cell(entry: Entry) -> str:
    if entry.last_check is None:
        return "never"
    check = entry.last_check
    counts = {"error": check["errors"], "warning": check["warnings"]}
    problems = ", ".join(counted(count, kind) for kind, count in counts.items() if count)
    return f"{check['at'][:10]} {problems or 'healthy'}"


@workspace.command("list")
@click.pass_obj
def list_entries(app: App) -> None:
    """List this device's workspaces and folders."""
    catalog = Catalog(DeviceStore())
    listed = api.list_folders(catalog)
    config = catalog.read(names_and_settings)
    names = config.names_by_entry()
    watchers = watcher_pids(catalog.store)
    if app.as_json:
        print_json(
            {
                "workspaces": [
                    _describe(e, config, names)
                    | {"state": state, "presence": presence, "watcher": watchers.get(e.number)}
                    for e, state, presence in listed
                ]
            }
        )
    elif not listed:
        say("No workspaces yet. Open one, or run `outl workspace add PATH`.", err=True)
    else:
        default = config.default()
        rows = [
            [
                f"{entry.ref} (default)" if entry.number == default else entry.ref,
                ", ".join(names.get(entry.number, ["-"])),
                entry.root,
                state if presence is Presence.PRESENT else presence,
                entry.provider or "-",
                _check_cell(entry),
                config.settings(entry.number).get("label", "-"),
                str(watchers.get(entry.number, "-")),
            ]
            for entry, state, presence in listed
        ]
        headings = [
            "Number",
            "Names",
            "Path",
            "State",
            "Synced by",
            "Last check",
            "Label",
            "Watcher",
        ]
        print_table(headings, rows)


@workspace.command()
@click.argument("path", required=False)
@click.pass_obj
def add(app: App, path: str | None) -> None:
    """Add a workspace, or any folder, to the catalog."""
    catalog = Catalog(DeviceStore())
    if path is None and (default := default_in_force(app.workspace)):
        raise _not_for_the_default(default, "`outl workspace add PATH`")
    entry = add_folder(catalog, app.find_folder(path, as_path=True) or app.require_folder())
    answer(app, _describe_now(catalog, entry), [f"{entry.root} is {entry.ref}."])


def _not_for_the_default(default: Entry, example: str) -> OutlError:
    # Whoever stands in a plain folder may mean that one, and a setting can erase versions.
    message = "the current directory is in no workspace, and this command does not use the default"
    hint = f"Name the folder, as in {example}. The default is {default.ref}, at {default.root}."
    return OutlError("NO_WORKSPACE", message, hint)


class _RequiredUnlessMissing(click.Argument):
    """A ref, which --missing can stand in for."""

    def handle_parse_result(
        self, ctx: click.Context, opts: Mapping[str, Any], args: list[str]
    ) -> tuple[Any, list[str]]:
        if opts.get("missing") is True and not isinstance(opts.get("ref"), str):
            ctx.params["ref"] = None
            return None, args
        return super().handle_parse_result(ctx, opts, args)


@workspace.command()
@click.argument("ref", cls=_RequiredUnlessMissing, shell_complete=complete_workspace)
@click.argument("more", metavar="[REF]...", nargs=-1, shell_complete=complete_workspace)
@click.option("--missing", is_flag=True, help="Every folder that was deleted. Needs no REF.")
@click.option("--purge", is_flag=True, help="Also erase all that this device keeps of them.")
@click.option("--confirm", is_flag=True, help="Needed by --purge, which cannot be undone.")
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
@click.pass_obj
def forget(
    app: App,
    ref: str | None,
    more: tuple[str, ...],
    missing: bool,
    purge: bool,
    confirm: bool,
    dry_run: bool,
) -> None:
    """Drop entries from the catalog. Their folders are not touched."""
    from outl_fs.api import forgetting  # Imported late, so that `workspace list` starts quickly.

    catalog = Catalog(DeviceStore())
    words = [] if ref is None else [ref, *more]
    plan = forgetting.plan_forgetting(catalog, words, missing=missing, purge=purge)
    if plan.purges and not (confirm or dry_run):
        roots = ", ".join(entry.root for entry in plan.entries)
        message = f"--purge erases what may be the last copy of notes lost from {roots}"
        raise OutlError("CONFIRM_REQUIRED", message, "See it with --dry-run, then add --confirm.")
    erased = [path for each in plan.purges for path in each.erased]
    trimmed = [path for each in plan.purges for path in each.trimmed]
    entries = plan.entries if dry_run else forgetting.forget(catalog, plan)
    notify(plan.notices)
    forgotten = [{"ref": each.ref if each.number else None, "root": each.root} for each in entries]
    only = forgotten[0] if len(forgotten) == 1 else {"ref": None, "root": None}
    data = {**only, "forgotten": forgotten, "purged": erased, "trimmed": trimmed}
    forgot = "Would forget" if dry_run else "Forgot"
    erase = "Would erase" if dry_run else "Erased"
    lines = [f"{erase} {path}" for path in erased]
    lines += [f"{erase} its files from {path}" for path in trimmed]
    lines += [f"{forgot} {each['ref'] or 'the folder'}, at {each['root']}." for each in forgotten]
    if not entries:
        lines.append("No folder in the catalog was deleted.")
    elif not dry_run:
        count = counted(len(entries), "entry", "entries")
        limit = " (what was erased stays gone)" if erased or trimmed else ""
        lines.append(f"To bring {count} back{limit}: outl catalog undo")
    answer(app, {**data, "dry_run": dry_run}, lines)


@workspace.command(
    "set",
    epilog="\b\n" + "\n".join(f"{key}: {takes}" for key, (_, takes) in SETTINGS.items()),
)
@click.argument(
    "key", shell_complete=lambda _, __, start: [k for k in SETTINGS if k.startswith(start)]
)
@click.argument("value")
@click.pass_obj
def set_setting(app: App, key: str, value: str) -> None:
    """Change a setting of the -w workspace, on this device. An empty VALUE unsets it."""
    api.check_setting(key, value)
    catalog = Catalog(DeviceStore())
    default = default_in_force(app.workspace)
    if default and key != DEFAULT:
        raise _not_for_the_default(default, f"`outl -w PATH workspace set {key} VALUE`")
    entry = default or api.current_entry(catalog, app.workspace, notify)
    version = changes.set_setting(catalog, entry, key, value)
    if key == "local-copies":
        notify(api.kept_despite_privacy(catalog.store))
        settings = catalog.read(names_and_settings).settings(entry.number)
        if settings.get("history") and settings.get(key) is False:
            notify([f"{entry.root} is no longer protected, since no versions may be kept."])
    line = f"Set {key} of {entry.ref}." if value else f"Unset {key} of {entry.ref}."
    data = _describe_now(catalog, entry) | {"version": version}
    if key == DEFAULT:
        is_default = catalog.read(names_and_settings).default() == entry.number
        line = f"{entry.root} is {'now' if is_default else 'not'} the default workspace."
    answer(app, data, [line])


@workspace.command()
@click.argument("source")
@click.argument("dest", required=False, type=click.Path(readable=False))
@click.option("--abort", is_flag=True, help="Roll back a move that has not handed over yet.")
@click.option("--confirm", is_flag=True, help="Move it even though a sync tool watches it.")
@click.pass_obj
def move(app: App, source: str, dest: str | None, abort: bool, confirm: bool) -> None:
    """Move a workspace to DEST, with its actor, ref, names and witness.

    DEST is the new root: an empty folder, or one that does not exist yet. If the move is
    interrupted, run the same command again.
    """
    # Imported late, so that `workspace list` starts quickly.
    from outl_fs.move.steps import abort_move, move_workspace

    if dest == "":
        raise OutlError("INVALID_ARG", "the destination is empty", "Name a folder.")
    root, store = app.find_folder(source, follow_moves=False) or Path(source), DeviceStore()
    if abort:
        outcome = abort_move(store, root, Path(dest) if dest else None)
        line = f"Rolled back the move of {outcome.source} to {outcome.destination}"
    elif dest:
        outcome = move_workspace(store, root, Path(dest), confirmed=confirm)
        line = f"Moved {outcome.source} to {outcome.destination}"
    else:
        raise click.UsageError("Name the new folder: outl workspace move SOURCE DEST")
    notify(outcome.notices)
    answer(app, {**outcome._asdict(), "aborted": abort}, [line])


@workspace.command()
@click.pass_obj
def info(app: App) -> None:
    """Show the workspace, its size, and the actor that this device writes under there."""
    from outl_fs.cli.session import opened, respond

    root = app.require_folder()
    with opened(root) as found:
        data = {
            "root": root,
            "workspace_id": found.workspace_id,
            "actor": found.actor,
            "ephemeral_actor": found.would_use_standby(),
            "ops_dir": root / "ops",
            "pages_dir": root / "pages",
            "journals_dir": root / "journals",
            **found.counts()._asdict(),
        }
    standby = "yes, another program holds the actor's lock" if data["ephemeral_actor"] else None
    respond(app, found, data, field_lines(data | {"ephemeral_actor": standby}))

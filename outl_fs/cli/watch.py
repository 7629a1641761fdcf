"""`outl watch`."""

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from outl_fs.catalog import refs
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import Entry
from outl_fs.catalog.refresh import Census, add_folder
from outl_fs.cli.app import App, Command, complete_workspace
from outl_fs.cli.output import answer, field_lines, notify, print_json, say
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system.times import utc_text
from outl_fs.watch import control

if TYPE_CHECKING:
    from outl_fs.watch.watched_folder import Event

_SENTENCES = {
    "watching": "watching {root}, by {mode}",
    "shrunk": "{path} shrank from {old_size:,} to {size:,} bytes; checking for lost ops",
    "away": "{root} is out of reach; waiting for it",
    "moved": "moved from {old_root} to {root}",
    "stopped": "no longer watching {root}",
}


@click.command(cls=Command)
@click.argument("workspaces", nargs=-1, metavar="[WORKSPACE]...", shell_complete=complete_workspace)
@click.option(
    "--status", metavar="REF", shell_complete=complete_workspace, help="Ask REF's watcher."
)
@click.option(
    "--stop", metavar="REF", shell_complete=complete_workspace, help="Have REF's watcher let it go."
)
@click.pass_obj
def watch(app: App, workspaces: tuple[str, ...], status: str | None, stop: str | None) -> None:
    """Witness ops and report trouble as sync delivers it.

    With no WORKSPACE it takes the whole catalog. --json prints one document per line.
    """
    if bool(workspaces) + (status is not None) + (stop is not None) > 1:
        raise click.UsageError("Give only one of WORKSPACE, --status and --stop.")
    if sys.platform == "win32":
        hint = "Run `outl doctor --all` from Task Scheduler instead."
        raise OutlError("UNSUPPORTED", "`outl watch` needs Linux or macOS", hint)
    catalog = Catalog(DeviceStore())
    if status is not None:
        reply = control.ask(catalog.store, _entry(app, catalog, status), control.STATUS)
        fields = {name: value for name, value in reply.items() if name != "findings"}
        found = [f"{f['severity']}: {f['message']}  [{f['id']}]" for f in reply["findings"]]
        answer(app, reply, [*field_lines(fields), *found])
    elif stop is not None:
        reply = control.ask(catalog.store, _entry(app, catalog, stop), control.STOP)
        answer(app, reply, [f"Process {reply['pid']} no longer watches {reply['root']}."])
    elif words := workspaces or ([] if app.workspace is None else [app.workspace]):
        named = (_entry(app, catalog, word, adding=True) for word in words)
        _run(app, catalog.store, list({each.number: each for each in named}.values()), named=True)
    else:
        # Where one workspace has replaced another, the folder is watched once.
        by_root = {each.root: each for each in Census(catalog).entries()}
        _run(app, catalog.store, list(by_root.values()), named=False)


def _entry(app: App, catalog: Catalog, word: str, *, adding: bool = False) -> Entry:
    if word and (entry := refs.look_up_checked(catalog.store, word)):
        return entry
    path = app.find_folder(word) or app.require_folder()
    # A known folder may be away, so it is not touched.
    known = {each.root: each for each in Census(catalog).entries()}
    if entry := known.get(os.path.abspath(path)) or known.get(os.path.realpath(path)):
        return entry
    if not adding:
        hint = "`outl workspace list` shows what is watched."
        raise OutlError("NOT_WATCHED", f"nothing is watching {path}", hint)
    return add_folder(catalog, path)


def _run(app: App, store: DeviceStore, entries: Sequence[Entry], *, named: bool) -> None:
    from outl_fs.watch.loop import attend, ending_signals
    from outl_fs.watch.watched_folder import WatchedFolder

    if not entries:
        hint = "Name a folder, or run `outl workspace add PATH`."
        raise OutlError("NO_WORKSPACE", "the catalog is empty, so there is nothing to watch", hint)
    posts = []
    with ending_signals() as alarm, ExitStack() as held:
        for entry in entries:
            try:
                posts.append(WatchedFolder(store, entry, lambda event: _print(app, event)))
                held.callback(posts[-1].release)
            except OutlError as error:
                if named or error.code != "BUSY" or (entry is entries[-1] and not posts):
                    raise
                notify([error.message])
        os.chdir("/")  # A working directory would keep its volume from being unmounted.
        attend(posts, alarm)


def _print(app: App, event: "Event") -> None:
    kind, entry, details, finding = event
    data = {"event": kind, "at": utc_text(), "ref": entry.ref, "root": entry.root, **details}
    start = f"{data['at']} {entry.ref}"
    if app.as_json:
        print_json(data)
    elif finding:
        label = finding.severity if kind == "finding" else kind
        say(f"{start} {label}: {finding.message}  [{finding.id}]")
        if kind == "finding" and finding.hint:
            say(f"  {finding.hint}")
    elif kind in _SENTENCES:
        say(f"{start} {_SENTENCES[kind].format_map(data)}")
    sys.stdout.flush()

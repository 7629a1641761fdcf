"""`outl watch`."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from outl_fs.api import watch as watching
from outl_fs.cli.app import App, Command, complete_workspace
from outl_fs.cli.output import answer, field_lines, notify, print_json, say
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system.times import utc_text

if TYPE_CHECKING:
    from outl_fs.watch.watched_folder import Event

_SENTENCES = {
    "watching": "watching {root}, by {mode}",
    "shrunk": "{path} shrank (bytes: {old_size:,} to {size:,}); checking for lost changes",
    "away": "{root} is out of reach; waiting for it",
    "fallback": "looking at {root} by polling, which is slower: {reason}",
    "moved": "moved from {old_root} to {root}",
    "merged": "done: {detail}. To undo: outl undo {backup_id}",
    "merge-failed": "could not settle {path}: {detail}",
    "stopped": "no longer watching {root}",
}
_STATUS_LABELS = {
    "root": "folder",
    "pid": "process",
    "state": "state",
    "mode": "watching by",
    "fallback": "slower because",
    "op_count": "changes",
}


@click.command(cls=Command)
@click.argument("workspaces", nargs=-1, metavar="[FOLDER]...", shell_complete=complete_workspace)
@click.option(
    "--status",
    metavar="FOLDER",
    shell_complete=complete_workspace,
    help="Show what its watcher has found.",
)
@click.option(
    "--stop", metavar="FOLDER", shell_complete=complete_workspace, help="Stop watching it."
)
@click.option(
    "--service", is_flag=True, help="Also send alerts, and keep running. `protect` installs this."
)
@click.pass_obj
def watch(
    app: App, workspaces: tuple[str, ...], status: str | None, stop: str | None, service: bool
) -> int:
    """Report trouble as soon as sync delivers it.

    With no FOLDER it watches all that this device looks after. --json prints one document per line.
    """
    if [bool(workspaces), status is not None, stop is not None, service].count(True) > 1:
        raise click.UsageError("Give only one of FOLDER, --status, --stop and --service.")
    store, locate = DeviceStore(), partial(_locate, app)
    if status is not None:
        reply = watching.status(store, status, locate)
        fields = {label: reply.get(key) or None for key, label in _STATUS_LABELS.items()}
        found = [f"{f['severity']}: {f['message']}  [{f['id']}]" for f in reply["findings"]]
        answer(app, reply, [*field_lines(fields), *found])
    elif stop is not None:
        reply = watching.stop(store, stop, locate)
        answer(app, reply, [f"Process {reply['pid']} no longer watches {reply['root']}."])
    elif service:
        if watching.serve(store, partial(_print_event, app)):
            return _restart()
    else:
        if not workspaces and app.workspace is not None:
            workspaces = (app.workspace,)
        watching.watch(store, workspaces, locate, partial(_print_event, app), _print_skipped)
    return 0


def _restart() -> int:
    """Become the newly installed watcher. On Windows, whatever started this one does that."""
    from outl_fs.catalog.schedulers.windowless import RESTART

    if sys.platform != "win32":
        sys.stdout.flush()
        os.execv(sys.executable, [sys.executable, "-P", "-m", "outl_fs", *sys.argv[1:]])
    return RESTART


def _locate(app: App, word: str) -> Path:
    return app.find_folder(word) or app.require_folder()


def _print_skipped(error: OutlError) -> None:
    notify([error.message])


def _print_event(app: App, event: "Event") -> None:
    kind, entry, details, finding = event
    data = {"event": kind, "at": utc_text(), "ref": entry.ref, "root": entry.root, **details}
    start = f"{data['at']} [{Path(entry.root).name}]"
    if app.as_json:
        print_json(data)
    elif finding:
        label = finding.severity if kind == "finding" else kind
        say(f"{start} {label}: {finding.message}  [{finding.id}]")
        if kind == "finding" and finding.hint:
            say(f"  {finding.hint}")
    elif kind == "alert":
        outcome = "sent" if details["told"] else "could not confirm the delivery of"
        say(f"{start} {outcome} an alert: {details['title']}")
        if details["problem"]:
            say(f"  {details['problem']}")
    elif kind in _SENTENCES:
        say(f"{start} {_SENTENCES[kind].format_map(data)}")
    sys.stdout.flush()

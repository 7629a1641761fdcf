"""`outl workspace move`."""

from pathlib import Path

import click

from outl_fs.cli.app import App, Command
from outl_fs.cli.output import answer, notify
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError


@click.command(cls=Command)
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

"""`outl undo`, and its earlier name `outl restore`."""

import copy
import os

import click

from outl_fs.api import undo as api
from outl_fs.backup.model import Backup
from outl_fs.cli.app import App, Command, complete_backup
from outl_fs.cli.outcome import conclude, outcome_data, print_outcome
from outl_fs.cli.output import notify, print_json, print_table, say
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.repair.engine import Outcome, Status
from outl_fs.system.text import shell_word
from outl_fs.system.times import utc_text


@click.command(cls=Command)
@click.argument("backup_id", metavar="[ID]", required=False, shell_complete=complete_backup)
@click.option("--list", "list_only", is_flag=True, help="List the backups, newest first.")
@click.option("--dry-run", is_flag=True, help="Say what would be put back, and change nothing.")
@click.pass_obj
def undo(app: App, backup_id: str | None, list_only: bool, dry_run: bool) -> int:
    """Undo a command from its backup: that of ID, or else the latest that you ran.

    Inside a folder of notes, commands on other folders are passed over. With -w, only that folder's
    files are put back. Anything that has changed since is left as it is, and named.
    After a rename, links follow the names back, and it exits 1 if a name or a link is left.
    """
    store = DeviceStore()
    folder = None if app.workspace is None else app.find_folder()
    if list_only:
        _list_backups(app, store, *api.list_backups(store, folder))
        return 0
    if backup_id and (os.path.dirname(backup_id) or backup_id.lower().endswith(".md")):
        hint = (
            f"To bring back a note or a folder, run `outl history restore {shell_word(backup_id)}`."
            " `outl undo --list` shows every backup."
        )
        raise OutlError("BACKUP_NOT_FOUND", f"there is no backup {backup_id}", hint)
    # Scripts for release 0.1 rely on `restore` meaning the same in every directory.
    if backup_id is None and folder is None and click.get_current_context().info_name == "undo":
        plan = api.choose_here(store, notify)
    else:
        plan = api.choose(store, backup_id, folder)
    data = {"restored_from": plan.backup.id, "folders": plan.folders, "dry_run": dry_run}
    if not app.as_json:
        where = ", ".join(map(str, plan.folders)) or "this device's own records"
        verb = "Would undo" if dry_run else "Undoing"
        say(f"{verb} `{plan.backup.command}` in {where}, from backup {plan.backup.id}")
    if not dry_run:
        outcome = api.carry_out(store, plan)
        conclude(app, outcome, data)
        return 0 if api.is_undone(plan, outcome) else 1
    _print_preview(app, Outcome(None, api.preview(store, plan)), data)
    return 0


restore = copy.copy(undo)
restore.name = "restore"
restore.help = "The earlier name of `outl undo`. It takes no account of the current directory."


def _print_preview(app: App, preview: Outcome, data: dict[str, object]) -> None:
    if app.as_json:
        print_json({**data, "planned": outcome_data(preview)["actions"]})
        return
    for action in preview.actions:
        if action.status is Status.DONE:
            say(action.detail, mark="  would    ")
    print_outcome(preview, [Status.SKIPPED, Status.FAILED])
    say("Nothing was changed.")


def _describe(backup: Backup) -> dict[str, object]:
    created = utc_text(backup.created)
    return backup._asdict() | {"id": backup.id, "created": created, "folders": [*backup.folders]}


def _list_backups(app: App, store: DeviceStore, backups: list[Backup], notices: list[str]) -> None:
    notify(notices)
    if app.as_json:
        print_json({"backups": [_describe(backup) for backup in backups]})
    elif not backups:
        say(f"No backups in {store.backups.directory}.", err=True)
    else:
        rows = [
            [
                each.id,
                each.origin,
                f"{each.files:,}",
                each.command,
                each.workspace or ", ".join(each.folders) or "-",
            ]
            for each in backups
        ]
        print_table(["Id", "By", "Files", "Command", "Folder"], rows)

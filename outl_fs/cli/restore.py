"""`outl restore`."""

import click

from outl_fs.backup.model import Backup
from outl_fs.cli.app import App, Command
from outl_fs.cli.outcome import conclude
from outl_fs.cli.output import notify, print_json, print_table, say
from outl_fs.device.store import DeviceStore
from outl_fs.repair.undo import restore as restore_backup
from outl_fs.system.times import utc_text


@click.command(cls=Command)
@click.argument("backup_id", metavar="[ID]", required=False)
@click.option("--list", "list_only", is_flag=True, help="List the backups, newest first.")
@click.pass_obj
def restore(app: App, backup_id: str | None, list_only: bool) -> int:
    """Undo a repair: backup ID, or else the latest command that a person ran.

    Anything that has changed since is left as it is, and named.
    """
    store = DeviceStore()
    if list_only:
        _list_backups(app, store)
        return 0
    backup = store.backups.find(backup_id)
    if not app.as_json:
        say(f"Undoing `{backup.command}` from backup {backup.id}")
    return conclude(app, restore_backup(store, backup), {"restored_from": backup.id})


def _describe(backup: Backup) -> dict[str, object]:
    created = utc_text(backup.created)
    return backup._asdict() | {"id": backup.id, "created": created}


def _list_backups(app: App, store: DeviceStore) -> None:
    backups, unreadable = store.backups.survey()
    backups.reverse()
    notify(map(str, unreadable.values()))
    if app.as_json:
        print_json({"backups": [_describe(backup) for backup in backups]})
    elif not backups:
        say(f"No backups in {store.backups.directory}.", err=True)
    else:
        rows = [
            [each.id, each.origin, f"{each.files:,}", each.command, each.workspace or "-"]
            for each in backups
        ]
        print_table(["Id", "By", "Files", "Command", "Folder"], rows)

"""`outl undo` for programs."""

from datetime import UTC, datetime
from pathlib import Path

from outl_fs.api import undo as api
from outl_fs.api.public.arguments import Place, explaining_os_errors, path_meant
from outl_fs.api.public.outcomes import actions_of, backup_id_of
from outl_fs.api.public.results import Backup, Outcome
from outl_fs.backup.model import Origin
from outl_fs.device.store import DeviceStore
from outl_fs.workspace.arguments import require_flags, require_strings


@explaining_os_errors()
def undo(backup_id: str, *, dry_run: bool = False) -> Outcome:
    """Put back what a backup holds. A file that has changed since is left as it is.

    None is refused: it is the `backup_id` of a call that changed nothing, and to undo the latest
    command in its place would reverse something else.
    """
    require_strings(backup_id=backup_id)
    require_flags(dry_run=dry_run)
    store = DeviceStore()
    plan = api.choose(store, backup_id, None)
    if dry_run:
        planned = actions_of(api.preview(store, plan), store.directory, dry_run=True)
        return Outcome(ok=True, actions=planned, backup_id=None, notices=[])
    outcome = api.carry_out(store, plan)
    return Outcome(
        ok=api.is_undone(plan, outcome),
        actions=actions_of(outcome.actions, store.directory),
        backup_id=backup_id_of(outcome),
        notices=[],
    )


@explaining_os_errors()
def list_backups(path: Place | None = None) -> list[Backup]:
    """The readable backups of one folder, or else of all, newest first."""
    folder = None if path is None else path_meant(path, [])
    backups, _ = api.list_backups(DeviceStore(), folder)
    return [
        Backup(
            id=each.id,
            created=datetime.fromtimestamp(each.created, UTC),
            command=each.command,
            is_automatic=each.origin is Origin.AUTOMATIC,
            folders=[Path(root) for root in each.folders or filter(None, [each.workspace])],
        )
        for each in backups
    ]

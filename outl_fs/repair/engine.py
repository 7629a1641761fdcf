"""Carrying out repairs: back up durably, look again, then act."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.model import Backup, Origin
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, Skipped, explain
from outl_fs.repair.model import Repair, RepairKind


class Status(StrEnum):
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"


class Action(NamedTuple):
    kind: RepairKind
    path: str
    status: Status
    detail: str


class Outcome(NamedTuple):
    backup: Backup | None
    actions: list[Action]

    def tally(self, status: Status) -> int:
        return sum(action.status is status for action in self.actions)


def carry_out(
    store: DeviceStore,
    repairs: Sequence[Repair],
    command: str,
    origin: Origin = Origin.PERSON,
    workspace: Path | None = None,
) -> Outcome:
    """Apply repairs under one backup. Whatever needs a backup is not done without it."""
    if not repairs:
        return Outcome(None, [])
    with ExitStack() as held:
        # Locked before the backup, so that the newest backup is that of the latest change.
        if no_lock := _enter(held, store.lock()):
            return Outcome(None, [_failed(repair, no_lock) for repair in repairs])
        backup, no_backup = None, None
        if changes := [change for repair in repairs for change in repair.changes]:
            try:
                backup, _ = store.backups.save(changes, command, origin, workspace)
            except (OSError, OutlError) as error:
                no_backup = f"no backup, so nothing was changed: {explain(error)}"
        actions = [
            _failed(repair, no_backup) if no_backup and repair.changes else _attempt(repair)
            for repair in repairs
        ]
        statuses = {
            done.status for done, each in zip(actions, repairs, strict=True) if each.changes
        }
        if backup and statuses == {Status.SKIPPED}:
            # There is nothing to undo, and this backup would hide the last one that matters.
            with suppress(OSError):
                store.backups.remove(backup.directory)
                backup = None
    return Outcome(backup, actions)


def _enter(held: ExitStack, lock: AbstractContextManager[None]) -> str | None:
    try:
        held.enter_context(lock)
    except (OSError, OutlError) as error:
        return str(explain(error))
    return None


def _failed(repair: Repair, reason: str) -> Action:
    return Action(repair.kind, repair.path, Status.FAILED, reason)


def _attempt(repair: Repair) -> Action:
    try:
        repair.apply()
    except Skipped as reason:
        return Action(repair.kind, repair.path, Status.SKIPPED, str(reason))
    except (OSError, OutlError) as error:
        return _failed(repair, str(explain(error)))
    return Action(repair.kind, repair.path, Status.DONE, repair.description)

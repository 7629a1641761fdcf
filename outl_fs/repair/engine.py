"""Carrying out repairs: back up durably, then let each one look again and act."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.model import Backup, Change, FileChange, Origin
from outl_fs.device import locations
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, Skipped, explain
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.local_copies import LocalCopies
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.system.files import real_path


class Status(StrEnum):
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"


class Action(NamedTuple):
    """What became of one repair."""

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
    """Apply repairs under one backup. Whatever needs a backup is not done without it.

    `workspace` is the folder that the command was run on, if it was just one.
    """
    if not repairs:
        return Outcome(None, [])
    with ExitStack() as held:
        try:
            # Locked before the backup, so that the newest backup is that of the latest change.
            held.enter_context(store.lock())
        except (OSError, OutlError) as error:
            return Outcome(None, [_failed(repair, str(explain(error))) for repair in repairs])
        refusals = _refusals(store, repairs)
        allowed = [repair for number, repair in enumerate(repairs) if number not in refusals]
        backup = None
        try:
            backup = _back_up(store, allowed, command, origin, workspace)
        except (OSError, OutlError) as error:
            refusals = dict.fromkeys(range(len(repairs)), explain(error)) | refusals
        actions = []
        for number, repair in enumerate(repairs):
            if repair.changes and number in refusals:
                reason = f"no backup, so nothing was changed: {refusals[number]}"
                actions.append(_failed(repair, reason))
            else:
                actions.append(attempt(repair))
        if backup and _all_were_skipped(repairs, actions):
            # There is nothing to undo, and this backup would hide the last one that matters.
            with suppress(OSError):
                store.backups.remove(backup.directory)
                backup = None
    return Outcome(backup, actions)


@contextmanager
def backed_up(
    store: DeviceStore, repairs: Sequence[Repair], command: str, workspace: Path
) -> Iterator[Backup | None]:
    """For a command that has more to do between the backup and its repairs.

    Call `attempt` on each inside the block. Raises unless all of them can be backed up.
    """
    if not repairs:
        yield None
        return
    with store.lock():
        if refusals := _refusals(store, repairs):
            raise refusals[min(refusals)]
        yield _back_up(store, repairs, command, Origin.PERSON, workspace)


def require_backup_allowed(store: DeviceStore, folder: Path, file: Path) -> None:
    """Raise now what `backed_up` would raise for a change to this file."""
    store.backups.require_outside(folder)
    _require_text_may_be_kept(store, LocalCopies(store), [FileChange(file, None)], set())


def attempt(repair: Repair) -> Action:
    try:
        repair.apply()
    except Skipped as reason:
        return Action(repair.kind, repair.path, Status.SKIPPED, str(reason))
    except (OSError, OutlError) as error:
        return _failed(repair, str(explain(error)))
    return Action(repair.kind, repair.path, Status.DONE, repair.description)


def _failed(repair: Repair, reason: str) -> Action:
    return Action(repair.kind, repair.path, Status.FAILED, reason)


def _all_were_skipped(repairs: Sequence[Repair], actions: Sequence[Action]) -> bool:
    pairs = zip(repairs, actions, strict=True)
    return all(action.status is Status.SKIPPED for repair, action in pairs if repair.changes)


def _refusals(store: DeviceStore, repairs: Sequence[Repair]) -> dict[int, OutlError]:
    """By position, why a repair may not be backed up. It holds up no other folder's."""
    refusals = {}
    copies = LocalCopies(store)
    outside: set[Path | None] = {None}
    allowed: set[Path] = set()
    for number, repair in enumerate(repairs):
        try:
            if repair.changes and repair.folder not in outside:
                store.backups.require_outside(repair.folder)
                outside.add(repair.folder)
            _require_text_may_be_kept(store, copies, repair.changes, allowed)
        except OutlError as refusal:
            refusals[number] = refusal
    return refusals


def _require_text_may_be_kept(
    store: DeviceStore, copies: LocalCopies, changes: Sequence[Change], allowed: set[Path]
) -> None:
    """`allowed` are the directories that have passed already, and gains those that pass now."""
    for change in changes:
        if not isinstance(change, FileChange) or change.path.parent in allowed:
            continue
        if change.path.is_relative_to(store.state_directory):
            continue
        directory = Path(real_path(change.path.parent))
        if not locations.backup_directory() and not copies.are_allowed(directory):
            private = copies.private_folder_over(directory)
            where = f" for {private}" if private else ""
            raise OutlError(
                "BACKUP_DIR_NEEDED",
                f"local copies are off{where}, and this must back up note text first",
                "Set OUTL_BACKUP_DIR to a folder outside the workspace that may hold it.",
            )
        allowed.add(change.path.parent)


def _back_up(
    store: DeviceStore,
    repairs: Sequence[Repair],
    command: str,
    origin: Origin,
    workspace: Path | None,
) -> Backup | None:
    changes = [change for repair in repairs for change in repair.changes]
    if not changes:
        return None
    known, folders = KnownFolders(store), {}
    roots = {repair.folder for repair in repairs if repair.changes and repair.folder}
    if workspace and not roots:
        roots = {workspace}
    for root in roots:
        # Without its id, a backup only fails to follow the folder through a later move.
        with suppress(OSError, OutlError):
            folder = known.around(root)
            folders[folder.root] = folder.id
    return store.backups.save(changes, command, origin, workspace, folders)[0]

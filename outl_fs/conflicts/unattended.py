"""What `auto-merge` lets the watcher and the scheduled job do, with nobody watching."""

import os
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from outl_fs.backup.model import Origin, digest
from outl_fs.conflicts.automatic import plan_automatic
from outl_fs.conflicts.bases import BaseFinder
from outl_fs.conflicts.finder import ConflictFinder
from outl_fs.conflicts.notes import has_markers
from outl_fs.conflicts.proposals import Proposal, require_sure
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, Skipped
from outl_fs.repair.engine import Outcome
from outl_fs.system.files import lstat

QUIET_SECONDS = 60
_COMMAND = "auto-merge"


def merge_unattended(
    store: DeviceStore, root: Path, reported: Collection[str], ignore: Sequence[str]
) -> tuple[Outcome, float | None]:
    """`reported` are the copies and marked files that the doctor names, and nobody has accepted.

    Also returns in how many seconds a file that was passed over will be quiet enough.
    """
    undone, waits = _undone(store), []

    def approve(proposal: Proposal) -> None:
        note = proposal.note
        require_sure(proposal)
        contents = [side.content for side in note.copy_sides] or [note.present or b""]
        if undone.intersection(map(digest, contents)):
            raise Skipped("someone undid this merge")
        files = [note.path, *(copy.path for copy in note.copies)]
        if (wait := QUIET_SECONDS - min(map(_seconds_quiet, files))) > 0:
            waits.append(wait)
            raise Skipped("it was written just now")

    paths = {Path(os.path.realpath(root), path) for path in reported}
    with ConflictFinder(store) as finder:
        search = finder.under(root, ignore)
        conflicts = [each for each in search.conflicts if each.path in paths]
        marked = sorted(filter(has_markers, paths.difference(each.path for each in conflicts)))
        with BaseFinder(store, search._replace(conflicts=conflicts), marked) as bases:
            plan = plan_automatic(bases, conflicts, marked, approve=approve)
    return plan.carry_out(store, _COMMAND, Origin.AUTOMATIC), min(waits, default=None)


def _seconds_quiet(path: Path) -> float:
    try:
        status = lstat(path)
    except FileNotFoundError:
        return QUIET_SECONDS
    now = time.time()
    # A device whose clock is ahead dates its files in the future.
    return now - (status.st_mtime if status.st_mtime <= now else status.st_ctime)


def _undone(store: DeviceStore) -> set[str | None]:
    """The digests of the files that an undo brought back from a merge."""
    backups = store.backups.survey()[0]
    undone_ids = {backup.undoes for backup in backups}
    digests: set[str | None] = set()
    for backup in backups:
        if backup.id in undone_ids and backup.command.startswith((_COMMAND, "conflicts ")):
            with suppress(OSError, OutlError):
                digests.update(file.before for file in store.backups.files_in(backup))
    return digests

"""Clearing out the device's own leftovers. Nothing here touches a synced folder."""

import sys
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from outl_fs.backup.model import Origin
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import select
from outl_fs.device.gc import is_abandoned
from outl_fs.device.store import HOSTS, DeviceStore
from outl_fs.doctor.diagnose import Report
from outl_fs.errors import OutlError, Skipped
from outl_fs.folders import retention
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.presence import lost_among
from outl_fs.folders.record import KnownFolder
from outl_fs.repair.engine import Outcome, carry_out
from outl_fs.repair.model import Repair, RepairKind, Unattended
from outl_fs.system import locks, patient
from outl_fs.system.files import entries_of

PRUNE_CACHE = RepairKind(
    "prune_cache",
    "delete",
    "deleted",
    "unused index",
    "unused indexes",
    unattended=Unattended.ALWAYS,
)
PRUNE_FOLDER_RECORD = RepairKind(
    "prune_folder_record",
    "erase",
    "erased",
    "record of a deleted folder",
    "records of deleted folders",
    unattended=Unattended.ALWAYS,
)


def do_chores(store: DeviceStore, report: Report, roots_to_keep: Collection[str]) -> Outcome:
    chores = [
        finding.repair
        for area in report.device
        for finding in area.findings
        if finding.repair and finding.repair.kind.unattended is Unattended.ALWAYS
        if finding.details.get("root") not in roots_to_keep
    ]
    chores += _orphaned_caches(store, roots_to_keep)
    # Without the catalog, nothing shows which folders are unlisted. A later run tries again.
    with suppress(OSError, OutlError):
        chores += _expired_records(store)
    return carry_out(store, chores, "maintenance run", Origin.AUTOMATIC)


def _expired_records(store: DeviceStore) -> Iterator[Repair]:
    """Note when each unlisted folder was first found lost, and offer to erase the old ones."""
    now = int(time.time())
    # Proving a folder lost takes a search, so it is done only when something would follow.
    due = [
        folder
        for folder in _unlisted_folders(store)
        if retention.as_lost(folder, now) != folder or _has_expired(folder, now)
    ]
    for recorded in lost_among(store, due):
        folder = retention.as_lost(recorded, now)
        if folder != recorded:
            folder.save()
        if _has_expired(folder, now):
            yield Repair(
                PRUNE_FOLDER_RECORD,
                str(folder.state_directory),
                f"erase the record of {folder.root}",
                partial(retention.expire, store, folder),
            )


def _unlisted_folders(store: DeviceStore) -> list[KnownFolder]:
    """Those with no catalog entry and no witness. The doctor warns before a witness goes."""
    entries = Catalog(store).read(lambda database: select(database, "retired IS NULL"))
    ids = {entry.folder_id for entry in entries}
    roots = {entry.root for entry in entries}
    return [
        folder
        for folder in KnownFolders(store).all()
        if folder.id not in ids and folder.root not in roots and not folder.has_witness
    ]


def _has_expired(folder: KnownFolder, now: int) -> bool:
    expires = retention.expiry(folder)
    return expires is not None and now >= expires


def _orphaned_caches(store: DeviceStore, roots_to_keep: Collection[str]) -> Iterator[Repair]:
    roots = {*roots_to_keep, *(each.root for each in store.bindings() if each.root)}
    in_use = {store.cache_for(root).name for root in roots}
    # Another host's caches cannot be told from orphans, so they get a day's grace.
    is_shared = bool(entries_of(store.directory / HOSTS))
    for entry in entries_of(store.cache_directory):
        cache = Path(entry.path)
        is_orphan = entry.name not in in_use and entry.is_dir(follow_symlinks=False)
        if is_orphan and len(entry.name) == 32 and (not is_shared or is_abandoned(cache)):
            yield Repair(
                PRUNE_CACHE, entry.path, f"delete the cache {cache}", partial(_delete, cache)
            )


def _delete(cache: Path) -> None:
    try:
        with locks.exclusive(cache / "lock", 0):
            # Windows deletes no file that is open, so there the lock has to go afterwards.
            if sys.platform != "win32":
                patient.rmtree(cache)
                return
    except OutlError:
        raise Skipped(f"{cache} is in use") from None
    patient.rmtree(cache)

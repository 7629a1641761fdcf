"""Clearing out the device's own leftovers. Nothing here touches a synced folder."""

import shutil
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from outl_fs.backup.model import Origin
from outl_fs.device.gc import is_abandoned
from outl_fs.device.store import HOSTS, DeviceStore
from outl_fs.doctor.diagnose import Report
from outl_fs.errors import OutlError, Skipped
from outl_fs.repair.engine import Outcome, carry_out
from outl_fs.repair.model import Repair, RepairKind, Unattended
from outl_fs.system import locks
from outl_fs.system.files import entries_of

PRUNE_CACHE = RepairKind(
    "prune_cache",
    "delete",
    "deleted",
    "unused index",
    "unused indexes",
    unattended=Unattended.ALWAYS,
)


def keep_house(store: DeviceStore, report: Report, guarded: Collection[str]) -> Outcome:
    chores = [
        finding.repair
        for area in report.device
        for finding in area.findings
        if finding.repair and finding.repair.kind.unattended is Unattended.ALWAYS
        if finding.details.get("root") not in guarded
    ]
    chores += _orphaned_caches(store, guarded)
    return carry_out(store, chores, "maintenance run", Origin.AUTOMATIC)


def _orphaned_caches(store: DeviceStore, guarded: Collection[str]) -> Iterator[Repair]:
    roots = {*guarded, *(each.root for each in store.bindings() if each.root)}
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
            shutil.rmtree(cache)
    except OutlError:
        raise Skipped(f"{cache} is in use") from None

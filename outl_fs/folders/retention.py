"""How long this device keeps what it has of a folder that was deleted or emptied."""

from outl_fs.device.store import DeviceStore
from outl_fs.errors import Skipped
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.presence import look_at, lost_among
from outl_fs.folders.purge import erase_caches, erase_folder, erase_witness
from outl_fs.folders.record import KnownFolder
from outl_fs.system import patient
from outl_fs.system.times import DAY

KEEP_DAYS = 90
KEEP_SECONDS = KEEP_DAYS * DAY
NOTICE_SECONDS = 14 * DAY
LEAST_NOTICE_SECONDS = 7 * DAY


def as_lost(folder: KnownFolder, now: int) -> KnownFolder:
    """The record as it should be, given that the folder is found lost at this moment."""
    lost_at = folder.lost_at or now
    warned_at = folder.warned_at
    if warned_at is None and now - lost_at >= KEEP_SECONDS - NOTICE_SECONDS:
        warned_at = now
    return folder._replace(lost_at=lost_at, warned_at=warned_at)


def expiry(folder: KnownFolder) -> int | None:
    """When what is kept may go. None until it is time to warn of that."""
    if folder.lost_at is None or folder.warned_at is None:
        return None
    return max(folder.lost_at + KEEP_SECONDS, folder.warned_at + LEAST_NOTICE_SECONDS)


def expire(store: DeviceStore, folder: KnownFolder) -> None:
    """Looks again first, and raises Skipped unless the folder is still lost."""
    if KnownFolders(store).get(folder.id) != folder or not lost_among(store, [folder]):
        raise Skipped(f"{folder.root} is back or out of reach; its copy is kept")
    look = look_at(store, folder.root)
    if look.is_present and look.workspace_id == "":
        # The workspace has gone, but the folder lives on as a plain one.
        patient.rmtree(store.cache_for(folder.root), ignore_errors=True)
        erase_witness(folder)
        folder._replace(workspace_id=None, lost_at=None, warned_at=None).save()
        return
    if not look.is_present:
        erase_caches(store, folder.root, folder)
    erase_folder(store, folder)

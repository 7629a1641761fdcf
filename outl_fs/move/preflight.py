"""What stops a move before it changes anything."""

import os
import shutil
import stat
from pathlib import Path

from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.move import trees
from outl_fs.move.places import nearest_existing
from outl_fs.sync.detect import detect
from outl_fs.sync.placeholders import is_dataless, stands_for
from outl_fs.sync.providers import PROVIDERS
from outl_fs.system.mounts import MountTable

_BLOCK = 4096


def check_places(store: DeviceStore, source: Path, destination: Path) -> None:
    # A bind mount can show the source under another path.
    above = (each for each in (destination, *destination.parents) if each.exists())
    if any(each.samefile(source) for each in above):
        message = f"{destination} is the workspace {source} or lies inside it"
        raise OutlError("INVALID_ARG", message, "Choose a folder outside it.")
    if not destination.parent.is_dir():
        hint = "Check that its drive is mounted, or make that folder."
        raise OutlError("INVALID_ARG", f"there is no folder {destination.parent}", hint)
    if os.path.lexists(destination) and (not destination.is_dir() or trees.children(destination)):
        hint = "Name a folder that is empty or does not exist yet."
        raise OutlError("DESTINATION_NOT_EMPTY", f"{destination} is not an empty folder", hint)
    for ours in (store.directory, store.state_directory, store.cache_directory):
        resolved = Path(os.path.realpath(ours))
        if resolved.is_relative_to(source) or destination.is_relative_to(resolved):
            message = f"the move would involve {ours}, where this device keeps its own records"
            hint = "Keep workspaces and that folder apart."
            raise OutlError("STORE_IN_WORKSPACE", message, hint)


def sync_warning(source: Path) -> str | None:
    found = [f"{PROVIDERS[each.provider].name} syncs {each.root}" for each in detect(source)]
    if not found:
        return None
    return f"{' and '.join(found)}, so moving {source} can delete it on every other device"


def check_downloaded(source: Path) -> None:
    for path, status in trees.walk(source):
        if is_dataless(status) or stands_for(path.name):
            hint = "Have the sync tool download the whole folder, then run the command again."
            raise OutlError("NOT_DOWNLOADED", f"{path} is not downloaded", hint)


def check_copyable(source: Path) -> None:
    for point in map(Path, MountTable().by_point):
        if source in point.parents:
            message = f"another volume is mounted inside the workspace, at {point}"
            raise OutlError("INVALID_ARG", message, "Unmount it first.")
    for path, status in trees.walk(source):
        if stat.S_IFMT(status.st_mode) not in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK):
            message = f"{path} is a pipe, a socket or a device, which cannot be copied"
            raise OutlError("INVALID_ARG", message, "Remove it first.")


def check_space(source: Path, destination: Path) -> None:
    """What an interrupted run has copied needs no room again."""
    needed = _size(source) - _size(destination)
    free = shutil.disk_usage(nearest_existing(destination)).free
    if needed > free:
        message = f"{destination} has {free:,} bytes free, and the move needs {needed:,}"
        raise OutlError("NO_SPACE", message, "Free some space there, or choose another disk.")


def _size(root: Path) -> int:
    return sum(-(-status.st_size // _BLOCK) * _BLOCK for _, status in trees.walk(root))

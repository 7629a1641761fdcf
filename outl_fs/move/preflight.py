"""What is checked and locked before a move changes anything."""

import os
import shutil
import stat
from contextlib import ExitStack
from pathlib import Path

from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.move import trees
from outl_fs.move.places import META, nearest_existing
from outl_fs.sync.detect import detect
from outl_fs.sync.placeholders import is_dataless, not_downloaded, stands_for
from outl_fs.sync.providers import PROVIDERS
from outl_fs.system import locks
from outl_fs.system.attributes import attributes_for
from outl_fs.system.files import is_junction, naming, native_path, plain_path, real_path
from outl_fs.system.markers import is_workspace
from outl_fs.system.mounts import MountTable
from outl_fs.system.text import counted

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
        resolved = Path(real_path(ours))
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
            raise not_downloaded(path)


def check_copyable(source: Path) -> None:
    for point in map(Path, MountTable().by_point):
        if source in point.parents:
            message = f"another volume is mounted inside the workspace, at {point}"
            raise OutlError("INVALID_ARG", message, "Unmount it first.")
    for path, status in trees.walk(source):
        if is_junction(status):
            message = f"{path} is a junction, which cannot be copied to another drive"
            hint = (
                "Remove it with `rmdir`, which keeps what is behind it. Make it again afterwards."
            )
            raise OutlError("INVALID_ARG", message, hint)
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


def broken_links(source: Path, destination: Path) -> list[str]:
    """The symbolic links in the source that work now, and would lead elsewhere after the move."""
    found = []
    for path, status in trees.walk(source):
        if not stat.S_ISLNK(status.st_mode) or not os.path.exists(path):
            continue
        target = plain_path(os.readlink(native_path(path)))
        before = Path(os.path.normpath(path.parent / target))
        if os.path.isabs(target):
            breaks = Path(real_path(before.parent), before.name).is_relative_to(source)
        else:
            wanted = before
            if before.is_relative_to(source):
                wanted = destination / before.relative_to(source)
            moved_link = destination / path.relative_to(source)
            breaks = Path(os.path.normpath(moved_link.parent / target)) != wanted
        if breaks:
            found.append(f"{path.relative_to(source)} -> {target}")
    return sorted(found)


def link_warning(source: Path, destination: Path) -> str | None:
    links = broken_links(source, destination)
    if not links:
        return None
    return f"the move breaks {counted(len(links), 'symbolic link')}: {', '.join(links)}"


def shut_out_others(source: Path, actor: str, held: ExitStack) -> None:
    """Take every lock that another program, outl (Rust) too, would need to write in the source."""
    nested = [path.parent for path, _ in trees.walk(source) if path.name == META]
    paths = {source / META / ".lock"}
    for root in filter(is_workspace, [source, *nested]):
        paths.add(root / META / ".lock")
        paths.update(root.glob("ops/.lock-*"))
    if (source / "ops").is_dir():
        paths.add(source / "ops" / f".lock-{actor}")
    for path in sorted(paths):
        descriptor = locks.open_lock_file(path, attributes_for(path))
        held.callback(os.close, descriptor)
        try:
            with naming(path):
                is_ours = locks.try_lock_readably(descriptor)
        except OSError as error:
            # Where locks do not work, outl (Rust) cannot open the workspace either.
            if error.errno in locks.NO_LOCKS_HERE:
                continue
            raise
        if not is_ours:
            message = f"another program has {source} open: it holds {path}"
            raise OutlError("BUSY", message, "Close it, then run the command again.")

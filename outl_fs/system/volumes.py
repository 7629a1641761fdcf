"""What tells one volume, and one directory on it, from another across remounts.

`st_dev` cannot: it is handed out at mount time, and handed out again.
"""

import ctypes
import functools
import os
import struct
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from outl_fs.system.files import native_path, real_path
from outl_fs.system.mounts import Mount, MountTable
from outl_fs.system.text import short_hash

# On these, f_fsid comes from the UUID (and the subvolume), on old kernels too.
_STABLE_FSID = frozenset({"ext2", "ext3", "ext4", "btrfs", "zfs"})
_STABLE_INODES = _STABLE_FSID | {"xfs", "f2fs", "tmpfs", "apfs", "hfs", "ntfs", "ntfs3", "refs"}
_FS_IOC_GETFSUUID = 0x80111500
_AT_FDCWD, _STATX_BTIME, _STATX_SIZE, _STATX_BTIME_OFFSET = -100, 0x800, 256, 80
_ATTR_VOL_INFO, _ATTR_VOL_UUID = 0x80000000, 0x40000
_BY_UUID = "/dev/disk/by-uuid"


class Volume(NamedTuple):
    id: str | None  # `<kind>:<value>`, or None where the system offers none.
    type: str
    mount: str
    subtree: str

    def may_be(self, other: "Volume") -> bool:
        """False only if the two are known to be different filesystems."""
        if self.id and other.id and self.id.partition(":")[0] == other.id.partition(":")[0]:
            return self.id == other.id
        return self.type == other.type

    def is_mounted_like(self, other: "Volume") -> bool:
        """Whether it may be the same filesystem, showing the same subtree at the same point."""
        return self.may_be(other) and (self.mount, self.subtree) == (other.mount, other.subtree)


class Evidence(NamedTuple):
    """What stays true of a directory when it is renamed or its volume is remounted."""

    volume: Volume
    inode: int | None  # None where inode numbers do not last.
    birth: int | None  # ext4 gives a new directory an old inode, but not an old birth time.
    hint: int | None = None  # A FUSE inode number, which may or may not last.

    def proves(self, other: "Evidence") -> bool:
        """Whether the two are known to be the same directory."""
        return self.inode is not None and other.inode is not None and not self.contradicts(other)

    def contradicts(self, other: "Evidence") -> bool:
        """Whether the two are known to be different directories."""
        for ours, theirs in ((self.inode, other.inode), (self.birth, other.birth)):
            if ours is not None and theirs is not None and ours != theirs:
                return True
        return not self.volume.may_be(other.volume)


class Place(NamedTuple):
    """A directory as it is at this moment."""

    path: str  # With every symlink resolved.
    device: int
    inode: int
    evidence: Evidence

    def is_same_directory(self, other: "Place") -> bool:
        return (self.device, self.inode) == (other.device, other.inode)


def observe_place(path: str, mounts: MountTable | None = None) -> Place:
    path = real_path(path)
    status = os.stat(native_path(path))
    mount = (mounts or MountTable()).holding(path)
    volume = Volume(_volume_id(path, mount, status), mount.type, mount.point, mount.subtree)
    if mount.type in _STABLE_INODES:
        evidence = Evidence(volume, status.st_ino, birth_time_ns(path))
    elif mount.type.partition(".")[0] == "fuse":
        evidence = Evidence(volume, None, None, hint=status.st_ino)
    else:
        evidence = Evidence(volume, None, None)
    return Place(path, status.st_dev, status.st_ino, evidence)


def _volume_id(path: str, mount: Mount, status: os.stat_result) -> str | None:
    if sys.platform == "win32":
        return f"serial:{status.st_dev & 0xFFFFFFFF:x}"
    on_a_device = mount.source.startswith("/dev/")
    if mount.is_served and not on_a_device:
        # The source names the share or the remote. It is hashed, as it may hold a user name.
        return f"source:{short_hash(mount.source)}"
    if sys.platform == "darwin":
        return _uuid_from_attributes(path)
    if mount.type in _STABLE_FSID and (fsid := os.statvfs(path).f_fsid):
        return f"fsid:{fsid:x}"
    uuid = _uuid_from_kernel(path)
    if uuid is None and on_a_device:
        uuid = _uuid_from_udev(mount.source)
    return uuid


def _uuid_from_kernel(path: str) -> str | None:
    if sys.platform == "win32":
        return None
    import fcntl

    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            uuid = fcntl.ioctl(descriptor, _FS_IOC_GETFSUUID, bytes(17))[1:]
        finally:
            os.close(descriptor)
        if any(uuid):
            return f"uuid:{uuid.hex()}"
    return None


def _uuid_from_udev(source: str) -> str | None:
    with suppress(OSError):
        device = real_path(source)
        for name in os.listdir(_BY_UUID):
            if real_path(f"{_BY_UUID}/{name}") == device:
                return f"udev:{short_hash(name)}"
    return None


def _uuid_from_attributes(path: str) -> str | None:
    request = struct.pack("HH5I", 5, 0, 0, _ATTR_VOL_INFO | _ATTR_VOL_UUID, 0, 0, 0)
    answer = ctypes.create_string_buffer(20)
    size = ctypes.c_size_t(len(answer))
    failed = ctypes.CDLL(None).getattrlist(os.fsencode(path), request, answer, size, 0)
    uuid = answer.raw[4:]
    if failed or not any(uuid):
        return None
    return f"uuid:{uuid.hex()}"


@functools.cache
def _statx() -> Any:
    return getattr(ctypes.CDLL(None), "statx", None)


def birth_time_ns(path: str) -> int | None:
    # macOS and Windows let programs set a birth time, and do not reuse inode numbers.
    statx = _statx() if sys.platform == "linux" else None
    answer = ctypes.create_string_buffer(_STATX_SIZE)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, answer):
        return None
    if not struct.unpack_from("I", answer)[0] & _STATX_BTIME:
        return None
    seconds, nanoseconds = struct.unpack_from("qI", answer, _STATX_BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds)

"""The mount table. Reading it touches no mount, so it answers even when one has hung."""

import functools
import os
import re
import sys
from typing import NamedTuple

SHARE_PREFIX = "\\\\"  # Windows reaches a share by its name, so no table lists it.
_SHARE = "smbfs"
_NETWORK_TYPES = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "webdav", "9p", "ceph"}
)


class Mount(NamedTuple):
    point: str
    type: str
    source: str = ""
    subtree: str = "/"  # The part of the filesystem that is shown: a bind mount or a subvolume.

    @property
    def is_network(self) -> bool:
        return self.type in _NETWORK_TYPES

    @property
    def is_served(self) -> bool:
        """Whether a server or a FUSE program is behind it, so it may hang or send no events."""
        return self.is_network or "fuse" in self.type or self.type == "autofs"


class MountTable:
    def __init__(self) -> None:
        try:
            mounts = _read_mounts()
        except OSError:
            mounts = []
        # Of several mounts on one point, the last is on top.
        self.by_point = {mount.point: mount for mount in mounts}

    def holding(self, path: str) -> Mount:
        """The mount that a resolved path lies in."""
        while path not in self.by_point:
            above = os.path.dirname(path)
            if above == path:
                return Mount(path, _SHARE if path.startswith(SHARE_PREFIX) else "unknown")
            path = above
        if sys.platform == "win32" and not self.by_point[path].type:
            from outl_fs.system.windows import filesystem_of

            # Only now, since asking wakes a disk that sleeps.
            self.by_point[path] = self.by_point[path]._replace(type=filesystem_of(path))
        return self.by_point[path]


def _read_mounts() -> list[Mount]:
    if sys.platform == "linux":
        return _from_mountinfo()
    if sys.platform == "win32":
        from outl_fs.system.windows import drives

        # psutil would ask each mapped share for its type, and wait for one that has hung.
        return [Mount(root, _SHARE if is_share else "", root) for root, is_share in drives()]
    return _from_psutil()


def _unescaped(field: bytes) -> str:
    if b"\\" in field:
        field = re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), field)
    return os.fsdecode(field)


def _from_mountinfo() -> list[Mount]:
    # Read directly, because psutil does not say which subtree a bind mount shows.
    with open("/proc/self/mountinfo", "rb") as file:
        return _parse_mountinfo(file.read())


@functools.lru_cache(maxsize=1)
def _parse_mountinfo(content: bytes) -> list[Mount]:
    mounts = []
    for line in content.split(b"\n"):
        if not line:
            continue
        fields = line.split(b" ")
        subtree, point = fields[3:5]
        separator = fields.index(b"-", 6)
        kind, source = fields[separator + 1 : separator + 3]
        mounts.append(Mount(*map(_unescaped, (point, kind, source, subtree))))
    return mounts


def _from_psutil() -> list[Mount]:
    import psutil  # Linux does not need it.

    partitions = psutil.disk_partitions(all=True)
    return [Mount(each.mountpoint, each.fstype.lower(), each.device) for each in partitions]

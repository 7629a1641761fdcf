"""A file's mode, owner, time and extended attributes: reading them and putting them back."""

import os
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.system.files import lstat, native_path


class Attributes(NamedTuple):
    """What to give a new file. None leaves the system's default."""

    mode: int | None = None
    owner: tuple[int, int] | None = None
    mtime_ns: int | None = None
    xattrs: tuple[tuple[str, bytes], ...] = ()


PRIVATE = Attributes(mode=0o600)
# FAT, and some sync tools, cannot tell closer times apart.
_CLEARLY_LATER_NS = 2 * 10**9

if sys.platform == "linux":
    from os import getxattr, listxattr, setxattr
elif sys.platform == "darwin":
    from xattr import getxattr, listxattr, setxattr


def read_xattrs(path: Path) -> dict[str, bytes]:
    """Every extended attribute that can be read. Many filesystems have none to give."""
    found: dict[str, bytes] = {}
    if sys.platform == "linux" or sys.platform == "darwin":
        with suppress(OSError):
            for name in listxattr(os.fspath(path)):
                with suppress(OSError):
                    found[name] = getxattr(os.fspath(path), name)
    return found


def read_attributes(path: Path) -> Attributes:
    status = lstat(path)
    return Attributes(
        stat.S_IMODE(status.st_mode),
        (status.st_uid, status.st_gid),
        status.st_mtime_ns,
        tuple(read_xattrs(path).items()),
    )


def attributes_for(path: Path) -> Attributes:
    """What a file written in a user's folder should have, so that sync can still read it."""
    with suppress(FileNotFoundError):
        if not stat.S_ISLNK(lstat(path).st_mode):
            return read_attributes(path)._replace(mtime_ns=None)
    if sys.platform != "win32" and os.geteuid() == 0:
        folder = path.parent.stat()
        return Attributes(owner=(folder.st_uid, folder.st_gid))
    return Attributes()


def attributes_to_supersede(path: Path) -> Attributes:
    """For a file that replaces this one, and must win where sync goes by the later time."""
    mtime_ns = max(time.time_ns(), lstat(path).st_mtime_ns + _CLEARLY_LATER_NS)
    return attributes_for(path)._replace(mtime_ns=mtime_ns)


def apply_attributes_by_name(path: Path, attributes: Attributes) -> None:
    """For Windows, which takes a time and "read-only" by name, once the file is closed."""
    if attributes.mtime_ns is not None:
        with suppress(OSError):
            os.utime(native_path(path), ns=(attributes.mtime_ns, attributes.mtime_ns))
    if attributes.mode is not None and not attributes.mode & stat.S_IWRITE:
        with suppress(OSError):
            os.chmod(native_path(path), attributes.mode)


def apply_attributes(descriptor: int, attributes: Attributes) -> None:
    """Set what this user may set and this filesystem can hold; the content matters more."""
    if sys.platform == "win32":
        return
    if attributes.owner is not None:
        user, group = attributes.owner
        with suppress(OSError):
            os.fchown(descriptor, user if os.geteuid() == 0 else -1, group)
    if sys.platform == "linux" or sys.platform == "darwin":
        for name, value in attributes.xattrs:
            with suppress(OSError):
                setxattr(descriptor, name, value)
    if attributes.mode is not None:
        with suppress(OSError):
            os.fchmod(descriptor, attributes.mode)
    if attributes.mtime_ns is not None:
        with suppress(OSError):
            os.utime(descriptor, ns=(attributes.mtime_ns, attributes.mtime_ns))

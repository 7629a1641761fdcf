"""Reading files that may be anything: missing, a FIFO, a link, in the cloud, or far too large.

`lstat`, `fstat`, `open_descriptor` and `real_path` are the system's own calls, except on Windows.
Use them for a user's files, and pass `native_path` of such a file to any other call.
"""

import errno
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader

from outl_fs.errors import cause_of, means_not_downloaded

AnyPath = str | os.PathLike[str]

NO_FOLLOW: int = getattr(os, "O_NOFOLLOW", 0)
# Without O_NONBLOCK, opening a FIFO waits for a peer forever.
OPEN_FLAGS: int = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
LOST_AND_FOUND = "lost+found"
_COARSE_NS = 10_000_000
_SETTLING_NS = 2_500_000_000
_SF_DATALESS = 0x40000000
_RECALL_ON_ACCESS_OR_OPEN_OR_OFFLINE = 0x400000 | 0x40000 | 0x1000
_JUNCTION_TAG = 0xA0000003

# Elsewhere a file that is not downloaded has another name, so reading under its own is harmless.
HAS_DATALESS_FILES = sys.platform in ("darwin", "win32")
# Even looking for a name in such a folder fetches it.
HAS_DATALESS_FOLDERS = sys.platform == "darwin"

if sys.platform == "win32":
    from outl_fs.system import windows

    lstat, fstat, open_descriptor = windows.lstat, windows.fstat, windows.open_descriptor
    real_path, plain_path, native_path = windows.real_path, windows.plain_path, windows.native_path
else:
    lstat, fstat, open_descriptor = os.lstat, os.fstat, os.open
    real_path, plain_path, native_path = os.path.realpath, os.fspath, os.fspath


def absolute_path(path: AnyPath) -> str:
    return os.path.abspath(plain_path(os.fspath(path)))


@contextmanager
def naming(path: AnyPath) -> Iterator[None]:
    """Make any OSError name `path`, rather than no file at all or a scratch file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, cause_of(error), os.fspath(path)) from error


def status_of(path: AnyPath) -> os.stat_result | None:
    """`lstat`, or None only when the system says that nothing is there."""
    if HAS_DATALESS_FOLDERS and is_in_dataless_folder(path):
        raise _not_downloaded(path)
    try:
        return lstat(path)
    except FileNotFoundError:
        return None


def is_junction(status: os.stat_result) -> bool:
    return getattr(status, "st_reparse_tag", 0) == _JUNCTION_TAG


def is_link(path: AnyPath) -> bool:
    """Whether it is a symbolic link or a junction."""
    try:
        status = status_of(path)
    except (OSError, ValueError):
        return False
    return status is not None and stat.S_ISLNK(status.st_mode)


def is_folder(entry: os.DirEntry[str]) -> bool:
    """Whether it is a folder to walk into, and no link or junction to one."""
    if not entry.is_dir(follow_symlinks=False):
        return False
    return sys.platform != "win32" or not is_junction(entry.stat(follow_symlinks=False))


def has_dataless_flag(status: os.stat_result) -> bool:
    return bool(
        getattr(status, "st_flags", 0) & _SF_DATALESS
        or getattr(status, "st_file_attributes", 0) & _RECALL_ON_ACCESS_OR_OPEN_OR_OFFLINE
    )


def is_in_dataless_folder(path: AnyPath) -> bool:
    """Whether a folder above is only in the cloud. Looks from the top, so as to fetch none."""
    if not HAS_DATALESS_FOLDERS:
        return False
    folder = ""
    for name in os.path.abspath(path).split("/")[1:-1]:
        folder += f"/{name}"
        try:
            if has_dataless_flag(os.stat(folder)):
                return True
        except OSError as error:
            return means_not_downloaded(error)
    return False


def _not_downloaded(path: AnyPath) -> OSError:
    return OSError(errno.EDEADLK, "Not downloaded", os.fspath(path))


def scandir(directory: AnyPath) -> "os._ScandirIterator[str]":
    """`os.scandir`, except that it fetches no folder from the cloud."""
    if HAS_DATALESS_FOLDERS and is_in_dataless_folder(os.path.join(directory, "entry")):
        raise _not_downloaded(directory)
    return os.scandir(native_path(directory))


def signature(status: os.stat_result) -> str:
    """Text that differs after any change to the file, since no program can put a ctime back.

    It is empty for a file that has just changed on a filesystem with coarse timestamps, where a
    second change within the same tick would not show.
    """
    if is_unsettled(status):
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def is_unsettled(status: os.stat_result) -> bool:
    """Whether a file changed within the present tick of a coarse clock."""
    changed = status.st_ctime_ns
    return changed % _COARSE_NS == 0 and abs(time.time_ns() - changed) < _SETTLING_NS


def entries_of(directory: AnyPath) -> list[os.DirEntry[str]]:
    """A directory's entries by name; none if the directory does not exist."""
    try:
        with scandir(directory) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except FileNotFoundError:
        return []


def holds_nothing(directory: AnyPath) -> bool:
    """Whether a directory is as empty as a fresh volume. A failure to list it is raised."""
    with scandir(directory) as entries:
        return all(each.name == LOST_AND_FOUND for each in entries)


def _look_before_opening(path: AnyPath, follow: bool) -> None:
    """Opening would fetch a file from the cloud. Windows also cannot be told to refuse a link."""
    if is_in_dataless_folder(path):
        raise _not_downloaded(path)
    status = os.stat(native_path(path), follow_symlinks=follow)
    if has_dataless_flag(status):
        raise _not_downloaded(path)
    if stat.S_ISLNK(status.st_mode) or is_junction(status):
        raise OSError(errno.ELOOP, "A link is not followed", os.fspath(path))
    if stat.S_ISDIR(status.st_mode):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))


def _open_regular(path: AnyPath, follow: bool) -> tuple[int, os.stat_result]:
    if HAS_DATALESS_FILES:
        _look_before_opening(path, follow)
    flags = os.O_RDONLY | OPEN_FLAGS
    if not follow:
        flags |= NO_FOLLOW
    descriptor = open_descriptor(path, flags)
    try:
        status = fstat(descriptor)
        if stat.S_ISDIR(status.st_mode):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "Not a regular file", os.fspath(path))
    except OSError:
        os.close(descriptor)
        raise
    return descriptor, status


def open_regular(path: AnyPath) -> BufferedReader:
    """Open a regular file for reading, refusing a symlink and anything special."""
    return open(_open_regular(path, follow=False)[0], "rb")


def read_with_status(
    path: AnyPath, limit: int, *, follow: bool = False
) -> tuple[bytes, os.stat_result]:
    descriptor, status = _open_regular(path, follow)
    try:
        if status.st_size > limit:
            raise OSError(errno.EFBIG, f"Larger than the limit of {limit:,} bytes")
        content = os.read(descriptor, status.st_size + 1)
        while len(content) != status.st_size and (more := os.read(descriptor, 1 << 16)):
            content += more
        return content, status
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    finally:
        os.close(descriptor)


def read_file(path: AnyPath, limit: int, *, follow: bool = False) -> bytes | None:
    """A regular file's bytes, or None if it does not exist. Any other failure is raised."""
    try:
        return read_with_status(path, limit, follow=follow)[0]
    except FileNotFoundError:
        return None


def space_used(directory: AnyPath) -> int:
    """The bytes in the files under a directory, as far as they can be listed."""
    total, pending = 0, [directory]
    while pending:
        with suppress(OSError):
            for entry in entries_of(pending.pop()):
                if is_folder(entry):
                    pending.append(entry.path)
                elif status := status_of(entry.path):
                    total += status.st_size
    return total

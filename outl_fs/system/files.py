"""Reading files that may be anything: missing, a FIFO, a symlink, or far too large."""

import errno
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader

from outl_fs.errors import cause_of

AnyPath = str | os.PathLike[str]

NO_FOLLOW: int = getattr(os, "O_NOFOLLOW", 0)
# Without O_NONBLOCK, opening a FIFO waits for a peer forever.
OPEN_FLAGS: int = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
LOST_AND_FOUND = "lost+found"
_COARSE_NS = 10_000_000
_SETTLING_NS = 2_500_000_000


@contextmanager
def naming(path: AnyPath) -> Iterator[None]:
    """Make any OSError name `path`, rather than no file at all or a scratch file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, cause_of(error), os.fspath(path)) from error


def status_of(path: AnyPath) -> os.stat_result | None:
    """`lstat`, or None only when the system says that nothing is there."""
    try:
        return os.lstat(path)
    except FileNotFoundError:
        return None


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
        with os.scandir(directory) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except FileNotFoundError:
        return []


def holds_nothing(directory: AnyPath) -> bool:
    """Whether a directory is as empty as a fresh volume. A failure to list it is raised."""
    with os.scandir(directory) as entries:
        return all(each.name == LOST_AND_FOUND for each in entries)


def _open_regular(path: AnyPath, follow: bool) -> tuple[int, os.stat_result]:
    flags = os.O_RDONLY | OPEN_FLAGS
    if not follow:
        flags |= NO_FOLLOW
    descriptor = os.open(path, flags)
    try:
        status = os.fstat(descriptor)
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
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                elif status := status_of(entry.path):
                    total += status.st_size
    return total

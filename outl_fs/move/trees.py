"""Listing a tree, telling whether two entries are equal, and deleting only chosen ones."""

import errno
import hashlib
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from outl_fs.system.files import LOST_AND_FOUND, entries_of, naming, open_regular, status_of

FOLDER = "folder"


def children(folder: Path) -> list[Path]:
    """A volume's own `lost+found` belongs to no workspace."""
    return [
        Path(each.path)
        for each in entries_of(folder)
        if each.name != LOST_AND_FOUND or not os.path.ismount(folder)
    ]


def walk(root: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Everything below `root`, a folder before its contents. Links are not followed."""
    pending = [root]
    while pending:
        for path in children(pending.pop()):
            if status := status_of(path):
                yield path, status
                if stat.S_ISDIR(status.st_mode):
                    pending.append(path)


def fingerprint(path: Path, *, from_disk: bool = False) -> str | None:
    """Equal for equal contents. None if nothing is there, or nothing that can be copied."""
    with suppress(FileNotFoundError, NotADirectoryError):
        mode = path.lstat().st_mode
        if stat.S_ISDIR(mode):
            return FOLDER
        if stat.S_ISLNK(mode):
            return f"link {os.readlink(path)}"
        if stat.S_ISREG(mode):
            with naming(path), open_regular(path) as file:
                if sys.platform == "linux" and from_disk:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                return f"file {hashlib.file_digest(file, 'sha256').hexdigest()}"
    return None


def make_writable(folder: Path) -> None:
    if not os.access(folder, os.W_OK):
        with suppress(OSError):
            folder.chmod(stat.S_IMODE(folder.lstat().st_mode) | stat.S_IRWXU)


def remove_if_empty(folder: Path) -> bool:
    try:
        folder.rmdir()
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTEMPTY, errno.EEXIST, errno.EBUSY):
            raise
        return error.errno == errno.ENOENT
    return True


def delete_where(root: Path, may_go: Callable[[Path], bool]) -> list[Path]:
    """Returns what was kept, apart from folders that are only kept for their contents."""
    kept = []
    for path, _ in reversed(list(walk(root))):
        before = status_of(path)
        if before is None:
            continue
        if not may_go(path) or _changed(path, before):
            if not stat.S_ISDIR(before.st_mode) or not children(path):
                kept.append(path)
            continue
        make_writable(path.parent)
        if stat.S_ISDIR(before.st_mode):
            remove_if_empty(path)
        else:
            path.unlink(missing_ok=True)
    return sorted(kept)


def _changed(path: Path, before: os.stat_result) -> bool:
    now = status_of(path) or before
    return (now.st_size, now.st_ctime_ns) != (before.st_size, before.st_ctime_ns)

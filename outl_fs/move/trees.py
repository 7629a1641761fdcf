"""The tree that a move takes: listing it, fingerprinting it, and deleting only chosen parts."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from outl_fs.system import patient
from outl_fs.system.files import LOST_AND_FOUND, lstat, native_path, status_of
from outl_fs.system.trees import Node, children_of, sha256_of, walk_tree

FOLDER = "folder"


def children(folder: Path) -> list[Path]:
    """What is in a folder, except a volume's own `lost+found`."""
    return [
        path
        for path in children_of(folder)
        if path.name != LOST_AND_FOUND or not os.path.ismount(folder)
    ]


def walk(root: Path) -> Iterator[Node]:
    """Everything below `root` that a move takes, a folder before its contents."""
    return walk_tree(root, children)


def fingerprint(path: Path, *, from_disk: bool = False) -> str | None:
    """Equal for equal contents. None if nothing is there, or nothing that can be copied."""
    with suppress(FileNotFoundError, NotADirectoryError):
        mode = lstat(path).st_mode
        if stat.S_ISDIR(mode):
            return FOLDER
        if stat.S_ISLNK(mode):
            return f"link {os.readlink(native_path(path))}"
        if stat.S_ISREG(mode):
            return f"file {sha256_of(path, from_disk=from_disk)}"
    return None


def make_writable(folder: Path) -> None:
    if not os.access(folder, os.W_OK):
        with suppress(OSError):
            folder.chmod(stat.S_IMODE(lstat(folder).st_mode) | stat.S_IRWXU)


def remove_if_empty(folder: Path) -> bool:
    try:
        patient.rmdir(folder)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTEMPTY, errno.EEXIST, errno.EBUSY):
            raise
        return error.errno == errno.ENOENT
    return True


def delete_where(root: Path, may_go: Callable[[Path], bool]) -> list[Path]:
    """Delete what may go. Returns what was kept, except folders kept for their contents."""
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
            patient.unlink(path, missing_ok=True)
    return sorted(kept)


def _changed(path: Path, before: os.stat_result) -> bool:
    now = status_of(path) or before
    return (now.st_size, now.st_ctime_ns) != (before.st_size, before.st_ctime_ns)

"""Giving a file or a folder another path, without ever replacing what is there."""

import errno
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from outl_fs.errors import Skipped
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.system import patient
from outl_fs.system.durable import sync_directory
from outl_fs.system.files import real_path, status_of
from outl_fs.system.text import folded, short_hash

_AT_FDCWD = -100
_RENAME_NOREPLACE = 1  # Linux
_RENAME_EXCL = 4  # macOS
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)


def path_after(moves: Mapping[str, str], path: str) -> str:
    """Where a path leads once the moves are made, deepest first. Parts are joined by slashes."""
    parent, slash, name = moves.get(path, path).rpartition("/")
    if not parent:
        return slash + name
    return f"{path_after(moves, parent)}/{name}"


def is_respelling(source: Path, destination: Path) -> bool:
    """Whether the two differ only by case or Unicode form, so that some drives see one name."""
    return source.parent == destination.parent and folded(source.name) == folded(destination.name)


def third_name(path: Path) -> Path:
    """Where a file waits between two spellings. It is the same for both, and on every run."""
    return path.with_name(f"outl-renaming-{short_hash(folded(path.name))[:12]}")


def is_there(path: Path, other: Path) -> bool:
    """Whether something is at `path`, and is not just `other` under another spelling."""
    if status_of(path) is None:
        return False
    return not is_respelling(path, other) or path.name in os.listdir(path.parent)


def require_movable(source: Path, destination: Path) -> Path:
    """Where the file is now: at `source`, or at the third name that a killed run left it under."""
    for folder in (source.parent, destination.parent):
        if Path(real_path(folder)) != folder:
            raise Skipped(f"a symbolic link now leads {folder} elsewhere, and is not followed")
    if is_there(destination, source) or (
        not is_respelling(source, destination) and is_not_downloaded(destination)
    ):
        raise Skipped(f"{destination} is taken, so {source} was left as it is")
    if status_of(source):
        return source
    if is_respelling(source, destination) and status_of(third_name(source)):
        return third_name(source)
    raise Skipped(f"{source} is no longer there")


def move(source: Path, destination: Path) -> None:
    present = require_movable(source, destination)
    if present == source and is_respelling(source, destination):
        present = third_name(source)
        _rename(source, present)
    _rename(present, destination)


def _rename(source: Path, destination: Path) -> None:
    code = _rename_exclusively(os.fsencode(source), os.fsencode(destination))
    if code in _UNSUPPORTED:
        code = errno.EEXIST if status_of(destination) else 0
        if not code:
            patient.rename(source, destination)
    if code:
        raise OSError(code, os.strerror(code), str(destination))
    for folder in dict.fromkeys((destination.parent, source.parent)):
        sync_directory(folder)


def _rename_exclusively(source: bytes, destination: bytes) -> int:
    """The errno, or 0. A plain rename would replace a file that sync has just delivered."""
    if sys.platform == "win32":
        return errno.ENOSYS  # There a plain rename never replaces.
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    if hasattr(libc, "renameat2"):
        failed = libc.renameat2(_AT_FDCWD, source, _AT_FDCWD, destination, _RENAME_NOREPLACE)
    elif hasattr(libc, "renamex_np"):
        failed = libc.renamex_np(source, destination, _RENAME_EXCL)
    else:
        return errno.ENOSYS
    return ctypes.get_errno() if failed else 0

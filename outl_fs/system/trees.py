"""Walking, comparing and removing directory trees. Links and junctions are never followed.

Nothing here recurses. `os.walk` and `shutil.rmtree` do in some versions of Python, and then fail
about 1,000 folders down, so they are only for trees whose shape outl-fs decides.
"""

import hashlib
import os
import stat
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from outl_fs.system import patient
from outl_fs.system.files import entries_of, naming, open_regular, scandir, status_of

_PIECE = 1 << 20


class Node(NamedTuple):
    path: Path
    status: os.stat_result

    @property
    def is_directory(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)


def children_of(directory: Path) -> list[Path]:
    return [directory / entry.name for entry in entries_of(directory)]


def walk_tree(root: Path, children: Callable[[Path], list[Path]] = children_of) -> Iterator[Node]:
    """Everything below `root`. A directory is listed only after it has been yielded."""
    pending = [root]
    while pending:
        for path in children(pending.pop()):
            if status := status_of(path):
                node = Node(path, status)
                yield node
                if node.is_directory:
                    pending.append(path)


def whole_tree(path: Path) -> Iterator[Node]:
    """A file, or a directory and everything below it. Nothing if `path` does not exist."""
    if status := status_of(path):
        top = Node(path, status)
        yield top
        if top.is_directory:
            yield from walk_tree(path)


def pair_trees(left: Path, right: Path) -> Iterator[tuple[Node | None, Node | None]]:
    """What two trees hold under each name, with None for the side that lacks it.

    A directory is entered after it has been yielded, and only if both sides have it.
    """
    pending = [(left, right)]
    while pending:
        one, other = map(_node_at, pending.pop())
        if one or other:
            yield one, other
        if one and other and one.is_directory and other.is_directory:
            left_names, right_names = _names_in(one.path), _names_in(other.path)
            for name in sorted(left_names | right_names):
                # Names are compared as listed, even on a volume that ignores case.
                if name not in right_names:
                    yield _node_at(one.path / name), None
                elif name not in left_names:
                    yield None, _node_at(other.path / name)
                else:
                    pending.append((one.path / name, other.path / name))


def _names_in(directory: Path) -> set[str]:
    with scandir(directory) as entries:
        return {entry.name for entry in entries}


def _node_at(path: Path) -> Node | None:
    status = status_of(path)
    return Node(path, status) if status else None


def have_equal_bytes(one: Path, other: Path) -> bool:
    with open_regular(one) as first, open_regular(other) as second:
        while piece := first.read(_PIECE):
            if piece != second.read(_PIECE):
                return False
        return not second.read(1)


def sha256_of(path: Path, *, from_disk: bool = False) -> str:
    """Hash a regular file. `from_disk` bypasses the page cache, where the system allows."""
    with naming(path), open_regular(path) as file:
        if sys.platform == "linux" and from_disk:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return hashlib.file_digest(file, "sha256").hexdigest()


def remove_tree(path: Path) -> None:
    for node in reversed(list(whole_tree(path))):
        if node.is_directory:
            patient.rmdir(node.path)
        else:
            patient.unlink(node.path)

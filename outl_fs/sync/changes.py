"""What happened to a folder's files between two scans. Paths are relative to the folder."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct


class FileState(NamedTuple):
    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int


class Added(Struct, frozen=True):
    path: str
    after: FileState


class Changed(Struct, frozen=True):
    """The file may hold other bytes.

    The states are equal if timestamps were too coarse at the last scan to rule out a change.
    """

    path: str
    before: FileState
    after: FileState


class Moved(Struct, frozen=True):
    """The file that was at `old_path` is at `path`, with the same inode, size and mtime."""

    path: str
    old_path: str
    before: FileState
    after: FileState


class Removed(Struct, frozen=True):
    path: str
    before: FileState


Change = Added | Changed | Moved | Removed


class Difference(NamedTuple):
    """One path at two scans. A state is None where the path held no file."""

    path: str
    before: FileState | None
    after: FileState | None


def _identity(state: FileState) -> tuple[int, int, int]:
    """What a rename leaves alone."""
    return state.inode, state.size, state.mtime_ns


def changes_from(differences: Iterable[Difference]) -> list[Change]:
    """Explain the differences: removals, moves, edits, then additions, each sorted by path.

    A path can come twice. A file that another was moved over is Removed, and a new file at the
    place of one that moved away is Added.
    """
    left: dict[str, FileState] = {}
    arrived: dict[str, FileState] = {}
    changed = []
    for path, before, after in differences:
        if before and after and _identity(before) == _identity(after):
            changed.append(Changed(path, before, after))
            continue
        if before:
            left[path] = before
        if after:
            arrived[path] = after

    moved = _find_moves(left, arrived)
    for move in moved:
        del left[move.old_path], arrived[move.path]
    for path in left.keys() & arrived.keys():
        changed.append(Changed(path, left.pop(path), arrived.pop(path)))
    changed.sort(key=lambda change: change.path)
    removed = [Removed(path, left[path]) for path in sorted(left)]
    added = [Added(path, arrived[path]) for path in sorted(arrived)]
    return [*removed, *moved, *changed, *added]


def _find_moves(left: dict[str, FileState], arrived: dict[str, FileState]) -> list[Moved]:
    # Hard links share an identity, so one identity can have several paths.
    old_paths: dict[tuple[int, int, int], list[str]] = {}
    for path in sorted(left, reverse=True):
        # A filesystem without inodes gives 0 for every file.
        if left[path].inode != 0:
            old_paths.setdefault(_identity(left[path]), []).append(path)
    moves = []
    for path in sorted(arrived):
        if candidates := old_paths.get(_identity(arrived[path])):
            old_path = candidates.pop()
            moves.append(Moved(path, old_path, left[old_path], arrived[path]))
    return moves

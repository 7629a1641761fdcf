"""Looking at the place where a root should be. Other modules judge the observation."""

import os
import stat
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from functools import partial
from pathlib import Path
from typing import NamedTuple

from outl_fs.errors import cause_of
from outl_fs.system.files import is_folder, lstat, scandir, status_of
from outl_fs.system.markers import id_at
from outl_fs.system.mounts import MountTable
from outl_fs.system.volumes import Evidence, Place, observe_place

_SEARCH_FOLDERS = 5_000
# A slow search must not be taken for a hung mount, which would make a deleted folder look away.
_SEARCH_SECONDS = 30


class PathState(Enum):
    PRESENT = "present"
    ABSENT = "absent"  # The parent folder answered, and has no such entry.
    NO_PARENT = "no parent"  # Not there, but an unplugged drive would look the same.
    UNKNOWN = "unknown"


class Observation(NamedTuple):
    state: PathState
    doubt: str = ""  # Why the state is unknown.
    place: Place | None = None  # The root, or its parent if the root is absent.
    parent_has_entries: bool = False
    workspace_id: str | None = None  # Empty if it is no workspace; None if that is not known.
    link_in: Place | None = None  # If the root is now a symlink, the folder that holds the link.
    above: Place | None = None  # With no parent, the nearest folder above that exists.


def _unknown(doubt: str) -> Observation:
    return Observation(PathState.UNKNOWN, doubt)


class RootObserver:
    """Looks with no time limit, so use it only on roots that have just answered `observe_roots`."""

    def __init__(self) -> None:
        self._mounts = MountTable()
        self._parents: dict[tuple[str, int, int, int, int], Observation] = {}

    def look_at(self, root: str) -> Observation:
        if not os.path.isabs(root):
            return _unknown("its root is a relative path")
        root = root.rstrip(os.sep)
        if root == os.path.splitdrive(root)[0]:
            root += os.sep
        try:
            try:
                is_a_link = stat.S_ISLNK(lstat(root).st_mode)
            except FileNotFoundError:
                return self._look_at_parent(root)
            if is_a_link:
                os.stat(root)
            place = observe_place(root, self._mounts)
            link_in = observe_place(os.path.dirname(root), self._mounts) if is_a_link else None
        except FileNotFoundError:
            return _unknown("its root is a link to something that is not there, perhaps unplugged")
        except OSError as error:
            return _unknown(f"its root cannot be examined ({cause_of(error)})")
        except ValueError:
            return _unknown("its root is not a valid path")
        return Observation(PathState.PRESENT, "", place, True, _workspace_id_at(root), link_in)

    def _look_at_parent(self, root: str) -> Observation:
        parent, _, name = root.rpartition(os.sep)
        parent += os.sep
        try:
            status = os.stat(parent)
        except FileNotFoundError:
            doubt = "the folder above its root is missing too, as on an unplugged drive"
            above = next(filter(os.path.lexists, map(str, Path(parent).parents)), None)
            if above is None:
                return Observation(PathState.NO_PARENT, "its drive is not connected")
            return Observation(PathState.NO_PARENT, doubt, above=observe_place(above, self._mounts))
        try:
            os.lstat(f"{parent}.{name}.icloud")
            return _unknown("its root is in iCloud and not downloaded")
        except FileNotFoundError:
            pass
        version = (parent, status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
        if version not in self._parents:
            with scandir(parent) as entries:
                has_entries = next(entries, None) is not None
            place = observe_place(parent, self._mounts)
            self._parents[version] = Observation(PathState.ABSENT, "", place, has_entries)
        return self._parents[version]


def _workspace_id_at(root: str) -> str | None:
    with suppress(OSError):
        if status_of(f"{root}/.outl") is None:
            return ""
        return id_at(root)
    return None


def observe_roots(roots: Iterable[str]) -> dict[str, Observation]:
    """Look at every root, giving up on those that do not answer."""
    # Imported late, here and below: opening a folder that is where it was starts no child.
    from outl_fs.system.probe import probe

    wanted = list(roots)
    if not wanted:
        return {}
    answers = probe(RootObserver().look_at, wanted)
    for root, cause in answers.failures.items():
        answers[root] = _unknown(f"its root cannot be examined ({cause})")
    silent = _unknown("its volume did not answer, so the state of its root is unknown")
    return {root: answers.get(root, silent) for root in wanted}


def is_renamed_nearby(root: str, evidence: Evidence) -> bool:
    """Whether the directory that was at `root` now has another name near it.

    A search that does not finish in time counts as yes, so that no actor is handed over in doubt.
    """
    if evidence.inode is None:
        return False
    return search_nearby(root, evidence).get(root, root) is not None


def search_nearby(root: str, evidence: Evidence) -> dict[str, str | None]:
    """Maps `root` to where its directory is now, or to None. Empty if the search hung."""
    from outl_fs.system.probe import probe

    return probe(partial(_search, evidence), [root], _SEARCH_SECONDS)


def _search(evidence: Evidence, root: str) -> str | None:
    """Nearest folders first, up and down, on this one mount."""
    if evidence.inode is None:
        return None
    mounts = MountTable()
    queue = deque([os.path.dirname(root)])
    visited: set[str] = set()
    while queue and len(visited) < _SEARCH_FOLDERS:
        folder = queue.popleft()
        if folder in visited or mounts.holding(folder).point != evidence.volume.mount:
            continue
        visited.add(folder)
        with suppress(OSError), scandir(folder) as entries:
            for entry in entries:
                if not is_folder(entry) or entry.path in mounts.by_point:
                    continue
                if entry.inode() == evidence.inode:
                    is_it = observe_place(entry.path, mounts).evidence.proves(evidence)
                    return entry.path if is_it else None
                queue.append(entry.path)
        queue.append(os.path.dirname(folder))
    return None

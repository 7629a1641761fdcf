"""Finding the copies that a command is about, and the workspace that each belongs to."""

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from outl_fs.conflicts.judge import judge_copy, original_path
from outl_fs.conflicts.weak_names import CopyFilter
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, download_advice
from outl_fs.folders.presence import Presence, look_at
from outl_fs.oplog.listing import list_logs
from outl_fs.sync.named import Named, find_copies
from outl_fs.sync.names import Recognised, classify_directory
from outl_fs.sync.relation import Relation
from outl_fs.system.files import absolute_path, lstat, real_path
from outl_fs.system.markers import is_workspace
from outl_fs.system.probe import probe
from outl_fs.workspace.inspection import Inspection

_NEXT_STEPS = {
    Presence.DENIED: "Make it readable, then run this again.",
    Presence.NOT_DOWNLOADED: download_advice(),
}


class Conflict(NamedTuple):
    folder: Inspection  # The workspace around the copy, or else the folder that was named.
    copy: Named
    relation: Relation
    path: Path
    original: Path  # Where that is, or would be.

    @property
    def is_ambiguous(self) -> bool:
        return self.copy.recognised.kind == "ambiguous"

    @property
    def in_git(self) -> bool:
        return self.copy.in_git or ".git" in self.path.parts or self.original.name == ".git"


class Search(NamedTuple):
    """The conflicts under a folder, sorted by original."""

    root: Path
    conflicts: list[Conflict]
    unreadable: dict[Path, str]  # Folders that could not be searched, and why.
    is_of_one_note: bool = False  # A note or a copy was named, and `root` is the folder it is in.

    def by_original(self) -> dict[str, list[Conflict]]:
        groups = grouped_by_original(self.conflicts)
        return {group[0].original.relative_to(self.root).as_posix(): group for group in groups}


def grouped_by_original(conflicts: Iterable[Conflict]) -> list[list[Conflict]]:
    groups: dict[Path, list[Conflict]] = {}
    for conflict in conflicts:
        groups.setdefault(conflict.original, []).append(conflict)
    return list(groups.values())


class ConflictFinder:
    """A context manager that holds workspace indexes open. Leave it before acting or prompting."""

    def __init__(self, store: DeviceStore) -> None:
        self._store = store
        self._held = ExitStack()
        self._folders: dict[Path, Inspection] = {}
        self._filters: dict[Path, CopyFilter] = {}
        self._workspaces: dict[Path, Path | None] = {}
        self._names: dict[Path, dict[str, Recognised]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._held.__exit__(*exception)

    def at(self, path: Path, ignore: Sequence[str] = ()) -> Search:
        """The copies of one note, or those under a folder."""
        if not names_one_conflict(path):
            return self.under(path, ignore)
        path = resolved(path)
        return Search(path.parent, self.versions_at(path), {}, is_of_one_note=True)

    def under(self, path: Path, ignore: Sequence[str] = ()) -> Search:
        look = look_at(self._store, path)
        # A folder that never had files cannot be told from a mount point whose volume is away.
        is_empty = look.presence is Presence.EMPTIED or (
            look.presence is Presence.VOLUME_AWAY and os.path.isdir(path)
        )
        if not look.is_present and not is_empty:
            hint = _NEXT_STEPS.get(
                look.presence, "Name a folder, and check that its drive is mounted."
            )
            raise OutlError("INVALID_ARG", f"{path} {look.problem}", hint)
        root = Path(real_path(path))
        copies, unreadable = find_copies(root, ignore)
        conflicts = [conflict for copy in copies if (conflict := self._judged(root, copy))]
        conflicts.sort(key=lambda each: (each.original, each.path))
        return Search(
            root, conflicts, {root / path: unreadable[path] for path in sorted(unreadable)}
        )

    def named(self, path: Path) -> Conflict:
        """The conflict whose copy is at `path`. Raises OutlError if that is no copy."""
        path = resolved(path)
        is_directory = stat.S_ISDIR(lstat(path).st_mode)
        recognised = self._names_in(path.parent).get(path.name)
        if recognised is None or recognised.kind not in ("conflict", "ambiguous"):
            raise no_conflict(path)
        copy = Named(path.name, recognised, is_directory, ".git" in path.parts)
        if conflict := self._judged(path.parent, copy):
            return conflict
        raise no_conflict(path)

    def copies_at(self, path: Path) -> list[Conflict]:
        """The copy that a resolved path is, or else the copies of the note that it is."""
        names = self._names_in(path.parent)
        if path.name in names:
            with suppress(OutlError):
                return [self.named(path)]
        copies = []
        for name in sorted(name for name, known in names.items() if _is_copy_of(known, path)):
            with suppress(OutlError):
                copies.append(self.named(path.with_name(name)))
        if not copies:
            lstat(path)  # Raises for a name that is mistyped.
        return copies

    def versions_at(self, path: Path) -> list[Conflict]:
        """As `copies_at`, but a copy whose original is gone comes with that one's other copies."""
        copies = self.copies_at(path)
        if len(copies) == 1 and not copies[0].copy.recognised.sibling:
            return self.copies_at(copies[0].original)
        return copies

    def _names_in(self, directory: Path) -> dict[str, Recognised]:
        if directory not in self._names:
            self._names[directory] = classify_directory(os.listdir(directory))
        return self._names[directory]

    def _judged(self, root: Path, copy: Named) -> Conflict | None:
        """None if it is only named like a copy."""
        path = root / copy.path
        home = self._workspace_around(path.parent) or root
        if home not in self._folders:
            self._folders[home] = self._held.enter_context(Inspection(self._store, home))
            self._filters[home] = CopyFilter(self._folders[home])
        folder, copy = self._folders[home], copy._replace(path=path.relative_to(home).as_posix())
        if not self._filters[home].is_copy(copy):
            return None
        return Conflict(folder, copy, judge_copy(folder, copy), path, original_path(home, copy))

    def _workspace_around(self, directory: Path) -> Path | None:
        """The nearest workspace at or above a directory. Each directory is looked at once."""
        passed = []
        while directory not in self._workspaces:
            if _keeps_logs(directory):
                self._workspaces[directory] = directory
            elif directory == directory.parent:
                self._workspaces[directory] = None
            else:
                passed.append(directory)
                directory = directory.parent
        workspace = self._workspaces[directory]
        self._workspaces.update(dict.fromkeys(passed, workspace))
        return workspace


def resolved(path: Path) -> Path:
    """The path with the links above it followed."""
    if path.name in ("", ".."):
        return Path(real_path(path))
    return Path(real_path(path.parent), path.name)


def no_conflict(path: Path) -> OutlError:
    message = f"{path} is no conflict copy, and has none"
    if path.name in classify_directory(os.listdir(path.parent)):
        message = f"{path} is named like a conflict copy, but seems to be a file of its own"
    return OutlError("INVALID_ARG", message, "`outl conflicts list` shows the copies.")


def _is_copy_of(known: Recognised, path: Path) -> bool:
    return known.kind == "conflict" and path.name == (known.sibling or known.original)


def names_one_conflict(path: Path) -> bool:
    """Whether a path names a copy or a note, which may be gone, and not a folder to search."""
    absolute = absolute_path(path)
    return probe(_names_one_conflict, [absolute]).get(absolute, False)


def _names_one_conflict(absolute: str) -> bool:
    """Runs in a child, since the folder may be on a mount that hangs."""
    path = Path(absolute)
    with suppress(OSError):
        if path.is_file():
            return True
        names = classify_directory(os.listdir(path.parent))
        if os.path.lexists(path):
            known = names.get(path.name)
            return known is not None and known.kind == "conflict" and not known.is_probable
        return any(_is_copy_of(known, path) for known in names.values())
    return False


def _keeps_logs(directory: Path) -> bool:
    with suppress(OSError):
        return is_workspace(directory) or list_logs(directory / "ops").has_any
    return False

"""Finding the copies that a command is about, and the workspace that each belongs to."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from outl_fs.conflicts.judge import judge_copy, original_path
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.oplog.listing import list_logs
from outl_fs.sync.names import Recognised, classify_directory
from outl_fs.sync.relation import Relation
from outl_fs.sync.scan import Named, find_copies
from outl_fs.system.markers import is_workspace
from outl_fs.workspace.inspection import Inspection


class Conflict(NamedTuple):
    folder: Inspection  # The workspace around the copy, or else the folder that was named.
    copy: Named
    relation: Relation

    @property
    def path(self) -> Path:
        return self.folder.path / self.copy.path

    @property
    def original(self) -> Path:
        return original_path(self.folder.path, self.copy)

    @property
    def is_ambiguous(self) -> bool:
        return self.copy.recognised.kind == "ambiguous"

    @property
    def in_git(self) -> bool:
        return self.copy.in_git or ".git" in self.path.parts or self.original.name == ".git"


class ConflictFinder:
    """Holds the indexes that it reads, so leave it before acting or waiting for a person."""

    def __init__(self, store: DeviceStore) -> None:
        self._store = store
        self._held = ExitStack()
        self._folders: dict[Path, Inspection] = {}
        self._workspaces: dict[Path, Path | None] = {}
        self._names: dict[Path, dict[str, Recognised]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._held.__exit__(*exception)

    def under(self, path: Path, ignore: Sequence[str] = ()) -> list[Conflict]:
        if not os.path.isdir(path):
            hint = "Name a folder, and check that its drive is mounted."
            raise OutlError("INVALID_ARG", f"{path} is not a folder", hint)
        root = Path(os.path.realpath(path))
        found = [self._judged(root, copy) for copy in find_copies(root, tuple(ignore))]
        return sorted(found, key=lambda each: (each.original, each.path))

    def named(self, paths: Iterable[str | Path]) -> list[Conflict]:
        located = (Path(os.path.realpath(Path(each).parent), Path(each).name) for each in paths)
        return [self._named(path) for path in dict.fromkeys(located)]

    def _named(self, path: Path) -> Conflict:
        is_directory = path.is_dir() and not path.is_symlink()
        path.lstat()
        if path.parent not in self._names:
            self._names[path.parent] = classify_directory(os.listdir(path.parent))
        recognised = self._names[path.parent].get(path.name)
        if recognised is None or recognised.kind not in ("conflict", "ambiguous"):
            hint = "Name the copy, not its original. `outl conflicts list` shows them."
            raise OutlError("INVALID_ARG", f"{path} is not named like a conflict copy", hint)
        copy = Named(path.name, recognised, is_directory, ".git" in path.parts)
        return self._judged(path.parent, copy)

    def _judged(self, root: Path, copy: Named) -> Conflict:
        path = root / copy.path
        home = self._workspace_around(path.parent) or root
        if home not in self._folders:
            self._folders[home] = self._held.enter_context(Inspection(self._store, home))
        folder, copy = self._folders[home], copy._replace(path=path.relative_to(home).as_posix())
        return Conflict(folder, copy, judge_copy(folder, copy))

    def _workspace_around(self, directory: Path) -> Path | None:
        if directory not in self._workspaces:
            if _keeps_logs(directory):
                found: Path | None = directory
            else:
                is_top = directory == directory.parent
                found = None if is_top else self._workspace_around(directory.parent)
            self._workspaces[directory] = found
        return self._workspaces[directory]


def _keeps_logs(directory: Path) -> bool:
    with suppress(OSError):
        return is_workspace(directory) or list_logs(directory / "ops").has_any
    return False

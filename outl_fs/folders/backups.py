"""Which files in a backup belong to which folder, and where they belong now if that has moved."""

from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.model import Backup, SavedFile
from outl_fs.device.store import DeviceStore
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.presence import find_renamed, is_at_its_root
from outl_fs.folders.record import KnownFolder
from outl_fs.system.files import real_path
from outl_fs.system.markers import enclosing_workspace


class Owner(NamedTuple):
    """A folder whose backups are asked for."""

    root: str
    known: KnownFolder | None
    is_replaced: bool = False  # Another workspace is at its root, so a path proves nothing.
    spared: frozenset[str | None] = frozenset()  # Ids of folders inside it that count as their own.


class BackupFolders:
    """The folders that one backup was made for."""

    def __init__(self, store: DeviceStore, backup: Backup) -> None:
        self._backup = backup
        known = KnownFolders(store)
        deepest_first = sorted(backup.folders, key=len, reverse=True)
        self._by_old_root = {Path(root): known.get(backup.folders[root]) for root in deepest_first}

    def follow_renames(self) -> None:
        """Look for each folder that is no longer at its root, where another may be by now."""
        for old_root, folder in self._by_old_root.items():
            if folder and not is_at_its_root(folder) and (renamed := find_renamed(folder)):
                self._by_old_root[old_root] = folder._replace(root=renamed)

    def _folder_of(self, path: Path) -> tuple[Path, KnownFolder] | None:
        for old_root, folder in self._by_old_root.items():
            if folder and path.is_relative_to(old_root):
                return old_root, folder
        return None

    def present_path(self, saved_path: str) -> Path:
        path = Path(saved_path)
        if found := self._folder_of(path):
            old_root, folder = found
            return Path(folder.root) / path.relative_to(old_root)
        return path

    def was_made_for(self, owner: Owner) -> bool:
        """Whether the command was run on that folder, or on one inside it."""
        workspace = self._backup.workspace
        return workspace is not None and self._is_in(workspace, owner)

    def belongs_to(self, file: SavedFile, owner: Owner) -> bool:
        if file.in_store:
            return False
        if owner.known and Path(file.path).is_relative_to(owner.known.state_directory):
            return True
        return self._is_in(file.path, owner)

    def _is_in(self, saved_path: str, owner: Owner) -> bool:
        found = self._folder_of(Path(saved_path))
        folder = found[1] if found else None
        if folder and owner.known and folder.id == owner.known.id:
            return True
        if owner.is_replaced:
            return False
        if folder and folder.id in owner.spared and Path(folder.root).is_relative_to(owner.root):
            return False
        if folder and folder.workspace_id and Path(folder.root).is_relative_to(owner.root):
            return False
        path = Path(real_path(self.present_path(saved_path)))
        if not path.is_relative_to(owner.root):
            return False
        workspace = enclosing_workspace(path)
        return workspace is None or Path(owner.root).is_relative_to(workspace)

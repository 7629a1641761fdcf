"""Whether note text from a folder may be kept outside it: in an index, a witness or a backup.

The catalog holds the `local-copies` setting, and publishes it here as empty marker files, so that
it is obeyed even while the catalog is locked or damaged.
"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.device import locations
from outl_fs.device.store import DeviceStore
from outl_fs.folders.known import KnownFolders, workspace_id_at
from outl_fs.system import durable, patient, ulid
from outl_fs.system.files import AnyPath, entries_of
from outl_fs.system.text import short_hash
from outl_fs.system.volumes import observe_place


class PrivateFolder(NamedTuple):
    root: str | None
    workspace_id: str | None
    folder_id: str | None


def _markers(store: DeviceStore) -> Path:
    return store.state_directory / "no-local-copies"


def publish(store: DeviceStore, private: Iterable[PrivateFolder], listed: Collection[str]) -> None:
    """Mark these folders, and unmark the others.

    `listed` are the ids of all that have an entry. One whose entry stayed with its old path, for
    the folder that is there now, keeps its mark.
    """
    wanted = set()
    for root, workspace_id, folder_id in private:
        if workspace_id:
            # So it holds for every copy of the workspace, from the first look at one.
            wanted.add(short_hash(workspace_id))
            continue
        if root:
            wanted.add(short_hash(root))
        if folder_id:
            wanted.add(folder_id)
    directory = _markers(store)
    present = {entry.name for entry in entries_of(directory)}
    for name in wanted - present:
        durable.make_directories(directory)
        durable.create_file(directory / name, b"")
    for name in present - wanted:
        if name in listed or not ulid.parse(name):
            patient.unlink(directory / name)


class LocalCopies:
    """The setting as it is at this moment."""

    def __init__(self, store: DeviceStore) -> None:
        self._markers: set[str] = set()
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            self._markers.update(os.listdir(_markers(store)))
        folders = KnownFolders(store)
        marked = (folders.get(name) for name in self._markers if ulid.parse(name))
        self._plain_folders = [folder for folder in marked if folder]
        self._answers: dict[Path, Path | None] = {}

    def are_allowed(self, root: AnyPath) -> bool:
        """For the folder at a resolved path."""
        return locations.allows_local_copies() and self.private_folder_over(Path(root)) is None

    def is_marked(self, root: str, workspace_id: str | None) -> bool:
        """Whether the setting is off for this root or this workspace. Neither is touched."""
        return any(short_hash(key) in self._markers for key in (root, workspace_id) if key)

    def private_folder_over(self, directory: Path) -> Path | None:
        """The folder at or above a directory that has the setting off."""
        if not self._markers:
            return None
        if directory not in self._answers:
            private = filter(self._is_private, (directory, *directory.parents))
            self._answers[directory] = next(private, None)
        return self._answers[directory]

    def _is_private(self, folder: Path) -> bool:
        if self.is_marked(str(folder), workspace_id_at(folder)):
            return True
        # A plain folder that was renamed a moment ago is not yet marked under its new path.
        with suppress(OSError):
            for known in self._plain_folders:
                has_its_inode = known.evidence.inode == folder.stat().st_ino
                if has_its_inode and known.evidence.proves(observe_place(str(folder)).evidence):
                    return True
        return False

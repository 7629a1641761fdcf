"""Which known folder a directory is, by the rules for an actor in docs/internals/identity.md.

No binding is needed or made, so a plain folder is recognised like a workspace.
"""

import os
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from outl_fs.device.bindings import workspace_key
from outl_fs.device.recognise import Relation, is_proved_here, recognise
from outl_fs.device.store import DeviceStore, path_key
from outl_fs.folders import upgrade
from outl_fs.folders.record import (
    RECORD_NAME,
    WITNESS_RECORD_NAME,
    DamagedRecord,
    KnownFolder,
    read_record,
)
from outl_fs.sync.placeholders import is_dataless, stands_for, would_download
from outl_fs.system import durable, locks, patient, ulid
from outl_fs.system.files import (
    LOST_AND_FOUND,
    AnyPath,
    entries_of,
    is_folder,
    lstat,
    read_file,
    real_path,
    scandir,
    status_of,
)
from outl_fs.system.markers import id_at
from outl_fs.system.mounts import MountTable
from outl_fs.system.volumes import Place, observe_place

_MOST_EMPTY_FOLDERS = 1000
_NOT_THE_OWNERS = (LOST_AND_FOUND, "desktop.ini", "Thumbs.db")


def has_files(root: AnyPath) -> bool:
    """Whether anything of its owner's is in a folder. Raises OSError if it cannot be listed.

    Sync tools and apps leave their hidden files, and often the subfolders, in one that they empty.
    """
    pending = [os.fspath(root)]
    for number, directory in enumerate(pending):
        try:
            with scandir(directory) as entries:
                for entry in entries:
                    if entry.name == ".outl" or stands_for(entry.name):
                        return True
                    if entry.name.startswith(".") or entry.name in _NOT_THE_OWNERS:
                        continue
                    if not is_folder(entry):
                        return True
                    pending.append(entry.path)
        except OSError:
            if number == 0:
                raise
            return True  # A subfolder that cannot be listed may hold anything.
        following = pending[number + 1 : number + 2]
        if following and (number == _MOST_EMPTY_FOLDERS or _may_hang(following[0])):
            return True
    return False


def _may_hang(directory: str) -> bool:
    return directory in MountTable().by_point or is_dataless(lstat(directory))


def workspace_id_at(root: AnyPath) -> str | None:
    """None if there is none, or if reading it would start a download."""
    with suppress(OSError):
        if not would_download(f"{os.fspath(root)}/.outl/workspace-id"):
            return id_at(root)
    return None


class KnownFolders:
    """The folders that this host has looked into."""

    def __init__(self, store: DeviceStore) -> None:
        self._store = store
        self._directory = store.state_directory / "folders"

    def get(self, folder_id: str) -> KnownFolder | None:
        if not ulid.parse(folder_id):
            return None
        with suppress(DamagedRecord):
            file = self._directory / folder_id / RECORD_NAME
            return read_record(file, self._store.state_directory)
        return None

    def all(self) -> list[KnownFolder]:
        found = (self.get(entry.name) for entry in entries_of(self._directory))
        return upgrade.adopt_witnesses(self._store, [folder for folder in found if folder])

    def at(self, root: str, among: list[KnownFolder] | None = None) -> list[KnownFolder]:
        """Those last seen at a resolved path, which is not touched. Drives can share a path."""
        found = [each for each in (self.all() if among is None else among) if each.root == root]
        if not found and (adopted := upgrade.adopt_scanned_folder(self._store, root)):
            return [adopted]
        return found

    def open(self, root: AnyPath) -> KnownFolder:
        """The folder that a directory is, recorded now if it is new to this device."""
        here = observe_place(os.fspath(root))
        folder = self._find(here, create=True)
        assert folder is not None
        return folder

    def find(self, root: AnyPath) -> KnownFolder | None:
        """As `open`, but None for a directory that has no record yet."""
        return self._find(observe_place(os.fspath(root)), create=False)

    def around(self, directory: Path) -> KnownFolder:
        """The nearest known folder at or above a directory, or else that directory itself."""
        if folder := self.find(directory):
            return folder
        for above in Path(real_path(directory)).parents:
            if self._last_id_at(str(above)) and (folder := self.find(above)):
                return folder
        return self.open(directory)

    def relocate(self, folder: KnownFolder, root: AnyPath) -> KnownFolder:
        """Record that `workspace move` has put the folder there."""
        with self._lock():
            here = observe_place(os.fspath(root))
            moved = self._follow(folder, here)
            self._point(here.path, moved)
        return moved

    def start_witness(self, folder: KnownFolder) -> KnownFolder:
        """Make its witness directory, unless it has one."""
        if status_of(folder.witness_directory / WITNESS_RECORD_NAME):
            return folder
        with self._lock():
            folder = next((each for each in self.all() if each.id == folder.id), folder)
            durable.make_directories(folder.witness_directory)
            return folder.save()

    def _lock(self) -> AbstractContextManager[None]:
        # Release 0.1 takes this lock when it starts a witness.
        return locks.exclusive(self._store.state_directory / "witness" / "lock")

    def _find(self, here: Place, *, create: bool) -> KnownFolder | None:
        workspace_id = workspace_id_at(here.path)
        last_id = self._last_id_at(here.path)
        folder = self.get(last_id) if last_id else None
        if folder is None or not is_proved_here(folder.place, here):
            with self._lock():
                folder = self._recognise(here, workspace_id)
                if folder is None and create:
                    folder = self._record_new(here, workspace_id, last_id)
                if folder is None:
                    return None
                self._point(here.path, folder)
        folder.require_readable()
        # Where nothing can be written, the record is still good for reading.
        with suppress(OSError):
            upgrade.carry_state(self._store, folder, here.path)
            folder = self._note_contents(folder, here, workspace_id)
        return folder

    def _recognise(self, here: Place, workspace_id: str | None) -> KnownFolder | None:
        known = self.all()
        known += [each for each in self.at(here.path, known) if each not in known]
        candidates = [each for each in known if _may_be(each, here, workspace_id)]
        match = recognise(here, workspace_id, [each.place for each in candidates])
        if match is None:
            return None
        folder = candidates[match.number]
        if match.relation is Relation.ALIAS:
            return folder
        if match.relation is Relation.REPLACED and folder.workspace_id and not workspace_id:
            return folder  # Until its id arrives, it may yet turn out to be another workspace.
        return self._follow(folder, here)

    def _record_new(
        self, here: Place, workspace_id: str | None, last_id: str | None
    ) -> KnownFolder:
        folder_id = ulid.fresh()
        if last_id:
            try:
                read_record(self._directory / last_id / RECORD_NAME, self._store.state_directory)
            except DamagedRecord:
                folder_id = last_id  # What is kept beside the damaged record is this folder's.
        folder = KnownFolder(folder_id, self._store.state_directory, here.path, here.evidence)
        folder = folder._replace(workspace_id=workspace_id, had_files=has_files(here.path))
        for earlier in reversed(self.at(here.path)):
            is_on_this_volume = earlier.evidence.volume.is_mounted_like(here.evidence.volume)
            if is_on_this_volume and earlier.workspace_id in (None, workspace_id):
                return self._succeed(earlier, folder)
        return folder.save()

    def _succeed(self, earlier: KnownFolder, folder: KnownFolder) -> KnownFolder:
        """The earlier folder was put aside, as before restoring a backup, and this took its path.

        Whatever the new one lacks is missing from where its owner looks, so it starts from all
        that was seen there.
        """
        import shutil  # Costs every command 3 ms.

        upgrade.carry_state(self._store, earlier, earlier.root)
        durable.make_directories(folder.state_directory)
        for entry in entries_of(earlier.state_directory):
            if entry.name != RECORD_NAME:
                shutil.copy(entry.path, folder.state_directory)
        folder = folder._replace(had_files=folder.had_files or earlier.had_files)
        if not earlier.has_witness:
            return folder.save()
        folder = folder._replace(witness_id=earlier.witness_directory.name).save()
        earlier._replace(witness_id=ulid.fresh()).save()
        return folder

    def _follow(self, folder: KnownFolder, here: Place) -> KnownFolder:
        if folder.root != here.path:
            upgrade.carry_state(self._store, folder, folder.root)
            upgrade.claim_backups(self._store, folder)
            # The index is filed by path, and would keep note text where no purge looks.
            patient.rmtree(self._store.cache_for(folder.root), ignore_errors=True)
        followed = folder._replace(root=here.path, evidence=here.evidence)
        is_recorded = followed == folder and self.get(folder.id) is not None
        return folder if is_recorded else followed.save()

    def _note_contents(
        self, folder: KnownFolder, here: Place, workspace_id: str | None
    ) -> KnownFolder:
        noted = folder._replace(workspace_id=workspace_id or folder.workspace_id)
        is_itself = bool(workspace_id) or not folder.workspace_id
        if is_itself and (folder.lost_at or not folder.had_files) and has_files(here.path):
            noted = noted._replace(had_files=True, lost_at=None, warned_at=None)
        return folder if noted == folder else noted.save()

    def _pointer(self, root: str) -> Path:
        """A hint, so that the everyday case reads one record rather than all."""
        return self._directory / "by-path" / path_key(root)

    def _last_id_at(self, root: str) -> str | None:
        return ulid.parse((read_file(self._pointer(root), 64) or b"").decode(errors="replace"))

    def _point(self, root: str, folder: KnownFolder) -> None:
        if self._last_id_at(root) != folder.id:
            durable.make_directories(self._pointer(root).parent)
            durable.replace_file(self._pointer(root), folder.id.encode())

    def remove(self, folder: KnownFolder) -> None:
        """Erase the record and all that is kept beside it. The witness must have gone already."""
        # The record goes last, so that a kill leaves nothing that belongs to no folder.
        for entry in entries_of(folder.state_directory):
            if entry.name != RECORD_NAME:
                patient.unlink(entry.path)
        if self._last_id_at(folder.root) == folder.id:
            patient.unlink(self._pointer(folder.root), missing_ok=True)
        with suppress(FileNotFoundError):
            patient.rmtree(folder.state_directory)


def _may_be(folder: KnownFolder, here: Place, workspace_id: str | None) -> bool:
    if is_proved_here(folder.place, here):
        return True
    if workspace_id and folder.workspace_id:
        return workspace_key(folder.workspace_id) == workspace_key(workspace_id)
    return folder.root == here.path or folder.evidence.proves(here.evidence)

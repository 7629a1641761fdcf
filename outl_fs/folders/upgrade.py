"""Taking over what release 0.1 stored, before folders had records of their own.

That release filed a folder's state under a hash of its path, in `roots/`. Every step here is one
rename or one whole write and can be repeated, so a kill leaves nothing half done. The witness, and
whatever else a watcher of that release reads, stays where it is, since one may still be running.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from outl_fs.backup.model import SUMMARY_NAME
from outl_fs.device import records
from outl_fs.device.evidence import evidence_from
from outl_fs.device.recognise import is_proved_here
from outl_fs.device.store import DeviceStore, path_key
from outl_fs.errors import OutlError
from outl_fs.folders.accepted import accept, accepted_in
from outl_fs.folders.record import (
    RECORD_NAME,
    VERSION,
    WITNESS_RECORD_NAME,
    DamagedRecord,
    KnownFolder,
    read_record,
)
from outl_fs.system import durable, patient, ulid
from outl_fs.system.files import entries_of, read_file, status_of
from outl_fs.system.volumes import Place

# Each file that moves, and a glob for what takes its place if it is there already.
_MOVED_FILES = {
    "scan-1.sqlite": "scan-*.sqlite",
    "seen-1.sqlite": "seen-*.sqlite",
    "salvaging-1": "salvaging-*",
}


def old_state_directory(store: DeviceStore, root: str) -> Path:
    return store.state_directory / "roots" / path_key(root)


def _unrecorded_witnesses(store: DeviceStore, known: Sequence[KnownFolder]) -> Iterator[Path]:
    claimed = {folder.witness_id or folder.id for folder in known}
    for entry in entries_of(store.state_directory / "witness"):
        if entry.name not in claimed and ulid.parse(entry.name):
            yield Path(entry.path)


def orphaned_witnesses(store: DeviceStore, known: Sequence[KnownFolder]) -> Iterator[Path]:
    """Those that hold notes, but no longer say which folder they are of."""
    for directory in _unrecorded_witnesses(store, known):
        record = directory / WITNESS_RECORD_NAME
        try:
            read_record(record, store.state_directory)
        except DamagedRecord:
            yield directory
        if not status_of(record) and any(directory.glob("*.zst")):
            yield directory


def adopt_witnesses(store: DeviceStore, known: Sequence[KnownFolder]) -> list[KnownFolder]:
    """`known`, with a folder for each witness that has none."""
    folders = {folder.id: folder for folder in known}
    for directory in _unrecorded_witnesses(store, known):
        try:
            found = read_record(directory / WITNESS_RECORD_NAME, store.state_directory)
        except DamagedRecord:
            continue
        if found is None:
            continue
        here = Place(found.root, 0, 0, found.evidence)
        for folder in folders.values():
            # An older watcher began this witness, for a folder that has a record already.
            if is_proved_here(folder.place, here) and not folder.has_witness:
                found = folder._replace(witness_id=found.id, workspace_id=found.workspace_id)
                break
        folders[found.id] = _saved_if_possible(found)
    return list(folders.values())


def adopt_scanned_folder(store: DeviceStore, root: str) -> KnownFolder | None:
    """A folder with no witness, which is known only by where it was when it last had files."""
    content = None
    with suppress(OSError):
        content = read_file(old_state_directory(store, root) / "seen-full", records.SIZE_LIMIT)
    evidence = evidence_from(records.inspect(content or b"")[0].values)
    if evidence is None:
        return None
    # The id comes from the path, so two processes that get here at once make the same folder.
    folder_id = ulid.encode(int(path_key(root), 16))
    folder = KnownFolder(folder_id, store.state_directory, root, evidence)
    if status_of(folder.state_directory / RECORD_NAME):
        return None  # It was adopted before, and has moved since.
    return _saved_if_possible(folder)


def _saved_if_possible(folder: KnownFolder) -> KnownFolder:
    """On a read-only disk the folder is adopted anew by each command."""
    if folder.version == VERSION:
        with suppress(OSError):
            folder.save()
    return folder


def carry_state(store: DeviceStore, folder: KnownFolder, root: str) -> None:
    """Bring in what was filed under `root`, which is or was this folder's path."""
    old, new = old_state_directory(store, root), folder.state_directory
    names = {entry.name for entry in entries_of(old)}
    keys = accepted_in(folder.witness_directory)
    if "accepted-1" in names:
        keys |= accepted_in(old)
    if "tolerated" in names:
        keys |= {entry.name for entry in entries_of(old / "tolerated")}
    if keys and not keys <= accepted_in(new):
        accept(new, keys)
    for name in names & _MOVED_FILES.keys():
        if not any(new.glob(_MOVED_FILES[name])):
            # The journal goes first: without it, a database that was being written is damaged.
            for file in (f"{name}-journal", name):
                with suppress(FileNotFoundError):
                    patient.rename(old / file, new / file)
            durable.sync_directory(new)
    if "seen-full" in names:
        patient.unlink(old / "seen-full", missing_ok=True)


def claim_backups(store: DeviceStore, folder: KnownFolder) -> None:
    """Before a folder leaves its root, put its id in the backups that know it only by that path."""
    for backup in store.backups.survey()[0]:
        with suppress(OSError, OutlError):
            if folder.root not in backup.folders and folder.id not in backup.folders.values():
                paths = (Path(file.path) for file in store.backups.files_in(backup))
                if any(path.is_relative_to(folder.root) for path in paths):
                    claimed = backup._replace(folders={**backup.folders, folder.root: folder.id})
                    durable.replace_file(backup.directory / SUMMARY_NAME, claimed.to_bytes())

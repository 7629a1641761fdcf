"""Erasing what this device keeps of one workspace's notes. The folder is never touched."""

import os
import shutil
from pathlib import Path

from outl_fs.catalog.entries import Entry
from outl_fs.catalog.refresh import is_another
from outl_fs.device.store import DeviceStore
from outl_fs.oplog.witness.homes import Home, Homes
from outl_fs.oplog.witness.streams import Witness
from outl_fs.system.files import status_of
from outl_fs.system.markers import enclosing_workspace, id_at
from outl_fs.system.probe import probe


def _homes(store: DeviceStore, entry: Entry) -> list[Home]:
    homes = (home for home in Homes(store).all() if home.root == entry.root)
    return [home for home in homes if home.workspace_id in (None, entry.workspace_id)]


def kept_for(store: DeviceStore, entry: Entry) -> list[Path]:
    """Its witness, index, scan records and backups."""
    witnesses = [home.directory for home in _homes(store, entry)]
    if is_another(entry, probe(id_at, [entry.root]).get(entry.root)):
        return witnesses  # All else that is filed under this root may be its successor's.
    by_root = filter(status_of, (store.cache_for(entry.root), store.state_for(entry.root)))
    backups = [each for each in store.backups.survey()[0] if _is_of(each.workspace, entry.root)]
    return [*witnesses, *by_root, *(each.directory for each in backups)]


def _is_of(folder: str | None, root: str) -> bool:
    """The root, or a folder in it that is not part of some other workspace."""
    if folder is None or not (path := Path(os.path.realpath(folder))).is_relative_to(root):
        return False
    owner = enclosing_workspace(path)
    return owner is None or Path(root).is_relative_to(owner)


def erase(directories: list[Path]) -> None:
    for directory in directories:
        shutil.rmtree(directory)


def drop_copies(store: DeviceStore, entry: Entry) -> list[Path]:
    """Erase the index and the witness. Returns a witness that stays, as it may hold lost notes."""
    shutil.rmtree(store.cache_for(entry.root), ignore_errors=True)
    kept = []
    for home in _homes(store, entry):
        if Witness(home.directory).set_aside() or not os.path.isdir(f"{entry.root}/ops"):
            kept.append(home.directory)
        else:
            Homes(store).remove(home)
    return kept

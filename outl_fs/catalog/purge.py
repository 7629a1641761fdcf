"""Erasing what this device keeps of one workspace's notes. The folder is never touched."""

import os
import shutil
from pathlib import Path

from outl_fs.catalog.entries import Entry
from outl_fs.device.store import DeviceStore
from outl_fs.oplog.witness.homes import Home, Homes
from outl_fs.oplog.witness.streams import Witness
from outl_fs.system.files import status_of


def _homes(store: DeviceStore, entry: Entry) -> list[Home]:
    homes = (home for home in Homes(store).all() if home.root == entry.root)
    return [home for home in homes if home.workspace_id in (None, entry.workspace_id)]


def kept_for(store: DeviceStore, entry: Entry) -> list[Path]:
    """Its witness, index, scan records and backups."""
    backups = store.backups.survey()[0]
    return [
        *(home.directory for home in _homes(store, entry)),
        *(
            each
            for each in (store.cache_for(entry.root), store.state_for(entry.root))
            if status_of(each)
        ),
        *(
            b.directory
            for b in backups
            if b.workspace and Path(os.path.realpath(b.workspace)).is_relative_to(entry.root)
        ),
    ]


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

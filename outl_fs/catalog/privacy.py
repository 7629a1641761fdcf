"""Giving effect to the `local-copies` setting."""

import os
import sqlite3
from pathlib import Path

from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import FORGOTTEN, Entry, select
from outl_fs.catalog.settings import names_and_settings
from outl_fs.device.store import DeviceStore
from outl_fs.folders import local_copies
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.local_copies import LocalCopies, PrivateFolder
from outl_fs.folders.purge import erase_caches, erase_kept_edits, erase_witness
from outl_fs.folders.record import KnownFolder
from outl_fs.system.probe import probe


def apply_local_copies(catalog: Catalog) -> None:
    """Publish where `local-copies` is off, and erase the note text that is kept of those folders.

    Every change ends with this, so the setting has the same effect however it arrives.
    """

    def work(database: sqlite3.Connection) -> list[Entry]:
        config = names_and_settings(database)
        entries = select(database, "retired IS NOT ?", FORGOTTEN)
        private = [e for e in entries if config.settings(e.number).get("local-copies") is False]
        listed = {entry.folder_id for entry in select(database, "1") if entry.folder_id}
        local_copies.publish(catalog.store, map(_as_private, private), listed)
        return private

    private = catalog.write(work)
    if not private:
        return
    for entry in private:
        if entry.retired is None:
            erase_caches(catalog.store, entry.root, None)
    for folder in private_folders(catalog.store):
        erase_caches(catalog.store, folder.root, folder)
        erase_kept_edits(folder)
        if folder.has_witness:
            _erase_witness_unless_needed(folder)
    _erase_histories(catalog.store, [entry.root for entry in private if entry.retired is None])


def _erase_histories(store: DeviceStore, private_roots: list[str]) -> None:
    """Each private folder's own, and its part of the history of any folder around it."""
    from outl_fs.history.tracking import erase_history, erase_subfolder

    private = private_folders(store)
    for folder in private:
        erase_history(folder.state_directory, keep_losses=True)
    roots = {Path(root) for root in (*private_roots, *(folder.root for folder in private))}
    for outer in KnownFolders(store).all():
        for root in roots:
            if Path(outer.root) in root.parents:
                erase_subfolder(outer.state_directory, root.relative_to(outer.root).as_posix())


def _as_private(entry: Entry) -> PrivateFolder:
    # A retired entry's root may be another folder's by now.
    root = entry.root if entry.retired is None else None
    return PrivateFolder(root, entry.workspace_id, entry.folder_id)


def private_folders(store: DeviceStore) -> list[KnownFolder]:
    """Those that have the setting off, and those inside them. None is touched."""
    copies = LocalCopies(store)
    known = KnownFolders(store).all()
    marked = [folder.root for folder in known if copies.is_marked(folder.root, folder.workspace_id)]
    return [each for each in known if any(Path(each.root).is_relative_to(root) for root in marked)]


def _erase_witness_unless_needed(folder: KnownFolder) -> None:
    """What the logs lack, or cannot be seen to hold, may be the last copy of a note."""
    # Imported late: every use of the catalog would load zstandard.
    from outl_fs.oplog.witness.streams import Witness

    witness, ops = Witness(folder.witness_directory), f"{folder.root}/ops"
    if probe(os.path.isdir, [ops]).get(ops):
        witness.drop_mirrors(Path(ops))
    if not witness.files():
        erase_witness(folder)

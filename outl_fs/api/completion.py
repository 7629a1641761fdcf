"""The words that a shell may offer, each with what it stands for.

Nothing here writes: not an index, not a lock, and not the catalog, even to mend it.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from outl_fs.catalog.database import Catalog
from outl_fs.catalog.default import default_in
from outl_fs.catalog.entries import select
from outl_fs.catalog.settings import names_and_settings
from outl_fs.device.store import DeviceStore
from outl_fs.system.files import entries_of


@contextmanager
def _catalog(store: DeviceStore) -> Iterator[sqlite3.Connection]:
    address = f"{Catalog(store).file.absolute().as_uri()}?mode=ro&immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database:
        yield database


def workspaces(store: DeviceStore) -> dict[str, str]:
    """Every name and ref, with its root."""
    if not Catalog(store).file.exists():
        return {}
    words = {}
    with _catalog(store) as database:
        names = names_and_settings(database).names_by_entry()
        for entry in select(database):
            for word in (*names.get(entry.number, ()), entry.ref):
                words[word] = entry.root
    return words


def slugs(store: DeviceStore, named: str | None) -> dict[str, str]:
    """From the names of the pages' files, since reading the logs would write an index."""
    from outl_fs.outline.pages import FOLDERS

    root = _workspace(store, named or os.environ.get("OUTL_WORKSPACE"))
    if root is None:
        return {}
    words = {}
    for folder in FOLDERS:
        for entry in entries_of(root / folder):
            slug, ending = os.path.splitext(entry.name)
            if ending == ".md" and not slug.startswith(".") and ".sync-conflict-" not in slug:
                words[slug] = ""
    return words


def _workspace(store: DeviceStore, named: str | None) -> Path | None:
    from outl_fs.workspace.discover import discover_workspace, workspace_here

    if named:
        known = workspaces(store)
        root = known.get(named) or known.get(f"workspace:{named}")
        return Path(root or os.path.expanduser(named))  # The shell has not expanded it yet.
    if not workspace_here() and Catalog(store).file.exists():
        with _catalog(store) as database:
            if entry := default_in(database, names_and_settings(database)):
                return Path(entry.root)
    return discover_workspace()


def finding_ids() -> dict[str, str]:
    from outl_fs.doctor.kinds import ANY_CUSTOM, all_kinds

    return {each.id: each.cause for each in all_kinds().values() if each.id != ANY_CUSTOM}


def backups(store: DeviceStore) -> dict[str, str]:
    """Newest first."""
    readable, _ = store.backups.survey()
    return {each.id: each.command for each in reversed(readable)}

"""An entry is one copy of a workspace, or a plain folder. Its ref is never reused."""

import json
import os
import sqlite3
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from outl_fs.catalog.database import Catalog
from outl_fs.device.bindings import workspace_key
from outl_fs.device.evidence import decode_path, encode_path
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders import redirects
from outl_fs.folders.known import KnownFolders
from outl_fs.system.files import holds_nothing, real_path
from outl_fs.system.times import utc_text

FORGOTTEN, COLLECTED = "forgotten", "collected"
# How long a command that has a path waits for the catalog, which it can do without.
BRIEFLY = 0.25


class Entry(NamedTuple):
    number: int
    workspace_id: str | None
    root: str
    actor: str | None
    provider: str | None
    last_check: dict[str, Any] | None
    retired: str | None
    folder_id: str | None = None  # None until this device has looked into the folder.

    @property
    def ref(self) -> str:
        return f"workspace:{self.number}"


def select(
    database: sqlite3.Connection, condition: str = "retired IS NULL", *values: object
) -> list[Entry]:
    query = "SELECT entries.*, folder FROM entries LEFT JOIN entry_folders ON entry = ref"
    rows = database.execute(f"{query} WHERE {condition} ORDER BY ref", values)
    return [
        Entry(
            ref,
            workspace_id or None,
            decode_path(root),
            actor,
            provider,
            json.loads(check) if check else None,
            retired,
            folder_id,
        )
        for ref, workspace_id, root, actor, provider, check, retired, folder_id in rows
    ]


def at_root(database: sqlite3.Connection, root: str, workspace_id: str | None) -> Entry | None:
    condition = "retired IS NULL AND workspace_id = ? AND root = ?"
    return next(iter(select(database, condition, workspace_id or "", encode_path(root))), None)


def update(database: sqlite3.Connection, entry: Entry, **columns: object) -> None:
    assignments = ", ".join(f"{column} = ?" for column in columns)
    database.execute(
        f"UPDATE entries SET {assignments} WHERE ref = ?", (*columns.values(), entry.number)
    )


def link(database: sqlite3.Connection, entry: Entry, folder_id: str) -> None:
    if entry.folder_id != folder_id:
        database.execute("REPLACE INTO entry_folders VALUES (?, ?)", (entry.number, folder_id))


def move_entry(database: sqlite3.Connection, entry: Entry, root: str) -> None:
    """Give an entry another root. It takes the place of any that is there."""
    occupant = at_root(database, root, entry.workspace_id)
    if occupant and occupant.number != entry.number:
        update(database, occupant, retired=COLLECTED)
    update(database, entry, root=encode_path(root), retired=None)


def is_another(entry: Entry, found: str | None) -> bool:
    """Whether the workspace id that was `found` at its root is not the entry's."""
    if not found or entry.workspace_id is None:
        return False
    # An entry made from a binding alone may know only the key that its id was hashed to.
    return entry.workspace_id not in (found, workspace_key(found))


def entry_of_folder(
    database: sqlite3.Connection, folder_id: str, workspace_id: str | None
) -> Entry | None:
    """The entry that a known folder had, wherever that was then, unless it was forgotten."""
    linked = select(database, "folder = ? AND retired IS NOT ?", folder_id, FORGOTTEN)
    fitting = [entry for entry in linked if not is_another(entry, workspace_id)]
    return min(fitting, key=lambda entry: entry.retired is not None, default=None)


def enter(
    database: sqlite3.Connection,
    root: str,
    workspace_id: str | None,
    actor: str | None,
    provider: str | None = None,
    folder_id: str | None = None,
) -> Entry:
    """The entry of this copy: the one that it has, the one that it has moved from, or a new one."""
    entry = entry_of_folder(database, folder_id, workspace_id) if folder_id else None
    entry = entry or at_root(database, root, workspace_id)
    if entry is None and workspace_id:
        # Identity gives a directory another's actor only if it is that directory, moved.
        same_actor = "workspace_id = ? AND actor = ? AND retired IS NOT ?"
        heirs = select(database, same_actor, workspace_id, actor, FORGOTTEN)
        entry = next(iter(heirs), None) or at_root(database, root, None)
    if entry is None:
        database.execute("UPDATE counter SET last_ref = last_ref + 1")
        row = (workspace_id or "", encode_path(root), actor, provider)
        database.execute(
            "INSERT INTO entries SELECT last_ref, ?, ?, ?, ?, NULL, NULL FROM counter", row
        )
    else:
        workspace_id = workspace_id or entry.workspace_id
        move_entry(database, entry._replace(workspace_id=workspace_id), root)
        actor, provider = actor or entry.actor, provider or entry.provider
        update(database, entry, workspace_id=workspace_id or "", actor=actor, provider=provider)
    entered = at_root(database, root, workspace_id)
    assert entered is not None
    if folder_id:
        link(database, entered, folder_id)
    return entered._replace(folder_id=folder_id or entered.folder_id)


def provider_over(root: str) -> str | None:
    from outl_fs.sync.detect import detect

    return next((each.provider for each in detect(Path(root))), None)


def note_opened(store: DeviceStore, root: str, workspace_id: str | None, actor: str | None) -> None:
    """Add a workspace that was opened. A catalog that is out of order stops nothing."""
    if workspace_id is None:
        return
    catalog = Catalog(store, BRIEFLY)
    with suppress(OSError, OutlError):
        known = catalog.read(
            lambda database: select(database, "retired IS NULL AND workspace_id = ?", workspace_id)
        )
        same_actor = [each for each in known if actor in (None, each.actor)]
        if any(each.root == root for each in same_actor):
            return
        if actor and any(_is_alias(each.root, root) for each in same_actor):
            return
        admit(catalog, root, workspace_id, actor)


def admit(catalog: Catalog, root: str, workspace_id: str | None, actor: str | None) -> Entry:
    """Enter a folder that is there now, so that its path no longer leads to where another went."""
    redirects.retire(catalog.store, Path(root))
    provider, folder_id = provider_over(root), None
    # An empty folder may be a mount point, which is not the folder that is meant.
    with suppress(OSError):
        if not holds_nothing(root):
            folder = KnownFolders(catalog.store).open(root)
            folder_id = folder.id
            if not workspace_id:
                root = folder.root  # It differs if this is a second path, as by a bind mount.
    return catalog.write(
        lambda database: enter(database, root, workspace_id, actor, provider, folder_id)
    )


def _is_alias(recorded: str, root: str) -> bool:
    from outl_fs.system.probe import probe

    return probe(partial(_is_second_path_to, root), [recorded]).get(recorded, False)


def _is_second_path_to(root: str, path: str) -> bool:
    return real_path(path) == path and os.path.exists(path) and os.path.samefile(path, root)


def note_checks(catalog: Catalog, results: dict[int, tuple[int, int, str | None]]) -> None:
    """For each entry that was checked: its errors, its warnings and its provider."""
    rows = [
        (json.dumps({"at": utc_text(), "errors": errors, "warnings": warnings}), provider, number)
        for number, (errors, warnings, provider) in results.items()
    ]
    statement = "UPDATE entries SET last_check = ?, provider = coalesce(?, provider) WHERE ref = ?"
    with suppress(OSError, OutlError):
        if rows:
            catalog.write(lambda database: database.executemany(statement, rows))

"""An entry is one copy of a workspace, or a plain folder. Its ref is never reused."""

import json
import os
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from outl_fs.catalog.database import Catalog
from outl_fs.device.evidence import decode_path, encode_path
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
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

    @property
    def ref(self) -> str:
        return f"workspace:{self.number}"


def select(
    database: sqlite3.Connection, condition: str = "retired IS NULL", *values: object
) -> list[Entry]:
    rows = database.execute(f"SELECT * FROM entries WHERE {condition} ORDER BY ref", values)
    return [
        Entry(
            ref,
            workspace_id or None,
            decode_path(root),
            actor,
            provider,
            check and json.loads(check),
            retired,
        )
        for ref, workspace_id, root, actor, provider, check, retired in rows
    ]


def at_root(database: sqlite3.Connection, root: str, workspace_id: str | None) -> Entry | None:
    condition = "retired IS NULL AND workspace_id = ? AND root = ?"
    return next(iter(select(database, condition, workspace_id or "", encode_path(root))), None)


def update(database: sqlite3.Connection, entry: Entry, **columns: object) -> None:
    assignments = ", ".join(f"{column} = ?" for column in columns)
    database.execute(
        f"UPDATE entries SET {assignments} WHERE ref = ?", (*columns.values(), entry.number)
    )


def enter(
    database: sqlite3.Connection,
    root: str,
    workspace_id: str | None,
    actor: str | None,
    provider: str | None = None,
) -> Entry:
    """The entry of this copy: the one that it has, the one that it has moved from, or a new one."""
    entry = at_root(database, root, workspace_id)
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
        columns = {"workspace_id": workspace_id or "", "root": encode_path(root), "retired": None}
        update(
            database,
            entry,
            **columns,
            actor=actor or entry.actor,
            provider=provider or entry.provider,
        )
    entered = at_root(database, root, workspace_id)
    assert entered is not None
    return entered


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
    from outl_fs.folders.redirects import retire

    retire(catalog.store, Path(root))
    provider = provider_over(root)
    return catalog.write(lambda database: enter(database, root, workspace_id, actor, provider))


def _is_alias(recorded: str, root: str) -> bool:
    from outl_fs.system.probe import probe

    def leads_here(path: str) -> bool:
        return (
            os.path.realpath(path) == path and os.path.exists(path) and os.path.samefile(path, root)
        )

    return probe(leads_here, [recorded]).get(recorded, False)


def relocate(store: DeviceStore, old_root: str, new_root: str) -> None:
    """Follow a `workspace move`. Should this fail, the next open does it by the actor."""

    def follow(database: sqlite3.Connection) -> None:
        for entry in select(database, "retired IS NULL AND root = ?", encode_path(old_root))[-1:]:
            if occupant := at_root(database, new_root, entry.workspace_id):
                update(database, occupant, retired=COLLECTED)
            update(database, entry, root=encode_path(new_root), provider=provider)

    with suppress(OSError, OutlError):
        provider = provider_over(new_root)
        Catalog(store).write(follow)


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

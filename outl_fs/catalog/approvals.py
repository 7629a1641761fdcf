"""Which custom checks this device may run.

Approvals have a table of their own, so no export, import, undo or snapshot carries one.
"""

import sqlite3
from enum import StrEnum
from typing import NamedTuple

from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import Entry, select
from outl_fs.errors import OutlError


class Status(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    CHANGED = "changed"
    REJECTED = "rejected"


class Decision(NamedTuple):
    status: Status
    seal: str | None  # Only while it is approved.


def decisions(catalog: Catalog, entry: Entry) -> dict[str, Decision]:
    query = "SELECT name, status, seal FROM approvals WHERE entry = ?"
    rows = catalog.read(lambda database: database.execute(query, (entry.number,)).fetchall())
    return {name: Decision(Status(status), seal) for name, status, seal in rows}


def approve(catalog: Catalog, entry: Entry, name: str, seal: str) -> None:
    _decide(catalog, entry, name, Decision(Status.APPROVED, seal))


def reject(catalog: Catalog, entry: Entry, name: str) -> None:
    _decide(catalog, entry, name, Decision(Status.REJECTED, None))


def _decide(catalog: Catalog, entry: Entry, name: str, decision: Decision) -> None:
    def work(database: sqlite3.Connection) -> None:
        if not select(database, "retired IS NULL AND ref = ?", entry.number):
            message = f"{entry.ref} has just been forgotten"
            raise OutlError("REF_NOT_FOUND", message, "Add it again.")
        row = (entry.number, name, decision.status.value, decision.seal)
        database.execute("INSERT OR REPLACE INTO approvals VALUES (?, ?, ?, ?)", row)

    catalog.write(work)


def lapse(catalog: Catalog, entry: Entry, name: str, seal: str) -> None:
    """End the approval of `seal` for good. One given meanwhile, to other code, stands."""
    statement = (
        "UPDATE approvals SET status = ?, seal = NULL WHERE entry = ? AND name = ? AND seal = ?"
    )
    values = (Status.CHANGED.value, entry.number, name, seal)
    catalog.write(lambda database: database.execute(statement, values))

"""What this device has seen in a workspace's page files. It holds hashes and ids, never text.

Forgetting only makes reconcile more cautious, so no failure here stops a command.
"""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from outl_fs.system.durable import make_directories

_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS pages (stem PRIMARY KEY, hash) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS reconciled (node PRIMARY KEY) WITHOUT ROWID;
"""


class Seen:
    def __init__(self, directory: Path) -> None:
        self._file = directory / "seen-1.sqlite"

    def _run(
        self, statement: str, rows: list[tuple[str, ...]] | None = None, *values: str
    ) -> list[Any]:
        try:
            if rows is None and not self._file.exists():
                return []
            if not self._file.exists():
                make_directories(self._file.parent)
                self._file.touch(0o600)
            with closing(sqlite3.connect(self._file)) as database, database:
                database.executescript(_SCHEMA)
                if rows is None:
                    return database.execute(statement, values).fetchall()
                database.executemany(statement, rows)
        except (OSError, UnicodeError, sqlite3.OperationalError):
            pass
        except sqlite3.DatabaseError:
            with suppress(OSError):
                self._file.unlink()
        return []

    def page_hash(self, stem: str) -> str | None:
        """The hash of the page's file when it was last seen to match its sidecar."""
        rows = self._run("SELECT hash FROM pages WHERE stem = ?", None, stem)
        return rows[0][0] if rows else None

    def note_pages(self, hashes: Mapping[str, str]) -> None:
        if hashes:
            self._run("REPLACE INTO pages VALUES (?, ?)", list(hashes.items()))

    def reconciled(self) -> set[str]:
        """The blocks that reconcile created here, which a peer's late op may duplicate."""
        return {node for (node,) in self._run("SELECT node FROM reconciled")}

    def note_reconciled(self, nodes: Iterable[str]) -> None:
        if rows := [(node,) for node in nodes]:
            self._run("REPLACE INTO reconciled VALUES (?)", list(rows))

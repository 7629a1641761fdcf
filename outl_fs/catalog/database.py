"""The catalog's SQLite file: transactions, migrations, and recovery from a snapshot."""

import json
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NotRequired, TypedDict, TypeVar

from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, newer_format
from outl_fs.system import durable, locks, patient
from outl_fs.system.documents import decode_document
from outl_fs.system.files import entries_of, read_file, status_of

Result = TypeVar("Result")

BUSY_SECONDS = 5.0
SET_ASIDE_PREFIX = "catalog.corrupt-"
_SNAPSHOT_VERSION = 1

# Append only. A database's user_version is the number of these that it has had.
MIGRATIONS: list[tuple[str, ...]] = [
    (
        "CREATE TABLE counter (last_ref INTEGER NOT NULL)",
        "INSERT INTO counter VALUES (0)",
        """CREATE TABLE entries (
            ref INTEGER PRIMARY KEY,
            workspace_id TEXT NOT NULL,  -- Empty for a plain folder.
            root TEXT NOT NULL,          -- Percent-encoded, since a path need not be UTF-8.
            actor TEXT,
            provider TEXT,
            last_check TEXT,
            retired TEXT                 -- NULL, 'forgotten' or 'collected'.
        )""",
        "CREATE UNIQUE INDEX entry_key ON entries (workspace_id, root) WHERE retired IS NULL",
        """CREATE TABLE versions (
            version INTEGER PRIMARY KEY,
            at TEXT NOT NULL,
            by TEXT NOT NULL,
            summary TEXT NOT NULL,
            document TEXT NOT NULL,
            previous INTEGER,  -- The version that an undo goes back to.
            forgot INTEGER     -- The entry that an undo brings back.
        )""",
    ),
    (
        """CREATE TABLE approvals (
            entry INTEGER NOT NULL,
            name TEXT NOT NULL,
            status TEXT NOT NULL,  -- 'approved', 'changed' or 'rejected'.
            seal TEXT,             -- Of the approved code. NULL once that has lapsed.
            PRIMARY KEY (entry, name)
        )""",
        # An entry can come back, by an undo or with its folder. Its approvals must not.
        """CREATE TRIGGER approvals_end_with_their_entry
            AFTER UPDATE OF retired ON entries WHEN NEW.retired IS NOT NULL
            BEGIN DELETE FROM approvals WHERE entry = NEW.ref; END""",
    ),
]

# Which known folder each entry is. This is no migration, because release 0.1 refuses a higher
# user_version, and a watcher of that release that is still running would lose its settings.
_FOLDER_LINKS = """CREATE TABLE IF NOT EXISTS entry_folders (
    entry INTEGER PRIMARY KEY,
    folder TEXT NOT NULL
)"""


class _Snapshot(TypedDict):
    last_ref: int
    entries: list[tuple[int, str, str, str | None, str | None, str | None]]
    latest: list[tuple[int, str, str, str, str]]
    folders: NotRequired[list[tuple[int, str]]]


class _DamagedError(Exception):
    pass


class Catalog:
    def __init__(self, store: DeviceStore, patience: float = BUSY_SECONDS) -> None:
        self.store = store
        self.file = store.state_directory / "catalog.sqlite"
        self._snapshot = store.state_directory / "catalog-snapshot.json"
        self._patience = patience

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.file) or os.path.lexists(self._snapshot)

    def read(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        return self._run(work, "BEGIN")

    def write(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """One transaction, which reads what it changes. If `work` raises, nothing is left."""
        return self._run(work, "BEGIN IMMEDIATE")

    def verify(self) -> None:
        """Look for damage that no query has met yet, and recover from it."""

        def check(database: sqlite3.Connection) -> None:
            if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise _DamagedError

        self.read(check)

    def _run(self, work: Callable[[sqlite3.Connection], Result], begin: str) -> Result:
        try:
            seen = status_of(self.file)
            try:
                return self._attempt(work, begin)
            except (sqlite3.DatabaseError, _DamagedError, json.JSONDecodeError) as error:
                if not _is_damage(error):
                    raise
            self._set_aside(seen)
            return self._attempt(work, begin)
        except sqlite3.Error as error:
            if "locked" in str(error):
                hint = "Let the program that has it finish, or name the workspace by its path."
                raise OutlError("BUSY", f"{self.file} is locked", hint) from error
            hint = "Check that disk and its permissions, or name the workspace by its path."
            raise OutlError("IO_ERROR", f"{self.file}: {error}", hint) from error

    def _attempt(self, work: Callable[[sqlite3.Connection], Result], begin: str) -> Result:
        if status_of(self.file) is None:
            durable.make_directories(self.file.parent)
            self.file.touch(0o600)
        database = sqlite3.connect(self.file, timeout=self._patience, isolation_level=None)
        with closing(database):
            self._migrate(database)
            is_saved = False
            try:
                with database:
                    database.execute(begin)
                    changes = database.total_changes
                    result = work(database)
                    if is_saved := database.total_changes != changes:
                        # Before the commit, so that the snapshot's counter is never behind.
                        self._save_snapshot(database)
            except sqlite3.OperationalError:
                if is_saved:
                    with suppress(OSError, sqlite3.Error):
                        self._save_snapshot(database)
                raise
            return result

    def _version(self, database: sqlite3.Connection) -> int:
        version = int(database.execute("PRAGMA user_version").fetchone()[0])
        if version > len(MIGRATIONS):
            raise newer_format(self.file)
        return version

    def _migrate(self, database: sqlite3.Connection) -> None:
        if self._version(database) == len(MIGRATIONS):
            database.execute(_FOLDER_LINKS)
            return
        with database:
            database.execute("BEGIN IMMEDIATE")
            version = self._version(database)
            for statement in (each for step in MIGRATIONS[version:] for each in step):
                try:
                    database.execute(statement)
                except sqlite3.OperationalError as error:
                    message = f"{self.file} could not be upgraded, and is unchanged: {error}"
                    raise OutlError(
                        "IO_ERROR", message, "Check that disk, then try again."
                    ) from error
            database.execute(_FOLDER_LINKS)
            if version == 0:
                self._load_snapshot(database)
            database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _save_snapshot(self, database: sqlite3.Connection) -> None:
        latest = "SELECT version, at, by, summary, document FROM versions ORDER BY 1 DESC LIMIT 1"
        entries = "SELECT ref, workspace_id, root, actor, provider, retired FROM entries"
        snapshot = {
            "version": _SNAPSHOT_VERSION,
            "last_ref": database.execute("SELECT last_ref FROM counter").fetchone()[0],
            "entries": database.execute(entries).fetchall(),
            "latest": database.execute(latest).fetchall(),
            "folders": database.execute("SELECT * FROM entry_folders").fetchall(),
        }
        content = json.dumps(snapshot).encode()
        if content != read_file(self._snapshot, 1 << 30):
            durable.replace_file(self._snapshot, content)

    def _load_snapshot(self, database: sqlite3.Connection) -> None:
        content = read_file(self._snapshot, 1 << 30)
        if content is None:
            return
        database.execute("SAVEPOINT snapshot")
        try:
            snapshot = decode_document(
                content, _Snapshot, version=_SNAPSHOT_VERSION, source=self._snapshot
            )
            database.execute("UPDATE counter SET last_ref = ?", (snapshot["last_ref"],))
            database.executemany(
                "INSERT INTO entries VALUES (?, ?, ?, ?, ?, NULL, ?)", snapshot["entries"]
            )
            database.executemany(
                "INSERT INTO entry_folders VALUES (?, ?)", snapshot.get("folders", [])
            )
            for version in snapshot["latest"]:
                json.loads(version[4])
                database.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?, NULL, NULL)", version)
        except (ValueError, OverflowError, sqlite3.IntegrityError):
            database.execute("ROLLBACK TO snapshot")
            patient.rename(self._snapshot, self._aside_name(".json"))

    def _aside_name(self, ending: str) -> Path:
        return self.file.with_name(f"{SET_ASIDE_PREFIX}{time.time_ns()}{ending}")

    def _set_aside(self, seen: os.stat_result | None) -> None:
        with locks.exclusive(self.file.with_suffix(".lock")):
            now = status_of(self.file)
            # Another process may have replaced it already.
            if seen and now and os.path.samestat(seen, now):
                with suppress(FileNotFoundError):
                    patient.unlink(f"{self.file}-journal")
                aside = self._aside_name(".sqlite")
                patient.rename(self.file, aside)
                os.utime(aside)

    def set_aside_files(self) -> list[Path]:
        entries = entries_of(self.file.parent)
        return [Path(each.path) for each in entries if each.name.startswith(SET_ASIDE_PREFIX)]


def _is_damage(error: Exception) -> bool:
    if isinstance(error, sqlite3.OperationalError):
        return str(error).startswith(("no such", "unsupported file format", "Could not decode"))
    return not isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError)

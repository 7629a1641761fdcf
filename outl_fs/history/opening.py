"""Opening a folder's history, and recovering one that is damaged."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from outl_fs.errors import OutlError, newer_format
from outl_fs.history.model import (
    Event,
    Form,
    LossKind,
)
from outl_fs.history.store import SCHEMA, VERSION, HistoryStore
from outl_fs.system import durable, locks, patient
from outl_fs.system.files import status_of

FILE_NAME = "history.sqlite"
DAMAGED_PREFIX = "history.damaged-"

_PATIENCE_SECONDS = 600
_CACHE_KIB = 32 << 10
_TABLES = ("contents", "versions", "files", "vacated", "losses", "meta")


class HistoryDamaged(OutlError):
    """The file was damaged. What could be read of it is in a new one by now."""


def has_history(directory: Path) -> bool:
    return status_of(directory / FILE_NAME) is not None


@contextmanager
def open_history(directory: Path) -> Iterator[HistoryStore]:
    """The history in a folder's state directory, for this process alone, as one transaction."""
    file = directory / FILE_NAME
    with locks.exclusive(directory / "history.lock", _PATIENCE_SECONDS, needs_writing=False):
        try:
            with closing(_connect(file)) as database, database:
                database.execute("BEGIN")
                yield HistoryStore(database)
        except sqlite3.Error as error:
            if not _is_damage(error):
                hint = "Free some space on that disk, and check its permissions."
                raise OutlError("IO_ERROR", f"{file}: {error}", hint) from error
            import traceback

            # A query that the error cut short keeps the file open, and Windows cannot rename it.
            traceback.clear_frames(error.__traceback__)
            aside = _recover(file)
            message = f"{file} was damaged ({error}), and was set aside as {aside.name}"
            hint = "What could be read of it was kept. Run the command again."
            raise HistoryDamaged("HISTORY_DAMAGED", message, hint) from error


def _connect(file: Path) -> sqlite3.Connection:
    # Newer Pythons answer `exists` with False after any I/O error, and this would then replace it.
    if status_of(file) is None:
        _create(file)
    database = sqlite3.connect(file, isolation_level=None)
    try:
        # What is erased must not linger in free pages.
        database.execute("PRAGMA secure_delete = ON")
        # Hashes arrive in no order, so a first record is slow unless their indexes stay in memory.
        database.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        [version] = database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise newer_format(file)
        if version == 0:
            raise sqlite3.DatabaseError("it was emptied")
    except BaseException:
        database.close()
        raise
    return database


def _create(file: Path) -> None:
    """Whole or not at all, so that an empty file can only be a damaged one."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(
            "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL;"
            f"{';'.join(SCHEMA)}; PRAGMA user_version = {VERSION}"
        )
        durable.replace_file(file, database.serialize())


def _is_damage(error: sqlite3.Error) -> bool:
    if isinstance(error, sqlite3.OperationalError):
        signs = ("no such", "unsupported file format", "Could not decode", "already exists")
        return any(sign in str(error) for sign in signs)
    return not isinstance(error, sqlite3.ProgrammingError)


def damaged_files(directory: Path) -> list[Path]:
    return sorted(directory.glob(f"{DAMAGED_PREFIX}*"))


def _recover(file: Path) -> Path:
    """Put a damaged file aside, and copy what can still be read of it into a new one."""
    aside = file.with_name(f"{DAMAGED_PREFIX}{time.time_ns()}.sqlite")
    patient.rename(file, aside)
    patient.unlink(f"{file}-journal", missing_ok=True)
    with suppress(sqlite3.Error), closing(sqlite3.connect(aside)) as old:
        new = _connect(file)
        with closing(new), new:
            new.execute("BEGIN")
            for table in _TABLES[:-1]:
                _copy_rows(old, new, table)
            _drop_incomplete_rows(new)
    return aside


def _copy_rows(old: sqlite3.Connection, new: sqlite3.Connection, table: str) -> None:
    """From each end, as far as the damage."""
    for direction in ("ASC", "DESC"):
        with suppress(sqlite3.Error):
            for row in old.execute(f"SELECT * FROM {table} ORDER BY rowid {direction}"):
                new.execute(
                    f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(row))})", row
                )
            return


def _drop_incomplete_rows(database: sqlite3.Connection) -> None:
    """A file that is forgotten only looks new, so no loss is invented."""
    versions = "(SELECT id FROM versions)"
    for statement in (
        f"DELETE FROM versions WHERE event NOT IN {tuple(map(str, Event))} "
        f"OR form NOT IN {tuple(map(str, Form))}",
        f"DELETE FROM files WHERE latest NOT IN {versions} OR length(state) != 32",
        "DELETE FROM versions WHERE file NOT IN (SELECT id FROM files)",
        f"DELETE FROM vacated WHERE version NOT IN {versions}",
        f"UPDATE losses SET base = NULL WHERE base NOT IN {versions}",
        f"DELETE FROM losses WHERE good NOT IN {versions} OR bad NOT IN {versions} "
        f"OR kind NOT IN {tuple(map(str, LossKind))}",
    ):
        database.execute(statement)

"""A SQLite file that may be lost: a failure reads as empty, and a damaged file is deleted."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from outl_fs.system import patient
from outl_fs.system.durable import make_directories


class DisposableDatabase:
    def __init__(self, file: Path | None, schema: str) -> None:
        self._file = file
        self._schema = schema

    def read(self, statement: str, *values: str) -> list[Any]:
        with self._ignoring_failures():
            if self._file and self._file.exists():
                with _transaction(self._file, self._schema) as database:
                    return database.execute(statement, values).fetchall()
        return []

    def write(self, statement: str, rows: Sequence[tuple[str | bytes | int, ...]]) -> None:
        if not rows or self._file is None:
            return
        with self._ignoring_failures():
            if not self._file.exists():
                make_directories(self._file.parent)
                self._file.touch(0o600)
            with _transaction(self._file, self._schema) as database:
                database.executemany(statement, rows)

    @contextmanager
    def _ignoring_failures(self) -> Iterator[None]:
        try:
            yield
        except (OSError, UnicodeError, sqlite3.OperationalError):
            pass
        except sqlite3.DatabaseError:
            with suppress(OSError):
                if self._file:
                    patient.unlink(self._file)


@contextmanager
def _transaction(file: Path, schema: str) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(file)) as database, database:
        database.executescript(schema)
        yield database

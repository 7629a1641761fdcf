"""What the last scan of a folder saw: each text file's size, times and verdict, never its text.

It spares rereading, and is the evidence that an empty file was not always so. A failure here only
makes a scan slower and less suspicious.
"""

import json
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from outl_fs.system.durable import make_directories

FILE_NAME = "scan-1.sqlite"


class ScanMemory:
    def __init__(self, directory: Path | None) -> None:
        self._file = directory and directory / FILE_NAME
        self._changes: dict[str, str] = {}
        self._unvisited: dict[str, str] = {}
        if self._file and self._file.exists():
            self._unvisited = dict(self._run("SELECT * FROM directories"))

    def _run(self, statement: str, rows: list[Any] | None = None) -> list[Any]:
        assert self._file is not None
        try:
            database = sqlite3.connect(self._file)
            try:
                database.execute("CREATE TABLE IF NOT EXISTS directories (path PRIMARY KEY, files)")
                with database:
                    if rows is None:
                        return database.execute(statement).fetchall()
                    database.executemany(statement, rows)
            finally:
                database.close()
        except sqlite3.OperationalError:
            pass
        except sqlite3.DatabaseError:
            with suppress(OSError):
                self._file.unlink()
        return []

    def recall(self, prefix: str) -> dict[str, Any]:
        with suppress(ValueError, TypeError):
            if isinstance(files := json.loads(self._unvisited.pop(json.dumps(prefix), "{}")), dict):
                return files
        return {}

    def remember(self, prefix: str, files: dict[str, Any]) -> None:
        self._changes[json.dumps(prefix)] = json.dumps(files, separators=(",", ":"))

    def save(self, is_gone: Callable[[str], bool]) -> None:
        gone = []
        with suppress(ValueError, TypeError):
            gone = [(path,) for path in self._unvisited if is_gone(json.loads(path))]
        if self._file is None or not (self._changes or gone):
            return
        with suppress(OSError):
            make_directories(self._file.parent)
            self._file.touch(0o600)
            self._run("REPLACE INTO directories VALUES (?, ?)", list(self._changes.items()))
            self._run("DELETE FROM directories WHERE path = ?", gone)

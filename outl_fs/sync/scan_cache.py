"""What the last scan of a folder saw: each text file's size, times and verdict, never its text.

It spares rereading, and is the evidence that an empty file was not always so. A failure here only
makes a scan slower and less suspicious.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from outl_fs.system.disposable import DisposableDatabase

_SCHEMA = "CREATE TABLE IF NOT EXISTS directories (path PRIMARY KEY, files)"


class ScanCache:
    def __init__(self, directory: Path | None) -> None:
        self._database = directory and DisposableDatabase(directory / "scan-1.sqlite", _SCHEMA)
        self._changes: dict[str, str] = {}
        self._unvisited: dict[str, str] = {}
        if self._database:
            self._unvisited = dict(self._database.read("SELECT * FROM directories"))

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
        if self._database:
            changed = list(self._changes.items())
            self._database.write("REPLACE INTO directories VALUES (?, ?)", changed)
            self._database.write("DELETE FROM directories WHERE path = ?", gone)

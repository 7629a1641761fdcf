"""One folder's history on disk: a SQLite file, whose contents `zstd -d` unpacks.

docs/reference/history.md shows how to get a note out with stock tools.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar

import zstandard

from outl_fs.history.model import (
    LARGEST_TEXT,
    Event,
    File,
    Form,
    Gap,
    Loss,
    LossKind,
    Version,
    content_hash,
)
from outl_fs.history.text import Text
from outl_fs.sync.changes import FileState
from outl_fs.sync.scan_cache import pack_state, unpack_state
from outl_fs.system.times import DAY

Row = TypeVar("Row")

VERSION = 1

_VERIFIED_DAILY_BYTES = 32 << 20
SCHEMA = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID",
    """CREATE TABLE files (
        id INTEGER PRIMARY KEY,
        path NOT NULL,  -- Text, or bytes if the name is not UTF-8.
        state BLOB NOT NULL,
        is_gone INTEGER NOT NULL,
        latest INTEGER NOT NULL,
        gap TEXT
    )""",
    "CREATE INDEX files_by_path ON files (path)",
    "CREATE INDEX files_with_gaps ON files (gap) WHERE gap IS NOT NULL",
    """CREATE TABLE versions (
        id INTEGER PRIMARY KEY,
        file INTEGER NOT NULL,
        number INTEGER NOT NULL,
        at REAL NOT NULL,
        event TEXT NOT NULL,
        path NOT NULL,
        size INTEGER NOT NULL,
        mtime_ns INTEGER NOT NULL,
        hash BLOB,
        form TEXT NOT NULL,
        lines BLOB
    )""",
    "CREATE INDEX versions_by_file ON versions (file)",
    "CREATE INDEX versions_by_hash ON versions (hash) WHERE hash IS NOT NULL",
    "CREATE TABLE contents (hash BLOB NOT NULL UNIQUE, data BLOB NOT NULL)",
    # The path that a file left when it moved, and the version that it had there.
    "CREATE TABLE vacated (path PRIMARY KEY, version INTEGER NOT NULL, at REAL NOT NULL)",
    """CREATE TABLE losses (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        kind TEXT NOT NULL,
        at REAL NOT NULL,
        file INTEGER NOT NULL,
        good INTEGER NOT NULL,
        bad INTEGER NOT NULL,
        base INTEGER,
        is_certain INTEGER NOT NULL,
        is_raised INTEGER NOT NULL,
        salvaged_by TEXT  -- The id of that salvage's backup. Undoing it makes this stand again.
    )""",
    "CREATE INDEX losses_by_file ON losses (file)",
)


def stored_path(path: str) -> str | bytes:
    """A path as the tables hold it."""
    try:
        path.encode()
    except UnicodeEncodeError:
        return os.fsencode(path)
    return path


def _version(row: Any) -> Version:
    id_, file, number, at, event, path, size, mtime_ns, digest, form, lines = row
    path = os.fsdecode(path)
    return Version(
        id_, file, number, at, Event(event), path, size, mtime_ns, digest, Form(form), lines
    )


def _file(row: Any) -> File:
    return File(row[0], os.fsdecode(row[1]), unpack_state(row[2]), bool(row[3]), row[4])


class HistoryStore:
    """Get one from `open_history`. Every change is kept or dropped whole when that block ends."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self._compressor = zstandard.ZstdCompressor(level=3, write_checksum=False)
        self._decompressor = zstandard.ZstdDecompressor()

    def recall(self, key: str) -> Any:
        row = self.database.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def remember(self, key: str, value: object) -> None:
        if self.recall(key) != value:
            self.database.execute("REPLACE INTO meta VALUES (?, ?)", (key, value))

    def keep_changes(self) -> None:
        """Make what was done so far last, whatever becomes of the rest."""
        self.database.commit()
        self.database.execute("BEGIN")

    def bytes_used(self) -> int:
        pages, free, size = (
            self.database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * size)

    def files(self, condition: str = "1", *values: object) -> Iterator[File]:
        return map(_file, self.database.execute(f"SELECT * FROM files WHERE {condition}", values))

    def file(self, file_id: int) -> File:
        return _one(self.files("id = ?", file_id))

    def file_at(self, path: str) -> File | None:
        """The file that is there, or else the one that was there last."""
        order = "ORDER BY is_gone, latest DESC"
        return next(self.files(f"path = ? {order}", stored_path(path)), None)

    def versions(self, condition: str, *values: object) -> Iterator[Version]:
        rows = self.database.execute(f"SELECT * FROM versions WHERE {condition}", values)
        return map(_version, rows)

    def version(self, version_id: int) -> Version:
        return _one(self.versions("id = ?", version_id))

    def versions_of(self, file_id: int) -> list[Version]:
        """Oldest first."""
        return list(self.versions("file = ? ORDER BY id", file_id))

    def add_version(
        self, file: File | None, version: Version, state: FileState, gap: Gap | None = None
    ) -> Version:
        """Make `version` the latest of a file, or the first of a new one. Its ids are filled in."""
        execute, path = self.database.execute, stored_path(version.path)
        number, file_id = 1, None
        if file:
            number, file_id = self.version(self.file(file.id).latest).number + 1, file.id
        # Each row names the other, so the file is given the id that the version is about to get.
        next_id = "(SELECT coalesce(max(id), 0) + 1 FROM versions)"
        file_row = (file_id, path, pack_state(*state), int(version.event is Event.DELETED), gap)
        file_id = execute(f"REPLACE INTO files VALUES (?,?,?,?,{next_id},?)", file_row).lastrowid
        row = (file_id, number, version.at, version.event, path, *version[6:])
        version_id = execute(
            "INSERT INTO versions VALUES (NULL,?,?,?,?,?,?,?,?,?,?)", row
        ).lastrowid
        return Version(version_id or 0, file_id or 0, number, *version[3:])

    def note_state(self, file: File, state: FileState, gap: Gap | None) -> None:
        """For a file that was touched but not changed."""
        statement = "UPDATE files SET state = ?, gap = ? WHERE id = ?"
        self.database.execute(statement, (pack_state(*state), gap, file.id))

    def gap_of(self, file: File) -> Gap | None:
        [gap] = self.database.execute("SELECT gap FROM files WHERE id = ?", (file.id,)).fetchone()
        return Gap(gap) if gap else None

    def gaps(self) -> dict[Gap, int]:
        query = "SELECT gap, count(*) FROM files WHERE gap IS NOT NULL GROUP BY gap"
        return {Gap(gap): count for gap, count in self.database.execute(query)}

    def has_content(self, digest: bytes | None) -> bool:
        query = "SELECT 1 FROM contents WHERE hash = ?"
        return self.database.execute(query, (digest,)).fetchone() is not None

    def has_contents(self) -> bool:
        """False if only fingerprints were ever kept."""
        return self.database.execute("SELECT 1 FROM contents LIMIT 1").fetchone() is not None

    def compress(self, content: bytes) -> bytes:
        return self._compressor.compress(content)

    def add_content(self, digest: bytes, compressed: bytes) -> None:
        self.database.execute("REPLACE INTO contents VALUES (?, ?)", (digest, compressed))

    def content(self, digest: bytes | None) -> bytes | None:
        """The bytes with that hash. None if they are not kept, or no longer read back as such."""
        row = self.database.execute(
            "SELECT data FROM contents WHERE hash = ?", (digest,)
        ).fetchone()
        if row is None:
            return None
        with suppress(zstandard.ZstdError, TypeError):
            if 0 <= zstandard.frame_content_size(row[0]) <= LARGEST_TEXT:
                content = self._decompressor.decompress(row[0])
                if content_hash(content) == digest:
                    return content
        self.database.execute("DELETE FROM contents WHERE hash = ?", (digest,))
        self.remember("rotted_at", time.time())
        self.remember("needs_rereading", True)
        return None

    def verify_some(self, now: float) -> None:
        """Read back the next part of the contents, once a day. SQLite cannot see a flipped bit."""
        last = self.recall("verified_at")
        if last is not None and 0 <= now - last < DAY:
            return
        self.remember("verified_at", now)
        query = "SELECT rowid, hash, length(data) FROM contents WHERE rowid > ? ORDER BY rowid"
        due, size, reached = [], 0, 0
        for rowid, digest, length in self.database.execute(query, [self.recall("verified") or 0]):
            due.append(digest)
            size += length
            if size > _VERIFIED_DAILY_BYTES:
                reached = rowid
                break
        for digest in due:
            self.content(digest)
        self.remember("verified", reached)

    def text(self, version: Version) -> Text:
        if version.size == 0:
            return Text(version, b"")
        is_wanted = version.form is not Form.OTHER
        return Text(version, self.content(version.hash) if is_wanted else None)

    def losses(self, condition: str = "1", *values: object) -> list[Loss]:
        """Oldest first, without those that were salvaged."""
        query = f"""SELECT losses.*, (SELECT path FROM files WHERE id = file) FROM losses
            WHERE salvaged_by IS NULL AND {condition} ORDER BY id"""
        found = []
        for row in self.database.execute(query, values).fetchall():
            id_, kind, at, _, good, bad, base, is_certain, is_raised, _, path = row
            versions = [self.version(each) if each else None for each in (good, bad, base)]
            assert versions[0] and versions[1]
            found.append(
                Loss(
                    LossKind(kind),
                    at,
                    os.fsdecode(path),
                    versions[0],
                    versions[1],
                    versions[2],
                    bool(is_certain),
                    bool(is_raised),
                    id_,
                )
            )
        return found

    def add_loss(self, loss: Loss) -> None:
        base = loss.base.id if loss.base else None
        row = (loss.kind, loss.at, loss.good.file, loss.good.id, loss.bad.id, base)
        self.database.execute(
            "INSERT INTO losses VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
            (*row, loss.is_certain, loss.is_raised),
        )

    def drop_loss(self, loss: Loss) -> None:
        self.database.execute("DELETE FROM losses WHERE id = ?", (loss.id,))

    def mark_salvaged(self, loss: Loss, backup_id: str) -> None:
        statement = "UPDATE losses SET salvaged_by = ? WHERE id = ?"
        self.database.execute(statement, (backup_id, loss.id))


class _MissingRow(sqlite3.DatabaseError):
    """One table refers to a row that another lacks."""


def _one(rows: Iterator[Row]) -> Row:
    for row in rows:
        return row
    raise _MissingRow("a row is missing")

"""The time and a short hash of every op read here, kept where no witness may be. It has no text.

It cannot bring an op back, but it shows exactly which ones a log has dropped.
"""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from outl_fs.oplog.listing import Listing, Log
from outl_fs.oplog.ops import Op, stamp_time
from outl_fs.oplog.reading import LogReader, Progress, only_grew
from outl_fs.system.disposable import DisposableDatabase

_HASH_BYTES = 4
_TIME_BYTES = 12
_SCHEMA = """
CREATE TABLE IF NOT EXISTS logs (number INTEGER PRIMARY KEY, name UNIQUE, size, crc);
CREATE TABLE IF NOT EXISTS ops (log, digest, is_dropped, PRIMARY KEY (log, digest))
    WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS dropped_ops ON ops (log) WHERE is_dropped;
"""


def digest_of(op: Op) -> bytes:
    """Equal for an op and its salvaged twin, and whether it comes from a log or the index."""
    kind, node, target, value = op.body
    body = ascii((kind, node, target, int(value) if isinstance(value, bool) else value))
    body_hash = hashlib.blake2b(body.encode(), digest_size=_HASH_BYTES).digest()
    return bytes.fromhex(stamp_time(op.stamp)) + body_hash


def time_of(digest: bytes) -> str:
    return digest[:_TIME_BYTES].hex()


class OpDigests:
    def __init__(self, directory: Path, ops: Path) -> None:
        self.file = directory / "op-digests-1.sqlite"
        self._ops = ops
        self._database = DisposableDatabase(self.file, _SCHEMA)

    def feed(self, listing: Listing, read: Mapping[str, Progress]) -> None:
        """Catch up with the logs, of which the index has `read` this much."""
        rows = self._database.read("SELECT name, size, crc FROM logs")
        noted = {name: Progress(size=size, crc=crc) for name, size, crc in rows}
        for log in listing.logs:
            before, now = noted.pop(log.name, Progress()), read[log.name]
            if (before.size, before.crc) != (now.size, now.crc):
                self._read(log, before)
        for name, before in noted.items():
            is_gone = name not in listing.unavailable and not os.path.lexists(self._ops / name)
            if before.size and is_gone:
                self._drop(name)

    def _read(self, log: Log, before: Progress) -> None:
        if not only_grew(log, before):
            self._drop(log.name)
            before = Progress()
        write = self._database.write
        write("INSERT OR IGNORE INTO logs (name, size, crc) VALUES (?, 0, 0)", [(log.name,)])
        for (number,) in self._database.read("SELECT number FROM logs WHERE name = ?", log.name):
            reader = LogReader(log, before)
            write("REPLACE INTO ops VALUES (?, ?, 0)", [(number, digest_of(op)) for op in reader])
            done = reader.progress.size, reader.progress.crc, number
            write("UPDATE logs SET size = ?, crc = ? WHERE number = ?", [done])

    def _drop(self, name: str) -> None:
        """Count all of a log's ops as dropped, until they are read in it again."""
        number = "SELECT number FROM logs WHERE name = ?"
        self._database.write(f"UPDATE ops SET is_dropped = 1 WHERE log = ({number})", [(name,)])
        self._database.write("UPDATE logs SET size = 0, crc = 0 WHERE name = ?", [(name,)])

    def forget(self, dropped: list[tuple[str, bytes]]) -> None:
        """Of ops that left their logs and are no loss."""
        number = "SELECT number FROM logs WHERE name = ?"
        self._database.write(f"DELETE FROM ops WHERE log = ({number}) AND digest = ?", dropped)

    def dropped(self) -> list[tuple[str, bytes]]:
        """Each log's name with an op that has left it, and may be in another log."""
        query = "SELECT name, digest FROM ops JOIN logs ON log = number WHERE is_dropped"
        return sorted(self._database.read(query))

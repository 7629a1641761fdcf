"""What the last scan of a folder saw: each file's size, times and verdict, never its text.

It spares rereading, and is what the next scan compares with. A cache that is lost or damaged makes
files look new, never removed.
"""

import hashlib
import json
import os
import struct
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from outl_fs.sync.changes import Difference, FileState
from outl_fs.sync.content import Markers, Zeroed
from outl_fs.system import patient
from outl_fs.system.disposable import DisposableDatabase

_SCHEMA = "CREATE TABLE IF NOT EXISTS directories (path PRIMARY KEY, files)"
_STATE = struct.Struct("<QqqQ")  # The fields of a FileState.
_COMPARED_AT_ONCE = 32
_NAME_BYTES_AT_ONCE = 1 << 16


class Verdict(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What is known of a file besides its state. A sound file has the defaults."""

    zeroed: Zeroed | None = None
    markers: Markers | None = None
    problem: str | None = None  # Why the content cannot be what the name says.
    is_empty: bool = False
    emptied_at: int | None = None  # When it was first seen empty, if it had text before.
    is_unread: bool = False  # Its text is still to be examined.
    is_unsettled: bool = False  # It changed so lately that another change might not show.


SOUND = Verdict()


def pack_state(size: int, mtime_ns: int, ctime_ns: int, inode: int) -> bytes:
    try:
        return _STATE.pack(size, mtime_ns, ctime_ns, inode)
    except struct.error:
        # Dates after 2262 and the inodes of ReFS need more than 64 bits.
        return _STATE.pack(size, _clamped(mtime_ns), _clamped(ctime_ns), inode % 2**64)


def unpack_state(packed: bytes) -> FileState:
    return FileState._make(_STATE.unpack(packed))


def state_from(status: os.stat_result) -> FileState:
    """As a scan records it."""
    fields = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    return unpack_state(pack_state(*fields))


def _clamped(nanoseconds: int) -> int:
    return max(-(2**63), min(nanoseconds, 2**63 - 1))


class DirectoryRecord:
    """The regular files of one directory, sorted by name.

    States are packed side by side: a million files take 32 MB, and compare in one step.
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        self.states = bytearray()
        self.verdicts: dict[str, Verdict] = {}  # Only those that are not SOUND.
        self.is_mount_point = False

    def append(self, name: str, packed_state: bytes) -> None:
        self.names.append(name)
        self.states += packed_state

    def state_of(self, name: str) -> FileState | None:
        index = bisect_left(self.names, name)
        if index < len(self.names) and self.names[index] == name:
            return self._state_at(index)
        return None

    def files(self) -> Iterator[tuple[str, FileState]]:
        return zip(self.names, map(FileState._make, _STATE.iter_unpack(self.states)), strict=True)

    def _state_at(self, index: int) -> FileState:
        return FileState._make(_STATE.unpack_from(self.states, index * _STATE.size))

    def differences_from(self, earlier: "DirectoryRecord") -> Iterator[Difference]:
        """The files whose state is not the same in both, by name."""
        if self.names == earlier.names:
            for start in range(0, len(self.names), _COMPARED_AT_ONCE):
                end = min(start + _COMPARED_AT_ONCE, len(self.names))
                stretch = slice(start * _STATE.size, end * _STATE.size)
                if self.states[stretch] != earlier.states[stretch]:
                    for index in range(start, end):
                        before, after = earlier._state_at(index), self._state_at(index)
                        if before != after:
                            yield Difference(self.names[index], before, after)
            return
        old, old_count = 0, len(earlier.names)
        for name, state in zip(self.names, _STATE.iter_unpack(self.states), strict=True):
            while old < old_count and earlier.names[old] < name:
                yield Difference(earlier.names[old], earlier._state_at(old), None)
                old += 1
            if old < old_count and earlier.names[old] == name:
                if _STATE.unpack_from(earlier.states, old * _STATE.size) != state:
                    yield Difference(name, earlier._state_at(old), FileState(*state))
                old += 1
            else:
                yield Difference(name, None, FileState(*state))
        for index in range(old, old_count):
            yield Difference(earlier.names[index], earlier._state_at(index), None)


class _Row(msgspec.Struct, array_like=True):
    """A DirectoryRecord as it is stored. Names are bytes, since not all are valid UTF-8."""

    names: bytes  # Joined by slashes.
    states: bytearray
    verdicts: dict[bytes, Verdict]
    is_mount_point: bool


_ROW_DECODER = msgspec.msgpack.Decoder(_Row)


def _to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _to_text(content: bytes) -> str:
    return content.decode(errors="surrogatepass")


def _encode(record: DirectoryRecord) -> bytes:
    names = _to_bytes("/".join(record.names))
    verdicts = {_to_bytes(name): record.verdicts[name] for name in sorted(record.verdicts)}
    return msgspec.msgpack.encode(_Row(names, record.states, verdicts, record.is_mount_point))


def _split_names(joined: bytes, known: Sequence[str]) -> list[str]:
    """Reuses the strings of the sorted `known`, since a million names take 80 MB each time."""
    names: list[str] = []
    start = 0
    while start < len(joined):
        end = joined.find(b"/", start + _NAME_BYTES_AT_ONCE)
        if end < 0:
            end = len(joined)
        some = _to_text(joined[start:end]).split("/")
        first = bisect_left(known, some[0])
        same = known[first : first + len(some)]
        names += same if same == some else some
        start = end + 1
    return names


def _decode(content: bytes, known_names: Sequence[str] = ()) -> DirectoryRecord:
    """A damaged row reads as a directory with no files."""
    record = DirectoryRecord()
    with suppress(msgspec.DecodeError, UnicodeError):
        row = _ROW_DECODER.decode(content)
        names = _split_names(row.names, known_names)
        verdicts = {_to_text(name): verdict for name, verdict in row.verdicts.items()}
        if len(row.states) == len(names) * _STATE.size:
            record.names, record.states, record.verdicts = names, row.states, verdicts
            record.is_mount_point = row.is_mount_point
    return record


_NO_FILES = _encode(DirectoryRecord())


class ScanCache:
    """The last scan, and what the present one found. Nothing is written until `save`.

    Directories are named by their path from the root with a closing slash; the root by "".
    """

    def __init__(self, directory: Path | None) -> None:
        """With no directory, nothing is recalled and nothing is kept."""
        self._directory = directory
        self._earlier: dict[str, bytes] = {}
        self._updated: dict[str, bytes] = {}
        self._is_imported = False
        if directory is not None:
            self._earlier = _read_rows(directory)
            if not self._earlier:
                self._earlier = _import_version_1(directory)
                self._is_imported = bool(self._earlier)

    def prefixes(self) -> list[str]:
        """The directories that earlier scans saw."""
        return list(self._earlier)

    def recall(self, prefix: str, known_names: Sequence[str] = ()) -> DirectoryRecord:
        """A directory at the last scan. Passing its present names, sorted, saves memory."""
        return _decode(self._earlier.get(prefix, _NO_FILES), known_names)

    def remember(self, prefix: str, record: DirectoryRecord) -> None:
        content = _encode(record)
        is_first_of_root = not prefix and prefix not in self._earlier
        if is_first_of_root or content != self._earlier.get(prefix, _NO_FILES):
            self._updated[prefix] = content

    def forget(self, prefix: str) -> None:
        self._updated[prefix] = _NO_FILES

    def differences(self) -> Iterator[Difference]:
        """Each file whose state is not what it was."""
        for prefix, content in self._updated.items():
            record = _decode(content)
            for name, before, after in record.differences_from(self.recall(prefix, record.names)):
                yield Difference(prefix + name, before, after)

    def present(self, prefix: str) -> DirectoryRecord:
        """A directory as the present scan has it."""
        return _decode(self._updated.get(prefix) or self._earlier.get(prefix, _NO_FILES))

    def present_prefixes(self) -> list[str]:
        return sorted(self._earlier.keys() | self._updated.keys())

    def fingerprint(self, *, with_updates: bool) -> bytes:
        """Equal for two scans that saw the same files in the same states."""
        rows = self._earlier | self._updated if with_updates else self._earlier
        hasher = hashlib.sha256()
        for prefix in sorted(rows):
            if rows[prefix] != _NO_FILES:
                hasher.update(_to_bytes(prefix) + b"\0")
                hasher.update(rows[prefix])
        return hasher.digest()

    def save(self) -> None:
        """Make the present scan the one that the next compares with."""
        if self._directory is None:
            return
        rows = self._updated
        if self._is_imported:
            rows = self._earlier | self._updated
        database = _database(self._directory)
        # One transaction, or a kill could record only half of a move.
        database.write(
            "REPLACE INTO directories VALUES (?, ?)",
            [(_to_bytes(prefix), content) for prefix, content in rows.items()],
        )
        # The root's row stays even when it is empty, to show that there was a scan.
        database.write(
            "DELETE FROM directories WHERE path = ? AND files = ?",
            [
                (_to_bytes(prefix), content)
                for prefix, content in rows.items()
                if prefix and content == _NO_FILES
            ],
        )
        if self._is_imported and database.read("SELECT 1 FROM directories LIMIT 1"):
            with suppress(OSError):
                patient.unlink(self._directory / _VERSION_1)


def _database(directory: Path) -> DisposableDatabase:
    return DisposableDatabase(directory / "scan-2.sqlite", _SCHEMA)


def _read_rows(directory: Path) -> dict[str, bytes]:
    rows = {}
    for path, content in _database(directory).read("SELECT path, files FROM directories"):
        if isinstance(path, bytes) and isinstance(content, bytes):
            with suppress(UnicodeError):
                rows[_to_text(path)] = content
    return rows


_VERSION_1 = "scan-1.sqlite"


def _import_version_1(directory: Path) -> dict[str, bytes]:
    """Version 1 held JSON, and only text files."""
    rows = {}
    database = DisposableDatabase(directory / _VERSION_1, _SCHEMA)
    for path, files in database.read("SELECT path, files FROM directories"):
        with suppress(ValueError, TypeError, AttributeError, KeyError, struct.error):
            record = DirectoryRecord()
            for name, stored in sorted(json.loads(files).items()):
                _import_file(record, name, stored)
            rows[str(json.loads(path))] = _encode(record)
    return rows


def _import_file(record: DirectoryRecord, name: str, stored: str | dict[str, Any]) -> None:
    """A sound file was stored as its signature; any other as that and what was wrong with it."""
    fields: dict[str, Any] = {"signature": stored} if isinstance(stored, str) else stored
    is_empty = "emptied_at" in fields
    if fields["signature"]:
        record.append(name, pack_state(*map(int, fields["signature"].split())))
    else:
        # The file had not settled, so all that is known is whether it was empty.
        record.append(name, pack_state(0 if is_empty else 1, 0, 0, 0))
    # That version knew fewer kinds of damage, so its text is examined once more.
    fields = {**fields, "is_empty": is_empty, "is_unread": not is_empty}
    record.verdicts[name] = msgspec.convert(fields, Verdict)

"""The streams of one witness.

A live stream is a byte-for-byte copy of one log, and grows with it. When the log changes in any
other way, its stream is set aside and a new one begins. Only what is set aside can hold a lost op.
"""

import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.errors import newer_format
from outl_fs.oplog.listing import Listing, Log
from outl_fs.oplog.ops import Op, encode_op
from outl_fs.oplog.reading import PIECE, Progress, checksum
from outl_fs.oplog.witness.frames import FRAME_BYTES, frame
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.system import durable, locks, patient, ulid
from outl_fs.system.files import entries_of, naming, open_regular, read_file, status_of

VERSION = 1
FROM_COPY = "copy-"  # Starts the name of a stream of ops that were only ever in a conflict copy.


class Stream(NamedTuple):
    file: str
    size: int = 0  # Of the log, as far as it is copied.
    crc: int = 0
    stored_size: int = 0  # Of the file.
    stored_crc: int = 0


class Witness:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._manifest = directory / "streams.json"
        self.damaged: list[Path] = []  # What this process has found damaged.

    def lock(self) -> AbstractContextManager[None]:
        """Hold it for anything but reading."""
        return locks.exclusive(self.directory / "lock")

    def live(self) -> dict[str, Stream]:
        """By log. Without a manifest, every stream counts as set aside, which loses nothing."""
        content = read_file(self._manifest, 1 << 30)
        # Parsed by hand: every command reads this, and loading msgspec would slow each by a fifth.
        try:
            document = json.loads(content or b"") if content is not None else None
            if document is None:
                return {}
            if document["version"] > VERSION:
                raise newer_format(self._manifest)
            return {
                name: Stream(f"{ulid.parse(fields[0][:26])}.zst", *map(int, fields[1:]))
                for name, fields in document["streams"].items()
            }
        except (ValueError, KeyError, TypeError, AttributeError, IndexError):
            self.damaged.append(self._manifest)
            return {}

    def _save(self, live: Mapping[str, Stream], *, syncs_directory: bool = True) -> None:
        content = json.dumps({"version": VERSION, "streams": live}).encode()
        durable.replace_file(self._manifest, content, syncs_directory=syncs_directory)

    def files(self) -> list[Path]:
        return [
            Path(each.path) for each in entries_of(self.directory) if each.name.endswith(".zst")
        ]

    def set_aside(self) -> list[Path]:
        in_use = {stream.file for stream in self.live().values()}
        return [path for path in self.files() if path.name not in in_use]

    def feed(self, listing: Listing, read: Mapping[str, Progress]) -> bool:
        """Copy the bytes that the index has `read`. False if a log changed before we could."""
        if _covered(self.live(), listing) == _wanted(read):
            return True
        with self.lock():
            before = self.live()
            live = {name: each for name, each in before.items() if name in listing.unavailable}
            for log in listing.logs:
                stream, wanted = before.get(log.name), read[log.name]
                if wanted.size:
                    stream = (
                        (stream and self._extend(stream, log, wanted))
                        or self._begin(log, wanted)
                        or stream
                    )
                    live |= {log.name: stream} if stream else {}
            # Under the manifest before, a stream that has only grown is set aside, and kept.
            has_new = {each.file for each in live.values()} != {e.file for e in before.values()}
            self._save(live, syncs_directory=has_new)
        return _covered(live, listing) == _wanted(read)

    def _begin(self, log: Log, wanted: Progress) -> Stream | None:
        path = self.directory / f"{ulid.fresh()}.zst"
        durable.write_new(path, b"")
        stream = None
        try:
            stream = self._extend(Stream(path.name), log, wanted)
        finally:
            if stream is None:
                patient.unlink(path)
        return stream

    def _extend(self, stream: Stream, log: Log, wanted: Progress) -> Stream | None:
        """None unless the log's checksum shows that it still begins with what the stream holds."""
        if (stream.size, stream.crc) == (wanted.size, wanted.crc):
            return stream
        path = self.directory / stream.file
        status = status_of(path)
        if status is None or status.st_size < stream.stored_size:
            self.damaged.append(path)
            return None
        size, crc = status.st_size, stream.stored_crc
        if size > stream.stored_size or wanted.size <= stream.size:
            return None  # A killed append may have left ops here that are nowhere else.
        log_crc = stream.crc
        with open(path, "ab", buffering=0) as file:
            try:
                for piece in _pieces(log, stream.size, wanted.size):
                    log_crc, packed = zlib.crc32(piece, log_crc), frame(piece)
                    with naming(path):
                        durable.write_all(file.fileno(), packed)
                    size, crc = size + len(packed), zlib.crc32(packed, crc)
                if log_crc == wanted.crc:
                    with naming(path):
                        # Saving the manifest completes it.
                        durable.sync_file(file.fileno(), full=False)
                    return Stream(stream.file, wanted.size, log_crc, size, crc)
            except OSError:
                file.truncate(stream.stored_size)
                raise
            file.truncate(stream.stored_size)
        return None

    def verify(self) -> bool:
        """Set aside each live stream that fails its checksum, to be copied anew by `feed`."""
        if all(map(self._is_sound, self.live().values())):
            return True
        with self.lock():
            live = self.live()
            sound = {name: stream for name, stream in live.items() if self._is_sound(stream)}
            self.damaged += [self.directory / live[name].file for name in live.keys() - sound]
            if sound != live:
                self._save(sound)
        return sound == live

    def _is_sound(self, stream: Stream) -> bool:
        try:
            with open_regular(self.directory / stream.file) as file:
                return checksum(file, stream.stored_size) == stream.stored_crc
        except FileNotFoundError:
            return False

    def drop_mirrors(self, ops: Path) -> None:
        """Stop copying the logs. A stream stays, set aside, only if its log lacks some of it."""
        with self.lock():
            for name, stream in self.live().items():
                with suppress(OSError):
                    if is_not_downloaded(ops / name):
                        continue
                    with open_regular(ops / name) as log:
                        is_mirrored = checksum(log, stream.size) == stream.crc
                    if is_mirrored:
                        patient.unlink(self.directory / stream.file)
            self._save({})

    def keep(self, ops: Iterable[Op], prefix: str = "", seen_ns: int | None = None) -> None:
        """Add a stream that is set aside from the start. Hold the lock."""
        content = b"".join(map(encode_op, ops))
        starts = range(0, len(content), FRAME_BYTES)
        frames = (frame(content[start : start + FRAME_BYTES]) for start in starts)
        path = self.directory / f"{prefix}{ulid.fresh()}.zst"
        durable.replace_file(path, frames)
        if seen_ns is not None:
            os.utime(path, ns=(seen_ns, seen_ns))


def _covered(live: Mapping[str, Stream], listing: Listing) -> dict[str, tuple[int, int]]:
    return {name: (s.size, s.crc) for name, s in live.items() if name not in listing.unavailable}


def _wanted(read: Mapping[str, Progress]) -> dict[str, tuple[int, int]]:
    return {name: (each.size, each.crc) for name, each in read.items() if each.size}


def _pieces(log: Log, start: int, end: int) -> Iterator[bytes]:
    """Larger ones would compress no better, and each would need fresh memory."""
    with naming(log.path), open_regular(log.path) as file:
        file.seek(start)
        while start < end and (piece := file.read(min(PIECE, end - start))):
            start += len(piece)
            yield piece

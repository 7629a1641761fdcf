"""The index's file: locking it, trusting it, and doing without it.

SQLite notices only some damage. So when we close the file we note its size and times in a seal,
and a file that does not match its seal is built anew.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from outl_fs.errors import OutlError
from outl_fs.oplog.listing import Log
from outl_fs.system import locks, patient
from outl_fs.system.durable import sync_file
from outl_fs.system.files import lstat, read_file
from outl_fs.workspace.index.building import Appended, OnProgress, build, catch_up
from outl_fs.workspace.index.tables import VERSION, Index

# Whoever holds the lock may be reading a very large workspace for the first time.
_PATIENCE_SECONDS = 600
_BUILD_CACHE_KIB = 16_000


def _connect(target: Path | str) -> Index:
    database = sqlite3.connect(target, isolation_level=None, check_same_thread=False)
    if isinstance(target, Path):
        return Index(database, target)
    database.execute("PRAGMA temp_store = MEMORY")
    return Index(database)


class IndexCache:
    def __init__(self, directory: Path | None, on_progress: OnProgress | None = None) -> None:
        """With no `directory`, or one that cannot be written, the index is kept in memory."""
        self._directory = directory
        self._on_progress = on_progress
        self._index: Index | None = None

    @property
    def _file(self) -> Path:
        assert self._directory is not None
        return self._directory / f"index-{VERSION}.sqlite"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the index's lock, which `current` needs, and seal the file afterwards."""
        with ExitStack() as held:
            if self._directory is not None:
                try:
                    held.enter_context(locks.exclusive(self._directory / "lock", _PATIENCE_SECONDS))
                except OSError:
                    self._directory = None
            try:
                yield
            except sqlite3.Error as error:
                self.discard()
                message = f"the index in {self._directory or 'memory'} failed ({error})"
                raise OutlError(
                    "IO_ERROR", message, "Run the command again to rebuild it."
                ) from error
            finally:
                if self._directory is not None:
                    self._seal()

    def current(self, logs: Sequence[Log], appended: Appended | None = None) -> Index:
        """The index, up to date with `logs`."""
        with suppress(sqlite3.Error):
            self._index = self._index or self._open_sealed()
            if self._index and catch_up(self._index, logs, appended or {}):
                return self._index
        self.discard()
        if self._directory is not None:
            try:
                return self._build_on_disk(logs)
            except (sqlite3.Error, _CacheFileError):
                self.discard()
                self._directory = None
        index = _connect(":memory:")
        build(index, logs, self._on_progress)
        self._index = index
        return index

    def _fingerprint(self) -> bytes:
        status = lstat(self._file)
        return (
            f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}".encode()
        )

    def _read_seal(self) -> bytes | None:
        return read_file(self._file.with_suffix(".seal"), 1024)

    def _open_sealed(self) -> Index | None:
        with suppress(OSError):
            if self._directory is not None and self._read_seal() == self._fingerprint():
                return _connect(self._file)
        return None

    def _build_on_disk(self, logs: Sequence[Log]) -> Index:
        with _as_cache_file_error():
            self._file.touch(0o600, exist_ok=False)
        index = _connect(self._file)
        try:
            # Nothing trusts the file until it is synced and sealed, so it needs no journal yet.
            index.database.executescript(
                "PRAGMA page_size = 8192; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                f"PRAGMA cache_size = -{_BUILD_CACHE_KIB};"
            )
            build(index, logs, self._on_progress)
        finally:
            index.database.close()
        with _as_cache_file_error(), open(self._file, "r+b") as file:
            sync_file(file.fileno())
        self._index = _connect(self._file)
        return self._index

    def _seal(self) -> None:
        if self._index is None:
            return
        self.close()
        with suppress(OSError):
            if (fingerprint := self._fingerprint()) != self._read_seal():
                seal = self._file.with_suffix(".seal")
                seal.touch(0o600)
                seal.write_bytes(fingerprint)

    def discard(self) -> None:
        self.close()
        if self._directory is not None:
            for suffix in (".seal", ".sqlite", ".sqlite-journal"):
                path = self._file.with_suffix(suffix)
                with suppress(OSError):
                    patient.unlink(path)

    def close(self) -> None:
        if self._index is not None:
            self._index.database.close()
            self._index = None


class _CacheFileError(Exception):
    """The index's file could not be written. A plain OSError here is about a log."""


@contextmanager
def _as_cache_file_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _CacheFileError from error

"""The nodes of a salvage whose page files may not be written yet.

Once its ops are in a log, nothing else would tell a second run which pages to finish.
"""

from collections.abc import Iterable
from contextlib import suppress

from outl_fs.system import patient
from outl_fs.system.word_sets import read_words, write_words
from outl_fs.workspace.replica import Replica

_SIZE_LIMIT = 1 << 28


class Unfinished:
    """Failing to keep this stops no salvage: the doctor reports such pages as stale."""

    def __init__(self, replica: Replica) -> None:
        directory = replica.state_directory
        self._file = directory / "salvaging-1" if directory else None
        self.nodes = read_words(self._file, _SIZE_LIMIT) if self._file else set()

    def add(self, nodes: Iterable[str]) -> None:
        if self._file:
            with suppress(OSError):
                write_words(self._file, self.nodes | set(nodes))

    def clear(self) -> None:
        if self._file:
            with suppress(OSError):
                patient.unlink(self._file)

"""The nodes of a salvage whose page files may not be written yet.

Once its ops are in a log, nothing else would tell a second run which pages to finish.
"""

from collections.abc import Iterable
from contextlib import suppress

from outl_fs.system import durable
from outl_fs.system.files import read_file
from outl_fs.workspace.replica import Replica

_SIZE_LIMIT = 1 << 28


class Unfinished:
    """Failing to keep this stops no salvage: the doctor reports such pages as stale."""

    def __init__(self, replica: Replica) -> None:
        self._file = replica.store.state_for(str(replica.layout.root)) / "salvaging-1"
        self.nodes: list[str] = []
        with suppress(OSError):
            self.nodes = (
                (read_file(self._file, _SIZE_LIMIT) or b"").decode(errors="replace").split()
            )

    def add(self, nodes: Iterable[str]) -> None:
        with suppress(OSError):
            durable.make_directories(self._file.parent)
            durable.replace_file(self._file, "\n".join({*self.nodes, *nodes}).encode())

    def clear(self) -> None:
        with suppress(OSError):
            self._file.unlink()

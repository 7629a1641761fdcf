"""One copy of a workspace as this device reads it: logs, index and page files."""

from collections.abc import Iterator
from contextlib import contextmanager

from outl_fs.device.store import DeviceStore
from outl_fs.oplog.listing import Listing, list_logs
from outl_fs.workspace.index.cache import IndexCache
from outl_fs.workspace.index.feeding import Appended, OnProgress
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.page_files import PageFiles
from outl_fs.workspace.seen import Seen


class Replica:
    def __init__(self, layout: Layout, store: DeviceStore, progress: OnProgress | None = None):
        self.layout = layout
        self.store = store
        self.files = PageFiles(layout, Seen(store.state_for(str(layout.root))))
        self.listing = Listing([], {}, [])
        self._cache = IndexCache(store.cache_for(str(layout.root)), progress)
        self._open: Index | None = None

    @contextmanager
    def reading(self, *, afresh: bool = False) -> Iterator[Index]:
        """The index, up to date and ours alone meanwhile. Nested calls share the outer one's."""
        if self._open is not None:
            yield self._open
            return
        with self._cache.locked():
            if afresh:
                self._cache.discard()
            try:
                yield self.refresh()
            finally:
                self._open = None

    def refresh(self, appended: Appended | None = None) -> Index:
        """Inside `reading`, after the logs have changed. The earlier index must not be used."""
        self.listing = list_logs(self.layout.ops)
        self._open = self._cache.current(self.listing.logs, appended)
        return self._open

    def why_logs_are_partial(self, index: Index) -> str | None:
        """A reason to think that ops are missing here, so that pages must not be judged."""
        for name, reason in self.listing.unavailable.items():
            return f"ops/{name} {reason}"
        for flaw in index.flaws():
            if flaw.kind == "bad":
                return f"ops/{flaw.log} is damaged at line {flaw.line}"
        for name in self.listing.copies:
            return f"ops/{name} is a conflict copy of a log"
        return None

    def close(self) -> None:
        self._cache.close()

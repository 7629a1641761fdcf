"""One copy of a workspace as this device reads it: logs, index, witness and page files."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from outl_fs.device.moves import refuse_if_moving
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, explain
from outl_fs.oplog.listing import Listing, list_logs
from outl_fs.oplog.witness.homes import Homes
from outl_fs.oplog.witness.streams import Witness
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.workspace.index.building import Appended, OnProgress
from outl_fs.workspace.index.cache import IndexCache
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.page_files import PageFiles
from outl_fs.workspace.page_hashes import PageHashes

if TYPE_CHECKING:
    from outl_fs.workspace.loss import Loss


class Replica:
    def __init__(self, layout: Layout, store: DeviceStore, progress: OnProgress | None = None):
        root = str(layout.root)
        self.layout = layout
        self.store = store
        self.keeps_text = store.keeps_text(root)
        self.files = PageFiles(layout, PageHashes(store.state_for(root)))
        self.listing = Listing([], {}, [])
        self.witness: Witness | None = None
        self.witness_problem: OutlError | None = None
        self.witness_is_current = False
        if not self.keeps_text:
            IndexCache(store.cache_for(root)).discard()
        self._cache = IndexCache(store.cache_for(root) if self.keeps_text else None, progress)
        self._open: Index | None = None

    @contextmanager
    def reading(self, *, afresh: bool = False) -> Iterator[Index]:
        """The index, up to date and ours alone meanwhile. Nested calls share the outer one's."""
        if self._open is not None:
            yield self._open
            return
        refuse_if_moving(self.store, self.layout.root)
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
        self.feed_witness(self._open)
        return self._open

    def feed_witness(self, index: Index) -> None:
        """Whatever goes wrong here is for the doctor to report, and stops nothing."""
        if not self.keeps_text:
            return
        self.witness_is_current, self.witness_problem = False, None
        try:
            if self.witness is None:
                home = Homes(self.store).claim(self.layout.root, self._workspace_id())
                self.witness = Witness(home.directory)
            self.witness_is_current = self.witness.feed(self.listing, index.progress())
        except (OSError, OutlError) as error:
            self.witness_problem = explain(error)

    def _workspace_id(self) -> str | None:
        with suppress(OSError, OutlError):
            return None if is_not_downloaded(self.layout.id_file) else self.layout.read_id()
        return None

    @property
    def acceptances(self) -> Path:
        """Where accepted damage is recorded: with the witness, which follows a move."""
        return (
            self.witness.directory if self.witness else self.store.state_for(str(self.layout.root))
        )

    def loss(self, index: Index) -> "Loss":
        from outl_fs.folders.accepted import accepted_in
        from outl_fs.workspace.loss import find_loss

        accepted = accepted_in(self.acceptances)
        try:
            return find_loss(index, self.layout.ops, self.listing, self.witness, accepted)
        except (OSError, OutlError):
            if self.witness_problem is None:
                raise
            return find_loss(index, self.layout.ops, self.listing, None, accepted)

    def close(self) -> None:
        self._cache.close()

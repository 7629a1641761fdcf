"""One copy of a workspace as this device reads it: logs, index, witness and page files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from outl_fs.device.moves import refuse_if_moving
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, explain
from outl_fs.folders.accepted import accepted_in
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.local_copies import LocalCopies
from outl_fs.folders.record import KnownFolder
from outl_fs.oplog.listing import Listing, list_logs
from outl_fs.oplog.witness.streams import Witness
from outl_fs.workspace.hints import is_current_workspace, quoted_command
from outl_fs.workspace.index.building import Appended, OnProgress
from outl_fs.workspace.index.cache import IndexCache
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.page_files import PageFiles
from outl_fs.workspace.page_hashes import PageHashes

if TYPE_CHECKING:
    from outl_fs.oplog.digests import OpDigests
    from outl_fs.workspace.loss import Loss


class Replica:
    def __init__(self, layout: Layout, store: DeviceStore, progress: OnProgress | None = None):
        root = str(layout.root)
        self.layout = layout
        self.store = store
        self.keeps_text = LocalCopies(store).are_allowed(root)
        self.listing = Listing([], {}, [])
        self.witness: Witness | None = None
        self.witness_problem: OutlError | None = None
        self.witness_is_current = False
        if not self.keeps_text:
            IndexCache(store.cache_for(root)).discard()
        self._cache = IndexCache(store.cache_for(root) if self.keeps_text else None, progress)
        self._open: Index | None = None
        self._known: KnownFolder | None = None

    @property
    def known(self) -> KnownFolder:
        """Raises if this device has no record of the folder, and cannot write one."""
        if self._known is None:
            self._known = KnownFolders(self.store).open(self.layout.root)
        return self._known

    @cached_property
    def state_directory(self) -> Path | None:
        """None if it cannot be made. Notes can be read and written without it."""
        with suppress(OSError, OutlError):
            return self.known.state_directory
        return None

    @property
    def kept_edits_directory(self) -> Path | None:
        """None if no copies of page files may or can be kept."""
        if self.keeps_text and self.state_directory:
            return self.known.kept_edits_directory
        return None

    @property
    def has_kept_edits(self) -> bool:
        directory = self.kept_edits_directory
        return directory is not None and os.path.isdir(directory)

    def command(self, words: str) -> str:
        """An outl command for this workspace, as a notice quotes it."""
        root = self.layout.root
        return quoted_command(words, root, is_current=is_current_workspace(root))

    @cached_property
    def files(self) -> PageFiles:
        return PageFiles(self.layout, PageHashes(self.state_directory))

    @cached_property
    def op_digests(self) -> "OpDigests | None":
        """Kept while local copies are off, and afterwards still asked about that time."""
        from outl_fs.oplog.digests import OpDigests

        if self.state_directory is None:
            return None
        op_digests = OpDigests(self.state_directory, self.layout.ops)
        return None if self.keeps_text and not op_digests.file.exists() else op_digests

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
        self.witness_is_current, self.witness_problem = False, None
        try:
            if self.keeps_text:
                if self.witness is None:
                    self._known = KnownFolders(self.store).start_witness(self.known)
                    self.witness = Witness(self.known.witness_directory)
                self.witness_is_current = self.witness.feed(self.listing, index.progress())
            elif self.op_digests:
                if self.known.has_witness:
                    self.witness = self._earlier_witness()
                self.op_digests.feed(self.listing, index.progress())
        except (OSError, OutlError) as error:
            self.witness_problem = explain(error)

    def _earlier_witness(self) -> Witness | None:
        """Nothing is added to it with local copies off, but it may hold notes that were lost."""
        known = self.known
        witness = Witness(known.witness_directory)
        # The setting erases what the logs hold too. The environment variable never erases.
        if witness.live() and LocalCopies(self.store).private_folder_over(self.layout.root):
            witness.drop_mirrors(self.layout.ops)
        if witness.files():
            return witness
        from outl_fs.folders.purge import erase_witness  # Costs every command 3 ms.

        erase_witness(known)
        return None

    def tidy_witness(self, loss: "Loss") -> None:
        """Drop from the witness what the logs hold again. `loss` is of the present index."""
        from outl_fs.workspace.loss import tidy_witness

        if self.witness and self.witness_is_current:
            tidy_witness(self.witness, loss)
        elif self.witness and not self.keeps_text:
            tidy_witness(self.witness, loss._replace(forked={}))
            self.witness = self._earlier_witness()

    def loss(self, index: Index) -> "Loss":
        from outl_fs.workspace.loss import find_loss
        from outl_fs.workspace.losses_without_copy import find_losses_without_copy

        accepted = accepted_in(self.state_directory) if self.state_directory else set()
        try:
            loss = find_loss(index, self.layout.ops, self.listing, self.witness, accepted)
        except (OSError, OutlError):
            if self.witness_problem is None:
                raise
            loss = find_loss(index, self.layout.ops, self.listing, None, accepted)
        if self.op_digests and self.keeps_text:
            self.op_digests.feed(self.listing, index.progress())
        held = loss.discardable
        without_copy = find_losses_without_copy(
            index, self.layout, self.listing, self.op_digests, held, accepted
        )
        return loss._replace(without_copy=without_copy)

    def close(self) -> None:
        self._cache.close()

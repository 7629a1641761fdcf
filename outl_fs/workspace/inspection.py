"""Any folder, opened for reading. If it has outl's logs, they are read once, on first use."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from outl_fs.device.store import DeviceStore
from outl_fs.oplog.listing import Log, list_logs
from outl_fs.system.files import absolute_path
from outl_fs.system.markers import is_workspace
from outl_fs.workspace.hints import is_current_workspace, quoted_command
from outl_fs.workspace.layout import Layout

if TYPE_CHECKING:
    from outl_fs.workspace.index.tables import Index
    from outl_fs.workspace.loss import Loss
    from outl_fs.workspace.page_states import PageComparison
    from outl_fs.workspace.replica import Replica


class Inspection:
    """Use it in a `with` block, which holds the index from when that is first needed."""

    def __init__(
        self,
        store: DeviceStore,
        path: Path,
        *,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self.store = store
        self.path = Path(absolute_path(path))
        self.op_count: int | None = None  # Until the logs have been read.
        self._progress = progress
        self._held = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.close()

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.path)

    @cached_property
    def is_workspace(self) -> bool:
        return is_workspace(self.path)

    @cached_property
    def has_logs(self) -> bool:
        """A workspace, or a copy of one that `.outl/` did not travel to."""
        try:
            return self.is_workspace or list_logs(self.layout.ops).has_any
        except OSError:
            return False

    @cached_property
    def replica(self) -> "Replica":
        # Imported late, since a plain folder has no use for the outline and its libraries.
        from outl_fs.workspace.replica import Replica

        return Replica(self.layout, self.store, self._progress)

    @cached_property
    def index(self) -> "Index":
        return self._hold_index(afresh=False)

    def _hold_index(self, *, afresh: bool) -> "Index":
        index = self._held.enter_context(self.replica.reading(afresh=afresh))
        self.op_count = index.op_count()
        return index

    @property
    def logs(self) -> list[Log]:
        """The logs that `index` was read from."""
        return self.replica.listing.logs if self.index else []

    @cached_property
    def loss(self) -> "Loss":
        return self.replica.loss(self.index)

    @cached_property
    def pages(self) -> "PageComparison":
        from outl_fs.workspace.page_states import compare_pages

        return compare_pages(self.replica, self.index)

    @property
    def is_current(self) -> bool:
        """Whether a command that names no folder would act on this one."""
        with suppress(OSError):
            return self.is_workspace and is_current_workspace(self.layout.root)
        return False

    def command(self, words: str) -> str:
        """An outl command for this folder, as a hint quotes it."""
        return quoted_command(words, self.path, is_current=self.is_current)

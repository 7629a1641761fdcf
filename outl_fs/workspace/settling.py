"""The write that settles conflicts in a workspace's logs. It is no part of the public API."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.workspace.editor import Editor
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.opening import identify
from outl_fs.workspace.replica import Replica
from outl_fs.workspace.workspace import Workspace


class Settlement(NamedTuple):
    slug: str  # Of the page that it changes.
    draft: Callable[[Editor], None]


class SettlingWorkspace(Workspace):
    def __init__(self, store: DeviceStore, root: Path) -> None:
        layout = Layout(root)
        super().__init__(Replica(layout, store), identify(layout, store))

    def settle(self, settlements: Sequence[Settlement]) -> list[OutlError | None]:
        """Write all that can be drafted, at once. Returns why each one was refused, if it was."""
        refusals: list[OutlError | None] = []
        with self._editing() as (editor, pending):
            for slug, draft in settlements:
                try:
                    if page := editor.index.page(slug):
                        pending.import_first(page)
                    with editor.all_or_nothing():
                        draft(editor)
                except OutlError as error:
                    refusals.append(error)
                else:
                    refusals.append(None)
        return refusals

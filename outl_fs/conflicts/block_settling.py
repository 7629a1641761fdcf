"""Settling the conflicts inside a workspace's logs, by adding to this device's log."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from outl_fs.conflicts.block_search import conflicts_at
from outl_fs.conflicts.blocks import BlockConflict, Method
from outl_fs.device.store import DeviceStore
from outl_fs.system.markers import enclosing_workspace
from outl_fs.workspace.concurrent_edits import settle_concurrent_edit
from outl_fs.workspace.concurrent_properties import keep_lost_value
from outl_fs.workspace.edits_in_trash import bring_back

if TYPE_CHECKING:
    from outl_fs.workspace.editor import Editor


class BlockOutcome(NamedTuple):
    settled: list[BlockConflict]
    left: list[tuple[BlockConflict, str]]  # Each with the reason.
    notices: list[str]


def settle_at(store: DeviceStore, path: Path, ignore: Sequence[str]) -> BlockOutcome:
    """Settle those that `conflicts_at` finds, and update the pages."""
    # Imported late: listing conflicts only reads.
    from outl_fs.workspace.settling import Settlement, SettlingWorkspace

    settled, left = [], []
    with SettlingWorkspace(store, enclosing_workspace(path) or path) as workspace:
        # Deletions go first, since a block that comes back may have been edited twice as well.
        for is_in_trash in (True, False):
            found = conflicts_at(store, path, ignore)
            conflicts = [each for each in found if each.is_in_trash == is_in_trash]
            settlements = [Settlement(each.slug, partial(_draft, each)) for each in conflicts]
            for conflict, refusal in zip(conflicts, workspace.settle(settlements), strict=True):
                if refusal:
                    left.append((conflict, f"{refusal.message}. {refusal.hint}"))
                else:
                    settled.append(conflict)
    return BlockOutcome(settled, left, workspace.notices)


def _draft(conflict: BlockConflict, editor: "Editor") -> None:
    if conflict.is_in_trash:
        bring_back(editor, conflict.nodes)
    elif conflict.method is Method.KEEP_VALUE:
        keep_lost_value(editor, conflict.node, conflict.nodes[0], conflict.texts[0])
    else:
        settle_concurrent_edit(editor, conflict.node)

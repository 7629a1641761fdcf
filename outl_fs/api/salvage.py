"""Bringing lost notes back, in a workspace that is there or one that is gone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders.purge import erase_caches, erase_witness
from outl_fs.oplog.ops import Op
from outl_fs.system.text import shell_word
from outl_fs.workspace.inspection import Inspection
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.replica import Replica
from outl_fs.workspace.salvage import ops, rebuild
from outl_fs.workspace.salvage.ops import Discarded, Salvage


def salvage(
    store: DeviceStore,
    root: Path,
    sources: Sequence[str],
    *,
    dry_run: bool,
    progress: Callable[[int, int], None] | None = None,
) -> Salvage:
    layout = Layout(root)
    if not Inspection(store, root).has_logs:
        if rebuild.lost_workspaces(store, str(layout.root)):
            hint = f"Rebuild it with `outl salvage -w {shell_word(layout.root)} --into DIR`."
            raise OutlError("NO_WORKSPACE", f"{layout.root} was deleted or emptied", hint)
        layout.require_workspace()
    with closing(Replica(layout, store, progress)) as replica:
        return ops.salvage(replica, _offered(sources, layout.read_id()), dry_run=dry_run)


def rebuild_into(
    store: DeviceStore, root: Path | None, target: Path, sources: Sequence[str], *, dry_run: bool
) -> Salvage:
    """With no `root`, the one workspace that is gone."""
    lost = rebuild.choose_lost_workspace(store, root)
    offered = _offered(sources, lost.workspace_id)
    return rebuild.rebuild(store, lost, target, offered, dry_run=dry_run)


def discard(store: DeviceStore, root: Path, *, dry_run: bool) -> Discarded:
    """Accept what is lost there, and erase this device's copy of it."""
    layout, result = Layout(root), Discarded(0, 0, [])
    lost = rebuild.lost_workspaces(store, str(layout.root))
    if Inspection(store, root).has_logs:
        with closing(Replica(layout, store)) as replica:
            result = ops.discard(replica, dry_run=dry_run)
    elif not lost:
        layout.require_workspace()
    for folder in lost:
        gone = rebuild.preview(rebuild.witnessed_ops(folder))
        result = Discarded(result.ops + gone.ops, result.lines, result.pages + gone.pages)
        if not dry_run:
            erase_witness(folder)
            if not Inspection(store, root).has_logs:
                erase_caches(store, folder.root, folder)
    return result


def _offered(sources: Sequence[str], workspace_id: str | None) -> Iterator[Op]:
    for source in sources:
        yield from ops.ops_from(Path(source), workspace_id)

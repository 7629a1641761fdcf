"""Rebuilding, from its witness, a workspace whose folder is gone."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from outl_fs.device.resolve import Resolver
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.presence import lost_among
from outl_fs.folders.purge import erase_witness
from outl_fs.folders.record import KnownFolder
from outl_fs.oplog.ops import Op
from outl_fs.oplog.witness.frames import StreamReader
from outl_fs.oplog.witness.streams import Witness
from outl_fs.system import durable
from outl_fs.system.attributes import attributes_for
from outl_fs.system.files import LOST_AND_FOUND, entries_of, real_path
from outl_fs.system.text import shell_word
from outl_fs.workspace.index.cache import IndexCache
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.loss import distinct
from outl_fs.workspace.opening import initialise
from outl_fs.workspace.replica import Replica
from outl_fs.workspace.salvage.ops import Salvage, describe, salvage


def lost_workspaces(store: DeviceStore, root: str | None = None) -> list[KnownFolder]:
    """The folders, at one root or any, that have a witness and were deleted or emptied."""
    folders = KnownFolders(store).all()
    wanted = [each for each in folders if root in (None, each.root) and each.has_witness]
    return lost_among(store, wanted)


def witnessed_ops(folder: KnownFolder) -> list[Op]:
    files = Witness(folder.witness_directory).files()
    return distinct(op for path in files for op in StreamReader(path))


def _has_newer_ops(folder: KnownFolder) -> bool:
    for path in Witness(folder.witness_directory).files():
        reader = StreamReader(path)
        for _ in reader:
            pass
        if reader.newer:
            return True
    return False


def choose_lost_workspace(store: DeviceStore, root: Path | None) -> KnownFolder:
    """A root that is named need not be provably lost: its drive may have died."""
    path = None if root is None else real_path(root)
    folders = lost_workspaces(store, path)
    if path and not folders:
        folders = [each for each in KnownFolders(store).at(path) if each.has_witness]
    if not folders:
        where = f"of {path}" if path else "of a deleted workspace"
        hint = "`outl doctor --all` names the folders that it has one of."
        raise OutlError("NO_WORKSPACE", f"this device has no copy {where}", hint)
    if len({each.root for each in folders}) > 1:
        choices = ", ".join(f"-w {shell_word(each.root)}" for each in folders)
        raise OutlError("AMBIGUOUS_REF", "several workspaces are gone", f"Add one of: {choices}")
    return folders[-1]


def preview(ops: list[Op]) -> Salvage:
    with closing(IndexCache(None)) as cache:
        return Salvage(len(ops), describe(cache.current([]), ops), [], [], [])


def rebuild(
    store: DeviceStore,
    lost: KnownFolder,
    target: Path,
    offered: Iterable[Op] = (),
    *,
    dry_run: bool = False,
) -> Salvage:
    """Every op goes under a fresh actor, so that sharing the result overwrites nobody's log."""
    layout = Layout(target)
    _require_room(layout, lost)
    ops = distinct([*witnessed_ops(lost), *offered])
    if dry_run:
        return preview(ops)
    was_lost = bool(lost_workspaces(store, lost.root))
    if lost.workspace_id:
        # First, since it is what lets a run that was killed be taken up again.
        durable.make_directories(layout.meta, private=False)
        durable.create_file(
            layout.id_file, f"{lost.workspace_id}\n".encode(), attributes_for(layout.id_file)
        )
    identity = initialise(layout, store)
    if identity.actor and identity.actor in {op.actor for op in ops}:
        Resolver(store, identity.workspace_id or "", layout.root).fork(identity.actor)
    with closing(Replica(layout, store)) as replica:
        result = salvage(replica, ops)
    heir = replica.witness
    if _has_newer_ops(lost):
        result.notices.append(
            "a newer outl made changes that this outl-fs cannot bring back, so this device keeps "
            "its copy of them. Upgrade outl-fs, then run this again."
        )
    elif (
        was_lost
        and heir
        and replica.witness_is_current
        and heir.directory != lost.witness_directory
    ):
        erase_witness(lost)
    return result


def _require_room(layout: Layout, lost: KnownFolder) -> None:
    # Dot-files are allowed: a sync tool keeps its markers in a folder that it has emptied.
    names = [entry.name for entry in entries_of(layout.root)]
    is_bare = all(name.startswith(".") or name == LOST_AND_FOUND for name in names)
    if is_bare and not layout.read_id():
        return
    if lost.workspace_id is None or layout.read_id() != lost.workspace_id:
        hint = "Name a new or empty folder."
        raise OutlError("INVALID_ARG", f"{layout.root} is not empty", hint)

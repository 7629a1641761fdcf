"""After the handover: giving the destination all that the source had. Each step can be repeated."""

import os
from contextlib import suppress
from pathlib import Path

from outl_fs.catalog.database import Catalog
from outl_fs.catalog.refresh import relocate
from outl_fs.device.binding_files import BindingFiles
from outl_fs.device.bindings import Origin, binding_content, workspace_key
from outl_fs.device.machine import establish_machine, observe_machine
from outl_fs.device.moves import Move
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders import redirects
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.upgrade import carry_state
from outl_fs.move.copying import copy_attributes
from outl_fs.move.places import META, is_the_source, staged_meta
from outl_fs.system import durable, patient
from outl_fs.system.markers import id_at
from outl_fs.system.volumes import observe_place


def require_arrived(move: Move) -> None:
    is_staged = os.path.lexists(staged_meta(move))
    if not is_staged and id_at(move.destination) != move.workspace_id:
        message = f"{move.destination} no longer holds the workspace that was handed over to it"
        hint = f"Put it back, then run `{move.command}` again."
        raise OutlError("WORKSPACE_MOVING", message, hint)


def settle(store: DeviceStore, move: Move) -> None:
    _rebind(store, move, move.workspace_id, move.actor, move.source, move.destination)
    if os.path.lexists(staged_meta(move)):
        patient.rename(staged_meta(move), move.destination / META)
    if is_the_source(move, move.source):
        copy_attributes(move.source, move.destination)
    durable.sync_directory(move.destination)
    _carry_folder(store, move)
    _carry_nested(store, move)
    # Should this fail, the next command that opens or checks a folder brings its entry along.
    with suppress(OSError, OutlError):
        relocate(Catalog(store), move.source, move.destination)
    redirects.leave(store, redirects.Redirect(move.source, move.destination, move.workspace_id))


def _rebind(
    store: DeviceStore, move: Move, workspace_id: str, actor: str, old_root: Path, root: Path
) -> None:
    here = observe_place(str(root))
    with store.lock():
        machine = establish_machine(store)
        bindings = store.bindings(workspace_key(workspace_id))
        ours = next((b for b in bindings if b.usable_by(machine) and b.actor == actor), None)
        content = binding_content(actor, machine, here, Origin.MOVED, str(old_root))
        if not BindingFiles(store, workspace_id, here.path, machine).install(ours, content):
            message = f"another program is binding {here.path}"
            raise OutlError("BUSY", message, f"Close it, then run `{move.command}` again.")


def _carry_folder(store: DeviceStore, move: Move) -> None:
    folders = KnownFolders(store)
    named = [each for each in folders.all() if move.witness in (each.id, each.witness_id)]
    # A move that release 0.1 began names its folder only if that had a witness.
    at_source = folders.at(str(move.source))
    candidates = named or [e for e in at_source if not e.evidence.contradicts(move.origin)]
    folder = candidates[-1] if candidates else folders.open(move.destination)
    carry_state(store, folder, str(move.source))
    folders.relocate(folder, move.destination)
    for root in (move.source, move.destination):
        patient.rmtree(store.cache_for(str(root)), ignore_errors=True)


def _carry_nested(store: DeviceStore, move: Move) -> None:
    """Workspaces and known folders inside the one that moved have moved with it."""
    machine = observe_machine(store).id
    for binding in store.bindings():
        root = _new_root(move, binding.root)
        if root is None or binding.actor is None or not binding.usable_by(machine):
            continue
        workspace_id, old_root = id_at(root), Path(binding.root or "")
        if workspace_id and workspace_key(workspace_id) == binding.workspace_key:
            redirects.leave(store, redirects.Redirect(old_root, root, workspace_id))
            _rebind(store, move, workspace_id, binding.actor, old_root, root)
    folders = KnownFolders(store)
    for folder in folders.all():
        root = _new_root(move, folder.root)
        if root and root.is_dir() and folder.workspace_id in (None, id_at(root)):
            folders.relocate(folder, root)


def _new_root(move: Move, old_root: str | None) -> Path | None:
    """None for a path that was not inside the source."""
    if old_root is None or move.source not in Path(old_root).parents:
        return None
    return move.destination / Path(old_root).relative_to(move.source)

"""After the handover: giving the destination all that the source had. Each step can be repeated."""

import os
import shutil
from contextlib import suppress

from outl_fs.catalog import entries
from outl_fs.device.binding_files import BindingFiles
from outl_fs.device.bindings import Origin, binding_content, workspace_key
from outl_fs.device.machine import establish_machine
from outl_fs.device.moves import Move
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders import redirects
from outl_fs.move.copying import copy_attributes
from outl_fs.move.places import META, is_the_source, staged_meta
from outl_fs.oplog.witness.homes import Homes
from outl_fs.system import durable, locks
from outl_fs.system.markers import id_at
from outl_fs.system.volumes import Place, observe_place


def require_arrived(move: Move) -> None:
    is_staged = os.path.lexists(staged_meta(move))
    if not is_staged and id_at(move.destination) != move.workspace_id:
        message = f"{move.destination} no longer holds the workspace that was handed over to it"
        hint = f"Put it back, then run `{move.command}` again."
        raise OutlError("WORKSPACE_MOVING", message, hint)


def settle(store: DeviceStore, move: Move) -> None:
    here = observe_place(str(move.destination))
    _rebind(store, move, here)
    if os.path.lexists(staged_meta(move)):
        staged_meta(move).rename(move.destination / META)
    if is_the_source(move, move.source):
        copy_attributes(move.source, move.destination)
    durable.sync_directory(move.destination)
    _carry_state(store, move)
    _carry_witness(store, move, here)
    entries.relocate(store, str(move.source), str(move.destination))
    redirects.leave(store, redirects.Redirect(move.source, move.destination, move.workspace_id))


def _rebind(store: DeviceStore, move: Move, here: Place) -> None:
    with store.lock():
        machine = establish_machine(store)
        usable = (
            b for b in store.bindings(workspace_key(move.workspace_id)) if b.usable_by(machine)
        )
        ours = next((each for each in usable if each.actor == move.actor), None)
        content = binding_content(move.actor, machine, here, Origin.MOVED, str(move.source))
        if not BindingFiles(store, move.workspace_id, here.path, machine).install(ours, content):
            message = f"another program is binding {here.path}"
            raise OutlError("BUSY", message, f"Close it, then run `{move.command}` again.")


def _carry_state(store: DeviceStore, move: Move) -> None:
    old, new = store.state_for(str(move.source)), store.state_for(str(move.destination))
    if old.exists():
        # It describes a folder that was there earlier.
        with suppress(FileNotFoundError):
            shutil.rmtree(new)
        old.rename(new)
        durable.sync_directory(new.parent)
    for root in (move.source, move.destination):
        shutil.rmtree(store.cache_for(str(root)), ignore_errors=True)


def _carry_witness(store: DeviceStore, move: Move, here: Place) -> None:
    if not move.witness:
        return
    homes = Homes(store)
    with locks.exclusive(homes.directory / "lock"):
        for home in homes.all():
            if home.directory.name == move.witness:
                homes.settle(home, here, move.workspace_id)

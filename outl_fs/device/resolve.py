"""Choosing the actor that this device writes under in one copy of a workspace."""

import os
from pathlib import Path
from typing import NamedTuple

from outl_fs.device import records
from outl_fs.device.bindings import instance_name, lossy_text, primary_name
from outl_fs.device.machine import back_up_damaged, establish_machine, observe_machine
from outl_fs.device.store import DeviceStore
from outl_fs.system import ulid
from outl_fs.system.text import trim


class Claim(NamedTuple):
    """The legacy actor in config.toml, and the machine that may adopt it."""

    actor: str | None = None
    machine: str | None = None


def bound_actor(store: DeviceStore, workspace_id: str, root: Path) -> str | None:
    """The actor already bound to this copy. Writes nothing."""
    ours = observe_machine(store).id
    instance = store.binding(instance_name(workspace_id, str(root)))
    if instance and instance.usable_by(ours):
        return instance.actor
    primary = store.binding(primary_name(workspace_id))
    if primary and primary.usable_by(ours) and primary.root == str(root):
        return primary.actor
    return None


def resolve_actor(store: DeviceStore, workspace_id: str, root: Path, claim: Claim) -> str:
    if observe_machine(store).settled and (actor := bound_actor(store, workspace_id, root)):
        return actor
    with store.lock():
        ours = establish_machine(store)
        if actor := bound_actor(store, workspace_id, root):
            return actor
        name = primary_name(workspace_id)
        primary = store.binding(name)
        if primary is None or not primary.usable_by(ours):
            adoptable = claim.machine == ours and not (primary and primary.damage)
            return _bind(store, name, (adoptable and claim.actor) or ulid.fresh(), root, ours)
        if primary.actor and (primary.root is None or _has_left(primary.root, workspace_id)):
            store.replace(name, _record(primary.actor, root, ours))
            return primary.actor
        return _bind(store, instance_name(workspace_id, str(root)), ulid.fresh(), root, ours)


def _has_left(old_root: str, workspace_id: str) -> bool:
    try:
        return trim(Path(old_root, ".outl", "workspace-id").read_bytes().decode()) != workspace_id
    except FileNotFoundError:
        return True
    except (OSError, ValueError):
        return False


def _record(actor: str, root: Path, machine: str) -> bytes:
    device = str(root.stat().st_dev) if os.name == "posix" else None
    return records.serialise(
        {"actor": actor, "root": lossy_text(str(root)), "machine": machine, "dev": device}
    )


def _bind(store: DeviceStore, name: str, actor: str, root: Path, machine: str) -> str:
    content = _record(actor, root, machine)
    if store.create(name, content):
        return actor
    existing = store.binding(name)
    if existing and existing.actor and existing.usable_by(machine):
        return existing.actor
    if existing and existing.damage:
        back_up_damaged(store, name)
    store.replace(name, content)
    return actor

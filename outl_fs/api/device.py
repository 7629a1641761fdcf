"""Describing this device, and dropping a binding because its owner says so."""

import os
from functools import partial
from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.model import RecordChange
from outl_fs.device.bindings import Binding, Origin
from outl_fs.device.explain import explain_actor
from outl_fs.device.gc import Collector
from outl_fs.device.machine import observe_machine
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.system.files import absolute_path, real_path, space_used
from outl_fs.system.host import this_host
from outl_fs.system.text import shell_word
from outl_fs.workspace.layout import Layout

FORGET_BINDING = RepairKind("forget_binding", "drop", "dropped", "record")


class DeviceInfo(NamedTuple):
    device_dir: Path
    state_dir: Path
    cache_dir: Path
    machine_id: str | None
    fingerprint: str | None
    binding_count: int
    witness_bytes: int
    history_bytes: int
    index_bytes: int
    backup_bytes: int
    workspace: Path | None = None
    actor: str | None = None
    origin: str | None = None
    forked_from: str | None = None
    explanation: str | None = None


def device_info(store: DeviceStore, root: Path | None) -> DeviceInfo:
    """This device's identity, and its actor in the workspace at `root`. Mints nothing."""
    info = DeviceInfo(
        device_dir=store.directory,
        state_dir=store.state_directory,
        cache_dir=store.cache_directory,
        machine_id=observe_machine(store).id,
        fingerprint=this_host().fingerprint,
        binding_count=len(store.bindings()),
        witness_bytes=space_used(store.state_directory / "witness"),
        history_bytes=space_used(store.state_directory / "folders"),
        index_bytes=space_used(store.cache_directory),
        backup_bytes=space_used(store.backups.directory),
    )
    if root is None:
        return info
    layout = Layout(root)
    layout.require_workspace()
    info = info._replace(workspace=layout.root)
    workspace_id = layout.read_id()
    if not workspace_id:
        return info
    actor, origin, source, explanation = explain_actor(store, workspace_id, layout.root)
    forked_from = source if origin is Origin.FORKED else None
    return info._replace(
        actor=actor, origin=origin, forked_from=forked_from, explanation=explanation
    )


def plan_forget(store: DeviceStore, target: str) -> Repair:
    """`target` is a binding's file, file name, root or actor, and must mean exactly one."""
    binding = _find(store, target)
    path = store.path_of(binding.name)
    return Repair(
        FORGET_BINDING,
        path,
        f"drop the binding of {binding.root or path}",
        partial(Collector(store).forget, binding),
        (RecordChange(binding.name, binding.content),),
    )


def _find(store: DeviceStore, target: str) -> Binding:
    bindings = store.bindings()

    def called(*spellings: str) -> list[Binding]:
        return [
            each
            for each in bindings
            if not {
                store.path_of(each.name),
                os.path.basename(each.name),
                each.root,
                each.actor,
            }.isdisjoint(spellings)
        ]

    # Resolving links touches the root's volume, which may hang, so it comes last.
    matches = called(target, absolute_path(target)) or called(real_path(target))
    if not matches:
        hint = "`outl device list` shows them all."
        raise OutlError("BINDING_NOT_FOUND", f"no binding matches {target}", hint)
    if len(matches) > 1:
        files = ", ".join(shell_word(store.path_of(each.name)) for each in matches)
        raise OutlError(
            "AMBIGUOUS_REF", f"several bindings match {target}", f"Name one of: {files}"
        )
    return matches[0]

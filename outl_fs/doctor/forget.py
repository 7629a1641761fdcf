"""Dropping a binding because its owner says so."""

import os
from functools import partial

from outl_fs.backup.model import RecordChange
from outl_fs.device.bindings import Binding
from outl_fs.device.gc import Collector
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.system.text import shell_word

FORGET_BINDING = RepairKind("forget_binding", "drop", "dropped", "binding")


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
    matches = called(target, os.path.abspath(target)) or called(os.path.realpath(target))
    if not matches:
        hint = "`outl device list` shows them all."
        raise OutlError("BINDING_NOT_FOUND", f"no binding matches {target}", hint)
    if len(matches) > 1:
        files = ", ".join(shell_word(store.path_of(each.name)) for each in matches)
        raise OutlError(
            "AMBIGUOUS_REF", f"several bindings match {target}", f"Name one of: {files}"
        )
    return matches[0]

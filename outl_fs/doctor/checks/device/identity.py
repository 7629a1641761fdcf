"""Checks of this device's identity and its store."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from outl_fs.backup.model import RecordChange
from outl_fs.device import gc, records
from outl_fs.device.machine import DEVICE_ACTOR, MACHINE_ID, SET_ASIDE
from outl_fs.device.verdict import Verdict
from outl_fs.doctor.context import DeviceContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity, Summary
from outl_fs.errors import Skipped, cause_of
from outl_fs.repair.model import Repair, RepairKind, Unattended
from outl_fs.system import host
from outl_fs.system.text import counted, shell_word
from outl_fs.system.times import DAY

PRUNE_BINDING = RepairKind(
    "prune_binding", "drop", "dropped", "binding", unattended=Unattended.ALWAYS
)
PRUNE_SCRATCH = RepairKind(
    "prune_scratch", "delete", "deleted", "scratch file", unattended=Unattended.ALWAYS
)

_MENTION_SECONDS = 7 * DAY


def check_identity(device: DeviceContext) -> Iterator[Finding | Summary]:
    machine, this_host = device.machine, host.this_host()
    if machine.other_host and machine.id:
        yield Summary("shared with another host, each with its own identity")
    elif machine.other_host:
        yield Finding(
            "device.cloned",
            Severity.WARN,
            "this store was last used on another machine",
            device.store.path_of(MACHINE_ID),
            "The next write gives this machine its own actors. Do not sync or copy the store.",
        )
    elif machine.id and machine.settled and this_host.distinctive:
        yield Summary("identity matches this machine")
    elif machine.id is None and machine.damage is None:
        yield Summary("no identity yet")
    if not this_host.distinctive:
        yield Finding(
            "device.no-fingerprint",
            Severity.INFO if host.in_container() else Severity.WARN,
            "this machine has no id of its own, so a copied store would go unnoticed",
            hint="On Linux, `systemd-machine-id-setup` gives it one.",
        )


def check_records(device: DeviceContext) -> Iterator[Finding]:
    store = device.store
    if device.machine.damage:
        hint = "The next write sets it aside, and each workspace gets a new actor, once."
        yield _damaged(store.path_of(MACHINE_ID), device.machine.damage, hint)
    for binding, _ in device.bindings:
        if binding.damage:
            path = store.path_of(binding.name)
            hint = (
                "Opening its workspace sets it aside and forks once; "
                f"or drop it with `outl device forget {shell_word(path)}`."
            )
            yield _damaged(path, binding.damage, hint)
    try:
        content = store.read(DEVICE_ACTOR)
        damage = None if content is None else records.inspect(content)[1]
    except OSError as error:
        damage = f"cannot be read ({cause_of(error)})"
    if damage:
        hint = "Only outl's apps use it. Move it away, and they will make another."
        yield _damaged(store.path_of(DEVICE_ACTOR), damage, hint)
    yield from _set_aside(device)


def _set_aside(device: DeviceContext) -> Iterator[Finding]:
    """An open that sets a record aside may have run from cron, with nobody reading."""
    for backup in device.store.backups.survey()[0]:
        if backup.command == SET_ASIDE and time.time() - backup.created < _MENTION_SECONDS:
            message = f"a damaged record was set aside in backup {backup.id}"
            hint = "Nothing was lost: its workspace has a new actor. This is shown for a week."
            yield Finding(
                "device.record-damaged", Severity.INFO, message, str(backup.directory), hint
            )


def _damaged(path: str, damage: str, hint: str) -> Finding:
    return Finding("device.record-damaged", Severity.WARN, f"{path} {damage}", path, hint)


def check_bindings(device: DeviceContext) -> Iterator[Finding | Summary]:
    store = device.store
    collector = gc.Collector(store, device.options.binding_ttl)
    yield Summary(counted(len(device.bindings), "binding"))
    for binding, (verdict, reason) in device.bindings:
        path = store.path_of(binding.name)
        details = {"root": binding.root, "actor": binding.actor, "reason": reason}
        if verdict is Verdict.STALE:
            repair = Repair(
                PRUNE_BINDING,
                path,
                f"drop the binding of {binding.root}",
                partial(collector.prune, binding),
                (RecordChange(binding.name, binding.content),),
            )
            message = f"{binding.root} no longer exists"
            hint = "Put a folder back to keep its actor, or drop these with `outl doctor --repair`."
            yield Finding(
                "device.binding-stale", Severity.INFO, message, path, hint, details, repair
            )
        elif verdict is Verdict.INCONCLUSIVE and not binding.damage:
            message = f"the binding of {binding.root or path} is kept: {reason}"
            hint = "If a folder is gone for good, `outl device forget ROOT` drops its binding."
            yield Finding("device.binding-kept", Severity.INFO, message, path, hint, details)


def check_scratch(device: DeviceContext) -> Iterator[Finding]:
    for scratch in gc.stale_scratch(device.store):
        path = str(scratch)
        yield Finding(
            "device.scratch-stale",
            Severity.INFO,
            f"{path} was left by an interrupted command",
            path,
            "`outl doctor --repair` deletes it.",
            repair=Repair(PRUNE_SCRATCH, path, f"delete {path}", partial(_delete, scratch)),
        )


def _delete(scratch: Path) -> None:
    if not gc.is_abandoned(scratch):
        raise Skipped(f"{scratch} has changed or gone since it was listed")
    scratch.unlink(missing_ok=True)


CHECKS = (
    Check(
        "Device",
        check_identity,
        (
            Kind(
                "device.cloned",
                "stores came from another machine",
                "The device store was last used on another machine.",
                "The next write gives this machine its own actors. "
                "Stop copying or syncing the store.",
            ),
            Kind(
                "device.no-fingerprint",
                "machines have no fingerprint",
                "This machine has no id of its own, so a copied store cannot be detected.",
                "On Linux, run `systemd-machine-id-setup`.",
            ),
        ),
    ),
    Check(
        "Device",
        check_records,
        (
            Kind(
                "device.record-damaged",
                "records are damaged",
                "A record in the device store is empty, cut short or unreadable.",
                "Opening its workspace sets it aside and forks once. "
                "`outl device forget` drops it.",
            ),
        ),
    ),
    Check(
        "Device",
        check_bindings,
        (
            Kind(
                "device.binding-stale",
                "bindings name deleted folders",
                "A binding over 30 days old names a folder that is gone "
                "from a volume that is present.",
                "`outl doctor --repair` backs it up and drops it.",
            ),
            Kind(
                "device.binding-kept",
                "bindings are kept because their folders cannot be judged",
                "A binding's folder is out of reach, so nothing shows whether it still exists.",
                "None is needed. `outl device forget` drops one whose folder is gone for good.",
            ),
        ),
    ),
    Check(
        "Device",
        check_scratch,
        (
            Kind(
                "device.scratch-stale",
                "scratch files were left by interrupted commands",
                "A killed command left a scratch file in the device store over a day ago.",
                "`outl doctor --repair` deletes it.",
            ),
        ),
    ),
)

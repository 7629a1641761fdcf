"""Checks of this device's identity and its store."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from outl_fs.backup.model import RecordChange
from outl_fs.device import gc, records
from outl_fs.device.machine import DEVICE_ACTOR, MACHINE_ID, SET_ASIDE
from outl_fs.device.verdict import Verdict
from outl_fs.doctor.accepting import state_of
from outl_fs.doctor.context import DeviceContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity, Summary
from outl_fs.errors import Skipped, cause_of
from outl_fs.repair.model import Repair, RepairKind, Unattended
from outl_fs.system import host, patient
from outl_fs.system.text import counted, shell_word
from outl_fs.system.times import DAY

PRUNE_BINDING = RepairKind(
    "prune_binding", "drop", "dropped", "binding", unattended=Unattended.ALWAYS
)
PRUNE_SCRATCH = RepairKind(
    "prune_scratch", "delete", "deleted", "scratch file", unattended=Unattended.ALWAYS
)

_MENTION_SECONDS = 7 * DAY


CLONED = Kind(
    "device.cloned",
    severities=(Severity.WARN,),
    many="stores came from another machine",
    cause="The device store was last used on another machine.",
    cure="The next write gives this machine its own actors. Stop copying or syncing the store.",
)
NO_FINGERPRINT = Kind(
    "device.no-fingerprint",
    severities=(Severity.WARN, Severity.INFO),
    many="machines have no fingerprint",
    cause="This machine has no id of its own, so a copied store cannot be detected.",
    cure="On Linux, run `systemd-machine-id-setup`.",
)
RECORD_DAMAGED = Kind(
    "device.record-damaged",
    severities=(Severity.WARN, Severity.INFO),
    many="records are damaged",
    cause="A record in the device store is empty, cut short or unreadable.",
    cure="Opening its workspace sets it aside and forks once. `outl device forget` drops it.",
)
BINDING_STALE = Kind(
    "device.binding-stale",
    severities=(Severity.INFO,),
    many="bindings name deleted folders",
    cause="A binding over 30 days old names a folder that is gone from a volume that is present.",
    cure="`outl doctor --repair` backs it up and drops it.",
)
BINDING_KEPT = Kind(
    "device.binding-kept",
    severities=(Severity.INFO,),
    many="bindings are kept because their folders cannot be judged",
    cause="A binding's folder is out of reach, so nothing shows whether it still exists.",
    cure="None is needed. `outl device forget` drops one whose folder is gone for good.",
)
SCRATCH_STALE = Kind(
    "device.scratch-stale",
    severities=(Severity.INFO,),
    many="scratch files were left by interrupted commands",
    cause="A killed command left a scratch file in the device store over a day ago.",
    cure="`outl doctor --repair` deletes it.",
)


def check_identity(device: DeviceContext) -> Iterator[Finding | Summary]:
    machine, this_host = device.machine, host.this_host()
    if machine.other_host and machine.id:
        yield Summary("shared with another host, each with its own identity")
    elif machine.other_host:
        yield CLONED.finding(
            "this store was last used on another machine",
            path=device.store.path_of(MACHINE_ID),
            hint="The next write gives this machine its own actors. Do not sync or copy the store.",
            subject=state_of(Path(device.store.path_of(MACHINE_ID))),
        )
    elif machine.id and machine.settled and this_host.distinctive:
        yield Summary("identity matches this machine")
    elif machine.id is None and machine.damage is None:
        yield Summary("no identity yet")
    if not this_host.distinctive:
        yield NO_FINGERPRINT.finding(
            "this machine has no id of its own, so a copied store would go unnoticed",
            hint="On Linux, `systemd-machine-id-setup` gives it one.",
            severity=Severity.INFO if host.in_container() else Severity.WARN,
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
            yield RECORD_DAMAGED.finding(
                message, path=str(backup.directory), hint=hint, severity=Severity.INFO
            )


def _damaged(path: str, damage: str, hint: str) -> Finding:
    return RECORD_DAMAGED.finding(
        f"{path} {damage}", path=path, hint=hint, subject=f"{path} {state_of(Path(path))}"
    )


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
            yield BINDING_STALE.finding(
                message,
                path=path,
                hint=hint,
                details=details,
                repair=repair,
                subject=f"{path} {binding.actor}",
            )
        elif verdict is Verdict.INCONCLUSIVE and not binding.damage:
            message = f"the binding of {binding.root or path} is kept: {reason}"
            hint = "If a folder is gone for good, `outl device forget ROOT` drops its binding."
            yield BINDING_KEPT.finding(message, path=path, hint=hint, details=details)


def check_scratch(device: DeviceContext) -> Iterator[Finding]:
    for scratch in gc.stale_scratch(device.store):
        path = str(scratch)
        yield SCRATCH_STALE.finding(
            f"{path} was left by an interrupted command",
            path=path,
            hint="`outl doctor --repair` deletes it.",
            repair=Repair(PRUNE_SCRATCH, path, f"delete {path}", partial(_delete, scratch)),
        )


def _delete(scratch: Path) -> None:
    if not gc.is_abandoned(scratch):
        raise Skipped(f"{scratch} has changed or gone since it was listed")
    patient.unlink(scratch, missing_ok=True)


CHECKS = (
    Check("Device", check_identity, (CLONED, NO_FINGERPRINT)),
    Check("Device", check_records, (RECORD_DAMAGED,)),
    Check("Device", check_bindings, (BINDING_STALE, BINDING_KEPT)),
    Check("Device", check_scratch, (SCRATCH_STALE,)),
)

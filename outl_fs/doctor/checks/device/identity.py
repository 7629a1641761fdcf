"""Checks of this device's identity and its store."""

import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from outl_fs.backup.model import RecordChange
from outl_fs.device import gc, records
from outl_fs.device.machine import DEVICE_ACTOR, MACHINE_ID, SET_ASIDE
from outl_fs.device.verdict import Verdict
from outl_fs.doctor.accepting import state_of
from outl_fs.doctor.commands import delete_command, device_repair_command
from outl_fs.doctor.context import DeviceContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity, Summary
from outl_fs.errors import Skipped, cause_of
from outl_fs.repair.model import Repair, RepairKind, Unattended
from outl_fs.system import host, patient
from outl_fs.system.text import counted, shell_word
from outl_fs.system.times import DAY

PRUNE_BINDING = RepairKind(
    "prune_binding", "drop", "dropped", "stale record", unattended=Unattended.ALWAYS
)
PRUNE_SCRATCH = RepairKind(
    "prune_scratch", "delete", "deleted", "temporary file", unattended=Unattended.ALWAYS
)

_MENTION_SECONDS = 7 * DAY


CLONED = Kind(
    "device.cloned",
    severities=(Severity.WARN,),
    many="sets of records came from another machine",
    cause="outl's records of this device were last used on another machine.",
    cure="Open any outl workspace, which gives this machine its own identity. "
    "Do not sync those records.",
)
NO_FINGERPRINT = Kind(
    "device.no-fingerprint",
    severities=(Severity.WARN, Severity.INFO),
    many="machines have no id",
    cause="This machine has no id of its own, so outl cannot tell if its records were copied "
    "from another.",
    cure="On Linux, run `systemd-machine-id-setup` as root.",
)
RECORD_DAMAGED = Kind(
    "device.record-damaged",
    severities=(Severity.WARN, Severity.INFO),
    many="of outl's own records are damaged",
    cause="One of outl's records of this device is empty, cut short or unreadable. "
    "It holds no notes.",
    cure="`outl device forget FILE` drops it, and opening an outl workspace makes a new one.",
)
BINDING_STALE = Kind(
    "device.binding-stale",
    severities=(Severity.INFO,),
    many="deleted folders are still on record",
    cause="An outl workspace is gone from a drive that is present, "
    "and this device's record of it is over 30 days old.",
    cure="`outl doctor --repair` backs the record up and drops it.",
)
BINDING_KEPT = Kind(
    "device.binding-kept",
    severities=(Severity.INFO,),
    many="folders are out of reach, and stay on record",
    cause="An outl workspace is out of reach, so nothing shows whether it still exists.",
    cure="None is needed. If it is gone for good, `outl device forget PATH` drops its record.",
)
SCRATCH_STALE = Kind(
    "device.scratch-stale",
    severities=(Severity.INFO,),
    many="temporary files were left by interrupted commands",
    cause="A command that was killed over a day ago left a temporary file among outl's records.",
    cure="`outl doctor --repair` deletes it.",
)


def check_identity(device: DeviceContext) -> Iterator[Finding | Summary]:
    machine, this_host = device.machine, host.this_host()
    if machine.other_host and machine.id:
        yield Summary("shared with another machine, each with its own identity")
    elif machine.other_host:
        path = device.store.path_of(MACHINE_ID)
        yield CLONED.finding(
            f"outl's records in {device.store.directory} were last used on another machine",
            path=path,
            hint=f"Do not sync them. {_new_identity(device, CLONED)}",
            subject=state_of(Path(path)),
        )
    elif machine.id and machine.settled and this_host.distinctive:
        yield Summary("identity matches this machine")
    if not this_host.distinctive:
        yield NO_FINGERPRINT.finding(
            "this machine has no id of its own, so outl cannot tell it from a copy",
            hint=NO_FINGERPRINT.cure,
            severity=Severity.INFO if host.in_container() else Severity.WARN,
        )


def _new_identity(device: DeviceContext, kind: Kind) -> str:
    """Only opening an outl workspace makes one, and nothing else needs one."""
    for binding, judgement in device.bindings:
        if judgement.verdict is Verdict.LIVE and binding.root:
            opening = f"`outl -w {shell_word(binding.root)} workspace info`"
            return f"No note is harmed. {opening} gives this machine a new identity."
    return (
        "No note is harmed, and this machine gets a new identity when it needs one. "
        f"Until then: `outl doctor --accept {kind.id}`."
    )


def check_records(device: DeviceContext) -> Iterator[Finding]:
    store = device.store
    if device.machine.damage:
        hint = _new_identity(device, RECORD_DAMAGED)
        yield _damaged(store.path_of(MACHINE_ID), device.machine.damage, hint)
    for binding, _ in device.bindings:
        if binding.damage:
            path = store.path_of(binding.name)
            hint = f"It holds no notes. Drop it with `outl device forget {shell_word(path)}`."
            yield _damaged(path, binding.damage, hint)
    try:
        content = store.read(DEVICE_ACTOR)
        damage = None if content is None else records.inspect(content)[1]
    except OSError as error:
        damage = f"cannot be read ({cause_of(error)})"
    if damage:
        path = store.path_of(DEVICE_ACTOR)
        hint = f"Only outl's apps use it, and they make another after {delete_command(path)}."
        yield _damaged(path, damage, hint)
    yield from _set_aside(device)


def _set_aside(device: DeviceContext) -> Iterator[Finding]:
    """An open that sets a record aside may have run from cron, with nobody reading."""
    for backup in device.store.backups.survey()[0]:
        if backup.command == SET_ASIDE and time.time() - backup.created < _MENTION_SECONDS:
            message = f"a damaged record was set aside in backup {backup.id}"
            hint = "A new one took its place, and nothing was lost. This is shown for a week."
            yield RECORD_DAMAGED.finding(
                message, path=str(backup.directory), hint=hint, severity=Severity.INFO
            )


def _damaged(path: str, damage: str, hint: str) -> Finding:
    return RECORD_DAMAGED.finding(
        f"outl's record {path} {damage}",
        path=path,
        hint=hint,
        subject=f"{path} {state_of(Path(path))}",
    )


def check_bindings(device: DeviceContext) -> Iterator[Finding | Summary]:
    store = device.store
    collector = gc.Collector(store, device.options.binding_ttl)
    if device.bindings:
        yield Summary(f"{counted(len(device.bindings), 'outl workspace')} on record")
    roots = Counter(binding.root for binding, _ in device.bindings)
    drop = device_repair_command(BINDING_STALE)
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
            yield BINDING_STALE.finding(
                f"{binding.root} no longer exists",
                path=path,
                hint=f"{drop} drops the records of deleted folders. They hold no notes.",
                details=details,
                repair=repair,
                subject=f"{path} {binding.actor}",
            )
        elif verdict is Verdict.INCONCLUSIVE and not binding.damage:
            name = binding.root if binding.root and roots[binding.root] == 1 else path
            yield BINDING_KEPT.finding(
                f"{binding.root or path} stays on record: {reason}",
                path=path,
                hint=f"If it is gone for good, run `outl device forget {shell_word(name)}`.",
                details=details,
            )


def check_scratch(device: DeviceContext) -> Iterator[Finding]:
    for scratch in gc.stale_scratch(device.store):
        path = str(scratch)
        yield SCRATCH_STALE.finding(
            f"{path} was left by an interrupted command",
            path=path,
            hint=f"{device_repair_command(SCRATCH_STALE)} deletes it.",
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

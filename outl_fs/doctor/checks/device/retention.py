"""How long the witness of a deleted workspace is kept."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from outl_fs.doctor.context import DeviceContext
from outl_fs.doctor.findings import Check, Finding, Kind, Recording, Severity
from outl_fs.folders import retention
from outl_fs.folders.record import KnownFolder
from outl_fs.folders.upgrade import orphaned_witnesses
from outl_fs.repair.model import Repair, RepairKind, Unattended
from outl_fs.system.text import shell_word

PRUNE_WITNESS = RepairKind(
    "prune_witness",
    "delete",
    "deleted",
    "expired workspace copy",
    "expired workspace copies",
    unattended=Unattended.ALWAYS,
)

EXPIRING = Kind(
    "witness.expiring",
    severities=(Severity.WARN,),
    many="copies of deleted workspaces are about to go",
    cause=f"This device's copy of a deleted workspace goes {retention.KEEP_DAYS} days "
    "after the loss was first seen.",
    cure="`outl salvage --into DIR` keeps the notes; `--discard --confirm` erases them now.",
)
ORPHANED = Kind(
    "witness.orphaned",
    severities=(Severity.WARN,),
    many="copies of workspaces belong to no folder",
    cause="This device's copy of a workspace no longer says which folder it belongs to.",
    cure="Delete its folder if no notes are missing.",
)


def check_retention(device: DeviceContext) -> Iterator[Finding | Recording]:
    now = int(time.time())
    for recorded in device.lost_workspaces:
        folder = retention.as_lost(recorded, now)
        if folder != recorded:
            yield Recording(partial(_save, folder))
        if expires := retention.expiry(folder):
            path, root = str(folder.witness_directory), folder.root
            expire = partial(retention.expire, device.store, folder)
            repair = Repair(PRUNE_WITNESS, path, f"delete this device's copy of {root}", expire)
            yield EXPIRING.finding(
                f"this device's copy of the deleted workspace {root} "
                f"is kept only until {time.strftime('%Y-%m-%d', time.localtime(expires))}",
                path=path,
                hint=f"To keep its notes, run `outl salvage -w {shell_word(root)} --into DIR`.",
                details={"root": root, "expires": expires},
                repair=repair if now >= expires else None,
            )


def _save(folder: KnownFolder) -> None:
    # If the dates cannot be written, the witness is only kept for longer.
    with suppress(OSError):
        folder.save()


def check_orphans(device: DeviceContext) -> Iterator[Finding]:
    for directory in orphaned_witnesses(device.store, device.folders):
        message = f"{directory} is a copy of a workspace, but no longer says of which"
        hint = "`zstd -d` reads its files. Delete the folder if no notes are missing."
        yield ORPHANED.finding(message, path=str(directory), hint=hint)


CHECKS = (
    Check("Device", check_retention, (EXPIRING,)),
    Check("Device", check_orphans, (ORPHANED,)),
)

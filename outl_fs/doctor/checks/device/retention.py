"""How long the witness of a deleted workspace is kept."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from outl_fs.doctor.context import DeviceContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.errors import Skipped
from outl_fs.oplog.witness.homes import Home, Homes
from outl_fs.repair.model import Repair, RepairKind, Unattended
from outl_fs.system.text import shell_word
from outl_fs.system.times import DAY

PRUNE_WITNESS = RepairKind(
    "prune_witness", "delete", "deleted", "expired witness folder", unattended=Unattended.ALWAYS
)

KEEP_SECONDS = 90 * DAY
NOTICE_SECONDS = 14 * DAY
LEAST_NOTICE_SECONDS = 7 * DAY


EXPIRING = Kind(
    "witness.expiring",
    severities=(Severity.WARN,),
    many="witnesses of deleted workspaces are about to go",
    cause="A deleted workspace's witness goes 90 days after the loss was first seen.",
    cure="`outl salvage --into DIR` keeps the notes; `--discard --confirm` erases them now.",
)
ORPHANED = Kind(
    "witness.orphaned",
    severities=(Severity.WARN,),
    many="witnesses belong to no folder",
    cause="A witness no longer says which folder it belongs to.",
    cure="Delete its folder if no notes are missing.",
)


def check_retention(device: DeviceContext) -> Iterator[Finding]:
    now, lost = int(time.time()), {home.directory for home in device.lost_witnesses}
    for home in device.witnesses:
        path = str(home.directory)
        if not home.values:
            message = f"{path} is a witness whose record is damaged, so it belongs to no folder"
            hint = "`zstd -d` reads its files. Delete the folder if no notes are missing."
            yield ORPHANED.finding(message, path=path, hint=hint)
            continue
        if home.directory not in lost:
            continue
        lost_at = home.moment("lost_at") or now
        is_due = now - lost_at >= KEEP_SECONDS - NOTICE_SECONDS
        warned_at = home.moment("warned_at") or (now if is_due else None)
        with suppress(OSError):
            home = home.update(lost_at=lost_at, warned_at=warned_at)
        if is_due and warned_at:
            expires = max(lost_at + KEEP_SECONDS, warned_at + LEAST_NOTICE_SECONDS)
            remove = partial(_remove, Homes(device.store), home)
            repair = Repair(PRUNE_WITNESS, path, f"delete the witness of {home.root}", remove)
            yield EXPIRING.finding(
                f"this device's copy of the deleted workspace {home.root} "
                f"is kept only until {time.strftime('%Y-%m-%d', time.localtime(expires))}",
                path=path,
                hint=f"To keep its notes, run `outl salvage -w "
                f"{shell_word(home.root)} --into DIR`.",
                details={"root": home.root, "expires": expires},
                repair=repair if now >= expires else None,
            )


def _remove(homes: Homes, home: Home) -> None:
    if home not in homes.all() or not homes.lost_among([home]):
        raise Skipped(f"{home.root} is back or out of reach; witness kept")
    homes.remove(home)


CHECKS = (Check("Device", check_retention, (EXPIRING, ORPHANED)),)

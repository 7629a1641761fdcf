"""One finding for all that a later outl has written and this outl-fs does not know."""

from collections.abc import Iterator
from contextlib import suppress

from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.outline.snapshot import is_newer_snapshot, may_be_newer_snapshot
from outl_fs.system.files import open_regular, read_with_status
from outl_fs.system.text import counted
from outl_fs.workspace.losses_without_copy import SNAPSHOT_SIZE_LIMIT, snapshots_in

_LISTED = 20
_UPGRADE = "Upgrade outl-fs."

NEWER_OUTL = Kind(
    "workspace.newer-outl",
    severities=(Severity.WARN,),
    many="workspaces were written by a newer outl",
    cause="An `.outl` file, a snapshot or a kind of change is from a later outl than this outl-fs "
    "knows. Such files are left as they are, and with such a change no page is "
    "rewritten or imported.",
    cure=_UPGRADE,
    is_gap=True,
    instead_of_accepting=_UPGRADE,
)


def check_newer(folder: FolderContext) -> Iterator[Finding]:
    loss = folder.loss
    ops = {op for found in loss.newer.values() for op in found}
    kinds = sorted({op.kind for op in ops})
    sidecars = [f"{each.disk.stem}.outl" for each in folder.pages.mismatches if each.disk.is_newer]
    strays = [path.removesuffix(".outl") for path in folder.pages.strays if path.endswith(".outl")]
    sidecars += [f"{stem}.outl" for stem in strays if folder.replica.files.read(stem).is_newer]
    snapshots = list(_newer_snapshots(folder))
    paths = [*loss.newer, *sidecars, *snapshots]
    if not paths:
        return
    parts, hint = [], f"{_UPGRADE} Until then notes can still be added"
    if ops:
        parts.append(f"{counted(len(ops), 'change')} ({', '.join(kinds[:_LISTED])})")
        hint += ", but those changes are not shown, and no page is rewritten or imported."
    else:
        hint += ", and those files are left as they are."
    if sidecars:
        parts.append(counted(len(sidecars), ".outl file"))
    if snapshots:
        parts.append(counted(len(snapshots), "snapshot"))
    if unlogged := ops - loss.newer_in_logs:
        hint += (
            f" The logs lack {len(unlogged):,} of those changes:"
            f" after the upgrade, {folder.command('salvage')} brings them back."
        )
    details = {"ops": len(ops), "kinds": kinds, "sidecars": len(sidecars)}
    details |= {"snapshots": len(snapshots), "paths": paths[:_LISTED]}
    message = f"a newer outl wrote what this outl-fs cannot read: {', '.join(parts)}"
    yield NEWER_OUTL.finding(message, hint=hint, details=details, subject=NEWER_OUTL.id)


def _newer_snapshots(folder: FolderContext) -> Iterator[str]:
    for path, _ in snapshots_in(folder.layout):
        file = folder.layout.root / path
        with suppress(OSError):  # The check of snapshots reports it.
            with open_regular(file) as opened:
                if not may_be_newer_snapshot(opened.read(1)):
                    continue
            if is_newer_snapshot(read_with_status(file, SNAPSHOT_SIZE_LIMIT)[0]):
                yield path


CHECKS = (Check("Logs", check_newer, (NEWER_OUTL,)),)

"""The catalog's own health."""

import time
from collections.abc import Iterator

from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import BRIEFLY
from outl_fs.doctor.commands import delete_command
from outl_fs.doctor.context import DeviceContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.errors import OutlError, explain
from outl_fs.system.times import DAY

_MENTION_SECONDS = 7 * DAY


REBUILT = Kind(
    "catalog.rebuilt",
    severities=(Severity.WARN,),
    many="times, outl's list of your folders was rebuilt",
    cause="The catalog, which is outl's list of your folders and their settings, was damaged "
    "and has been rebuilt. Shown for a week.",
    cure="Delete the file that was set aside.",
)
UNAVAILABLE = Kind(
    "catalog.unavailable",
    severities=(Severity.WARN, Severity.INFO),
    many="catalogs cannot be used",
    cause="The catalog, which is outl's list of your folders and their settings, is locked, "
    "unreadable or from a newer outl-fs. A folder can still be named by its path.",
    cure="Remove the cause that the finding names.",
)


def check_catalog(device: DeviceContext) -> Iterator[Finding]:
    catalog = Catalog(device.store, BRIEFLY)
    if not catalog.exists:
        return
    try:
        catalog.verify()
    except (OSError, OutlError) as failure:
        error = explain(failure)
        severity = Severity.INFO if error.code == "BUSY" else Severity.WARN
        yield UNAVAILABLE.finding(
            f"outl's list of your folders cannot be used: {error.message}",
            path=str(catalog.file),
            hint=_next_step(error),
            severity=severity,
        )
    for file in catalog.set_aside_files():
        if time.time() - file.stat().st_mtime < _MENTION_SECONDS:
            message = "outl's list of your folders was damaged, and has been rebuilt"
            hint = (
                "No note is affected. See that `outl workspace list` has them all, "
                f"then delete the damaged list: {delete_command(file)}."
            )
            yield REBUILT.finding(message, path=str(file), hint=hint, subject=file.name)


def _next_step(error: OutlError) -> str:
    # The catalog's own hints add that a path still works, which does not end the finding.
    if error.code == "BUSY":
        return "Another program is using it. Let that finish, or close it."
    if error.code == "IO_ERROR":
        return "Check that disk, and the file's owner and permissions."
    return error.hint


CHECKS = (Check("Device", check_catalog, (REBUILT, UNAVAILABLE)),)

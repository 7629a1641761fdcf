"""The catalog's own health."""

import time
from collections.abc import Iterator

from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import BRIEFLY
from outl_fs.doctor.context import DeviceContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.errors import OutlError, explain
from outl_fs.system.times import DAY

_MENTION_SECONDS = 7 * DAY


REBUILT = Kind(
    "catalog.rebuilt",
    severities=(Severity.WARN,),
    many="catalog files were set aside",
    cause="The catalog was corrupt, and was rebuilt from its snapshot "
    "and the bindings. Shown for a week.",
    cure="Delete the file that was set aside.",
)
UNAVAILABLE = Kind(
    "catalog.unavailable",
    severities=(Severity.WARN, Severity.INFO),
    many="catalogs cannot be used",
    cause="The catalog is locked, unreadable or from a newer outl-fs. Paths still work.",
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
            error.message, path=str(catalog.file), hint=error.hint, severity=severity
        )
    for file in catalog.set_aside_files():
        if time.time() - file.stat().st_mtime < _MENTION_SECONDS:
            message = f"the catalog was corrupt, and was rebuilt; the old file is {file}"
            hint = "Look over `outl workspace list`, then delete that file. Its history is gone."
            yield REBUILT.finding(message, path=str(file), hint=hint)


CHECKS = (Check("Device", check_catalog, (REBUILT, UNAVAILABLE)),)

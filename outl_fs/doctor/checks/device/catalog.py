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


def check_catalog(device: DeviceContext) -> Iterator[Finding]:
    catalog = Catalog(device.store, BRIEFLY)
    if not catalog.exists:
        return
    try:
        catalog.verify()
    except (OSError, OutlError) as failure:
        error = explain(failure)
        severity = Severity.INFO if error.code == "BUSY" else Severity.WARN
        yield Finding("catalog.unavailable", severity, error.message, str(catalog.file), error.hint)
    for file in catalog.set_aside_files():
        if time.time() - file.stat().st_mtime < _MENTION_SECONDS:
            message = f"the catalog was corrupt, and was rebuilt; the old file is {file}"
            hint = "Look over `outl workspace list`, then delete that file. Its history is gone."
            yield Finding("catalog.rebuilt", Severity.WARN, message, str(file), hint)


CHECKS = (
    Check(
        "Device",
        check_catalog,
        (
            Kind(
                "catalog.rebuilt",
                "catalog files were set aside",
                "The catalog was corrupt, and was rebuilt from its snapshot "
                "and the bindings. Shown for a week.",
                "Delete the file that was set aside.",
            ),
            Kind(
                "catalog.unavailable",
                "catalogs cannot be used",
                "The catalog is locked, unreadable or from a newer outl-fs. Paths still work.",
                "Remove the cause that the finding names.",
            ),
        ),
    ),
)

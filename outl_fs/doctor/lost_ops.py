"""The finding for lost ops, shared by the checks of the logs and of a deleted workspace.

It is apart from both, so that checking a plain folder does not load the outline.
"""

import time

from outl_fs.doctor.findings import Kind, Severity
from outl_fs.oplog.ops import stamp_parts

_PAGES_SHOWN = 5

LOST_OPS = Kind(
    "log.lost-ops",
    severities=(Severity.ERROR, Severity.INFO),
    many="sets of changes are missing from the logs",
    cause="Changes that this device has seen, or that a snapshot includes, are in no log now; or "
    "the whole folder is gone. Info for an hour if the snapshot may just have synced first.",
    cure="`outl salvage`; for a folder that is gone, `outl salvage --into DIR`. "
    "If they were removed on purpose, `outl doctor PATH --accept log.lost-ops`.",
)


def day_of(stamp: str) -> str:
    last_printable_second = 253_402_300_799
    seconds = min(stamp_parts(stamp)[0] // 1000, last_printable_second)
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def pages_line(details: dict[str, object]) -> str:
    pages = details["pages"]
    if not isinstance(pages, list) or not pages:
        return ""
    more = f" and {len(pages) - _PAGES_SHOWN:,} more" if len(pages) > _PAGES_SHOWN else ""
    return f"Pages: {', '.join(pages[:_PAGES_SHOWN])}{more}. "

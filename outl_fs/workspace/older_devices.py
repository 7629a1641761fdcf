"""Telling from the sidecars whether outl 0.12, or our release 0.1, still writes a workspace."""

import time
from contextlib import suppress
from pathlib import Path

from outl_fs.outline.pages import FOLDERS
from outl_fs.outline.sidecar import PIPELINE_VERSION, SidecarError, read_sidecar
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.system.files import entries_of, lstat, read_file
from outl_fs.system.times import DAY
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.limits import MAX_PAGE_FILE_BYTES

DAYS_REMEMBERED = 90


def has_older_device(layout: Layout, last_replaced: float) -> bool:
    """`last_replaced` is the time of the latest such sidecar that we have since written over."""
    since = time.time() - DAYS_REMEMBERED * DAY
    return last_replaced > since or any(
        entry.name.endswith(".outl") and _is_from_older_device(Path(entry.path), since)
        for folder in FOLDERS
        if not layout.leads_out(folder)
        for entry in entries_of(layout.root / folder)
    )


def _is_from_older_device(sidecar: Path, since: float) -> bool:
    with suppress(OSError, SidecarError):
        if lstat(sidecar).st_mtime > since:
            if is_not_downloaded(sidecar):
                return True
            content = read_file(sidecar, MAX_PAGE_FILE_BYTES) or b""
            return read_sidecar(content).pipeline < PIPELINE_VERSION
    return False

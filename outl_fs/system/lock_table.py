"""Who holds a lock, from the kernel's table. Trying the lock would make it busy for others."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from outl_fs.system.files import entries_of, status_of

_HELD = r"(?m)^\d+: FLOCK +\w+ +WRITE +(\d+) +([0-9a-f]+):([0-9a-f]+):(\d+) "


def exclusive_holders(paths: Iterable[str]) -> dict[str, int]:
    """The process that holds each locked file. Empty where there is no table: only Linux has it."""
    files = {}
    for path in paths:
        if status := status_of(path):
            files[status.st_ino] = (path, status)
    if sys.platform != "linux" or not files:
        return {}
    try:
        table = Path("/proc/locks").read_text("ascii")
    except OSError:
        return {}
    holders = {}
    for process, major, minor, inode in re.findall(_HELD, table):
        if int(inode) in files:
            path, status = files[int(inode)]
            # On btrfs and overlays the table names another device than `stat` does.
            is_here = os.makedev(int(major, 16), int(minor, 16)) == status.st_dev
            if is_here or _has_open(process, status):
                holders[path] = int(process)
    return holders


def _has_open(process: str, file: os.stat_result) -> bool:
    with suppress(OSError):
        for descriptor in entries_of(f"/proc/{process}/fd"):
            with suppress(OSError):
                if os.path.samestat(descriptor.stat(), file):
                    return True
    return False

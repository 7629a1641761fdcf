"""Which workspace a command means when it was not told."""

import os
from pathlib import Path

from outl_fs.system.markers import enclosing_workspace
from outl_fs.workspace.settings import global_setting


def workspace_here() -> Path | None:
    try:
        return enclosing_workspace(Path.cwd())
    except FileNotFoundError:
        return None  # The current directory was deleted.


def discover_workspace() -> Path | None:
    if nearest := workspace_here():
        return nearest
    last = global_setting("workspace", "last")
    if not last:
        return None
    # A folder that does not answer may still exist.
    from outl_fs.system.probe import probe

    exists = probe(os.path.exists, [last]).get(last, True)
    return Path(last) if exists else None

"""Which workspace a command means when it was not told."""

import os
from pathlib import Path

from outl_fs.system.markers import enclosing_workspace
from outl_fs.system.probe import probe
from outl_fs.workspace.settings import global_setting


def discover_workspace() -> Path | None:
    try:
        if nearest := enclosing_workspace(Path.cwd()):
            return nearest
    except FileNotFoundError:
        pass  # The current directory was deleted.
    last = global_setting("workspace", "last")
    if not last:
        return None
    # A folder that does not answer may still exist.
    exists = probe(os.path.exists, [last]).get(last, True)
    return Path(last) if exists else None

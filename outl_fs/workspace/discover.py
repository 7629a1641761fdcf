"""Which workspace a command means when it was not told."""

import os
from pathlib import Path

from outl_fs.system.markers import enclosing_workspace
from outl_fs.workspace.settings import global_setting


def discover_workspace() -> Path | None:
    if named := os.environ.get("OUTL_WORKSPACE"):
        return Path(named)
    try:
        if nearest := enclosing_workspace(Path.cwd()):
            return nearest
    except FileNotFoundError:
        pass  # The current directory was deleted.
    last = global_setting("workspace", "last")
    return Path(last) if last and os.path.exists(last) else None

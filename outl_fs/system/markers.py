"""Recognising a workspace from outside, for the layers that must stay out of one."""

import os
from pathlib import Path


def is_workspace(folder: Path) -> bool:
    # `.outl` alone proves nothing: outl keeps its sync key in `~/.outl`.
    signs = (".outl/config.toml", ".outl/workspace-id", ".outl/../ops")
    return any(os.path.lexists(f"{folder}/{sign}") for sign in signs)


def enclosing_workspace(path: Path) -> Path | None:
    """The nearest workspace at or above an absolute path."""
    return next((folder for folder in (path, *path.parents) if is_workspace(folder)), None)

"""Recognising a workspace from outside, for the layers that must stay out of one."""

import os
from pathlib import Path


def is_workspace(folder: Path) -> bool:
    meta = f"{folder}/.outl"
    if os.path.lexists(f"{meta}/config.toml") or os.path.lexists(f"{meta}/workspace-id"):
        return True
    # outl keeps its sync key in `~/.outl`, which does not make the home a workspace.
    return os.path.isdir(meta) and not _is_a_home(folder)


def _is_a_home(folder: Path) -> bool:
    own_home = os.path.realpath(folder) == os.path.realpath(os.path.expanduser("~"))
    return own_home or os.path.lexists(f"{folder}/.outl/identity.key")


def enclosing_workspace(path: Path) -> Path | None:
    """The nearest workspace at or above an absolute path."""
    return next((folder for folder in (path, *path.parents) if is_workspace(folder)), None)

"""Opening an outl workspace by its path or its name."""

import os

from outl_fs.api.public.arguments import Place, expanded
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.workspace import workspace
from outl_fs.workspace.index.building import OnProgress
from outl_fs.workspace.workspace import Workspace


def open_workspace(path: Place, *, progress: OnProgress | None = None) -> Workspace:
    """Open a workspace. A string at which there is nothing may be its name in the catalog.

    `progress` is called with bytes done and bytes in all, while much of the logs is being read.
    """
    root = expanded(path)
    if isinstance(path, str) and root and not os.path.dirname(root) and not os.path.lexists(root):
        root = _root_named(root)
    return workspace.open_workspace(root, progress=progress)


def init_workspace(path: Place, *, progress: OnProgress | None = None) -> Workspace:
    """Create a workspace with a journal template and today's journal, keeping what exists."""
    return workspace.init_workspace(expanded(path), progress=progress)


def _root_named(word: str) -> str:
    from outl_fs.catalog.refs import resolve

    try:
        return str(resolve(DeviceStore(), word))
    except OutlError as error:
        # Programs expect NO_WORKSPACE for a missing folder, even one called `2026`.
        if error.code == "REF_NOT_FOUND":
            return word
        raise

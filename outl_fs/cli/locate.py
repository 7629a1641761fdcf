"""From what was typed, or from nothing, to a folder."""

import os
from pathlib import Path

from outl_fs.cli.output import notify
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.workspace.discover import discover_workspace


def locate(named: str | None, *, as_path: bool, follow_moves: bool) -> Path | None:
    if named == "":
        # Most likely an unset variable in a script; guessing could pick the wrong notes.
        raise OutlError("INVALID_ARG", "the workspace path is empty", "Name a folder.")
    named = named or os.environ.get("OUTL_WORKSPACE")
    store = DeviceStore()
    if not named:
        path = discover_workspace()
    elif as_path or "/" in named:
        path = Path(named)
    else:
        from outl_fs.catalog.refs import resolve

        path = resolve(store, named)
    if path is None or as_path or not follow_moves:
        return path
    if not os.path.lexists(store.state_directory / "redirects"):
        return path
    from outl_fs.catalog.moving.redirects import follow, is_vacant
    from outl_fs.system.probe import probe

    # The doctor may have been asked about a mount that hangs.
    if not probe(lambda each: is_vacant(Path(each)), [str(path)]).get(str(path)):
        return path
    moved = follow(store, path)
    if moved != path:
        notify([f"{path} has moved to {moved}."])
    return moved

"""From what was typed, or from nothing, to a folder."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system.files import absolute_path, plain_path
from outl_fs.workspace.discover import discover_workspace, workspace_here

# Every command starts here, so what only some ways of naming a folder need is imported late.
if TYPE_CHECKING:
    from outl_fs.catalog.entries import Entry


Notify = Callable[[list[str]], None]


def entry_at_url(store: DeviceStore, word: str, notify: Notify) -> "Entry | None":
    """This device's copy of what a registry's URL names. None if the word is no URL."""
    if not word.lower().startswith(("https://", "http://")):
        return None
    from outl_fs.registry import require_extra

    require_extra()
    from outl_fs.registry.copies import local_copy, resolve_url

    return local_copy(store, word, resolve_url(store, word, notify))


def locate(named: str | None, notify: Notify, *, as_path: bool, follow_moves: bool) -> Path | None:
    if named == "":
        # Most likely an unset variable in a script; guessing could pick the wrong notes.
        raise OutlError("INVALID_ARG", "the workspace path is empty", "Name a folder.")
    named = named or os.environ.get("OUTL_WORKSPACE")
    store = DeviceStore()
    if not named:
        path = discover_workspace()
    elif not as_path and (entry := entry_at_url(store, named, notify)):
        path = Path(entry.root)
    elif as_path or "/" in named or os.sep in named:
        path = Path(plain_path(named))
    else:
        from outl_fs.catalog.refs import resolve

        path = resolve(store, named)
    if path is None or as_path or not follow_moves:
        return path
    moved = _after_moves(store, path)
    if moved != path:
        notify([f"{path} has moved to {moved}."])
    return moved


def default_in_force(named: str | None) -> "Entry | None":
    """The default workspace, if there is one and nothing else chooses."""
    if named is not None or os.environ.get("OUTL_WORKSPACE") or workspace_here():
        return None
    from outl_fs.catalog.default import default_entry

    return default_entry(DeviceStore())


def choose_workspace(named: str | None, notify: Notify) -> Path | None:
    """As `locate`, with the default, which commands that work on any folder do without."""
    if entry := default_in_force(named):
        from outl_fs.catalog.default import require_usable

        return require_usable(entry)
    return locate(named, notify, as_path=False, follow_moves=True)


def _after_moves(store: DeviceStore, path: Path) -> Path:
    if not os.path.lexists(store.state_directory / "redirects"):
        return path
    from outl_fs.folders.redirects import follow, is_vacant
    from outl_fs.system.probe import probe

    # The doctor may have been asked about a mount that hangs.
    absolute = absolute_path(path)
    return follow(store, path) if probe(is_vacant, [absolute]).get(absolute) else path

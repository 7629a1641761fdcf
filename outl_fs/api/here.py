"""Which folder is meant when a command for any folder is given none, or a part of one."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from outl_fs.api.locate import Notify, locate
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import BRIEFLY, Entry, select
from outl_fs.catalog.settings import names_and_settings
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.presence import Presence, look_at
from outl_fs.sync.versions import is_vault
from outl_fs.system.files import absolute_path, real_path
from outl_fs.system.markers import enclosing_workspace, is_logseq_graph, is_workspace
from outl_fs.system.text import shell_word


def is_unnamed(named: str | None) -> bool:
    return named is None and not os.environ.get("OUTL_WORKSPACE")


def named_or_here(store: DeviceStore, named: str | None, notify: Notify) -> Path | None:
    """The folder that was named, else the one we are in, else the workspace that outl last had."""
    if is_unnamed(named) and (folder := folder_here(store)):
        return folder
    return locate(named, notify, as_path=False, follow_moves=True)


def folder_here(store: DeviceStore) -> Path | None:
    """The folder of notes that the current directory is in, at any depth.

    A protected folder outranks a vault inside it, because its history knows what was lost.
    """
    try:
        here = Path(real_path(Path.cwd()))
    except OSError:
        return None  # The current directory was deleted.
    if workspace := enclosing_workspace(here):
        return workspace
    around = [here, *here.parents]
    listed = _catalogued(store, around)
    for folder in around:
        if listed.get(folder):
            return folder
    for folder in around:
        if folder in listed or is_marked(folder):
            return folder
    with suppress(OSError, OutlError):
        seen = {Path(each.root) for each in KnownFolders(store).all()}
        for folder in around:
            if folder in seen and not holds_the_home(folder):
                return folder
    return None


def no_workspace_here() -> OutlError:
    """Someone who is in a vault must not be told to make a workspace of it."""
    hint = (
        "Name one with -w or OUTL_WORKSPACE, or make one with `outl init PATH`. "
        "To use one from anywhere, run `outl -w PATH workspace set default on`."
    )
    if here := folder_here(DeviceStore()):
        hint = (
            f"You are in {here}, an ordinary folder of notes. To name it or another, add -w PATH. "
            "`outl --help` says which commands work on any folder, such as `outl history search`."
        )
    message = "there is no outl workspace at or above the current directory"
    return OutlError("NO_WORKSPACE", message, hint)


def folder_to_check(store: DeviceStore, path: Path, notify: Notify, *, may_widen: bool) -> Path:
    """A part of a protected folder, checked alone, would look healthy whatever it has lost.

    A part that is in the catalog has settings of its own, so it is still checked alone.
    """
    root = protected_around(store, path)
    if root is None:
        return path
    part = f"{path} is part of the protected folder {root}"
    if may_widen and Path(real_path(path)) not in _protection_by_root(store):
        notify([f"{part}, so all of that is checked."])
        return root
    notify([f"{part}, which keeps its versions. `outl doctor {shell_word(root)}` sees any loss."])
    return path


def protected_around(store: DeviceStore, path: Path) -> Path | None:
    """The protected folder above a path, if that is where its versions are kept.

    The path need not exist. A workspace, or a folder that is protected itself, stands alone.
    """
    roots = {root for root, is_protected in _protection_by_root(store).items() if is_protected}
    if not roots or Path(absolute_path(path)) in roots:
        return None
    look = look_at(store, path)
    if look.presence in (Presence.NO_ANSWER, Presence.DENIED, Presence.NOT_DOWNLOADED):
        return None
    resolved = Path(real_path(path))
    if not roots.intersection(resolved.parents):
        return None
    for folder in (resolved, *resolved.parents):
        if folder in roots:
            if folder == resolved or not _has_recorded(store, folder, resolved):
                return None
            return folder
        if _is_or_was_a_workspace(store, folder):
            return None
    return None


def _is_or_was_a_workspace(store: DeviceStore, folder: Path) -> bool:
    from outl_fs.workspace.inspection import Inspection

    if is_workspace(folder) or (folder.is_dir() and Inspection(store, folder).has_logs):
        return True
    return any(each.workspace_id for each in KnownFolders(store).at(str(folder)))


def _protection_by_entry(store: DeviceStore) -> list[tuple[Entry, bool]]:
    """Each entry of the catalog, and whether it is protected. Empty if it cannot be read."""
    catalog = Catalog(store, BRIEFLY)
    with suppress(OSError, OutlError):
        if catalog.exists:
            config, entries = catalog.read(names_and_settings), catalog.read(select)
            return [(each, bool(config.settings(each.number).get("history"))) for each in entries]
    return []


def _protection_by_root(store: DeviceStore) -> dict[Path, bool]:
    return {Path(entry.root): is_protected for entry, is_protected in _protection_by_entry(store)}


def _has_recorded(store: DeviceStore, root: Path, path: Path) -> bool:
    """False for a misspelt path, and for one that the folder ignores."""
    from outl_fs.history.lookup import Lookup
    from outl_fs.history.opening import has_history, open_history

    try:
        known = KnownFolders(store).find(root)
        if known is None or not has_history(known.state_directory):
            return False
        with open_history(known.state_directory) as history:
            return any(Lookup(history, root).files_within(path.relative_to(root).as_posix()))
    except (OSError, OutlError):
        return True  # A check of the whole folder says what is wrong with its history.


def is_marked(folder: Path) -> bool:
    """Whether Obsidian, Logseq or Syncthing takes it for the top of a folder. A home never is."""
    return (is_vault(folder) or is_logseq_graph(folder)) and not holds_the_home(folder)


def holds_the_home(folder: Path) -> bool:
    return Path(real_path(os.path.expanduser("~"))).is_relative_to(folder)


def _catalogued(store: DeviceStore, around: Sequence[Path]) -> dict[Path, bool]:
    """Those of these folders that the catalog lists, and whether each is protected."""
    entries = _protection_by_entry(store)
    by_root = {Path(entry.root): is_protected for entry, is_protected in entries}
    by_id = {entry.folder_id: is_protected for entry, is_protected in entries if entry.folder_id}
    listed = {}
    with suppress(OSError, OutlError):
        for folder in around:
            if folder in by_root:
                listed[folder] = by_root[folder]
            # The catalog has the old path of a folder that was renamed since its last check.
            elif by_id and (known := KnownFolders(store).find(folder)) and known.id in by_id:
                listed[folder] = by_id[known.id]
    return listed

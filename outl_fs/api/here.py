"""Which folder is meant when a command for any folder is given none."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from outl_fs.api.locate import Notify, locate
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import BRIEFLY, select
from outl_fs.catalog.settings import names_and_settings
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders.known import KnownFolders
from outl_fs.sync.versions import is_vault
from outl_fs.system.files import real_path
from outl_fs.system.markers import enclosing_workspace, is_logseq_graph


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
    listed, protected = _catalogued(store, around)
    for folder in around:
        if folder in protected:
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


def is_marked(folder: Path) -> bool:
    """Whether Obsidian, Logseq or Syncthing takes it for the top of a folder. A home never is."""
    return (is_vault(folder) or is_logseq_graph(folder)) and not holds_the_home(folder)


def holds_the_home(folder: Path) -> bool:
    return Path(real_path(os.path.expanduser("~"))).is_relative_to(folder)


def _catalogued(store: DeviceStore, around: Sequence[Path]) -> tuple[set[Path], set[Path]]:
    """Those of these folders that the catalog lists, and those that are protected too."""
    listed: set[Path] = set()
    protected: set[Path] = set()
    catalog = Catalog(store, BRIEFLY)
    with suppress(OSError, OutlError):
        if not catalog.exists:
            return listed, protected
        config, entries = catalog.read(names_and_settings), catalog.read(select)
        by_root = {Path(each.root): each for each in entries}
        by_id = {each.folder_id: each for each in entries if each.folder_id}
        for folder in around:
            entry = by_root.get(folder)
            # The catalog has the old path of a folder that was renamed since its last check.
            if entry is None and by_id and (known := KnownFolders(store).find(folder)):
                entry = by_id.get(known.id)
            if entry is None:
                continue
            listed.add(folder)
            if config.settings(entry.number).get("history"):
                protected.add(folder)
    return listed, protected

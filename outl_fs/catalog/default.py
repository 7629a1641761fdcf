"""The default workspace: the one that a command means when nothing else names one."""

import sqlite3
from pathlib import Path

from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import Entry, is_another, select
from outl_fs.catalog.settings import NamesAndSettings, names_and_settings
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system.markers import id_at, is_workspace


def default_in(database: sqlite3.Connection, config: NamesAndSettings) -> Entry | None:
    return next(iter(select(database, "retired IS NULL AND ref = ?", config.default())), None)


def default_entry(store: DeviceStore) -> Entry | None:
    catalog = Catalog(store)
    if not catalog.exists:
        return None
    return catalog.read(lambda database: default_in(database, names_and_settings(database)))


def require_usable(entry: Entry) -> Path:
    """Its root. Falling back on another workspace would put notes where nobody looks for them."""
    root = Path(entry.root)
    hint = (
        "Bring it back, or choose the default again with `outl -w PATH workspace set default on`. "
        "To have none, run `outl workspace set default off`."
    )
    if not is_workspace(root):
        raise OutlError("NO_WORKSPACE", f"the default workspace is no longer at {root}", hint)
    if is_another(entry, id_at(root)):
        message = f"another workspace has taken the place of the default one, at {root}"
        raise OutlError("WORKSPACE_MISMATCH", message, hint)
    return root


def refuse_plain_folder(entry: Entry) -> None:
    if entry.workspace_id is None and not is_workspace(Path(entry.root)):
        message = f"{entry.root} is not an outl workspace, so it cannot be the default"
        hint = "Choose one that `outl workspace list` shows, or make one with `outl init PATH`."
        raise OutlError("NO_WORKSPACE", message, hint)

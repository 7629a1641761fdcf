"""Listing and setting up the folders in this device's catalog."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from outl_fs.api.here import no_workspace_here
from outl_fs.api.locate import Notify, choose_workspace
from outl_fs.catalog import refs
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import Entry
from outl_fs.catalog.privacy import private_folders
from outl_fs.catalog.refresh import State, add_folder, entry_state, refreshed_entries
from outl_fs.catalog.settings import NamesAndSettings
from outl_fs.device.store import DeviceStore
from outl_fs.folders.presence import Presence, look_at_all
from outl_fs.system.text import shell_word


class Listed(NamedTuple):
    entry: Entry
    state: State
    presence: Presence


def list_folders(catalog: Catalog) -> list[Listed]:
    entries = refreshed_entries(catalog)
    looks = look_at_all(catalog.store, (entry.root for entry in entries))
    return [Listed(e, entry_state(e, looks[e.root]), looks[e.root].presence) for e in entries]


def current_entry(catalog: Catalog, named: str | None, notify: Notify) -> Entry:
    """The entry of the named workspace, or else the current one. A folder with none is added."""
    word = named or os.environ.get("OUTL_WORKSPACE")
    if word and (entry := refs.look_up_checked(catalog.store, word)):
        return entry
    folder = choose_workspace(named, notify)
    if folder is None:
        raise no_workspace_here()
    return add_folder(catalog, folder)


def check_setting(key: str, value: str) -> None:
    """Raises for a value that the setting does not take."""
    NamesAndSettings().set(0, key, value)
    if key == "skip":
        _check_ids([each for each in value.split(",") if each.strip()])


def _check_ids(ids: list[str]) -> None:
    from outl_fs.doctor.kinds import matching_ids  # Loads every check, which only this needs.

    matching_ids(ids)


def import_settings(
    catalog: Catalog, content: bytes, source: str, *, force: bool
) -> tuple[int, list[str]]:
    """Returns the new version, and the workspaces in the file that have no copy here."""
    from outl_fs.catalog.transfer import import_document  # `workspace list` has no use for it.

    refreshed_entries(catalog)
    return import_document(catalog, content, source, _check_ids, force=force)


def kept_despite_privacy(store: DeviceStore) -> Iterator[str]:
    """A notice for each witness and history that turning `local-copies` off could not erase."""
    from outl_fs.history.opening import FILE_NAME, has_history

    for folder in private_folders(store):
        if has_history(folder.state_directory):
            root = shell_word(folder.root)
            yield (
                f"{folder.state_directory / FILE_NAME} keeps the versions of files that "
                f"{folder.root} has lost, until you settle the loss that `outl doctor {root}` "
                f"reports. `outl history forget {root} --confirm` erases them now."
            )
        if folder.has_witness:
            salvage = f"outl salvage {shell_word(folder.root)}"
            yield (
                f"{folder.witness_directory} stays, as it may hold notes that are missing from "
                f"{folder.root}. `{salvage}` brings them back and erases it; "
                f"`{salvage} --discard --confirm` only erases it."
            )

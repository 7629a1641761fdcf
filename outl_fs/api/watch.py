"""Starting a watcher, and asking or stopping one that runs."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from outl_fs.catalog import refs
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import Entry
from outl_fs.catalog.refresh import add_folder, refreshed_entries
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.watch import control

if TYPE_CHECKING:
    from outl_fs.watch.watched_folder import Event, WatchedFolder

# Gives the folder that a word means, for a word that is no ref or name in the catalog.
Locate = Callable[[str], Path]


def watch(
    store: DeviceStore,
    words: Sequence[str],
    locate: Locate,
    on_event: Callable[["Event"], None],
    on_skip: Callable[[OutlError], None],
) -> None:
    """Watch the named folders, or the whole catalog, until they are stopped or a signal arrives.

    With no words, a folder that another process watches is given to `on_skip`. This must run in
    the main thread, and it changes the working directory to `/`.
    """
    # Imported late, so that `status` and `stop` do not load the doctor.
    from outl_fs.watch.following import CatalogFollower
    from outl_fs.watch.loop import run_until_stopped, stop_signals
    from outl_fs.watch.watched_folder import WatchedFolder

    entries = _entries_to_watch(Catalog(store), words, locate)
    folders: list[WatchedFolder] = []
    with stop_signals() as signals, ExitStack() as claimed:
        claimed.callback(_release, folders)
        for entry in entries:
            try:
                folder = WatchedFolder(store, entry, on_event)
            except OutlError as error:
                is_nothing_left = entry is entries[-1] and not folders
                if words or error.code != "BUSY" or is_nothing_left:
                    raise
                on_skip(error)
            else:
                folders.append(folder)
        _leave_working_directory()
        start = partial(WatchedFolder, store, on_event=on_event)
        run_until_stopped(
            folders, signals, None if words else CatalogFollower(store, folders, start)
        )


def serve(store: DeviceStore, on_event: Callable[["Event"], None]) -> bool:
    """Watch whatever is in the catalog, and send alerts. True if outl-fs has been upgraded."""
    from outl_fs.watch.loop import run_until_stopped, stop_signals
    from outl_fs.watch.service import Service
    from outl_fs.watch.watched_folder import WatchedFolder

    folders: list[WatchedFolder] = []
    start = partial(WatchedFolder, store, on_event=on_event, sends_alerts=True)
    with stop_signals() as signals, ExitStack() as claimed:
        service = Service(store, folders, start)
        claimed.callback(service.release)
        claimed.callback(_release, folders)
        _leave_working_directory()
        run_until_stopped(folders, signals, service)
    return service.is_upgraded


def _release(folders: Sequence["WatchedFolder"]) -> None:
    for folder in folders:
        folder.release()


def _leave_working_directory() -> None:
    """It would keep its volume from being unmounted."""
    os.chdir(Path(sys.executable).anchor or "/")


def status(store: DeviceStore, word: str, locate: Locate) -> dict[str, Any]:
    """The process, state and open findings of a folder's watcher."""
    return _ask(store, word, locate, control.STATUS)


def stop(store: DeviceStore, word: str, locate: Locate) -> dict[str, Any]:
    """Have a folder's watcher let it go. Returns its last status."""
    return _ask(store, word, locate, control.STOP)


def _ask(store: DeviceStore, word: str, locate: Locate, request: bytes) -> dict[str, Any]:
    found = _entry_or_path(Catalog(store), word, locate)
    if isinstance(found, Path):
        hint = "`outl workspace list` shows what is watched."
        raise OutlError("NOT_WATCHED", f"nothing is watching {found}", hint)
    return control.ask(store, found, request)


def _entries_to_watch(catalog: Catalog, words: Sequence[str], locate: Locate) -> list[Entry]:
    if not words:
        if entries := list(_entries_by_root(catalog).values()):
            return entries
        hint = "Name a folder, or run `outl protect PATH`."
        raise OutlError(
            "NO_WORKSPACE",
            "this device looks after no folder yet, so there is nothing to watch",
            hint,
        )
    by_number = {}
    for word in words:
        found = _entry_or_path(catalog, word, locate)
        entry = add_folder(catalog, found) if isinstance(found, Path) else found
        by_number[entry.number] = entry
    return list(by_number.values())


def _entry_or_path(catalog: Catalog, word: str, locate: Locate) -> Entry | Path:
    """The entry that a word means, or else the path of a folder that the catalog lacks."""
    if word and (entry := refs.look_up_checked(catalog.store, word)):
        return entry
    path = locate(word)
    # The path is resolved only if need be, because a known folder may be on a hung mount.
    known = _entries_by_root(catalog)
    return known.get(os.path.abspath(path)) or known.get(os.path.realpath(path)) or path


def _entries_by_root(catalog: Catalog) -> dict[str, Entry]:
    """Where one workspace has replaced another in a folder, only the later one is kept."""
    return {entry.root: entry for entry in refreshed_entries(catalog)}

"""Keeping the entries in line with the bindings and the known folders."""

import os
import sqlite3
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import (
    COLLECTED,
    FORGOTTEN,
    Entry,
    admit,
    enter,
    entry_of_folder,
    is_another,
    link,
    move_entry,
    provider_over,
    select,
    update,
)
from outl_fs.catalog.privacy import apply_local_copies
from outl_fs.device.bindings import Binding, workspace_key
from outl_fs.device.evidence import encode_path
from outl_fs.device.gc import Judged
from outl_fs.device.machine import observe_machine
from outl_fs.device.observation import PathState, observe_roots
from outl_fs.device.verdict import Verdict, judge
from outl_fs.errors import OutlError
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.presence import Look
from outl_fs.folders.record import KnownFolder
from outl_fs.system.files import real_path
from outl_fs.system.markers import id_at


class State(StrEnum):
    """An entry's presence, in the coarser words that JSON has always had for it."""

    ONLINE = "online"
    OFFLINE = "offline"  # Out of reach, so nothing is known.
    MISSING = "missing"  # Deleted or emptied.
    REPLACED = "replaced"  # Another workspace is at its root.


def entry_state(entry: Entry, look: Look) -> State:
    if look.presence.is_gone:
        return State.MISSING
    if not look.is_present:
        return State.OFFLINE
    return State.REPLACED if is_another(entry, look.workspace_id) else State.ONLINE


def refreshed_entries(catalog: Catalog) -> list[Entry]:
    """Every entry, after taking in new bindings and retiring entries whose binding has gone."""
    everything = follow_plain_folders(catalog)
    live = [entry for entry in everything if entry.retired is None]
    machine = observe_machine(catalog.store).id
    bindings = [each for each in catalog.store.bindings() if each.usable_by(machine)]
    new = _unlisted(bindings, everything)
    bound = {binding.actor for binding in bindings}
    unbound = [entry for entry in live if entry.actor and entry.actor not in bound]
    if not new and not unbound:
        return live

    seen = observe_roots([*(root for _, root in new), *(entry.root for entry in unbound)])
    gone = [entry for entry in unbound if seen[entry.root].state is PathState.ABSENT]
    listed_actors, now = {entry.actor for entry in live}, time.time()
    arrivals = []
    for binding, root in new:
        found = seen[root].workspace_id
        # The doctor follows a renamed workspace, but only opening it brings its binding along.
        is_behind = binding.actor in listed_actors and not found
        if not is_behind and judge(binding, seen[root], now).verdict is not Verdict.STALE:
            provider = provider_over(root) if found else None
            arrivals.append((root, _id_of(binding, found), binding.actor, provider))

    def apply(database: sqlite3.Connection) -> list[Entry]:
        for arrival in arrivals:
            enter(database, *arrival)
        for entry in select(database):
            if entry in gone:
                update(database, entry, retired=COLLECTED)
        return select(database)

    return catalog.write(apply) if arrivals or gone else live


def _unlisted(bindings: list[Binding], entries: list[Entry]) -> list[tuple[Binding, str]]:
    """The bindings that have no entry and were not forgotten, oldest first, with their roots."""
    placed, declined = set(), set()
    for entry in entries:
        key = workspace_key(entry.workspace_id or "")
        if entry.retired is None:
            placed.add((key, entry.root))
        elif entry.retired == FORGOTTEN:
            declined.add((key, entry.actor))
    found = []
    for binding in bindings:
        key, root = binding.workspace_key, binding.root
        if root and (key, root) not in placed and (key, binding.actor) not in declined:
            found.append((binding, root))
    return sorted(found, key=lambda pair: (pair[0].mtime_ns or 0, pair[0].name))


def _id_of(binding: Binding, found: str | None) -> str:
    if found and workspace_key(found) == binding.workspace_key:
        return found
    return binding.workspace_key


def follow_plain_folders(catalog: Catalog) -> list[Entry]:
    """Every entry, retired ones too. A plain folder has no binding to show that it has moved."""
    entries = catalog.read(lambda database: select(database, "1"))
    plain = [entry for entry in entries if entry.retired is None and entry.workspace_id is None]
    folders = KnownFolders(catalog.store)
    known = folders.all() if any(entry.folder_id is None for entry in plain) else []
    outdated = []
    for entry in plain:
        if entry.folder_id:
            folder = folders.get(entry.folder_id)
        else:
            folder = next(reversed(folders.at(entry.root, known)), None)
        if folder and (folder.id, folder.root) != (entry.folder_id, entry.root):
            outdated.append((entry, folder))
    if not outdated:
        return entries
    _follow(catalog, outdated)
    return catalog.read(lambda database: select(database, "1"))


def _follow(catalog: Catalog, outdated: list[tuple[Entry, KnownFolder]]) -> None:
    def apply(database: sqlite3.Connection) -> None:
        for entry, folder in outdated:
            if select(database, "ref = ? AND retired IS NOT ?", entry.number, FORGOTTEN):
                move_entry(database, entry, folder.root)
                link(database, entry, folder.id)

    catalog.write(apply)
    apply_local_copies(catalog)


def entry_for(
    catalog: Catalog, root: str, workspace_id: str | None, folder: KnownFolder | None
) -> Entry | None:
    """The entry of what is at a root, if it has one. It is brought along if the folder moved."""

    def find(database: sqlite3.Connection) -> Entry | None:
        if folder and (entry := entry_of_folder(database, folder.id, workspace_id)):
            return entry
        here = select(database, "retired IS NULL AND root = ?", encode_path(root))
        return next((each for each in reversed(here) if not is_another(each, workspace_id)), None)

    entry = catalog.read(find)
    if entry is None or folder is None:
        return entry
    followed = entry._replace(root=folder.root, folder_id=folder.id, retired=None)
    if followed != entry:
        # A catalog that is busy is put right the next time.
        with suppress(OSError, OutlError):
            _follow(catalog, [(entry, folder)])
    return followed


def known_roots(
    catalog: Catalog, bindings: Sequence[Judged], also: Collection[str] = ()
) -> list[str]:
    """Every folder that this device looks after: listed, bound or witnessed, and not forgotten."""
    entries: list[Entry] = []
    with suppress(OSError, OutlError):
        if catalog.exists:
            entries = catalog.read(lambda database: select(database, "1"))
    live = [entry for entry in entries if entry.retired is None]
    listed, listed_actors = {entry.root for entry in live}, {entry.actor for entry in live}
    others = set(also)
    others.update(each.root for each in KnownFolders(catalog.store).all() if each.has_witness)
    for binding, judgement in bindings:
        if binding.root is None or binding.damage:
            continue
        if judgement.verdict is Verdict.STALE:
            listed.discard(binding.root)
        elif judgement.verdict is Verdict.LIVE or binding.actor not in listed_actors:
            # Otherwise its entry has followed a rename, and the binding will at the next open.
            others.add(binding.root)
    forgotten = {entry.root for entry in entries if entry.retired == FORGOTTEN}
    return sorted(listed | (others - forgotten))


def relocate(catalog: Catalog, source: Path, destination: Path) -> None:
    """Follow a `workspace move`, with every folder that was inside the one that moved."""
    provider = provider_over(str(destination))

    def apply(database: sqlite3.Connection) -> None:
        latest_by_root = {Path(entry.root): entry for entry in select(database)}
        for root, entry in latest_by_root.items():
            if root.is_relative_to(source):
                new_root = destination / root.relative_to(source)
                if new_root.is_dir():
                    move_entry(database, entry, str(new_root))
                    update(database, entry, provider=provider)

    catalog.write(apply)
    apply_local_copies(catalog)


def root_of(path: Path) -> str:
    """The resolved path of a folder, which must be there."""
    root = real_path(path)
    if not os.path.isdir(root):
        hint = "Check the path, and that its drive is mounted."
        raise OutlError("NO_WORKSPACE", f"{root} is not a folder", hint)
    return root


def add_folder(catalog: Catalog, path: Path) -> Entry:
    """Enter a workspace or a plain folder, binding nothing."""
    root = root_of(path)
    refreshed_entries(catalog)
    workspace_id = id_at(root)
    bindings = catalog.store.bindings(workspace_key(workspace_id or ""))
    actor = next((each.actor for each in bindings if each.root == root), None)
    entry = admit(catalog, root, workspace_id, actor)
    apply_local_copies(catalog)
    return entry

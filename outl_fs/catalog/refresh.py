"""Bringing the entries in line with the bindings, and seeing what is at each root."""

import os
import sqlite3
import time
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
    provider_over,
    select,
    update,
)
from outl_fs.device.bindings import Binding, workspace_key
from outl_fs.device.machine import observe_machine
from outl_fs.device.observation import PathState, observe_roots
from outl_fs.device.verdict import Verdict, is_on_recorded_volume, judge
from outl_fs.errors import OutlError
from outl_fs.system.files import holds_nothing
from outl_fs.system.markers import id_at, read_workspace_id
from outl_fs.system.probe import probe


class State(StrEnum):
    ONLINE = "online"
    OFFLINE = "offline"  # Out of reach, so nothing is known.
    MISSING = "missing"  # Deleted or emptied.
    REPLACED = "replaced"  # Another workspace is at its root.


def _occupant(root: str) -> str | None:
    """The workspace id at a root: empty for any other folder with something in it, else None."""
    with suppress(OSError, ValueError):
        return read_workspace_id(root) or (None if holds_nothing(root) else "")
    return None


def is_another(entry: Entry, found: str | None) -> bool:
    if not found or entry.workspace_id is None:
        return False
    # An entry made from a binding alone may know only the key that its id was hashed to.
    return entry.workspace_id not in (found, workspace_key(found))


def _key(workspace_id: str | None) -> str:
    return workspace_key(workspace_id or "")


class Census:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        machine = observe_machine(catalog.store).id
        self._bindings = [b for b in catalog.store.bindings() if b.root and b.usable_by(machine)]

    def entries(self) -> list[Entry]:
        """Every entry, after taking in new bindings and retiring entries whose binding has gone."""
        everything = self._catalog.read(lambda database: select(database, "1"))
        live = [each for each in everything if each.retired is None]
        placed = {(_key(each.workspace_id), each.root) for each in live}
        declined = {(_key(e.workspace_id), e.actor) for e in everything if e.retired == FORGOTTEN}
        actors = {each.actor for each in self._bindings}
        new = [
            each
            for each in self._bindings
            if (each.workspace_key, each.root) not in placed
            and (each.workspace_key, each.actor) not in declined
        ]
        unbound = [each for each in live if each.actor and each.actor not in actors]
        if not new and not unbound:
            return live
        seen, now = (
            observe_roots([*(b.root or "" for b in new), *(e.root for e in unbound)]),
            time.time(),
        )
        new = [b for b in new if judge(b, seen[b.root or ""], now).verdict is not Verdict.STALE]
        gone = [each for each in unbound if seen[each.root].presence is PathState.ABSENT]
        found = {each.root: seen[each.root].workspace_id for each in new if each.root}
        providers = {root: provider_over(root) for root, held in found.items() if held}

        def apply(database: sqlite3.Connection) -> list[Entry]:
            for binding in sorted(new, key=lambda each: (each.mtime_ns or 0, each.name)):
                root = binding.root or ""
                enter(
                    database, root, _id_of(binding, found[root]), binding.actor, providers.get(root)
                )
            for entry in select(database):
                if entry in gone:
                    update(database, entry, retired=COLLECTED)
            return select(database)

        return self._catalog.write(apply) if new or gone else live

    def states(self, entries: list[Entry]) -> list[State]:
        found = probe(_occupant, (each.root for each in entries))
        absent = {each.root for each in entries if found.get(each.root) is None}
        seen = observe_roots(absent)
        sites = [each.site for each in self._bindings if each.root in absent]
        on_volume = {
            site.root
            for site in sites
            if (place := seen[site.root or ""].place or seen[site.root or ""].above)
            and is_on_recorded_volume(site, place)
        }

        def state(entry: Entry) -> State:
            if entry.root in absent:
                is_plainly_gone = (
                    entry.actor is None
                    and seen[entry.root].presence is PathState.ABSENT
                    and seen[entry.root].parent_has_entries
                )
                return (
                    State.MISSING if entry.root in on_volume or is_plainly_gone else State.OFFLINE
                )
            return State.REPLACED if is_another(entry, found[entry.root]) else State.ONLINE

        return list(map(state, entries))


def _id_of(binding: Binding, found: str | None) -> str:
    return (
        found if found and workspace_key(found) == binding.workspace_key else binding.workspace_key
    )


def root_of(path: Path) -> str:
    """The resolved path of a folder, which must be there."""
    root = os.path.realpath(path)
    if not os.path.isdir(root):
        hint = "Check the path, and that its drive is mounted."
        raise OutlError("NO_WORKSPACE", f"{root} is not a folder", hint)
    return root


def add_folder(catalog: Catalog, path: Path) -> Entry:
    """Enter a workspace or a plain folder, binding nothing."""
    root = root_of(path)
    Census(catalog).entries()
    workspace_id = id_at(root)
    bindings = catalog.store.bindings(_key(workspace_id))
    actor = next((each.actor for each in bindings if each.root == root), None)
    return admit(catalog, root, workspace_id, actor)

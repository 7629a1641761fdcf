"""Dropping folders from the catalog, and erasing what this device keeps of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from outl_fs.api.locate import entry_at_url
from outl_fs.catalog import changes, refs
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import Entry, enter, is_another
from outl_fs.catalog.refresh import known_roots, refreshed_entries
from outl_fs.catalog.settings import names_and_settings
from outl_fs.device import gc
from outl_fs.device.moves import MovingRoots
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.folders.backups import Owner
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.presence import Presence, find_renamed, look_at, look_at_all
from outl_fs.folders.purge import Purge, carry_out_purge, plan_purge
from outl_fs.folders.record import KnownFolder
from outl_fs.system.files import absolute_path, real_path


class Forgetting(NamedTuple):
    """What `workspace forget` is about to do."""

    entries: list[Entry]  # One with the number 0 is of a folder that was never listed.
    purges: list[Purge]
    notices: list[str]


def plan_forgetting(
    catalog: Catalog, words: Sequence[str], *, missing: bool, purge: bool
) -> Forgetting:
    """`words` are refs, names or paths. `missing` adds every folder that was deleted."""
    store, entries = catalog.store, refreshed_entries(catalog)
    # The doctor also reports folders that it knows only by a binding or a witness.
    listed = {entry.root for entry in entries}
    for root in known_roots(catalog, gc.survey(store)):
        if root not in listed:
            known = KnownFolders(store).at(root)
            workspace_id = known[-1].workspace_id if known else None
            entries.append(Entry(0, workspace_id, root, None, None, None, None))
    notices: list[str] = []
    chosen = [entry_at_url(store, w, notices.extend) or _named(store, entries, w) for w in words]
    if missing:
        chosen += _deleted(store, entries, notices)
    chosen = list({(entry.number, entry.root): entry for entry in chosen}.values())
    config = catalog.read(names_and_settings)
    for entry in chosen:
        if config.settings(entry.number).get("local-copies") is False:
            notices.append(
                f"`local-copies off` goes with {entry.ref}, so the next open keeps note text "
                f"outside {entry.root}, and outside any other copy of it on this device."
            )
    staying = {entry.folder_id for entry in entries if entry not in chosen}
    purges = [_purge_of(store, entry, staying) for entry in chosen if purge]
    return Forgetting(chosen, purges, notices)


def forget(catalog: Catalog, plan: Forgetting) -> list[Entry]:
    """Returns the entries, each of which has a ref by now."""
    # Erased first: once an entry is gone, an interrupted purge could not be run again.
    for purge in plan.purges:
        carry_out_purge(catalog.store, purge)
    entries = catalog.write(
        lambda database: [
            each if each.number else enter(database, each.root, each.workspace_id, None)
            for each in plan.entries
        ]
    )
    if entries:
        changes.forget(catalog, entries)
    for entry in entries:
        if look_at(catalog.store, entry.root).presence is Presence.EMPTIED:
            for folder in KnownFolders(catalog.store).at(entry.root):
                folder._replace(had_files=False).save()
    return entries


def _named(store: DeviceStore, entries: list[Entry], word: str) -> Entry:
    if entry := refs.look_up(store, word):
        return entry
    matching = [each for each in entries if each.root == absolute_path(word)]
    matching = matching or [each for each in entries if each.root == real_path(word)]
    if len(matching) > 1:
        found = look_at(store, word).workspace_id
        matching = [each for each in matching if not is_another(each, found)]
    if not matching and (known := KnownFolders(store).at(look_at(store, word).root)):
        # It was only ever checked, or was forgotten without a purge.
        return Entry(0, known[-1].workspace_id, known[-1].root, None, None, None, None)
    if len(matching) != 1:
        hint = "`outl workspace list` shows the refs."
        raise OutlError("REF_NOT_FOUND", f"no one entry of the catalog is at {word}", hint)
    return matching[0]


def _deleted(store: DeviceStore, entries: list[Entry], notices: list[str]) -> Iterator[Entry]:
    """A folder that was emptied or renamed may be an accident, so it is only mentioned."""
    looks = look_at_all(store, (entry.root for entry in entries))
    moving, known = MovingRoots(store), KnownFolders(store).all()
    for entry in entries:
        presence = looks[entry.root].presence
        if not presence.is_gone or entry.root in moving:
            continue
        renamed = [find_renamed(folder) for folder in known if folder.root == entry.root]
        if new_root := next(filter(None, renamed), None):
            notices.append(f"{entry.root} stays, as it was renamed to {new_root}.")
        elif presence is Presence.EMPTIED:
            notices.append(f"{entry.root} stays, as it is there but emptied. Name it to forget it.")
        else:
            yield entry


def _purge_of(store: DeviceStore, entry: Entry, staying: set[str | None]) -> Purge:
    def is_its_folder(folder: KnownFolder) -> bool:
        is_at_root = folder.root == entry.root and not is_another(entry, folder.workspace_id)
        return folder.id not in staying and (folder.id == entry.folder_id or is_at_root)

    folders = list(filter(is_its_folder, KnownFolders(store).all()))
    is_replaced = is_another(entry, look_at(store, entry.root).workspace_id)
    return plan_purge(store, folders, Owner(entry.root, None, is_replaced, frozenset(staying)))

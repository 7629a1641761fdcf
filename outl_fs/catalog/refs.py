"""What a word means where a workspace is expected. Two meanings are refused, never ranked."""

import os
import re
import sqlite3
from pathlib import Path

from outl_fs.catalog.database import BUSY_SECONDS, Catalog
from outl_fs.catalog.entries import BRIEFLY, Entry, is_another, select
from outl_fs.catalog.settings import names_and_settings
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system import ulid
from outl_fs.system.files import real_path
from outl_fs.system.markers import id_at
from outl_fs.system.mounts import MountTable
from outl_fs.system.text import shell_word, well_formed

_NUMBER = r"(?:workspace:)?([0-9]+)"


def _meanings(database: sqlite3.Connection, word: str) -> list[Entry]:
    numbers = [int(match[1])] if (match := re.fullmatch(_NUMBER, word)) and len(word) < 19 else []
    if named := names_and_settings(database).names.get(word):
        numbers.append(named["entry"])
    condition = (
        f"retired IS NULL AND (workspace_id IN (?, ?) OR ref IN ({', '.join('?' * len(numbers))}))"
    )
    return select(database, condition, well_formed(word), ulid.parse(word), *numbers)


def look_up(store: DeviceStore, word: str) -> Entry | None:
    """The entry that a ref, a name or a workspace id means. None if the word is a path."""
    if "/" in word or os.sep in word or word in (".", ".."):
        return None
    is_here = os.path.isdir(word)
    catalog = Catalog(store, BRIEFLY if is_here else BUSY_SECONDS)
    try:
        entries = catalog.read(lambda database: _meanings(database, word)) if catalog.exists else []
        if not is_here and (ulid.parse(word) or (not entries and re.fullmatch(_NUMBER, word))):
            from outl_fs.catalog.refresh import refreshed_entries

            # Copies that only outl (Rust) or a program has opened count too.
            refreshed_entries(catalog)
            entries = catalog.read(lambda database: _meanings(database, word))
    except (OSError, OutlError):
        if is_here:
            return None
        raise
    candidates = [f"{each.ref} ({shell_word(each.root)})" for each in entries]
    if is_here and real_path(word) not in (each.root for each in entries):
        candidates.append(f"{shell_word('./' + word)} (the folder here)")
    if len(candidates) > 1:
        hint = f"Say which: {', '.join(candidates)}."
        raise OutlError("AMBIGUOUS_REF", f"`{word}` has {len(candidates)} meanings", hint)
    if not candidates and re.fullmatch(r"workspace:.*|[0-9]+", word):
        hint = (
            f"`outl workspace list` shows the refs. For a folder, write {shell_word('./' + word)}."
        )
        raise OutlError("REF_NOT_FOUND", f"no workspace has the ref `{word}`", hint)
    return entries[0] if entries else None


def resolve(store: DeviceStore, word: str) -> Path:
    entry = look_up_checked(store, word)
    return Path(entry.root if entry else word)


def look_up_checked(store: DeviceStore, word: str) -> Entry | None:
    """As `look_up`, but refuses an entry whose root another workspace has taken."""
    entry = look_up(store, word)
    if entry and entry.workspace_id and _other_id_at(entry):
        raise OutlError(
            "WORKSPACE_MISMATCH",
            f"`{word}` means workspace {entry.workspace_id}, but another is at {entry.root} now",
            "Use the path, or point the name there with `outl name set --force`.",
        )
    return entry


def _other_id_at(entry: Entry) -> bool:
    # Starting a child costs more than looking up a name may, and only a served mount can hang.
    if MountTable().holding(entry.root).is_served:
        from outl_fs.system.probe import probe

        return is_another(entry, probe(id_at, [entry.root]).get(entry.root))
    return is_another(entry, id_at(entry.root))

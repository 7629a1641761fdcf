"""Changing names and settings. Every change, an undo too, is a new and higher version."""

import getpass
import platform
import sqlite3
from collections.abc import Callable, Sequence
from typing import NamedTuple

from outl_fs.catalog.database import Catalog
from outl_fs.catalog.default import refuse_plain_folder
from outl_fs.catalog.entries import FORGOTTEN, Entry, at_root, select, update
from outl_fs.catalog.privacy import apply_local_copies
from outl_fs.catalog.settings import DEFAULT, NamesAndSettings, require_name
from outl_fs.errors import OutlError
from outl_fs.system.text import well_formed
from outl_fs.system.times import utc_text

SHOWN = 20
_KEPT = 200


class Version(NamedTuple):
    version: int
    at: str
    by: str
    summary: str
    text: str  # The names and settings, as JSON.
    previous: int | None
    forgot: str | None  # The refs that an undo brings back, with commas between.


_BEGINNING = Version(0, "", "", "", "{}", None, None)


def _versions(database: sqlite3.Connection, condition: str, *values: object) -> list[Version]:
    return list(map(Version._make, database.execute(f"SELECT * FROM versions {condition}", values)))


def _latest(database: sqlite3.Connection) -> Version:
    return next(iter(_versions(database, "ORDER BY version DESC LIMIT 1")), _BEGINNING)


def history(catalog: Catalog) -> list[Version]:
    return catalog.read(
        lambda database: _versions(database, "ORDER BY version DESC LIMIT ?", SHOWN)
    )


def _author() -> str:
    try:
        user = getpass.getuser()
    except (OSError, KeyError):
        user = "unknown"
    return well_formed(f"{user}@{platform.node()}")


def _record(
    database: sqlite3.Connection,
    config: NamesAndSettings,
    summary: str,
    previous: int | None,
    forgot: str | None,
) -> int:
    number = _latest(database).version + 1
    row = (
        number,
        utc_text(),
        _author(),
        well_formed(summary),
        config.to_text(),
        previous,
        forgot,
    )
    database.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    database.execute("DELETE FROM versions WHERE version <= ?", (number - _KEPT,))
    return number


def change(
    catalog: Catalog,
    summary: str,
    edit: Callable[[sqlite3.Connection, NamesAndSettings], object],
    forgot: str | None = None,
) -> int:
    """Apply `edit` to the names and settings, and return the version. No change makes none."""

    def work(database: sqlite3.Connection) -> int:
        latest = _latest(database)
        config = NamesAndSettings(latest.text)
        edit(database, config)
        if forgot is None and config.to_text() == NamesAndSettings(latest.text).to_text():
            return latest.version
        return _record(database, config, summary, latest.version, forgot)

    version = catalog.write(work)
    apply_local_copies(catalog)
    return version


def _require_present(database: sqlite3.Connection, entry: Entry) -> None:
    if not select(database, "retired IS NULL AND ref = ?", entry.number):
        raise OutlError("REF_NOT_FOUND", f"{entry.ref} has just been forgotten", "Add it again.")


def point(
    database: sqlite3.Connection,
    config: NamesAndSettings,
    name: str,
    entry: Entry,
    *,
    force: bool,
) -> None:
    _require_present(database, entry)
    held = config.names.get(require_name(name), {}).get("entry")
    if held == entry.number:
        return
    holders = select(database, "retired IS NULL AND ref = ?", held)
    if holders and not force:
        [holder] = holders
        message = f"`{name}` is the name of {holder.ref}, at {holder.root}"
        raise OutlError("NAME_TAKEN", message, "Pass --force to point it here instead.")
    config.names[name] = {
        "entry": entry.number,
        "created_at": utc_text(),
        "created_by": _author(),
    }


def set_name(catalog: Catalog, name: str, entry: Entry, *, force: bool = False) -> int:
    return change(
        catalog,
        f"name {entry.ref} `{name}`",
        lambda database, config: point(database, config, name, entry, force=force),
    )


def remove_name(catalog: Catalog, name: str) -> int:
    def edit(_: sqlite3.Connection, config: NamesAndSettings) -> None:
        if config.names.pop(name, None) is None:
            raise OutlError(
                "REF_NOT_FOUND", f"there is no name `{name}`", "`outl name list` shows them."
            )

    return change(catalog, f"remove the name `{name}`", edit)


def set_setting(catalog: Catalog, entry: Entry, key: str, value: str) -> int:
    def edit(database: sqlite3.Connection, config: NamesAndSettings) -> None:
        _require_present(database, entry)
        config.set(entry.number, key, value)
        if key == DEFAULT and config.default() == entry.number:
            refuse_plain_folder(entry)

    return change(catalog, f"set {key} of {entry.ref} to `{value[:80]}`", edit)


def forget(catalog: Catalog, entries: Sequence[Entry]) -> int:
    """As one change, which one undo takes back."""

    def edit(database: sqlite3.Connection, config: NamesAndSettings) -> None:
        for entry in entries:
            _require_present(database, entry)
            update(database, entry, retired=FORGOTTEN)
            config.drop(entry.number)

    summary = "forget " + "; ".join(f"{entry.ref}, at {entry.root}" for entry in entries)
    return change(catalog, summary, edit, ",".join(str(entry.number) for entry in entries))


def undo(catalog: Catalog) -> tuple[int, str]:
    """Go one change further back. Returns the new version, and what was undone."""

    def work(database: sqlite3.Connection) -> tuple[int, str]:
        latest = _latest(database)
        found = [_BEGINNING]
        if latest.previous != 0:
            found = _versions(database, "WHERE version = ?", latest.previous)
        if not found:
            hint = "`outl catalog log` shows what was changed."
            raise OutlError("NOTHING_TO_UNDO", "there is no earlier version of the catalog", hint)
        [earlier] = found
        config = NamesAndSettings(earlier.text)
        for entry in select(database, "retired = ?", FORGOTTEN):
            if successor := at_root(database, entry.root, entry.workspace_id):
                # It was added again meanwhile, under a new ref, which must stay valid.
                config.renumber(entry.number, successor.number)
            elif str(entry.number) in str(latest.forgot).split(","):
                update(database, entry, retired=None)
        # The change that followed `earlier` on this path is the one being undone.
        undone = _versions(
            database,
            "WHERE previous = ? AND summary NOT LIKE 'undo: %' ORDER BY version DESC",
            earlier.version,
        )
        summary = undone[0].summary if undone else latest.summary
        version = _record(database, config, f"undo: {summary}", earlier.previous, earlier.forgot)
        return version, summary

    result = catalog.write(work)
    apply_local_copies(catalog)
    return result

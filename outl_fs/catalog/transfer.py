"""Carrying names and settings to another device, where workspaces are matched by id."""

import json
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from outl_fs.catalog.changes import change, point
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.default import default_in, refuse_plain_folder
from outl_fs.catalog.entries import Entry, select
from outl_fs.catalog.settings import SIZE_LIMIT, NamesAndSettings, names_and_settings, require_name
from outl_fs.errors import OutlError
from outl_fs.system.documents import DamagedDocument, convert_document
from outl_fs.system.text import decode_saved_text, well_formed

VERSION = 1


@dataclass
class _ExportedName:
    name: str


@dataclass
class _ExportedWorkspace:
    workspace_id: str | None = None
    root: str | None = None
    names: list[_ExportedName] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass
class _Export:
    workspaces: list[_ExportedWorkspace]


def export(catalog: Catalog) -> dict[str, Any]:
    """The workspaces that have a name or a setting, as `import_document` reads them."""
    return {"version": VERSION, "workspaces": catalog.read(_exported_workspaces)}


def _exported_workspaces(database: sqlite3.Connection) -> list[dict[str, Any]]:
    document = names_and_settings(database)
    names_by_entry = document.names_by_entry()
    workspaces = []
    for entry in select(database):
        names = []
        for name in names_by_entry.get(entry.number, ()):
            fields = {"name": name} | document.names[name]
            fields.pop("entry", None)  # An entry's number means nothing on another device.
            names.append(fields)
        settings = document.settings(entry.number)
        if names or settings:
            workspaces.append(
                {
                    "workspace_id": entry.workspace_id,
                    "root": well_formed(entry.root),
                    "names": names,
                    "settings": settings,
                }
            )
    return workspaces


def _invalid(source: str, problem: str) -> OutlError:
    return OutlError("INVALID_ARG", f"{source} {problem}", "Make one with `outl catalog export`.")


def _parse(content: bytes, source: str) -> list[_ExportedWorkspace]:
    if len(content) > SIZE_LIMIT:
        message = f"{source} is larger than {SIZE_LIMIT >> 10} KiB"
        raise OutlError("LIMIT_EXCEEDED", message, "Split its workspaces over several files.")
    try:
        fields = json.loads(decode_saved_text(content))
    except UnicodeDecodeError:
        raise _invalid(source, "is neither UTF-8 nor UTF-16") from None
    except (ValueError, RecursionError) as error:
        raise _invalid(source, f"is not JSON ({error})") from None
    if isinstance(fields, dict) and "ok" in fields:
        fields = fields.get("data")  # It was exported with --json, which wraps the result.
    try:
        exported = convert_document(fields, _Export, version=VERSION, source=source)
    except DamagedDocument as error:
        raise _invalid(source, f"is not an exported catalog: {error}") from None
    for workspace in exported.workspaces:
        if workspace.workspace_id:
            workspace.workspace_id = well_formed(workspace.workspace_id)
        if workspace.root:
            workspace.root = well_formed(workspace.root)
        for named in workspace.names:
            require_name(named.name)
    return exported.workspaces


def _match(entries: list[Entry], item: _ExportedWorkspace) -> Entry | None:
    """Find the entry by workspace id. The root decides among copies, or if there is no id."""
    copies = [each for each in entries if each.workspace_id == item.workspace_id]
    if len(copies) == 1 and item.workspace_id:
        return copies[0]
    for copy in copies:
        if well_formed(copy.root) == item.root:
            return copy
    if not item.workspace_id or not copies:
        return None
    choices = ", ".join(f"{each.ref} ({each.root})" for each in copies)
    message = f"workspace {item.workspace_id} has several copies here"
    raise OutlError("AMBIGUOUS_REF", message, f"Set its `root` in the file to one of: {choices}.")


def import_document(
    catalog: Catalog,
    content: bytes,
    source: str,
    check_ids: Callable[[list[str]], object],
    *,
    force: bool,
) -> tuple[int, list[str]]:
    """Merge a file in, whole or not at all. Returns the version, and what matched nothing here."""
    items = _parse(content, source)
    taken: set[str] = set()
    for item in items:
        names = {named.name for named in item.names}
        if names & taken:
            raise _invalid(source, "gives one name to two workspaces")
        taken |= names
    unmatched: list[str] = []

    def edit(database: sqlite3.Connection, document: NamesAndSettings) -> None:
        entries = select(database)
        unmatched.clear()
        former_default, defaults = default_in(database, document), 0
        for item in items:
            entry = _match(entries, item)
            trial = NamesAndSettings()  # Validates the settings even if no entry matches.
            for key, value in item.settings.items():
                trial.set(0, key, value)
                if entry:
                    document.set(entry.number, key, value)
            check_ids(trial.settings(0).get("skip", []))
            defaults += trial.default() is not None
            if entry is None:
                unmatched.append(str(item.workspace_id or item.root))
                continue
            for named in item.names:
                point(database, document, named.name, entry, force=force)
        if defaults > 1:
            raise _invalid(source, "makes two workspaces the default")
        default = default_in(database, document)
        if default and default != former_default:
            refuse_plain_folder(default)
            if former_default and not force:
                message = f"{source} makes {default.root} the default, but {former_default.root} is"
                raise OutlError("CONFIRM_REQUIRED", message, "Pass --force to change the default.")

    return change(catalog, f"import {source}", edit), unmatched

"""Carrying names and settings to another device, where workspaces are matched by id."""

import json
import sqlite3
from collections.abc import Callable
from typing import Any

from outl_fs.catalog.changes import change, document_in, point
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import Entry, select
from outl_fs.catalog.settings import SIZE_LIMIT, NamesAndSettings, require_name
from outl_fs.errors import OutlError, newer_format
from outl_fs.system.text import decode_saved_text, well_formed

VERSION = 1


def export(catalog: Catalog) -> dict[str, Any]:
    def work(database: sqlite3.Connection) -> list[dict[str, Any]]:
        document = document_in(database)
        names = document.names_by_entry()
        return [
            {
                "workspace_id": entry.workspace_id,
                "root": well_formed(entry.root),
                "names": [
                    {"name": name} | {k: v for k, v in document.names[name].items() if k != "entry"}
                    for name in names.get(entry.number, ())
                ],
                "settings": document.settings(entry.number),
            }
            for entry in select(database)
            if entry.number in names or document.settings(entry.number)
        ]

    return {"version": VERSION, "workspaces": catalog.read(work)}


def _invalid(source: str, problem: str) -> OutlError:
    return OutlError("INVALID_ARG", f"{source} {problem}", "Make one with `outl catalog export`.")


def _optional_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value and well_formed(value)
    raise TypeError("not text")


def _parse(content: bytes, source: str) -> list[dict[str, Any]]:
    if len(content) > SIZE_LIMIT:
        message = f"{source} is larger than {SIZE_LIMIT >> 10} KiB"
        raise OutlError("LIMIT_EXCEEDED", message, "Split its workspaces over several files.")
    try:
        fields = json.loads(decode_saved_text(content))
        fields = fields["data"] if "ok" in fields else fields
        if not isinstance(fields["version"], int | float):
            raise _invalid(source, "is not an exported catalog: its `version` is no number")
        if fields["version"] > VERSION:
            raise newer_format(source)
        return [
            {
                "workspace_id": _optional_text(each.get("workspace_id")),
                "root": _optional_text(each.get("root")),
                "names": [require_name(named["name"]) for named in each.get("names", [])],
                "settings": dict(each.get("settings", {}).items()),
            }
            for each in fields["workspaces"]
        ]
    except UnicodeDecodeError:
        raise _invalid(source, "is neither UTF-8 nor UTF-16") from None
    except (ValueError, RecursionError) as error:
        raise _invalid(source, f"is not JSON ({error})") from None
    except KeyError as error:
        problem = f"is not an exported catalog: `{error.args[0]}` is missing"
        raise _invalid(source, problem) from None
    except (TypeError, AttributeError):
        raise _invalid(source, "is not an exported catalog") from None


def _match(entries: list[Entry], item: dict[str, Any]) -> Entry | None:
    copies = [each for each in entries if each.workspace_id == item["workspace_id"]]
    if len(copies) == 1 and item["workspace_id"]:
        return copies[0]
    at_that_root = [each for each in copies if well_formed(each.root) == item["root"]]
    if at_that_root or not item["workspace_id"] or not copies:
        return next(iter(at_that_root), None)
    choices = ", ".join(f"{each.ref} ({each.root})" for each in copies)
    message = f"workspace {item['workspace_id']} has several copies here"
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
    names = [name for item in items for name in set(item["names"])]
    if len(names) != len(set(names)):
        raise _invalid(source, "gives one name to two workspaces")
    unmatched: list[str] = []

    def edit(database: sqlite3.Connection, document: NamesAndSettings) -> None:
        entries = select(database)
        unmatched.clear()
        for item in items:
            entry = _match(entries, item)
            trial = NamesAndSettings()
            for key, value in item["settings"].items():
                trial.set(0, key, value)
                if entry:
                    document.set(entry.number, key, value)
            check_ids(trial.settings(0).get("skip", []))
            if entry is None:
                unmatched.append(str(item["workspace_id"] or item["root"]))
                continue
            for name in item["names"]:
                point(database, document, name, entry, force=force)

    return change(catalog, f"import {source}", edit), unmatched

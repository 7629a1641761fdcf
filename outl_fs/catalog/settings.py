"""The names and settings of this device's folders, and the values that they may take."""

import json
import re
import sqlite3
from collections.abc import Callable
from typing import Any

from outl_fs.errors import OutlError

DEFAULT = "default"  # The setting that is on for at most one workspace.
SIZE_LIMIT = 256 << 10
_LONGEST_VALUE = 1000
# The commands of release 0.1 and of outl (Rust). It must not grow: stored names have to stay valid.
RESERVED = frozenset(
    {"all", "backlinks", "block", "catalog", "check", "conflicts", "daily", "device", "doctor"}
    | {"export", "help", "import", "init", "maintenance", "name", "page", "query", "reconcile"}
    | {"registry", "restore", "salvage", "search", "serve", "tui", "watch", "workspace"}
    | {"add", "forget", "info", "list", "move", "remove", "set", "undo"}
)


def require_name(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name):
        problem = "is not up to 63 lowercase ASCII letters, digits and inner hyphens"
    elif re.fullmatch(r"[0-9]+(e-?[0-9]+)?|0x[0-9a-f]+", name):
        problem = "reads as a number, and numbers are refs"
    elif name in RESERVED:
        problem = "is a command word"
    else:
        return name
    raise OutlError("INVALID_ARG", f"the name `{name}` {problem}", "Choose another.")


def _text(value: object) -> str | None:
    is_text = isinstance(value, str) and len(value) <= _LONGEST_VALUE
    return str(value) if is_text and not re.search(r"[\ud800-\udfff]", str(value)) else None


def _words(value: object) -> list[str] | None:
    words = [each.strip() for each in value.split(",")] if isinstance(value, str) else value
    if not isinstance(words, list) or any(_text(each) is None for each in words):
        return None
    return list(dict.fromkeys(filter(None, words)))


def _switch(value: object) -> bool | None:
    word = str(value).lower()
    if word in ("on", "true", "yes", "1"):
        return True
    if word in ("off", "false", "no", "0"):
        return False
    return None


def _size(value: object) -> int | None:
    """In bytes. As with disk tools, 2G and 2GiB are powers of 1,024, and 2GB of 1,000."""
    match = re.fullmatch(
        r"(?i)([0-9]{1,15}(?:\.[0-9]{1,3})?) ?(?:([kmgt])(i?b)?|b)?", str(value).strip()
    )
    if match is None:
        return None
    number, prefix, ending = match.groups("")
    base = 1000 if ending.lower() == "b" else 1024
    size = int(float(number) * base ** " kmgt".index(prefix.lower() or " "))
    return size if size >= 10**6 else None


# Each setting: how to read it, and what it takes.
SETTINGS: dict[str, tuple[Callable[[object], Any], str]] = {
    "label": (_text, f"text of up to {_LONGEST_VALUE} characters"),
    DEFAULT: (_switch, "on or off"),
    "skip": (_words, "finding ids, separated by commas"),
    "ignore": (_words, "globs, separated by commas"),
    "local-copies": (_switch, "on or off"),
    "repair-pages": (_switch, "on or off"),
    "auto-merge": (_switch, "on or off"),
    "ask-syncthing": (_switch, "on or off"),
    "history": (_switch, "on or off"),
    "history-budget": (_size, "a size of at least 1MB, such as 500MiB or 2GB"),
}


class NamesAndSettings:
    def __init__(self, text: str = "{}") -> None:
        fields = json.loads(text)
        self.names: dict[str, dict[str, Any]] = fields.get("names", {})
        self._settings: dict[str, dict[str, Any]] = fields.get("settings", {})

    def to_text(self) -> str:
        settings = {number: values for number, values in self._settings.items() if values}
        fields = {"names": self.names, "settings": settings}
        text = json.dumps(fields, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
        if len(text.encode()) > SIZE_LIMIT:
            message = f"names and settings would exceed {SIZE_LIMIT >> 10} KiB"
            raise OutlError("LIMIT_EXCEEDED", message, "Remove some first.")
        return text

    def names_by_entry(self) -> dict[int, list[str]]:
        found: dict[int, list[str]] = {}
        for name in sorted(self.names):
            found.setdefault(self.names[name]["entry"], []).append(name)
        return found

    def settings(self, number: int) -> dict[str, Any]:
        return self._settings.get(str(number), {})

    def default(self) -> int | None:
        """The number of the default workspace's entry."""
        for number, values in self._settings.items():
            if values.get(DEFAULT):
                return int(number)
        return None

    def set(self, number: int, key: str, value: object) -> None:
        """An empty value unsets."""
        if key not in SETTINGS:
            raise OutlError(
                "INVALID_ARG", f"there is no setting `{key}`", f"Use one of: {', '.join(SETTINGS)}."
            )
        read, takes = SETTINGS[key]
        values = self._settings.setdefault(str(number), {})
        if value == "" or (parsed := read(value)) == []:
            values.pop(key, None)
        elif parsed is None:
            raise OutlError("INVALID_ARG", f"that is no value for `{key}`", f"It takes {takes}.")
        elif key != DEFAULT:
            values[key] = parsed
        elif parsed:
            for others in self._settings.values():
                others.pop(key, None)
            values[key] = True
        else:
            values.pop(key, None)

    def drop(self, number: int) -> None:
        self.names = {name: each for name, each in self.names.items() if each["entry"] != number}
        self._settings.pop(str(number), None)

    def renumber(self, old: int, new: int) -> None:
        for each in self.names.values():
            if each["entry"] == old:
                each["entry"] = new
        self._settings[str(new)] = self._settings.pop(str(old), {}) | self.settings(new)


def names_and_settings(database: sqlite3.Connection) -> NamesAndSettings:
    """The present names and settings."""
    latest = "SELECT document FROM versions ORDER BY version DESC LIMIT 1"
    row = database.execute(latest).fetchone()
    return NamesAndSettings(row[0]) if row else NamesAndSettings()

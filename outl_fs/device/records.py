"""The `key=value` files of the device store, read and written as outl (Rust) does."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from outl_fs.system import ulid
from outl_fs.system.text import WHITESPACE, split_lines

SIZE_LIMIT = 1 << 16
_WHOLE_LAST_LINE = f"(?i)(actor=|machine=|id=)?{ulid.PATTERN}|dev=[0-9]+|host=[0-9a-f]{{32}}"


class Record(NamedTuple):
    values: dict[str, str]
    lossy: bool  # Reading changed something, so a value may not be what its writer meant.


def parse(content: bytes) -> Record | None:
    """None for a blank file. Raises UnicodeDecodeError."""
    values: dict[str, str] = {}
    lossy = False
    for line in split_lines(content.decode()):
        key, equals, value = line.partition("=")
        name, text = key.strip(WHITESPACE), value.strip(WHITESPACE)
        if equals:
            values.setdefault(name, text)
            lossy = lossy or name != key or text != value
        elif name:
            # The oldest format was one bare id.
            values.setdefault("actor", name)
            values.setdefault("id", name)
            lossy = True
    return Record(values, lossy) if values else None


def inspect(content: bytes) -> tuple[Record, str | None]:
    """A record, as far as it can be read, and what is wrong with it."""
    try:
        record = parse(content)
    except UnicodeDecodeError:
        return Record({}, lossy=True), "is not UTF-8"
    if record is None:
        return Record({}, lossy=True), "is empty"
    if not content.strip(b"\0"):
        return record, "holds only NUL bytes"
    if b"=" in content and not content.endswith(b"\n"):
        last_line = content.decode().rpartition("\n")[2].strip(WHITESPACE)
        if last_line and not re.fullmatch(_WHOLE_LAST_LINE, last_line):
            return record, "is cut short"
    return record, None


def serialise(values: Mapping[str, str | None]) -> bytes:
    return "".join(
        f"{key}={value}\n" for key, value in values.items() if value is not None
    ).encode()

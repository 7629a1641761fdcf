"""A new check, which works as it is."""

from pathlib import Path

from outl_fs.doctor.custom.code import ENTRY_POINT, directory_of
from outl_fs.errors import OutlError
from outl_fs.system import durable

_EXAMPLE = b"""#!/bin/sh
# $1 is the workspace's root. Print one JSON object for each finding, a line each, and exit 0.
# Keys: id, message, and optionally severity (info, warn or error), path and hint.

count=$(grep -rsl --include='*.md' FIXME "$1/pages" "$1/journals" | wc -l)
if [ "$count" -gt 0 ]; then
    printf '{"id": "fixme", "severity": "warn", "message": "pages with a FIXME: %d"}\\n' $count
fi
"""


def scaffold(root: Path, name: str) -> Path:
    """Returns the entry point."""
    directory = directory_of(root, name)
    durable.make_directories(directory.parent, private=False)
    try:
        directory.mkdir()
    except FileExistsError:
        hint = "Edit that check, or choose another name."
        raise OutlError("NAME_TAKEN", f"{directory} already exists", hint) from None
    entry_point = directory / ENTRY_POINT
    entry_point.touch(0o777, exist_ok=False)
    entry_point.write_bytes(_EXAMPLE)
    return entry_point

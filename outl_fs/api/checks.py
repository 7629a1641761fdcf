"""Writing, approving and rejecting a workspace's own checks."""

from pathlib import Path

from outl_fs.catalog import approvals
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import Entry
from outl_fs.doctor.custom.approval import Approvals, CheckApproval
from outl_fs.doctor.custom.code import ENTRY_POINT, Code, directory_of, no_such_check, read_code
from outl_fs.errors import OutlError
from outl_fs.system import durable
from outl_fs.system.files import status_of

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


class CustomChecks:
    """The checks of one catalogued workspace, and this device's decisions about them."""

    def __init__(self, catalog: Catalog, entry: Entry, root: Path) -> None:
        self.entry = entry
        self._catalog = catalog
        self._root = root

    def all(self) -> list[CheckApproval]:
        """An approval whose code is found changed or gone ends here."""
        found = Approvals(self._catalog, self.entry, self._root)
        try:
            return list(found.read())
        finally:
            found.record()

    def read(self, name: str, expected_hash: str | None = None) -> Code:
        """A check's code, for a person to read before approving it."""
        code = read_code(self._root, name)
        if expected_hash not in (None, code.digest):
            raise self._changed(name)
        return code

    def approve(self, name: str, code: Code) -> None:
        """Approve the code that `read` gave, unless the check has changed since."""
        if read_code(self._root, name).seal != code.seal:
            raise self._changed(name)
        approvals.approve(self._catalog, self.entry, name, code.seal)

    def reject(self, name: str) -> None:
        is_known = name in approvals.decisions(self._catalog, self.entry)
        if not is_known and status_of(directory_of(self._root, name)) is None:
            raise no_such_check(self._root, name)
        approvals.reject(self._catalog, self.entry, name)

    def _changed(self, name: str) -> OutlError:
        message = f"{directory_of(self._root, name)} is not the code that you read"
        hint = f"Read it again with `outl check approve {name}`."
        return OutlError("CHECK_CHANGED", message, hint)

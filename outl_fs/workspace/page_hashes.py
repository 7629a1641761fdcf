"""What this device has seen in a workspace's page files. It holds hashes and ids, never text.

Forgetting only makes reconcile more cautious, so no failure here stops a command.
"""

from collections.abc import Mapping
from pathlib import Path

from outl_fs.system.disposable import DisposableDatabase
from outl_fs.system.times import DAY

_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS pages (stem PRIMARY KEY, hash) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS reconciled (node PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS imports (stem PRIMARY KEY, stamp) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS old_sidecars (day PRIMARY KEY) WITHOUT ROWID;
"""


class PageHashes:
    def __init__(self, directory: Path | None) -> None:
        """With no directory, nothing is remembered."""
        self._database = DisposableDatabase(
            directory / "seen-1.sqlite" if directory else None, _SCHEMA
        )

    def page_hash(self, stem: str) -> str | None:
        """The hash of the page's file when it was last seen to match its sidecar."""
        rows = self._database.read("SELECT hash FROM pages WHERE stem = ?", stem)
        return rows[0][0] if rows else None

    def note_pages(self, hashes: Mapping[str, str]) -> None:
        self._database.write("REPLACE INTO pages VALUES (?, ?)", list(hashes.items()))

    def last_import(self, stem: str) -> str | None:
        """A stamp from the page's latest import, if that file was saved on this device."""
        rows = self._database.read("SELECT stamp FROM imports WHERE stem = ?", stem)
        return rows[0][0] if rows and rows[0][0] else None

    def note_imports(self, stamps: Mapping[str, str]) -> None:
        """The stamp is empty for a file that sync brought."""
        self._database.write("REPLACE INTO imports VALUES (?, ?)", list(stamps.items()))

    def last_old_sidecar(self) -> float:
        """The day of the latest sidecar with an old pipeline that was replaced here, in seconds."""
        rows = self._database.read("SELECT coalesce(max(day), 0) FROM old_sidecars")
        return float(rows[0][0] * DAY) if rows else 0

    def note_old_sidecar(self, written: float) -> None:
        self._database.write("REPLACE INTO old_sidecars VALUES (?)", [(int(written // DAY),)])

    def reconciled(self) -> set[str]:
        """The blocks that release 0.1 imported here. Their ids do not show that they were."""
        return {node for (node,) in self._database.read("SELECT node FROM reconciled")}

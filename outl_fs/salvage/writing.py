"""The repairs that carry out a salvage of files."""

import os
from collections.abc import Sequence
from functools import partial

from outl_fs.backup.model import Change
from outl_fs.history.writing import FolderWriter
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.salvage.model import Recovery
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.system.files import is_link

SALVAGE_FILE = RepairKind("salvage_file", "bring back", "brought back", "file")

_LONGEST_STEM = 200


class Disk(FolderWriter):
    """Also names the versions that are kept beside a file, and writes whole recoveries."""

    def name_beside(self, path: str, content: bytes, taken: Sequence[str]) -> tuple[str, bool]:
        """A plain name for another version of a file, and whether that is there already."""
        folder, slash, name = path.rpartition("/")
        stem, ending = os.path.splitext(name)
        stem = os.fsencode(stem)[:_LONGEST_STEM].decode(errors="ignore")
        suffix, number = "recovered", 1
        while True:
            other = f"{folder}{slash}{stem}-{suffix}{ending}"
            file = self.root / other
            if other not in taken:
                if not os.path.lexists(file) and not is_not_downloaded(file):
                    return other, False
                if file.is_file() and not is_link(file) and self.read(other) == content:
                    return other, True
            number += 1
            suffix = f"recovered-{number}"

    def repairs(self, recoveries: Sequence[Recovery], *, are_kept: bool) -> list[Repair]:
        """One for each. `are_kept` says that history holds what each file is now."""
        repairs = []
        for recovery in recoveries:
            changes: list[Change] = []
            for path, content in recovery.after.items():
                only_copy = bool(recovery.before[path]) and not are_kept
                changes += self.changes(path, content, only_copy=only_copy)
            target, apply = str(self.root / recovery.path), partial(self._apply, recovery)
            description = f"bring back {recovery.path}"
            repairs.append(
                Repair(SALVAGE_FILE, target, description, apply, tuple(changes), self.root)
            )
        return repairs

    def _apply(self, recovery: Recovery) -> None:
        for path, before in recovery.before.items():
            self.require_unchanged(path, before)
        for path, content in recovery.after.items():
            self.write(path, recovery.before[path], content)

"""Where an earlier version of a file may survive: Syncthing's archive, and Logseq's."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from outl_fs.system.files import entries_of


class EarlierVersions:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._listed: dict[Path, dict[str, list[Path]]] = {}

    def _by_original(self, archive: Path) -> dict[str, list[Path]]:
        """The files in one directory of an archive that hold something, oldest first."""
        if archive in self._listed:
            return self._listed[archive]
        found = self._listed[archive] = defaultdict(list)
        is_behind_link = os.path.realpath(archive) != str(archive)
        if not is_behind_link:
            with suppress(OSError):
                for entry in entries_of(archive):
                    if entry.is_file(follow_symlinks=False) and entry.stat().st_size:
                        found[re.sub(r"~\d{8}-\d{6}", "", entry.name)].append(Path(entry.path))
        return found

    def latest(self, path: str) -> Path | None:
        file = self._root / path
        for top in file.parents:
            if not os.path.lexists(top / ".stversions") and not os.path.lexists(top / "logseq"):
                continue
            within = file.relative_to(top)
            versions = self._by_original(top / ".stversions" / within.parent).get(file.name)
            if not versions:
                in_logseq = self._by_original(top / "logseq" / "bak" / within.with_suffix(""))
                versions = [each for files in in_logseq.values() for each in files]
            if versions:
                return max(versions)
        return None

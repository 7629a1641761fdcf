"""Reading the files that a salvage will change, and the repairs that change them."""

import os
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from outl_fs.backup.model import Change, DirectoryChange, FileChange, digest
from outl_fs.errors import Skipped, cause_of
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.salvage.model import Recovery
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.sync.scan import Scan
from outl_fs.system import durable
from outl_fs.system.attributes import attributes_for, attributes_to_supersede
from outl_fs.system.files import open_regular
from outl_fs.system.mounts import MountTable

SALVAGE_FILE = RepairKind("salvage_file", "bring back", "brought back", "file")

_LONGEST_STEM = 200


class Disk:
    """The folder's files as they are now."""

    def __init__(self, root: Path, scan: Scan) -> None:
        self._root, self._scan = root, scan
        self._identity = root.stat()

    @cached_property
    def _mount_points(self) -> set[str]:
        return set(MountTable().by_point)

    def read(self, path: str) -> bytes | None:
        """None if nothing is there. Raises Skipped where it would not be safe to write."""
        file = self._root / path
        relative = PurePosixPath(path)
        if relative.is_absolute() or {"..", ".git"} & set(path.lower().split("/")):
            raise Skipped("is no path of a note in this folder")
        for above in relative.parents[:-1]:
            is_mounted = str(self._root / above) in self._mount_points
            if self._scan.was_mount_point(f"{above}/") and not is_mounted:
                raise Skipped(f"belongs on a drive that is not mounted at {above}")
        try:
            if not os.path.samestat(self._root.stat(), self._identity):
                raise Skipped("is in a folder that was replaced or unmounted just now")
            if Path(os.path.realpath(file.parent)) != file.parent:
                raise Skipped("is behind a symbolic link, which is not followed")
            if is_not_downloaded(file):
                raise Skipped("is not downloaded")
            with open_regular(file) as opened:
                return opened.read()
        except FileNotFoundError:
            if not self._root.is_dir():
                raise Skipped("is in a folder that went away just now") from None
            return None
        except OSError as error:
            raise Skipped(f"cannot be read ({cause_of(error)})") from error

    def name_beside(self, path: str, content: bytes, taken: Sequence[str]) -> tuple[str, bool]:
        """A plain name for another version of a file, and whether that is there already."""
        folder, slash, name = path.rpartition("/")
        stem, ending = os.path.splitext(name)
        stem = os.fsencode(stem)[:_LONGEST_STEM].decode(errors="ignore")
        suffix, number = "recovered", 1
        while True:
            other = f"{folder}{slash}{stem}-{suffix}{ending}"
            file = self._root / other
            if other not in taken:
                if not os.path.lexists(file) and not is_not_downloaded(file):
                    return other, False
                if file.is_file() and not file.is_symlink() and self.read(other) == content:
                    return other, True
            number += 1
            suffix = f"recovered-{number}"

    def repairs(self, recoveries: Sequence[Recovery]) -> list[Repair]:
        """One for each. A missing directory is backed up with the first that needs it."""
        repairs, directories = [], {self._root}
        for recovery in recoveries:
            changes: list[Change] = []
            for path, content in recovery.after.items():
                file = self._root / path
                for above in reversed(PurePosixPath(path).parents):
                    directory = self._root / above
                    if directory not in directories and not os.path.lexists(directory):
                        changes.append(DirectoryChange(directory, remains=True))
                    directories.add(directory)
                changes.append(FileChange(file, None if content is None else digest(content)))
            target, apply = str(self._root / recovery.path), partial(self._apply, recovery)
            description = f"bring back {recovery.path}"
            repairs.append(
                Repair(SALVAGE_FILE, target, description, apply, tuple(changes), self._root)
            )
        return repairs

    def _apply(self, recovery: Recovery) -> None:
        for path, before in recovery.before.items():
            self._require(path, before)
        for path, content in recovery.after.items():
            self._write(path, recovery.before[path], content)

    def _require(self, path: str, content: bytes | None) -> None:
        if self.read(path) != content:
            raise Skipped("changed just now, and was left as it is")

    def _write(self, path: str, before: bytes | None, content: bytes | None) -> None:
        file = self._root / path
        if content is None:
            self._require(path, before)
            file.unlink()
            durable.sync_directory(file.parent)
            return
        durable.make_directories(file.parent, private=False)
        if before is None:
            if not durable.create_file(file, content, attributes_for(file)):
                raise Skipped("changed just now, and was left as it is")
            return
        attributes = attributes_to_supersede(file)
        durable.replace_file(file, content, attributes, partial(self._require, path, before))

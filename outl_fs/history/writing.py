"""Putting a version into a folder that sync and editors may be writing to as well."""

import os
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from outl_fs.backup.model import Change, DirectoryChange, FileChange, digest
from outl_fs.errors import Skipped, cause_of
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.system import durable, patient
from outl_fs.system.attributes import Attributes, attributes_for, attributes_to_supersede
from outl_fs.system.files import native_path, open_regular, real_path
from outl_fs.system.mounts import MountTable

_CHANGED = "changed just now, and was left as it is"


class FolderWriter:
    """Paths are relative to `root`. The reason in each Skipped follows the path in a sentence."""

    def __init__(
        self, root: Path, was_mount_point: Callable[[str], bool], *, syncs_directories: bool = True
    ) -> None:
        """`was_mount_point` is asked about a subfolder, whose path ends in a slash.

        Without `syncs_directories`, the caller syncs the directory of each file that is replaced.
        """
        self._syncs_directories = syncs_directories
        self.root = root
        self._was_mount_point = was_mount_point
        self._identity = root.stat()
        self._planned_directories = {root}

    @cached_property
    def _mount_points(self) -> set[str]:
        return set(MountTable().by_point)

    def read(self, path: str) -> bytes | None:
        """None if nothing is there. Raises Skipped where it would not be safe to write."""
        file = os.path.normpath(os.path.join(self.root, path))
        if path.startswith("/") or {"..", ".git"} & set(path.lower().split("/")):
            raise Skipped("is no path of a note in this folder")
        above = path
        while above := above.rpartition("/")[0]:
            was_mounted = self._was_mount_point(f"{above}/")
            if was_mounted and str(self.root / above) not in self._mount_points:
                raise Skipped(f"belongs on a drive that is not mounted at {above}")
        try:
            if not os.path.samestat(self.root.stat(), self._identity):
                raise Skipped("is in a folder that was replaced or unmounted just now")
            if real_path(os.path.dirname(file)) != os.path.dirname(file):
                raise Skipped("is behind a symbolic link, which is not followed")
            if is_not_downloaded(file):
                raise Skipped("is not downloaded")
            with open_regular(file) as opened:
                return opened.read()
        except FileNotFoundError:
            if not self.root.is_dir():
                raise Skipped("is in a folder that went away just now") from None
            return None
        except OSError as error:
            raise Skipped(f"cannot be read ({cause_of(error)})") from error

    def changes(self, path: str, content: bytes | None, *, only_copy: bool) -> list[Change]:
        """What to back up before a write. A missing directory goes with the first that needs it."""
        changes: list[Change] = []
        for above in reversed(PurePosixPath(path).parents):
            directory = self.root / above
            if directory not in self._planned_directories and not os.path.lexists(
                native_path(directory)
            ):
                changes.append(DirectoryChange(directory, remains=True))
            self._planned_directories.add(directory)
        after = None if content is None else digest(content)
        return [*changes, FileChange(self.root / path, after, only_copy)]

    def require_unchanged(self, path: str, before: bytes | None) -> None:
        if self.read(path) != before:
            raise Skipped(_CHANGED)

    def write(
        self,
        path: str,
        before: bytes | None,
        content: bytes | None,
        attributes: Attributes | None = None,
    ) -> None:
        """Replace `before` by `content`. None is no file. `attributes` are for a new one."""
        file = self.root / path
        self.require_unchanged(path, before)
        if content is None:
            patient.unlink(file)
            durable.sync_directory(file.parent)
            return
        durable.make_directories(file.parent, private=False)
        if before is None:
            if not durable.create_file(file, content, attributes or attributes_for(file)):
                raise Skipped(_CHANGED)
            return
        look_again = partial(self.require_unchanged, path, before)
        durable.replace_file(
            file,
            content,
            attributes_to_supersede(file),
            look_again,
            syncs_directory=self._syncs_directories,
        )

"""What a file or a whole directory holds: noting it, then removing or moving exactly that."""

import stat
from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.model import DIRECTORY, Change, DirectoryChange, FileChange, file_digest
from outl_fs.errors import Skipped
from outl_fs.sync.placeholders import is_not_downloaded, stands_for
from outl_fs.system import patient
from outl_fs.system.durable import make_directories, sync_directory
from outl_fs.system.files import real_path
from outl_fs.system.trees import whole_tree


class Contents(NamedTuple):
    path: Path
    digests: dict[Path, str]  # By relative path, parents first. Empty if nothing is there.

    def require_unchanged(self) -> None:
        if contents_of(self.path) != self:
            raise Skipped(f"{self.path} changed just now, and was left as it is")


def contents_of(path: Path) -> Contents:
    """Hash a file or a tree. Raises Skipped for anything that a backup could not bring back."""
    if Path(real_path(path.parent)) != path.parent:
        raise Skipped(f"{path} is behind a symbolic link, which is not followed")
    _require_ordinary(path)
    digests = {}
    for node in whole_tree(path):
        _require_ordinary(node.path)
        if node.is_directory:
            digests[node.path.relative_to(path)] = DIRECTORY
        elif not stat.S_ISREG(node.status.st_mode):
            raise Skipped(f"{node.path} is a link or a special file, which a backup cannot hold")
        elif digest := file_digest(node.path):
            digests[node.path.relative_to(path)] = digest
    return Contents(path, digests)


def _require_ordinary(path: Path) -> None:
    if is_not_downloaded(path) or stands_for(path.name):
        raise Skipped(f"{path} is not downloaded")
    if path.name == ".git":
        raise Skipped(f"{path} is git's, and is never changed")


def changes_of_removal(contents: Contents, *, only_copy: bool) -> list[Change]:
    changes: list[Change] = []
    for name, digest in contents.digests.items():
        if digest == DIRECTORY:
            changes.append(DirectoryChange(contents.path / name, remains=False))
        else:
            changes.append(FileChange(contents.path / name, None, only_copy))
    return changes


def remove(contents: Contents) -> None:
    # Never recursive: a file that arrived meanwhile is in no backup, and must stop this.
    for name, digest in reversed(contents.digests.items()):
        if digest == DIRECTORY:
            patient.rmdir(contents.path / name)
        else:
            patient.unlink(contents.path / name)
    sync_directory(contents.path.parent)


def _surplus(source: Contents, target: Contents) -> Contents:
    extra = {name: found for name, found in target.digests.items() if name not in source.digests}
    return Contents(target.path, extra)


def _differing(source: Contents, target: Contents) -> dict[Path, str]:
    return {name: new for name, new in source.digests.items() if target.digests.get(name) != new}


def changes_of_move(source: Contents, target: Contents, *, only_copy: bool) -> list[Change]:
    changes = changes_of_removal(source, only_copy=False)
    for name, new in _differing(source, target).items():
        path, old = target.path / name, target.digests.get(name)
        if old and DIRECTORY in (old, new):
            raise Skipped(f"{path} is a file on one side and a directory on the other")
        if new == DIRECTORY:
            changes.append(DirectoryChange(path, remains=True))
        else:
            changes.append(FileChange(path, new, only_copy))
    return changes + changes_of_removal(_surplus(source, target), only_copy=only_copy)


def move(source: Contents, target: Contents) -> None:
    """Make `target` hold exactly what `source` holds, and remove `source`."""
    if not target.digests:
        patient.rename(source.path, target.path)
        sync_directory(target.path.parent)
        return
    left = dict(source.digests)
    for name, new in _differing(source, target).items():
        if new == DIRECTORY:
            make_directories(target.path / name, private=False)
        else:
            patient.replace(source.path / name, target.path / name)
            sync_directory((target.path / name).parent)
            del left[name]
    remove(_surplus(source, target))
    remove(Contents(source.path, left))

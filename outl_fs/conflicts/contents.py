"""What a file or a whole directory holds: noting it, then removing or moving exactly that."""

import os
import stat
from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.model import DIRECTORY, Change, DirectoryChange, FileChange, file_digest
from outl_fs.errors import Skipped
from outl_fs.sync.placeholders import is_not_downloaded, stands_for
from outl_fs.system.durable import make_directories, sync_directory
from outl_fs.system.files import entries_of, status_of


class Contents(NamedTuple):
    path: Path
    digests: dict[Path, str]  # By relative path, parents first. Empty if nothing is there.

    def require_unchanged(self) -> None:
        if contents_of(self.path) != self:
            raise Skipped(f"{self.path} changed just now, and was left as it is")


def contents_of(path: Path) -> Contents:
    """Raises Skipped for anything that a backup could not bring back."""
    if Path(os.path.realpath(path.parent)) != path.parent:
        raise Skipped(f"{path} is behind a symbolic link, which is not followed")
    digests, pending = {}, [path]
    while pending:
        each = pending.pop()
        if is_not_downloaded(each) or stands_for(each.name):
            raise Skipped(f"{each} is not downloaded")
        if each.name == ".git":
            raise Skipped(f"{each} is git's, and is never changed")
        if (status := status_of(each)) is None:
            continue
        if stat.S_ISDIR(status.st_mode):
            digests[each.relative_to(path)] = DIRECTORY
            pending += (Path(entry.path) for entry in entries_of(each))
        elif not stat.S_ISREG(status.st_mode):
            raise Skipped(f"{each} is a link or a special file, which a backup cannot hold")
        elif found := file_digest(each):
            digests[each.relative_to(path)] = found
    return Contents(path, digests)


def removal(contents: Contents, *, only_copy: bool) -> list[Change]:
    return [
        DirectoryChange(contents.path / name, remains=False)
        if found == DIRECTORY
        else FileChange(contents.path / name, None, only_copy)
        for name, found in contents.digests.items()
    ]


def remove(contents: Contents) -> None:
    # Never recursive: a file that arrived meanwhile is in no backup, and must stop this.
    for name, found in reversed(contents.digests.items()):
        (os.rmdir if found == DIRECTORY else os.unlink)(contents.path / name)
    sync_directory(contents.path.parent)


def _surplus(source: Contents, target: Contents) -> Contents:
    extra = {name: found for name, found in target.digests.items() if name not in source.digests}
    return Contents(target.path, extra)


def _differing(source: Contents, target: Contents) -> dict[Path, str]:
    return {name: new for name, new in source.digests.items() if target.digests.get(name) != new}


def movement(source: Contents, target: Contents, *, only_copy: bool) -> list[Change]:
    changes = removal(source, only_copy=False)
    for name, new in _differing(source, target).items():
        path, old = target.path / name, target.digests.get(name)
        if old and DIRECTORY in (old, new):
            raise Skipped(f"{path} is a file on one side and a directory on the other")
        is_file = new != DIRECTORY
        changes.append(FileChange(path, new, only_copy) if is_file else DirectoryChange(path, True))
    return changes + removal(_surplus(source, target), only_copy=only_copy)


def move(source: Contents, target: Contents) -> None:
    """Make `target` hold what `source` holds, which goes."""
    if not target.digests:
        source.path.rename(target.path)
        sync_directory(target.path.parent)
        return
    left = dict(source.digests)
    for name, new in _differing(source, target).items():
        if new == DIRECTORY:
            make_directories(target.path / name, private=False)
        else:
            os.replace(source.path / name, target.path / name)
            sync_directory((target.path / name).parent)
            del left[name]
    remove(_surplus(source, target))
    remove(Contents(source.path, left))

"""Listing a folder's directories, without following a link or waiting on a hung mount."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct, field

from outl_fs.errors import cause_of
from outl_fs.sync import placeholders
from outl_fs.sync.names import Recognised, classify_directory
from outl_fs.sync.outl_files import is_page_lock_or_scratch
from outl_fs.sync.placeholders import is_dataless
from outl_fs.sync.providers import archives_among
from outl_fs.system.files import LOST_AND_FOUND, is_folder, real_path, scandir
from outl_fs.system.mounts import MountTable
from outl_fs.system.probe import probe

_NOT_FILES = frozenset({"proc", "sysfs", "devtmpfs", "devfs"})


class Directory(Struct):
    prefix: str  # Its path from the root with a closing slash, or empty for the root.
    path: str
    in_git: bool
    is_mount_point: bool
    problem: str | None = None  # Why it could not be listed.
    names: list[str] = field(default_factory=list)  # Sorted, and without those left out.
    left_out: set[str] = field(default_factory=set)  # Archives, and what is to be ignored.
    folders: set[str] = field(default_factory=set)
    special: set[str] = field(default_factory=set)  # Links, junctions, pipes, sockets and devices.
    dataless: set[str] = field(default_factory=set)  # Listed, but only in the cloud.
    recognised: dict[str, Recognised] = field(default_factory=dict)

    @property
    def shown_path(self) -> str:
        return self.prefix.rstrip("/") or "."

    def absent_names(self) -> list[str]:
        """The files that are there only as a placeholder of another name."""
        return [
            each.original
            for each in self.recognised.values()
            if each.kind == "placeholder" and each.original and each.sibling != each.original
        ]


def walk(root: Path, is_ignored: Callable[[str], bool]) -> Iterator[Directory]:
    """Yield each directory before those in it. One that cannot be listed has a `problem`."""
    mounts = MountTable().by_point
    top = real_path(root)
    pending = [("", False)]
    while pending:
        prefix, in_git = pending.pop()
        path = os.path.normpath(os.path.join(top, prefix))
        mount = mounts.get(path) if prefix else None
        if mount and mount.type in _NOT_FILES:
            continue
        directory = Directory(prefix, path, in_git, is_mount_point=mount is not None)
        if mount and mount.is_served and not probe(os.path.lexists, [f"{path}/."]):
            directory.problem = "its mount did not answer"
            yield directory
            continue
        try:
            _list(directory, is_ignored)
        except FileNotFoundError:
            continue
        except OSError as error:
            directory.problem = cause_of(error)
            yield directory
            continue
        yield directory
        for name in sorted(directory.folders, reverse=True):
            if _is_to_enter(directory, name):
                pending.append((f"{prefix}{name}/", in_git or name == ".git"))


def _list(directory: Directory, is_ignored: Callable[[str], bool]) -> None:
    """Fill in a directory. Only names are kept, since a million entries would take a gigabyte."""
    names = []
    with scandir(directory.path) as entries:
        for entry in entries:
            names.append(entry.name)
            if not entry.is_file(follow_symlinks=False):
                if is_folder(entry):
                    directory.folders.add(entry.name)
                else:
                    directory.special.add(entry.name)
            if placeholders.HAS_DATALESS_FILES and is_only_in_the_cloud(entry):
                directory.dataless.add(entry.name)
    names.sort()
    directory.recognised = classify_directory(names)
    if os.path.basename(directory.path) in ("pages", "journals"):
        names = _without_page_locks(directory, names)
    prefix = directory.prefix
    directory.left_out = archives_among(prefix, names)
    directory.left_out.update([name for name in names if is_ignored(prefix + name)])
    if directory.left_out:
        names = [name for name in names if name not in directory.left_out]
    directory.names = names


def _without_page_locks(directory: Directory, names: list[str]) -> list[str]:
    """A lock outlives its page, so a finding about its name could never be cleared."""
    kept = []
    for name in names:
        is_hidden_file = name[0] == "." and name not in directory.folders
        if is_hidden_file and is_page_lock_or_scratch(f"pages/{name}"):
            known = directory.recognised.get(name)
            if known is None or known.kind != "temp":
                directory.recognised.pop(name, None)
                continue
        kept.append(name)
    return kept


def _is_to_enter(directory: Directory, name: str) -> bool:
    if name in directory.left_out or name in directory.dataless or name == LOST_AND_FOUND:
        return False
    if directory.in_git and name == "objects":
        return False  # Git's objects never conflict.
    # A directory that is surely a conflict copy is judged whole.
    known = directory.recognised.get(name)
    return known is None or known.kind != "conflict" or known.is_probable


def is_only_in_the_cloud(entry: os.DirEntry[str]) -> bool:
    try:
        return placeholders.HAS_DATALESS_FILES and is_dataless(entry.stat(follow_symlinks=False))
    except OSError:
        return False

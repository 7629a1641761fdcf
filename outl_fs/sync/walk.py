"""Listing a folder's directories, without following a link or waiting on a hung mount."""

import fnmatch
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from outl_fs.errors import cause_of
from outl_fs.sync.names import Recognised, classify_directory
from outl_fs.sync.placeholders import is_dataless
from outl_fs.sync.providers import is_archive
from outl_fs.system.files import LOST_AND_FOUND
from outl_fs.system.mounts import MountTable
from outl_fs.system.probe import probe

HAS_DATALESS_FILES = sys.platform in ("darwin", "win32")
_NOT_FILES = frozenset({"proc", "sysfs", "devtmpfs", "devfs"})


class Directory(NamedTuple):
    prefix: str  # Its path from the root with a closing slash, or empty for the root.
    entries: list[os.DirEntry[str]]  # Without archives, and without what is to be ignored.
    recognised: dict[str, Recognised]
    in_git: bool
    problem: str | None = None  # Why it could not be listed.
    left_out: tuple[str, ...] = ()  # The names that `entries` lacks.

    def absent_names(self) -> list[str]:
        """The files that are there only as a placeholder of another name."""
        stand_ins = (each for each in self.recognised.values() if each.kind == "placeholder")
        return [
            each.original for each in stand_ins if each.original and each.sibling != each.original
        ]


def glob_matcher(globs: Sequence[str]) -> Callable[[str], bool]:
    """A glob matches a whole path, its last name, or a folder above it."""
    if not globs:
        return lambda path: False
    bare = (glob.removeprefix("./").rstrip("/") for glob in globs)
    match = re.compile(
        "|".join(fnmatch.translate(each) for glob in bare for each in _forms(glob))
    ).match
    return lambda path: match(path) is not None


def _forms(glob: str) -> list[str]:
    starts = (
        [glob[1:]]
        if glob.startswith("/")
        else [glob.removeprefix("**/"), f"*/{glob.removeprefix('**/')}"]
    )
    return [*starts, *(f"{start}/*" for start in starts)]


def walk(root: Path, is_ignored: Callable[[str], bool]) -> Iterator[Directory]:
    mounts = MountTable().by_point
    top = os.path.realpath(root)
    pending = [("", False)]
    while pending:
        prefix, in_git = pending.pop()
        path = os.path.normpath(os.path.join(top, prefix))
        if prefix and (mount := mounts.get(path)):
            if mount.type in _NOT_FILES:
                continue
            if mount.is_served and not probe(os.path.lexists, [f"{path}/."]):
                yield Directory(prefix, [], {}, in_git, "its mount did not answer")
                continue
        try:
            with os.scandir(path) as listing:
                entries = list(listing)
        except FileNotFoundError:
            continue
        except OSError as error:
            yield Directory(prefix, [], {}, in_git, cause_of(error))
            continue
        recognised = classify_directory([entry.name for entry in entries])
        paths = (prefix + entry.name for entry in entries)
        left_out = {path[len(prefix) :] for path in paths if is_archive(path) or is_ignored(path)}
        entries = [entry for entry in entries if entry.name not in left_out]
        yield Directory(prefix, entries, recognised, in_git, None, tuple(left_out))
        below = sorted(entry.name for entry in entries if _is_to_enter(entry, recognised, in_git))
        pending += [(f"{prefix}{name}/", in_git or name == ".git") for name in reversed(below)]


def _is_to_enter(entry: os.DirEntry[str], recognised: dict[str, Recognised], in_git: bool) -> bool:
    if not entry.is_dir(follow_symlinks=False) or entry.name == LOST_AND_FOUND:
        return False
    # A directory that is surely a conflict copy is judged whole, and git's objects never conflict.
    known = recognised.get(entry.name)
    if (known and known.kind == "conflict" and not known.is_probable) or (
        in_git and entry.name == "objects"
    ):
        return False
    return not is_only_in_the_cloud(entry)


def is_only_in_the_cloud(entry: os.DirEntry[str]) -> bool:
    try:
        return HAS_DATALESS_FILES and is_dataless(entry.stat(follow_symlinks=False))
    except OSError:
        return False

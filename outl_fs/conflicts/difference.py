"""What differs between a copy and its original."""

import os
import stat
from difflib import unified_diff
from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.model import DIRECTORY, digest, file_digest
from outl_fs.conflicts.contents import contents_of
from outl_fs.conflicts.finder import Conflict
from outl_fs.errors import OutlError, Skipped
from outl_fs.history.lookup import text_lines
from outl_fs.sync.content import WIDE_MARKS
from outl_fs.sync.placeholders import is_not_downloaded, not_downloaded
from outl_fs.sync.relation import read_lines
from outl_fs.system.files import status_of


class Side(NamedTuple):
    path: Path
    size: int | None  # None for a directory, and for an original that is missing.
    sha256: str | None
    modified: float | None = None


class Difference(NamedTuple):
    original: Side
    copy: Side
    lines: list[str] | None  # A unified diff, or None unless both sides are text.


def difference_of(conflict: Conflict, instead: Path | None = None) -> Difference:
    """`instead` is another copy to compare with, where the original is gone."""
    paths = instead or conflict.original, conflict.path
    for path in paths:
        if is_not_downloaded(path):
            raise not_downloaded(path, "INVALID_ARG")
    original, copy = map(_side, paths)
    old, new = map(_lines, paths)
    if old is None or new is None:
        return Difference(original, copy, None)
    lines = unified_diff(old, new, original.path.name, copy.path.name, lineterm="")
    return Difference(original, copy, list(lines))


def text_difference(path: Path, before: bytes, after: bytes) -> Difference:
    """Between two texts that one file might hold."""
    old, new = (Side(path, len(each), digest(each)) for each in (before, after))
    if any(b"\0" in each and not each.startswith(WIDE_MARKS) for each in (before, after)):
        return Difference(old, new, None)
    lines = unified_diff(text_lines(before), text_lines(after), path.name, path.name, lineterm="")
    return Difference(old, new, list(lines))


def _side(path: Path) -> Side:
    status = status_of(path)
    if status is None:
        return Side(path, None, None)
    if stat.S_ISDIR(status.st_mode):
        return Side(path, None, None, status.st_mtime)
    return Side(path, status.st_size, file_digest(path), status.st_mtime)


def _lines(path: Path) -> list[str] | None:
    """A file's text, or a directory's files with their hashes."""
    if not os.path.lexists(path):
        return []
    if not path.is_dir():
        lines = read_lines(path)
        if lines is None:
            return None
        return [line.rstrip("\r\n") for line in lines]
    try:
        digests = sorted(contents_of(path).digests.items())[1:]
    except Skipped as reason:
        raise OutlError("INVALID_ARG", str(reason), "Compare these with `diff -r`.") from None
    return [f"{name}/" if each == DIRECTORY else f"{name}  {each[:12]}" for name, each in digests]

"""How a conflict copy relates to its original."""

import os
import stat
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path

from outl_fs.sync.placeholders import is_dataless, is_not_downloaded, stands_for
from outl_fs.system.files import entries_of, open_regular, read_file, status_of
from outl_fs.system.text import decode_saved_text

_TEXT_LIMIT = 16 << 20
_PIECE = 1 << 20


class Relation(StrEnum):
    IDENTICAL = "identical"
    CONTAINED = "contained"  # The copy adds nothing.
    EXTENDS = "extends"  # The copy has all of the original, and more.
    DIVERGED = "diverged"
    ORPHAN = "orphan"
    UNKNOWN = "unknown"  # A side is not downloaded, or cannot be read.


def read_lines(path: Path) -> list[str] | None:
    """A text file's lines, however it was saved. None for a binary or a huge file."""
    if path.lstat().st_size > _TEXT_LIMIT:
        return None
    try:
        text = decode_saved_text(read_file(path, _TEXT_LIMIT) or b"")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def relate(copy: Path, original: Path | None) -> Relation:
    try:
        if is_not_downloaded(copy) or (original and is_not_downloaded(original)):
            return Relation.UNKNOWN
        if original is None or status_of(original) is None:
            return Relation.ORPHAN
        relations = set(_relate_trees(copy, original)) - {Relation.IDENTICAL}
    except OSError:
        return Relation.UNKNOWN
    if Relation.UNKNOWN in relations:
        return Relation.UNKNOWN
    return Relation.DIVERGED if len(relations) > 1 else next(iter(relations), Relation.IDENTICAL)


def _relate_trees(copy: Path, original: Path) -> Iterator[Relation]:
    pending = [(copy, original)]
    while pending:
        ours, theirs = pending.pop()
        statuses = ours.lstat(), theirs.lstat()
        kinds = {stat.S_IFMT(status.st_mode) for status in statuses}
        if any(map(is_dataless, statuses)):
            yield Relation.UNKNOWN
        elif kinds == {stat.S_IFREG}:
            yield _relate_files(ours, theirs)
        elif kinds == {stat.S_IFLNK} and os.readlink(ours) == os.readlink(theirs):
            yield Relation.IDENTICAL
        elif kinds == {stat.S_IFDIR}:
            here, there = ({entry.name for entry in entries_of(each)} for each in (ours, theirs))
            if any(map(stands_for, here | there)):
                yield Relation.UNKNOWN
            if here - there:
                yield Relation.EXTENDS
            if there - here:
                yield Relation.CONTAINED
            pending += [(ours / name, theirs / name) for name in here & there]
        else:
            yield Relation.DIVERGED


def _relate_files(copy: Path, original: Path) -> Relation:
    sizes = copy.lstat().st_size, original.lstat().st_size
    if sizes[0] == sizes[1] and _have_equal_bytes(copy, original):
        return Relation.IDENTICAL
    if 0 in sizes:
        return Relation.CONTAINED if sizes[0] == 0 else Relation.EXTENDS
    ours, theirs = read_lines(copy), read_lines(original)
    if ours is None or theirs is None:
        return Relation.DIVERGED
    if _is_within(ours, theirs):
        return Relation.CONTAINED
    return Relation.EXTENDS if _is_within(theirs, ours) else Relation.DIVERGED


def _have_equal_bytes(one: Path, other: Path) -> bool:
    with open_regular(one) as first, open_regular(other) as second:
        while piece := first.read(_PIECE):
            if piece != second.read(_PIECE):
                return False
        return not second.read(1)


def _is_within(lines: Sequence[str], others: Sequence[str]) -> bool:
    """Every line that says something is among `others`, in the same order."""
    remaining = iter(others)
    return all(line in remaining for line in lines if line.strip())

"""How a conflict copy relates to its original."""

import os
import stat
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from outl_fs.sync.placeholders import is_dataless, is_not_downloaded, stands_for
from outl_fs.system.files import lstat, read_file, status_of
from outl_fs.system.text import decode_saved_text
from outl_fs.system.trees import Node, have_equal_bytes, pair_trees

_TEXT_LIMIT = 16 << 20


class Relation(StrEnum):
    IDENTICAL = "identical"
    CONTAINED = "contained"  # The copy adds nothing.
    EXTENDS = "extends"  # The copy has all of the original, and more.
    DIVERGED = "diverged"
    ORPHAN = "orphan"
    UNKNOWN = "unknown"  # A side is not downloaded, or cannot be read.


def read_lines(path: Path) -> list[str] | None:
    """A text file's lines, however it was saved. None for a binary or a huge file."""
    if lstat(path).st_size > _TEXT_LIMIT:
        return None
    return lines_in(read_file(path, _TEXT_LIMIT) or b"")


def lines_in(content: bytes) -> list[str] | None:
    try:
        text = decode_saved_text(content)
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def relate(copy: Path, original: Path | None) -> Relation:
    try:
        if is_not_downloaded(copy) or (original and is_not_downloaded(original)):
            return Relation.UNKNOWN
        if original is None or status_of(original) is None:
            return Relation.ORPHAN
        lstat(copy)  # A copy that has gone is not one that adds nothing.
        relations = set()
        for ours, theirs in pair_trees(copy, original):
            relation = _relate_nodes(ours, theirs)
            if relation is Relation.UNKNOWN:
                return relation
            relations.add(relation)
    except OSError:
        return Relation.UNKNOWN
    relations.discard(Relation.IDENTICAL)
    if not relations:
        return Relation.IDENTICAL
    return relations.pop() if len(relations) == 1 else Relation.DIVERGED


def _relate_nodes(copy: Node | None, original: Node | None) -> Relation:
    """Two directories count as identical here: what is in them is related separately."""
    if any(node and stands_for(node.path.name) for node in (copy, original)):
        return Relation.UNKNOWN
    if copy is None:
        return Relation.CONTAINED
    if original is None:
        return Relation.EXTENDS
    if is_dataless(copy.status) or is_dataless(original.status):
        return Relation.UNKNOWN
    kinds = {stat.S_IFMT(copy.status.st_mode), stat.S_IFMT(original.status.st_mode)}
    if kinds == {stat.S_IFREG}:
        return _relate_files(copy, original)
    if kinds == {stat.S_IFDIR}:
        return Relation.IDENTICAL
    if kinds == {stat.S_IFLNK} and os.readlink(copy.path) == os.readlink(original.path):
        return Relation.IDENTICAL
    return Relation.DIVERGED


def _relate_files(copy: Node, original: Node) -> Relation:
    if copy.status.st_size == original.status.st_size and have_equal_bytes(
        copy.path, original.path
    ):
        return Relation.IDENTICAL
    if copy.status.st_size == 0:
        return Relation.CONTAINED
    if original.status.st_size == 0:
        return Relation.EXTENDS
    ours, theirs = read_lines(copy.path), read_lines(original.path)
    if ours is None or theirs is None:
        return Relation.DIVERGED
    if _is_within(ours, theirs):
        return Relation.CONTAINED
    return Relation.EXTENDS if _is_within(theirs, ours) else Relation.DIVERGED


def holds_all_of(content: bytes, other: bytes) -> bool:
    """Whether `other` adds nothing to `content`."""
    lines, others = lines_in(content), lines_in(other)
    if lines is None or others is None:
        return content == other
    return _is_within(others, lines)


def _is_within(lines: Sequence[str], others: Sequence[str]) -> bool:
    """Every line that says something is among `others`, in the same order."""
    remaining = iter(others)
    return all(line in remaining for line in lines if line.strip())

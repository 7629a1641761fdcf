"""A note in conflict, read whole: its versions, and the repairs that replace them by one text."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.model import FileChange, digest
from outl_fs.conflicts.ancestry import Rival
from outl_fs.conflicts.finder import (
    Conflict,
    ConflictFinder,
    Search,
    no_conflict,
    resolved,
)
from outl_fs.conflicts.settle import MERGE_COPY, PROMOTE_COPY, RETIRE_COPY
from outl_fs.errors import Skipped
from outl_fs.history.writing import FolderWriter
from outl_fs.merge.files import Unmergeable
from outl_fs.merge.markers import MarkedSides, sides_in
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.sync.content import examine_text, is_text_name
from outl_fs.sync.placeholders import would_download
from outl_fs.sync.walk import walk
from outl_fs.system import patient
from outl_fs.system.attributes import attributes_for
from outl_fs.system.files import lstat, read_with_status, status_of
from outl_fs.system.globs import path_matcher

LARGEST_MERGED = 16 << 20
MERGE_MARKED = RepairKind(
    "merge_marked", "merge", "merged", "file with markers", "files with markers"
)


class Note(NamedTuple):
    """Any file, with the conflict copies that are to be settled together, or with git's markers."""

    root: Path
    path: Path
    present: bytes | None  # What it holds now. None if only its copies are there.
    copies: list[Conflict]
    sides: list[Rival]  # The note's own first, if it is there, and then one for each copy.
    marked: MarkedSides | None = None

    @property
    def copy_sides(self) -> list[Rival]:
        return self.sides[len(self.sides) - len(self.copies) :]


def read_note(copies: Sequence[Conflict]) -> Note:
    """`copies` have one original. Raises Skipped or OSError unless all are ordinary files."""
    path = copies[0].original
    sides = [_read_side(copy.path) for copy in copies]
    present = None
    if status_of(path):
        sides.insert(0, _read_side(path))
        present = sides[0].content
    return Note(copies[0].folder.path, path, present, list(copies), sides)


def read_marked(root: Path, path: Path) -> Note:
    """A file with git's markers, taken apart. Raises Skipped or OSError."""
    content, at = _read_side(path)
    try:
        marked = sides_in(path.name, content)
    except Unmergeable as reason:
        raise Skipped(str(reason)) from None
    if marked is None:
        raise Skipped("it has no conflict markers now")
    return Note(root, path, content, [], [Rival(marked.ours, at), Rival(marked.theirs, at)], marked)


def _read_side(path: Path) -> Rival:
    if would_download(path):
        raise Skipped(f"{path} is not downloaded")
    content, status = read_with_status(path, LARGEST_MERGED)
    return Rival(content, status.st_mtime)


def has_markers(path: Path) -> bool:
    with suppress(OSError):
        if is_text_name(path.name) and not would_download(path):
            return examine_text(str(path), lstat(path).st_size).markers is not None
    return False


def find_conflicts(
    finder: ConflictFinder, path: Path, ignore: Sequence[str], *, note_needs_one: bool = True
) -> tuple[Search, list[Path]]:
    """The copies in a folder or of one note, and the files among them that hold git's markers."""
    search = finder.at(path, ignore)
    if not search.is_of_one_note:
        return search, list(_find_marked(search.root, ignore))
    path = resolved(path)
    is_marked = has_markers(path) and all(each.path != path for each in search.conflicts)
    if note_needs_one and not search.conflicts and not is_marked:
        raise no_conflict(path)
    return search, [path] if is_marked else []


def _find_marked(root: Path, ignore: Sequence[str]) -> Iterator[Path]:
    """The files under a folder that hold git's markers. Conflict copies are not among them."""
    for directory in walk(root, path_matcher(ignore)):
        others = directory.folders | directory.special
        for name in () if directory.in_git else directory.names:
            known = directory.recognised.get(name)
            is_ordinary = name not in others and (known is None or known.is_probable)
            if is_ordinary and has_markers(path := Path(directory.path, name)):
                yield path


def repairs_for(note: Note, content: bytes) -> list[Repair]:
    """Put `content` in the note and remove its copies: one repair for each copy.

    The note is written first, so that a kill leaves every version's text in the folder. The caller
    syncs the note's directory afterwards, once for all its notes.
    """
    writer = FolderWriter(note.root, lambda _: False, syncs_directories=False)
    name = note.path.name
    shown, lines = note.path.relative_to(note.root).as_posix(), set(content.splitlines())

    def is_only_copy(old: bytes | None) -> bool:
        return any(line.strip() for line in set((old or b"").splitlines()) - lines)

    def write() -> None:
        for copy, side in zip(note.copies, note.copy_sides, strict=True):
            _naming(copy.copy.path, writer.require_unchanged, side.content)
        if note.present is None:
            # The copies may be private, and so must the note be.
            create = partial(writer.write, attributes=attributes_for(note.copies[0].path))
            _naming(shown, create, None, content)
        elif content != note.present:
            _naming(shown, writer.write, note.present, content)

    def remove(copy: Conflict, old: bytes, is_first: bool) -> None:
        if is_first:
            write()
        if not is_first or content == note.present:
            _naming(shown, writer.require_unchanged, content)
        _naming(copy.copy.path, writer.require_unchanged, old)
        patient.unlink(copy.path)

    written = FileChange(note.path, digest(content), is_only_copy(note.present))
    if not note.copies:
        description = f"merge the marked parts of {shown}"
        return [Repair(MERGE_MARKED, str(note.path), description, write, (written,), note.root)]
    repairs: list[Repair] = []
    for copy, side in zip(note.copies, note.copy_sides, strict=True):
        changes = [FileChange(copy.path, None, is_only_copy(side.content))]
        if not repairs and content != note.present:
            changes.insert(0, written)
        if content == note.present:
            kind, description = RETIRE_COPY, f"retire {copy.copy.path}"
        elif content == side.content and len(note.copies) == 1:
            kind, description = PROMOTE_COPY, f"put {copy.copy.path} in place of {name}"
        else:
            kind, description = MERGE_COPY, f"merge {copy.copy.path} into {name}"
        apply = partial(remove, copy, side.content, not repairs)
        repairs.append(Repair(kind, str(copy.path), description, apply, tuple(changes), note.root))
    return repairs


def _naming(path: str, step: Callable[..., None], *arguments: bytes | None) -> None:
    try:
        step(path, *arguments)
    except Skipped as reason:
        raise Skipped(f"{path} {reason}") from None

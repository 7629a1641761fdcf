"""Checks of names that work here but will not on another device."""

import os
from collections.abc import Iterator

from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.sync.portable import unused_name
from outl_fs.sync.relation import Relation, relate
from outl_fs.system.files import entries_of
from outl_fs.system.text import folded, shell_word

COLLISION = Kind(
    "name.collision",
    severities=(Severity.ERROR,),
    many="sets of names collide on other systems",
    cause="Names in one folder differ only by case or Unicode form.",
    cure="`outl rename --portable PATH` numbers all but one, and updates the links. "
    "For a page of an outl workspace, `outl page rename`.",
)
UNPORTABLE = Kind(
    "name.unportable",
    severities=(Severity.WARN,),
    many="names are refused by other systems",
    cause="Another system or provider refuses this name, so the file never gets there.",
    cure="`outl rename --portable PATH`, or `outl doctor PATH --accept name.unportable`. "
    "For a page of an outl workspace, `outl page rename`.",
)


def _with_code_points(name: str, others: list[str]) -> str:
    """With the code points that set it apart, if the names may look the same."""
    if all(map(str.isascii, others)):
        return name
    shared = set(name).intersection(*map(set, others))
    points = dict.fromkeys(f"U+{ord(each):04X}" for each in name if each not in shared)
    return f"{name} ({' '.join(points)})" if points else name


def _rename_hint(folder: FolderContext, path: str, suggestion: str) -> str:
    from outl_fs.rename.ownership import refusal_to_touch

    file = folder.layout.root / path
    if refusal_to_touch(file):
        taken = {folded(entry.name) for entry in entries_of(file.parent)}
        if refusal := refusal_to_touch(file, unused_name(suggestion, taken)):
            return refusal.hint
    words = ["outl rename --portable", shell_word(folder.path)]
    words += [f"--ignore {shell_word(glob)}" for glob in folder.device.options.ignore]
    return f"`{' '.join(words)}` renames all such names, and updates the links to them."


def _likeness(folder: FolderContext, paths: list[str]) -> str:
    first, *others = (folder.layout.root / path for path in paths)
    relations = {relate(other, first) for other in others}
    if relations == {Relation.IDENTICAL}:
        return "; their contents are the same"
    if relations <= {Relation.IDENTICAL, Relation.UNKNOWN, Relation.ORPHAN}:
        return "; their contents could not be compared"
    return "; their contents differ"


def check_collisions(folder: FolderContext) -> Iterator[Finding]:
    for paths in sorted(folder.scan.collisions):
        listed = " and ".join(_with_code_points(path, paths) for path in paths)
        cure = _rename_hint(folder, paths[0], os.path.basename(paths[0]))
        yield COLLISION.finding(
            f"{listed} are one name on macOS, Windows and Android{_likeness(folder, paths)}",
            path=paths[0],
            hint=f"One would hide or overwrite the other there. {cure}",
            details={"names": [os.path.basename(path) for path in paths], "paths": paths},
            subject=" ".join(paths),
        )


def check_portability(folder: FolderContext) -> Iterator[Finding]:
    for path, (problem, refused_by, suggestion) in sorted(folder.scan.unportable.items()):
        yield UNPORTABLE.finding(
            f"{path} {problem}: refused by {refused_by}; it could be {suggestion}",
            path=path,
            hint=_rename_hint(folder, path, suggestion),
            details={"problem": problem, "refused_by": refused_by, "suggestion": suggestion},
            subject=path,
        )


CHECKS = (
    Check("Files", check_collisions, (COLLISION,)),
    Check("Files", check_portability, (UNPORTABLE,)),
)

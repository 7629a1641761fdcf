"""Checks of names that work here but will not on another device."""

import os
from collections.abc import Iterator

from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.system.text import shell_word


def _spelt(name: str, others: list[str]) -> str:
    """With the code points that set it apart, since the names may look the same."""
    shared = set(name).intersection(*map(set, others))
    points = dict.fromkeys(f"U+{ord(each):04X}" for each in name if each not in shared)
    return f"{name} ({' '.join(points)})" if points else name


def check_collisions(folder: FolderContext) -> Iterator[Finding]:
    for paths in sorted(folder.scan.collisions):
        listed = " and ".join(_spelt(path, paths) for path in paths)
        yield Finding(
            "name.collision",
            Severity.ERROR,
            f"{listed} are one name on macOS, Windows and Android",
            paths[0],
            "One would hide or overwrite the other there. Rename one of them.",
            {"names": [os.path.basename(path) for path in paths], "paths": paths},
        )


def check_portability(folder: FolderContext) -> Iterator[Finding]:
    for path, (problem, refused_by, suggestion) in sorted(folder.scan.unportable.items()):
        source = folder.path / path
        yield Finding(
            "name.unportable",
            Severity.WARN,
            f"{path} {problem}: refused by {refused_by}",
            path,
            "To rename it: "
            f"`mv -n {shell_word(source)} {shell_word(source.with_name(suggestion))}`",
            {"problem": problem, "refused_by": refused_by, "suggestion": suggestion},
        )


CHECKS = (
    Check(
        "Files",
        check_collisions,
        (
            Kind(
                "name.collision",
                "sets of names collide on other systems",
                "Names in one folder differ only by case or Unicode form.",
                "Rename one. outl-fs never does.",
            ),
        ),
    ),
    Check(
        "Files",
        check_portability,
        (
            Kind(
                "name.unportable",
                "names are refused by other systems",
                "Another system or provider refuses this name, so the file never gets there.",
                "Rename it, or pass `--ignore`.",
            ),
        ),
    ),
)

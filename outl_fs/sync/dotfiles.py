"""Dotfile managers, which carry parts of the home to other machines."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from outl_fs.sync import git
from outl_fs.sync.client_configs import base_directory, in_home, names_in, text_of
from outl_fs.system.files import real_path

_CHEZMOI_PREFIXES = r"\A(?:(?:create|encrypted|exact|private|readonly|empty|executable)_)*"
_STOW_MARKERS = (".stow", ".stowrc", ".stow-local-ignore")


class Managed(NamedTuple):
    manager: str
    source: str  # Where it keeps, or lists, its copy.


def managers_of(path: Path) -> Iterator[Managed]:
    """The managers that hold a file or folder, which is named as programs reach it."""
    home = Path(in_home("."))
    if not path.is_relative_to(home):
        return
    relative = path.relative_to(home)
    data = base_directory("XDG_DATA_HOME", ".local/share")
    if source := _chezmoi_source(f"{data}/chezmoi", relative):
        yield Managed("chezmoi", source)
    for manager, repository in (
        ("yadm", f"{data}/yadm/repo.git"),
        ("a bare git repository", in_home(".dotfiles")),
        ("a bare git repository", in_home(".cfg")),
    ):
        if os.path.isfile(f"{repository}/HEAD") and git.tracks(
            str(home), str(relative), repository
        ):
            yield Managed(manager, repository)
    for name in names_in(in_home(".mackup")):
        listed = {
            line.strip().rstrip("/") for line in text_of(in_home(f".mackup/{name}")).split("\n")
        }
        if any(level.as_posix() in listed for level in (relative, *relative.parents)):
            yield Managed("Mackup", in_home(f".mackup/{name}"))
    if package := _stow_folder(path, home):
        yield Managed("GNU Stow", package)


def _chezmoi_source(source: str, relative: Path) -> str | None:
    if inner := text_of(f"{source}/.chezmoiroot").strip().replace("\0", ""):
        source = os.path.join(source, inner)
    for part in relative.parts:
        name = next((name for name in names_in(source) if _chezmoi_target(name) == part), None)
        if name is None:
            return None
        source = os.path.join(source, name)
    return source


def _chezmoi_target(name: str) -> str:
    name = re.sub(_CHEZMOI_PREFIXES, "", name).removesuffix(".age").removesuffix(".tmpl")
    return f".{name[4:]}" if name.startswith("dot_") else name


def _stow_folder(path: Path, home: Path) -> str | None:
    # Only folders that a link leads into count: ~/.stowrc is above everything.
    unlinked = Path(real_path(home), path.relative_to(home))
    for folder in Path(real_path(path)).parents:
        if folder not in unlinked.parents and any(
            os.path.lexists(folder / marker) for marker in _STOW_MARKERS
        ):
            return str(folder)
    return None

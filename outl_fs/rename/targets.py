"""Which file a link leads to, as Obsidian, Logseq, Org and plain Markdown find it."""

import os
import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from outl_fs.rename.links import Syntax
from outl_fs.rename.logseq import Graph
from outl_fs.system.text import folded


class Route(Enum):
    """How a link got to its file."""

    RELATIVE = "from the note's folder"
    FROM_ROOT = "from the vault's root"
    ABSOLUTE = "from the root of the disk, or the home"
    BY_NAME = "as the only path that ends so"
    NEAREST = "as the nearest of the paths that end so"
    PAGE = "by the name of a Logseq page"


class Match(NamedTuple):
    paths: Sequence[str]  # Several if the link is ambiguous.
    route: Route
    omits_extension: bool = False


def key_of(path: str) -> str:
    """Case and Unicode form do not count, and a byte that is not UTF-8 is read as Latin-1."""
    if not path.isascii():
        path = re.sub(r"[\udca0-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), path)
    return folded(path)


def is_hidden(path: str) -> bool:
    return "/." in f"/{path}"


class Targets:
    """The files of a vault, before or after a rename. Paths are relative to its root."""

    def __init__(
        self, root: Path, files: Iterable[str], folders: Iterable[str], graph: Graph | None
    ) -> None:
        self._root, self.graph = root, graph
        self._by_path: dict[str, list[str]] = {}
        self._folders: dict[str, list[str]] = {".": ["."]}
        self._by_ending: dict[str, list[str]] = {}
        self._by_page: dict[str, list[str]] = {}
        self._has_obsidian = os.path.isdir(root / ".obsidian")
        for path in sorted(files):
            self._add(path)
        for path in folders:
            self._folders.setdefault(key_of(path), []).append(path)

    def _add(self, path: str) -> None:
        key = key_of(path)
        self._by_path.setdefault(key, []).append(path)
        if is_hidden(path):
            return
        if self.graph and (page := self.graph.page_name(path)):
            self._by_page.setdefault(key_of(page), []).append(path)
        while key:
            self._by_ending.setdefault(key, []).append(path)
            key = key.partition("/")[2]

    def find(self, syntax: Syntax, target: str, folder: str) -> Match | None:
        """`folder` is that of the note which holds the link."""
        if syntax in (Syntax.ORG, Syntax.ORG_PLAIN):
            return self._find_for_org(target, folder)
        if syntax is Syntax.CANVAS:
            return self._find_file(Syntax.WIKI, target, "")
        if syntax in (Syntax.WIKI, Syntax.TAG, Syntax.LISTED):
            if pages := self._by_page.get(key_of(target)):
                return Match(_as_spelled(pages, f"{target}.md"), Route.PAGE)
            if syntax is not Syntax.WIKI:
                return None
        if "." in posixpath.basename(target) and (found := self._find_file(syntax, target, folder)):
            return found
        if found := self._find_file(syntax, f"{target}.md", folder):
            return None if self._has_own_title(found) else found._replace(omits_extension=True)
        return None if syntax is Syntax.WIKI else self._at(folder, target, Route.RELATIVE)

    def _has_own_title(self, found: Match) -> bool:
        """Logseq does not know such a page by its file's name."""
        if self.graph is None or self._has_obsidian:
            return False
        return found.paths[0] in self.graph.titles

    def _find_for_org(self, target: str, folder: str) -> Match | None:
        if target.startswith(("/", "~/")):
            file = Path(os.path.normpath(os.path.expanduser(target)))
            if not file.is_relative_to(self._root):
                return None
            return self._at("", file.relative_to(self._root).as_posix(), Route.ABSOLUTE)
        return self._at(folder, target, Route.RELATIVE) if target else None

    def _find_file(self, syntax: Syntax, target: str, folder: str) -> Match | None:
        return next(filter(None, self._attempts(syntax, target, folder)), None)

    def _attempts(self, syntax: Syntax, target: str, folder: str) -> Iterator[Match | None]:
        if target.startswith("/"):
            yield self._file_at("", target.lstrip("/"), Route.FROM_ROOT)
            return
        if syntax is not Syntax.WIKI or target.startswith(("./", "../")):
            yield self._file_at(folder, target, Route.RELATIVE)
        if target.startswith(("./", "../")):
            # Obsidian stops climbing at the root, and then takes any path that ends so.
            target = re.sub(r"\A(?:\.\./)+", "", _joined(folder, target))
        yield self._file_at("", target, Route.FROM_ROOT)
        paths = self._by_ending.get(key_of(target), [])
        if len(paths) == 1:
            yield Match(paths, Route.BY_NAME)
        elif paths:
            yield self._file_at(folder, target, Route.NEAREST)
            yield Match(_nearest(_as_spelled(paths, target), folder), Route.NEAREST)

    def _file_at(self, folder: str, target: str, route: Route) -> Match | None:
        path = _joined(folder, target)
        if path.startswith("../"):
            is_there = "\0" not in path and os.path.lexists(self._root / path)
            return Match([path], route) if is_there else None
        paths = self._by_path.get(key_of(path))
        return Match(_as_spelled(paths, path), route) if paths else None

    def _at(self, folder: str, target: str, route: Route) -> Match | None:
        """A file or a folder."""
        path = _joined(folder, target)
        if paths := self._folders.get(key_of(path)):
            return Match(_as_spelled(paths, path), route)
        return self._file_at(folder, target, route)


def _joined(folder: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(folder, target))


def _as_spelled(paths: list[str], written: str) -> list[str]:
    """Of names that collide, the one that the link spells exactly."""
    if len(paths) == 1 or key_of(paths[0]) != key_of(paths[-1]):
        return paths
    return [path for path in paths if f"/{path}".endswith(f"/{written}")] or paths


def _nearest(paths: list[str], folder: str) -> list[str]:
    """The only one of the sorted paths that is below the folder, or else all of them."""
    first = bisect_left(paths, f"{folder}/")
    below = [path for path in paths[first : first + 2] if path.startswith(f"{folder}/")]
    return below if len(below) == 1 else paths

"""What a vault holds: its files, and the text of the notes that may have links."""

import codecs
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from outl_fs.errors import Skipped
from outl_fs.history.writing import FolderWriter
from outl_fs.rename import links
from outl_fs.rename.logseq import graph_at, title_in
from outl_fs.rename.targets import is_hidden
from outl_fs.repair.moving import path_after
from outl_fs.sync.content import extension
from outl_fs.sync.walk import Directory, walk

_NOTE_KINDS = frozenset({"md", "markdown", "mdown", "mkd", "mdx", "qmd", "rmd", "org", "canvas"})
# Obsidian's workspace files only list what was open.
_APP_FILE = re.compile(
    r"\.obsidian/(?!workspace)[^/]+\.json|\.obsidian/plugins/[^/]+/data\.json"
    r"|[^.].*\.base|logseq/config\.edn|whiteboards/[^/]+\.edn"
)
_MARKED_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LEGACY_ENCODINGS = (
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "koi8-r", "mac-roman"),
    *("gb18030", "cp932", "cp949", "cp950"),
)


class Vault:
    """Paths are relative to `root`, with slashes."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.writer = FolderWriter(root, lambda _: False)
        self.files: list[str] = []  # With those that are not downloaded.
        self.folders: list[str] = []
        self.notes: dict[str, str] = {}  # The extension that tells how to read each.
        self.unread: dict[str, str] = {}  # Why, as it follows the path in a sentence.
        self._symlinks: dict[str, str] = {}  # What each holds.
        for directory in walk(root, _is_not_the_owners):
            if directory.problem is None:
                self._add(directory)
            elif not is_hidden(directory.prefix):
                self.unread[directory.shown_path] = f"cannot be listed ({directory.problem})"
        self.graph = graph_at(root)
        if self.graph:
            self.graph.titles.update(self._titles())

    def _add(self, directory: Directory) -> None:
        for name in (*directory.names, *directory.absent_names()):
            path, known = directory.prefix + name, directory.recognised.get(name)
            if name in directory.folders:
                self.folders.append(path)
                if name in directory.dataless:
                    self.unread[path] = "is not downloaded"
                continue
            self.files.append(path)
            if name in directory.special:
                with suppress(OSError):  # Pipes and sockets are special too.
                    self._symlinks[path] = os.readlink(self.root / path)
            if known and known.kind in ("temp", "placeholder") and not known.is_probable:
                continue
            # A conflict copy's links follow too, or settling it would bring the old ones back.
            kind = extension(known.original if known and known.original else name)
            if kind in _NOTE_KINDS and not is_hidden(path) and name not in directory.special:
                self.notes[path] = kind

    def contents(self) -> Iterator[tuple[str, bytes]]:
        """Each note that can be read. The others are added to `unread`."""
        for path in self.notes:
            try:
                content = self.writer.read(path)
            except Skipped as reason:
                self.unread[path] = str(reason)
            else:
                if content:
                    yield path, content

    def app_files(self) -> Iterator[tuple[str, str]]:
        """The text of the settings, bookmarks and the like in which apps name notes."""
        for path in filter(_APP_FILE.fullmatch, self.files):
            with suppress(Skipped):
                yield path, (self.writer.read(path) or b"").decode(errors="replace")

    def unsearched_symlinks(self) -> Iterator[str]:
        """Those that lead to a folder, or to a note that is not searched under its own path."""
        for path in self._symlinks:
            file = self.root / path
            if is_hidden(path) or not os.path.exists(file):
                continue
            real = Path(os.path.realpath(file))
            is_inside = real.is_relative_to(self.root)
            is_searched = is_inside and real.relative_to(self.root).as_posix() in self.notes
            if os.path.isdir(file) or (extension(path) in _NOTE_KINDS and not is_searched):
                yield path

    def symlinks_broken_by(self, moves: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        """Each with what it holds."""
        for path, target in self._symlinks.items():
            before = self._place_of(path, target)
            after = self._place_of(path_after(moves, path), target)
            if after != path_after(moves, before) and os.path.exists(self.root / path):
                yield path, target

    def _place_of(self, symlink: str, target: str) -> str:
        return Path(os.path.relpath((self.root / symlink).parent / target, self.root)).as_posix()

    def _titles(self) -> Iterator[tuple[str, str]]:
        for path, content in self.contents():
            if title := title_in(decodings(content)[0][1]):
                yield path, title

    def links_in(self, path: str, text: str) -> Iterator[links.Link]:
        if self.notes[path] == "canvas":
            return links.canvas_links(text)
        if self.notes[path] == "org":
            return links.org_links(text, with_pages=self.graph is not None)
        return links.markdown_links(text, with_tags=self.graph is not None)


def _is_not_the_owners(path: str) -> bool:
    return posixpath.basename(path) in (".git", "node_modules")


def decodings(content: bytes) -> list[tuple[str, str]]:
    """Each encoding that a note may be in, with its text. Any of them gives the same bytes back."""
    encodings = [name for mark, name in _MARKED_ENCODINGS if content.startswith(mark)]
    start = content[:200]
    if start[1::2].count(0) > len(start) // 4:
        encodings.append("utf-16-le")
    elif start[::2].count(0) > len(start) // 4:
        encodings.append("utf-16-be")
    for encoding in (*encodings, "utf-8"):
        with suppress(UnicodeError):
            return [(encoding, content.decode(encoding))]
    found = []
    for encoding in _LEGACY_ENCODINGS:
        with suppress(UnicodeError):
            text = content.decode(encoding)
            if text.encode(encoding) == content:
                found.append((encoding, text))
    damaged = ("utf-8", content.decode(errors="surrogateescape"))
    has_utf8 = not content.decode(errors="ignore").isascii()
    return [damaged, *found] if has_utf8 else [*found, damaged]

"""Rewriting a note so that each of its links leads to the same file after the moves as before."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from outl_fs.rename.code import blanked
from outl_fs.rename.links import NOT_IN_WIKILINKS, Link, Reading, Syntax, written_as
from outl_fs.rename.logseq import is_page
from outl_fs.rename.mentions import key_words, words_in
from outl_fs.rename.targets import Match, Route, Targets, is_hidden, key_of
from outl_fs.rename.vault import Vault, decodings
from outl_fs.repair.moving import path_after
from outl_fs.system.text import first_few


class ChangedLink(NamedTuple):
    note: str
    line: int
    old: str
    new: str
    leads_to: str

    def in_a_workspace_page(self) -> "LeftLink":
        reason = "is in a page of an outl workspace, which belongs to its logs"
        hint = "Take the link out of that page first, and put it back afterwards."
        return LeftLink(self.note, self.line, self.old, reason, self.leads_to, hint)


class LeftLink(NamedTuple):
    """A link that the rename affects, and that stays as it is."""

    note: str
    line: int
    target: str
    reason: str
    leads_to: str | None  # None if it is ambiguous.
    hint: str


class Relinked(NamedTuple):
    content: bytes
    changed: list[ChangedLink]
    left: list[LeftLink]
    other_text: str = ""  # All but the working links, if the note may name something that moves.


class _Found(NamedTuple):
    link: Link
    reading: Reading
    match: Match


class _Note(NamedTuple):
    encoding: str
    text: str
    links: list[_Found | None]  # In the order of the text. None leads nowhere.


class Relinker:
    def __init__(self, vault: Vault, moves: Mapping[str, str]) -> None:
        self._vault = vault
        self._after_moves = {path: path_after(moves, path) for path in vault.files + vault.folders}
        moved = {path: after for path, after in self._after_moves.items() if path != after}
        self._moved_names = {key_of(posixpath.basename(path)) for path in moved}
        self._key_words = {word for path in (*moved, *moved.values()) for word in key_words(path)}
        graph = vault.graph
        self._before = Targets(vault.root, vault.files, vault.folders, graph)
        if graph:
            for path in graph.titles.keys() & moved.keys():
                self._key_words |= key_words(f"{graph.titles[path]}.md")
            titles = {self._moved(path): title for path, title in graph.titles.items()}
            graph = graph._replace(titles=titles)
        files, folders = map(self._moved, vault.files), map(self._moved, vault.folders)
        new_folders = {folder for path in moves.values() for folder in _folders_above(path)}
        self._after = Targets(vault.root, files, new_folders.union(folders), graph)

    def _moved(self, path: str) -> str:
        return self._after_moves.get(path, path)

    def relink(self, note: str, content: bytes) -> Relinked:
        if not self._may_be_affected(note, content):
            return Relinked(content, [], [])
        encoding, text, links = self._read_before(note, content)
        found = [each for each in links if each]
        folder = posixpath.dirname(self._moved(note))
        pieces, changed, left = [], [], []
        copied, counted, line = 0, 0, 1
        for each in found:
            start, old, file = each.link.start, each.reading.written, each.match.paths[0]
            if start < copied or self._is_unaffected(each, folder):
                continue
            line, counted = line + text.count("\n", counted, start), start
            if len(each.match.paths) > 1:
                reason = f"could mean {first_few(each.match.paths)}"
                left.append(LeftLink(note, line, old, reason, None, "Give it a longer path."))
            elif (new := self._rewritten(each, folder, encoding)) is None:
                reason = f"cannot be made to name {self._moved(file)}"
                hint = _way_around(each, self._moved(file), encoding)
                left.append(LeftLink(note, line, old, reason, file, hint))
            elif new != text[start : each.reading.end]:
                changed.append(ChangedLink(note, line, old, new, file))
                pieces += [text[copied:start], new]
                copied = each.reading.end
        if changed:
            content = "".join([*pieces, text[copied:]]).encode(encoding, "surrogateescape")
        targets = ((each.link.start, each.reading.end) for each in found)
        return Relinked(content, changed, left, blanked(text, targets))

    def keeps_links(self, note: str, content: bytes, replacement: bytes) -> bool:
        """Whether each link that works now has its like in `replacement`, after the moves."""
        now, then = self._read_before(note, content), self._read_after(note, replacement)
        if len(now.links) != len(then.links):
            return False
        for before, after in zip(now.links, then.links, strict=True):
            if before is None or len(before.match.paths) > 1:
                continue
            if after is None or self._moved(before.match.paths[0]) not in after.match.paths:
                return False
            if len(after.match.paths) > 1 and after.reading.written != before.reading.written:
                return False
        return True

    def count_dead_links(self, note: str, content: bytes) -> int:
        """As they will be after the moves."""
        return self._read_after(note, content).links.count(None)

    def _may_be_affected(self, note: str, content: bytes) -> bool:
        """Parsing is slow, and most notes have no word of any name that comes or goes."""
        if self._moved(note) != note or "" in self._key_words:
            return True
        texts = (text for _, text in decodings(content))
        # JSON and YAML can spell any letter as an escape.
        return any("\\u" in text or self._key_words & words_in(text) for text in texts)

    def _read_before(self, note: str, content: bytes) -> _Note:
        return self._read(note, content, self._before, posixpath.dirname(note))

    def _read_after(self, note: str, content: bytes) -> _Note:
        return self._read(note, content, self._after, posixpath.dirname(self._moved(note)))

    def _read(self, note: str, content: bytes, targets: Targets, folder: str) -> _Note:
        """Where the encoding is in doubt, the one under which most links work is taken."""
        readings = []
        for encoding, text in decodings(content):
            links = sorted(self._vault.links_in(note, text), key=lambda link: link.start)
            readings.append(_Note(encoding, text, [_find(each, targets, folder) for each in links]))
        return max(readings, key=lambda each: len(each.links) - each.links.count(None))

    def _is_unaffected(self, found: _Found, folder: str) -> bool:
        link, reading, before = found
        after = self._after.find(link.syntax, reading.target, folder)
        if after is None or len(after.paths) != len(before.paths):
            return False
        old = before.paths[0]
        if len(before.paths) > 1:
            return key_of(posixpath.basename(old)) not in self._moved_names
        new = self._moved(old)
        if after.paths[0] != new:
            return False
        # Other apps than Obsidian follow only a relative path, and know of no nearest file.
        if after.route is not before.route and (
            after.route is Route.NEAREST
            or before.route is Route.RELATIVE
            or link.syntax is Syntax.CANVAS
        ):
            return False
        # A link still works after a change of case, but not on a web site.
        depth = reading.target.count("/") + 1
        old_end, new_end = _last_parts(old, depth), _last_parts(new, depth)
        return old_end == new_end or key_of(old_end) != key_of(new_end)

    def _rewritten(self, found: _Found, folder: str, encoding: str) -> str | None:
        link, reading, before = found
        wanted = self._moved(before.paths[0])
        for target in self._spellings(found, wanted, folder):
            after = self._after.find(link.syntax, target, folder)
            if after is None or list(after.paths) != [wanted] or after.route is Route.NEAREST:
                continue
            for ascii_only in (False, True):
                text = written_as(link, reading, target, ascii_only=ascii_only)
                if text is not None and _can_encode(text, encoding):
                    return text
        return None

    def _spellings(self, found: _Found, path: str, folder: str) -> Iterator[str]:
        """Ways to name a file, starting with the one most like the link as it was."""
        match, old = found.match, found.reading.target
        graph = self._after.graph
        if match.route is Route.PAGE:
            if graph and (page := graph.page_name(path)):
                yield page
            return
        for target in self._paths_to(found, path, folder):
            if match.omits_extension and target.lower().endswith(".md"):
                yield target[: -len(".md")]
            yield f"{target}/" if old.endswith("/") else target

    def _paths_to(self, found: _Found, path: str, folder: str) -> Iterator[str]:
        route, old, root = found.match.route, found.reading.target, self._vault.root
        relative = posixpath.relpath(f"{root.as_posix()}/{path}", f"{root.as_posix()}/{folder}")
        dotted = relative if relative.startswith("../") else f"./{relative}"
        if route is Route.ABSOLUTE and old.startswith("~"):
            yield "~/" + os.path.relpath(root / path, os.path.expanduser("~")).replace(os.sep, "/")
        elif route is Route.ABSOLUTE:
            yield (root / path).as_posix()
        elif route is Route.RELATIVE:
            # Org takes a path with neither `file:` nor a dot before it for a heading.
            needs_dot = old.startswith("../") and found.link.syntax is not Syntax.MARKDOWN
            if not old.startswith("./") and not needs_dot:
                yield relative
            yield dotted
        elif old.startswith("/"):
            yield f"/{path}"
        else:
            is_whole = route is Route.FROM_ROOT and (
                "/" in old or found.link.syntax is Syntax.CANVAS
            )
            if not is_whole:
                yield _last_parts(path, old.count("/") + 1)
            yield path
            yield dotted


def _find(link: Link, targets: Targets, folder: str) -> _Found | None:
    for reading in link.readings:
        if match := targets.find(link.syntax, reading.target, folder):
            return _Found(link, reading, match)
    return None


def _way_around(found: _Found, path: str, encoding: str) -> str:
    """Why a link cannot name a path, and what to do about it."""
    syntax = found.link.syntax
    if syntax is Syntax.ORG_PLAIN and re.search(r"[\s\[\]<>()]", path):
        return (
            "A plain file: link cannot hold a space or a bracket. "
            "Write it as [[file:...]] first, or choose a name without them."
        )
    refused = sorted(NOT_IN_WIKILINKS.intersection(path))
    if refused and syntax in (Syntax.WIKI, Syntax.TAG, Syntax.LISTED):
        return f"A wikilink cannot hold {' '.join(refused)}. Choose a name without that."
    if not _can_encode(path, encoding):
        return f"That note is saved as {encoding}, which lacks a letter of it. Save it as UTF-8."
    stem = posixpath.splitext(posixpath.basename(path))[0]
    if stem != stem.strip():
        return "A link cannot start or end with a space. Choose a name that does not."
    if found.match.route is Route.PAGE and (is_hidden(path) or not is_page(path)):
        return "Logseq would no longer take the file for a page. Change that link first."
    return "Another note would answer to the same name. Choose another, or change that link first."


def _last_parts(path: str, count: int) -> str:
    return "/".join(path.split("/")[-count:])


def _folders_above(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _can_encode(text: str, encoding: str) -> bool:
    try:
        text.encode(encoding)
    except UnicodeError:
        return False
    return True

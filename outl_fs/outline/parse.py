"""Reading a page's Markdown, however it was edited. No line that holds anything is dropped."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from outl_fs.outline.known_texts import KnownTexts, lines_of, match_bullet, match_property
from outl_fs.outline.pages import KIND, SLUG
from outl_fs.outline.render import INDENT
from outl_fs.system.text import trim

_match_fence = re.compile(r"[ \t]*(?:(`{3,})[^`]*|(~{3,}).*)").fullmatch


class ParsedBlock(NamedTuple):
    depth: int
    text: str
    properties: dict[str, str]


class ParsedPage(NamedTuple):
    properties: dict[str, str]
    blocks: list[ParsedBlock]


def parse_page(
    text: str, known_texts: Sequence[str] = (), known_properties: Iterable[tuple[str, str]] = ()
) -> ParsedPage:
    """Lines that are the rendering of a known text or property are taken as that, verbatim."""
    lines = lines_of(text.removesuffix("\n"))
    return _Parser(lines, KnownTexts(lines, known_texts, known_properties)).parse()


def _indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _level_width(lines: Sequence[str]) -> int:
    """Four columns if the file's structure is indented so throughout, else two."""
    spaced = [line for line in lines if line.startswith(" ") and trim(line)]
    is_wide = all(_indent_of(line).count(" ") % 4 < 2 for line in spaced) and any(
        match_bullet(line) or match_property(line) or _match_fence(line) for line in spaced
    )
    return 4 if is_wide else 2


class _Draft(NamedTuple):
    depth: int
    column: int
    is_bullet: bool
    lines: list[str]
    properties: dict[str, str]


class _Parser:
    def __init__(self, lines: list[str], known: KnownTexts) -> None:
        self._lines = lines
        self._known = known
        self._level = _level_width(lines)
        self._at = 0
        self._drafts: list[_Draft] = []
        self._open: list[_Draft] = []  # The latest block and its ancestors.
        # How far a fence is known to stay open, so that no line is searched twice.
        self._unclosed: dict[tuple[str, int | None], int] = {}

    def parse(self) -> ParsedPage:
        properties = self._read_page_properties()
        while self._at < len(self._lines):
            if trim(self._lines[self._at]):
                self._read_next()
            else:
                self._at += 1
        blocks = [ParsedBlock(d.depth, "\n".join(d.lines), d.properties) for d in self._drafts]
        return ParsedPage(properties, blocks)

    def _column(self, line: str) -> int:
        indent = _indent_of(line)
        return len(indent) + indent.count("\t") * (self._level - 1)

    def _property(self) -> tuple[str, str, int] | None:
        """The key, value and number of lines of the property on the present line, if any."""
        if known := self._known.property_at(self._at):
            return known
        if match := match_property(self._lines[self._at]):
            return match[1], trim(match[2] or ""), 1
        return None

    def _read_page_properties(self) -> dict[str, str]:
        properties: dict[str, str] = {}
        while self._at < len(self._lines) and not trim(self._lines[self._at]):
            self._at += 1
        while self._at < len(self._lines) and (found := self._property()):
            key, value, length = found
            # The slug and kind name the page's file, so a line in that file cannot set them.
            if key in properties or key in (SLUG, KIND):
                self._drafts.append(_Draft(0, 0, False, self._take(length), {}))
            else:
                properties[key] = value
                self._at += length
        return properties

    def _take(self, length: int) -> list[str]:
        first, *rest = self._lines[self._at : self._at + length]
        self._at += length
        return [first.lstrip(" \t"), *rest]

    def _read_next(self) -> None:
        line = self._lines[self._at]
        column = self._column(line)
        while self._open and self._open[-1].column >= column:
            self._open.pop()
        if self._open and (found := self._property()):
            owner = self._open[-1]
            key, value, length = found
            if key in owner.properties:
                owner.lines.extend(self._take(length))
            else:
                owner.properties[key] = value
                self._at += length
            return
        bullet = match_bullet(line)
        draft = _Draft(len(self._open), column, bool(bullet), [], {})
        self._drafts.append(draft)
        self._open.append(draft)
        first, known = line, None
        if bullet:
            first = bullet[2] or ""
            known = self._known.take_text(self._at, bullet[1], first)
        if known is None:
            self._add_text(draft, first.lstrip(" \t"))
        else:
            draft.lines.append(known)
            self._at += known.count("\n") + 1
        if bullet:
            self._read_more_text(draft)

    def _read_more_text(self, draft: _Draft) -> None:
        blanks = 0
        while self._at < len(self._lines):
            line = self._lines[self._at]
            if self._column(line) <= draft.column or match_bullet(line) or self._property():
                return
            if trim(line):
                draft.lines.extend([""] * blanks)
                blanks = 0
                self._add_text(draft, self._dedented(line, draft))
            else:
                blanks += 1
                self._at += 1

    def _add_text(self, draft: _Draft, text: str) -> None:
        """Take the present line as `text`, and with it any code fence that it opens."""
        end = self._fence_end(draft, text)
        draft.lines.append(text)
        draft.lines.extend(self._dedented(line, draft) for line in self._lines[self._at + 1 : end])
        self._at = end

    def _fence_end(self, draft: _Draft, opening: str) -> int:
        """The line after the code fence that `opening` starts, or else simply the next line.

        A fence that is never closed counts as plain text, or it would swallow the blocks below.
        """
        if fence := _match_fence(opening):
            marker = fence[1] or fence[2]
            search = marker, draft.column if draft.is_bullet else None
            if self._at < self._unclosed.get(search, 0):
                return self._at + 1
            for at in range(self._at + 1, len(self._lines)):
                line = self._lines[at]
                if trim(line).startswith(marker) and not trim(line).strip(marker[0]):
                    return at + 1
                if draft.is_bullet and match_bullet(line) and self._column(line) <= draft.column:
                    break
                self._unclosed[search] = at
        return self._at + 1

    def _dedented(self, line: str, draft: _Draft) -> str:
        columns = draft.column
        if draft.is_bullet:
            columns += self._level
        indent, cut = _indent_of(line), 0
        while cut < len(indent) and columns > 0:
            columns -= self._level if indent[cut] == "\t" else 1
            cut += 1
        # A tab after spaces belongs to the text, as in a Makefile; after tabs it is more indent.
        if cut and " " not in indent[:cut]:
            return indent[cut:].replace("\t", INDENT) + line[len(indent) :]
        return line[cut:]

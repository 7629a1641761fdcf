"""Reading a page's Markdown, however it was edited. No line that holds anything is dropped."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from outl_fs.outline.dialect import (
    FENCES,
    SPACES,
    column_of,
    indent_of,
    is_fence_end,
    lines_of,
    match_bullet,
    match_fence,
    match_property,
)
from outl_fs.outline.escapes import is_escaped, unescaped
from outl_fs.outline.front_matter import find_front_matter, known_front_matter
from outl_fs.outline.known_texts import KnownTexts
from outl_fs.outline.pages import FRONT_MATTER, HIDDEN, SOURCE
from outl_fs.outline.render import INDENT
from outl_fs.outline.tables import table_at
from outl_fs.system.text import trim


class ParsedBlock(NamedTuple):
    depth: int
    text: str
    properties: dict[str, str]


class ParsedPage(NamedTuple):
    properties: dict[str, str]  # With its front matter.
    blocks: list[ParsedBlock]


def parse_page(
    text: str, known_texts: Sequence[str] = (), known_properties: Iterable[tuple[str, str]] = ()
) -> ParsedPage:
    """Lines that are the rendering of a known text or property are taken as that, verbatim."""
    lines, known_properties = lines_of(text.removesuffix("\n")), set(known_properties)
    yaml, length = find_front_matter(lines, known_front_matter(known_properties))
    lines = lines[length:]
    page = _Parser(lines, KnownTexts(lines, known_texts, known_properties)).parse()
    if yaml is not None:
        page.properties[FRONT_MATTER] = yaml
    return page


def _level_width(lines: Sequence[str]) -> int:
    """Four columns if the file's structure is indented so throughout, else two."""
    spaced = [line for line in lines if column_of(line, tab=0) and line[0] != "\t" and trim(line)]
    is_wide = all(column_of(line, tab=0) % 4 < 2 for line in spaced) and any(
        match_bullet(line) or match_property(line) or match_fence(line) for line in spaced
    )
    return 4 if is_wide else 2


class _Draft(NamedTuple):
    depth: int
    column: int
    is_bullet: bool
    lines: list[str]
    properties: dict[str, str]
    is_indented_too_far: bool = False  # A bullet that is over one level below the bullets above.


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
        self._split_fence_end = 0  # Lines before it are in a fence that is known line by line.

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
        return column_of(line, tab=self._level)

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
            is_misplaced = not trim(self._lines[0]) or column_of(self._lines[self._at]) > 0
            if is_misplaced and self._known.line_without_bullet(self._at):
                break  # Indented, or after an empty first line, it was a block to outl (Rust).
            key, value, length = found
            # outl 0.12 writes these two as lines. No line that a person types sets a hidden one.
            is_old_line = key in (FRONT_MATTER, SOURCE) and self._known.property_at(self._at)
            if key in properties or (key in HIDDEN and not is_old_line):
                self._drafts.append(_Draft(0, 0, False, self._take(length), {}))
            else:
                properties[key] = value
                self._at += length
        properties.pop(SOURCE, None)
        return properties

    def _take(self, length: int) -> list[str]:
        first, *rest = self._lines[self._at : self._at + length]
        self._at += length
        return [first.lstrip(SPACES), *rest]

    def _read_next(self) -> None:
        line = self._lines[self._at]
        column = self._column(line)
        while self._open and self._open[-1].column >= column:
            self._open.pop()
        owner = self._open[-1] if self._open else None
        if owner and self._is_own_block(owner):
            if owner.is_indented_too_far:
                self._open.pop()  # outl (Rust) put the line beside that bullet.
        elif owner and self._read_property(owner):
            return
        bullet = match_bullet(line)
        known_line = self._known.line_without_bullet(self._at)
        if known_line and not f"{known_line.lstrip(SPACES)} ".startswith("- "):
            bullet = None  # To outl (Rust), only a dash and a plain space make a bullet.
        is_too_far = bool(bullet) and column // len(INDENT) > self._next_bullet_level()
        draft = _Draft(len(self._open), column, bool(bullet), [], {}, is_too_far)
        self._drafts.append(draft)
        if bullet or self._at >= self._split_fence_end:
            self._open.append(draft)
        if bullet:
            self._read_bullet(draft, bullet[1], bullet[2] or "")
        else:
            self._read_plain_line(draft, known_line)

    def _next_bullet_level(self) -> int:
        """The deepest level of indentation at which outl (Rust) expects a bullet."""
        if not self._open:
            return 0
        parent = self._open[-1]
        if not parent.is_bullet or parent.is_indented_too_far:
            return 0
        return parent.column // len(INDENT) + 1

    def _read_property(self, owner: _Draft) -> bool:
        """Give `owner` the property on the present line. False if there is none."""
        found = self._property()
        if found is None:
            return False
        if is_escaped(self._lines[self._at]) and not self._known.property_at(self._at):
            return False
        key, value, length = found
        if key in owner.properties:
            owner.lines.extend(self._take(length))
        else:
            owner.properties[key] = value
            self._at += length
        return True

    def _read_bullet(self, draft: _Draft, indent: str, first: str) -> None:
        if known := self._known.take_text(self._at, indent, first):
            draft.lines.append(known.text)
            draft.properties.update(known.properties)
            self._at = known.end
        else:
            self._add_text(draft, first.lstrip(SPACES))
        self._read_more_text(draft)
        # A known text is as the logs have it, so it stands here as one empty line.
        kept, typed = (draft.lines[0], ["", *draft.lines[1:]]) if known else ("", draft.lines)
        draft.lines[:] = [kept + unescaped("\n".join(typed), self._known.has_line)]

    def _read_plain_line(self, draft: _Draft, known_line: str | None) -> None:
        start, text = self._at, self._lines[self._at].lstrip(SPACES)
        if start < self._split_fence_end:
            draft.lines.append(known_line or text)
            self._at += 1
            return
        table = table_at(self._lines, start)
        # outl 0.12 made a block of each row.
        if table and (known_line is None or self._known.has_text("\n".join(table))):
            draft.lines.extend(table)
            self._at += len(table)
            self._open.pop()
            return
        self._add_text(draft, text)
        is_fence = len(draft.lines) > 1
        if known_line is None or (is_fence and self._known.has_text("\n".join(draft.lines))):
            return
        draft.lines[:] = [known_line]
        if is_fence:
            # outl (Rust) made a block of each line of this fence, all on one level.
            self._split_fence_end, self._at = self._at, start + 1
            self._open.pop()

    def _is_own_block(self, above: _Draft) -> bool:
        """Whether outl (Rust) made a block of the present line, where we would add it to `above`.

        It adds nothing to a plain line or to a bullet that is indented too far, and no text to a
        bullet that starts with a fence.
        """
        if self._known.line_without_bullet(self._at) is None:
            return False
        if not above.is_bullet or self._lines[self._at][0] not in " \t":
            return True
        if above.is_indented_too_far:
            return True
        return above.lines[0].startswith(FENCES) and self._property() is None

    def _read_more_text(self, draft: _Draft) -> None:
        blanks = 0
        while self._at < len(self._lines):
            line = self._lines[self._at]
            if self._column(line) <= draft.column or match_bullet(line):
                return
            if not trim(line):
                blanks += 1
                self._at += 1
            elif self._is_own_block(draft):
                return
            elif not self._read_property(draft):
                draft.lines.extend([""] * blanks)
                blanks = 0
                self._add_text(draft, self._dedented(line, draft))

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
        if fence := match_fence(opening):
            marker = fence[1] or fence[2]
            search = marker, draft.column if draft.is_bullet else None
            if self._at < self._unclosed.get(search, 0):
                return self._at + 1
            for at in range(self._at + 1, len(self._lines)):
                line = self._lines[at]
                if is_fence_end(trim(line), marker):
                    return at + 1
                if draft.is_bullet and match_bullet(line) and self._column(line) <= draft.column:
                    break
                self._unclosed[search] = at
        return self._at + 1

    def _dedented(self, line: str, draft: _Draft) -> str:
        columns = draft.column
        if draft.is_bullet:
            columns += self._level
        indent, cut = indent_of(line), 0
        while cut < len(indent) and columns > 0:
            columns -= self._level if indent[cut] == "\t" else 1
            cut += 1
        # A tab after spaces belongs to the text, as in a Makefile; after tabs it is more indent.
        if cut and not indent[:cut].strip("\t"):
            return indent[cut:].replace("\t", INDENT) + line[len(indent) :]
        return line[cut:]

"""Recognising, in a file, the texts and properties that the page is known to have had.

outl 0.12 escapes nothing. In its files a line `- x` may be a child, or the second line of a
block's text, and only the known texts can tell which. outl (Rust) also imports a file without
tidying it, so a known text may be there in another shape than its rendering.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from outl_fs.outline.dialect import (
    FENCES,
    bare,
    column_of,
    lines_of,
    loose_property,
    match_bullet,
    match_property,
)
from outl_fs.outline.escapes import escaped
from outl_fs.outline.render import INDENT, property_line
from outl_fs.system.text import WHITESPACE, trim

_INDENT_STYLES = (INDENT, "\t", INDENT * 2)


def _is_continuation(found: str, indent: str, line: str) -> bool:
    """Whether `found` is `line` of a text, one level below `indent`, in any style of indent."""
    if not line.strip(" \t"):
        return not found.strip(" \t")
    levels = (len(line) - len(line.lstrip(" "))) // len(INDENT)
    rest = line[levels * len(INDENT) :]
    for unit in _INDENT_STYLES:
        if found in (indent + unit + line, indent + unit * (levels + 1) + rest):
            return True
    return False


def _is_untidy_continuation(found: str, indent: str, line: str) -> bool:
    """Like `_is_continuation`, but trailing spaces and one space too many do not count."""
    found, line = found.rstrip(WHITESPACE), line.rstrip(WHITESPACE)
    return any(_is_continuation(each, indent, line) for each in (found, found.removeprefix(" ")))


class FoundText(NamedTuple):
    text: str
    end: int  # The line after it.
    properties: dict[str, str]  # Those that stand between its lines.
    is_verbatim: bool


class KnownTexts:
    def __init__(
        self, lines: Sequence[str], texts: Sequence[str], properties: Iterable[tuple[str, str]]
    ) -> None:
        self._lines = lines
        self._texts = texts
        # The lines of each text as a file may have them: escaped, and as they are.
        self._forms = [[*map(lines_of, dict.fromkeys((escaped(text), text)))] for text in texts]
        self._starting: dict[str, list[int]] = defaultdict(list)
        for number, forms in enumerate(self._forms):
            for first in {trim(form[0]) for form in forms}:
                self._starting[first].append(number)
        self._expected = 0
        self._taken: set[int] = set()
        self._properties: dict[str, list[tuple[str, str, list[str]]]] = defaultdict(list)
        self._trimmed_properties: dict[tuple[str, str], tuple[str, str]] = {}
        for key, value in sorted(set(properties), key=lambda pair: (-len(pair[1]), pair)):
            first, *rest = lines_of(property_line(0, key, value)[:-1])
            self._properties[first.lstrip(" \t")].append((key, value, rest))
            self._trimmed_properties[key, trim(value)] = key, value
        self._without_bullet = self._find_without_bullet()

    def _find_without_bullet(self) -> dict[str, str]:
        """The texts of one line for which the file has too few bullets, bare and as they are."""
        spare = Counter(text for text in self._texts if "\n" not in text)
        if spare:
            spare.subtract(bullet[2] or "" for bullet in map(match_bullet, self._lines) if bullet)
        texts = [text for text, count in spare.items() if count > 0]
        return {bare(text): text for text in texts} | {text: text for text in texts}

    def line_without_bullet(self, at: int) -> str | None:
        """The known text that is all of line `at`, as outl (Rust) imports a heading or prose."""
        if not self._without_bullet:
            return None
        line = self._lines[at]
        return self._without_bullet.get(line.lstrip(" \t"), self._without_bullet.get(bare(line)))

    def has_text(self, text: str) -> bool:
        first = trim(text.partition("\n")[0])
        return any(self._texts[number] == text for number in self._starting.get(first, ()))

    @cached_property
    def _all_lines(self) -> set[str]:
        return {trim(line) for forms in self._forms for line in forms[-1]}

    def has_line(self, line: str) -> bool:
        return trim(line) in self._all_lines

    def _length(self, number: int) -> int:
        return len(self._forms[number][0])

    def property_at(self, at: int) -> tuple[str, str, int] | None:
        """The key and value that start on line `at`, and the number of lines that they fill."""
        for key, value, rest in self._properties.get(self._lines[at].lstrip(" \t"), ()):
            if self._lines[at + 1 : at + 1 + len(rest)] == rest:
                return key, value, 1 + len(rest)
        pair = loose_property(self._lines[at])
        if pair and pair in self._trimmed_properties:
            return *self._trimmed_properties[pair], 1
        return None

    def take_text(self, at: int, indent: str, first: str) -> FoundText | None:
        """The known text of the bullet on line `at`, whose first line is `first`."""
        number = self._expected
        if self._fits(number, at, indent, first) and self._is_followed_by_next(number, at):
            found = self._verbatim(number, at)
        else:
            fitting = {}
            for each in self._starting.get(trim(first), ()):
                if self._fits(each, at, indent, first):
                    fitting[each] = self._verbatim(each, at)
                    continue
                for form in self._forms[each]:
                    if untidy := self._untidy(each, form, at, indent):
                        fitting.setdefault(each, untidy)
            if not fitting:
                return None
            number = max(fitting, key=lambda each: self._preference(each, fitting[each]))
            found = fitting[number]
        self._taken.add(number)
        self._expected = number + 1
        return found

    def _preference(self, number: int, found: FoundText) -> tuple[bool, int, bool, bool]:
        """Prefer a text that is unused, then longer, then verbatim, then still to come."""
        length = self._length(number)
        return number not in self._taken, length, found.is_verbatim, number >= self._expected

    def _verbatim(self, number: int, at: int) -> FoundText:
        return FoundText(self._texts[number], at + self._length(number), {}, is_verbatim=True)

    def _untidy(self, number: int, form: list[str], at: int, indent: str) -> FoundText | None:
        """The text with stray spaces, properties among its lines, or its last fence left open."""
        properties: dict[str, str] = {}
        pending = form[:0:-1]
        at += 1
        while pending and at < len(self._lines):
            if _is_untidy_continuation(self._lines[at], indent, pending[-1]):
                pending.pop()
                at += 1
                continue
            found = self.property_at(at) if self._is_below(at, indent) else None
            if found is None or found[0] in properties:
                break
            key, value, length = found
            properties[key] = value
            at += length
        if pending and ("\n".join(pending) not in FENCES or self._is_below(at, indent)):
            return None
        return FoundText(self._texts[number], at, properties, is_verbatim=False)

    def _is_below(self, at: int, indent: str) -> bool:
        if at >= len(self._lines) or not trim(self._lines[at]):
            return False
        return column_of(self._lines[at]) > column_of(indent)

    def _fits(self, number: int, at: int, indent: str, first: str) -> bool:
        forms = self._forms[number] if number < len(self._forms) else ()
        return any(form[0] == first and self._follow(form[1:], at, indent) for form in forms)

    def _follow(self, rest: list[str], at: int, indent: str) -> bool:
        found = self._lines[at + 1 : at + 1 + len(rest)]
        return len(found) == len(rest) and all(
            _is_continuation(each, indent, line) for each, line in zip(found, rest, strict=True)
        )

    def _is_followed_by_next(self, number: int, at: int) -> bool:
        """Whether, past this text and its properties, the file ends or the next text starts."""
        at += self._length(number)
        while at < len(self._lines):
            if known := self.property_at(at):
                at += known[2]
            elif bullet := match_bullet(self._lines[at]):
                return self._fits(number + 1, at, bullet[1], bullet[2] or "")
            elif match_property(self._lines[at]):
                at += 1
            else:
                return False
        return True

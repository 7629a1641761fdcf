"""Recognising, in a file, the texts and properties that the page is known to have had.

Rendering escapes nothing. A line `- x` may be a child, or the second line of a block's text,
and only the known texts can tell which.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from outl_fs.outline.render import INDENT, property_line

match_bullet = re.compile(r"([ \t]*)-(?:[ \t](.*))?").fullmatch
match_property = re.compile(r"[ \t]*(\S+?)::(?:[ \t](.*))?").fullmatch

_INDENT_STYLES = (INDENT, "\t", INDENT * 2)


def lines_of(text: str) -> list[str]:
    return [line.rstrip("\r") for line in text.split("\n")]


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


class KnownTexts:
    def __init__(
        self, lines: Sequence[str], texts: Sequence[str], properties: Iterable[tuple[str, str]]
    ) -> None:
        self._lines = lines
        self._texts = texts
        self._split = [lines_of(text) for text in texts]
        self._starting: dict[str, list[int]] = defaultdict(list)
        for number, split in enumerate(self._split):
            self._starting[split[0]].append(number)
        self._expected = 0
        self._taken: set[int] = set()
        self._properties: dict[str, list[tuple[str, str, list[str]]]] = defaultdict(list)
        for key, value in sorted(set(properties), key=lambda pair: (-len(pair[1]), pair)):
            first, *rest = lines_of(property_line(0, key, value)[:-1])
            self._properties[first.lstrip(" \t")].append((key, value, rest))

    def property_at(self, at: int) -> tuple[str, str, int] | None:
        """The key and value that start on line `at`, and the number of lines that they fill."""
        for key, value, rest in self._properties.get(self._lines[at].lstrip(" \t"), ()):
            if self._lines[at + 1 : at + 1 + len(rest)] == rest:
                return key, value, 1 + len(rest)
        return None

    def take_text(self, at: int, indent: str, first: str) -> str | None:
        """The known text of the bullet on line `at`, whose first line is `first`."""
        number = self._expected
        if not (self._fits(number, at, indent, first) and self._is_followed_by_next(number, at)):
            fitting = [n for n in self._starting.get(first, ()) if self._fits(n, at, indent, first)]
            if not fitting:
                return None
            number = max(fitting, key=self._preference)
        self._taken.add(number)
        self._expected = number + 1
        return self._texts[number]

    def _preference(self, number: int) -> tuple[bool, int, bool]:
        """Prefer a text that is unused, then a longer one, then one that is still to come."""
        return number not in self._taken, len(self._split[number]), number >= self._expected

    def _fits(self, number: int, at: int, indent: str, first: str) -> bool:
        if number >= len(self._split) or self._split[number][0] != first:
            return False
        rest = self._split[number][1:]
        found = self._lines[at + 1 : at + 1 + len(rest)]
        return len(found) == len(rest) and all(
            _is_continuation(each, indent, line) for each, line in zip(found, rest, strict=True)
        )

    def _is_followed_by_next(self, number: int, at: int) -> bool:
        """Whether, past this text and its properties, the file ends or the next text starts."""
        at += len(self._split[number])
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

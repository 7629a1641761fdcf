"""Finding a Markdown table, which outl 0.13 keeps as one block."""

import re
from collections.abc import Sequence

from outl_fs.outline.dialect import FENCES, match_bullet, match_property
from outl_fs.system.text import trim

_has_bar = re.compile(r"(?<!\\)(?:\\\\)*\|").search
_is_dashes = re.compile(":?-+:?").fullmatch


def _is_row(line: str) -> bool:
    if not _has_bar(line) or trim(line).startswith(FENCES):
        return False
    return not (match_bullet(line) or match_property(line))


def _is_rule(line: str) -> bool:
    cells = trim(line).removeprefix("|").removesuffix("|").split("|")
    return _is_row(line) and all(_is_dashes(trim(cell)) for cell in cells)


def table_at(lines: Sequence[str], start: int) -> list[str]:
    """The trimmed rows of the table that starts on this line. Empty if none does."""
    if start + 1 >= len(lines) or not (_is_row(lines[start]) and _is_rule(lines[start + 1])):
        return []
    end = start + 2
    while end < len(lines) and _is_row(lines[end]):
        end += 1
    return [trim(line) for line in lines[start:end]]

"""The kinds of line in outl's Markdown."""

import re

from outl_fs.system.text import WHITESPACE, trim

# Text that is pasted from the web or a word processor has any of these for a space.
SPACES = " \t\xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
# Zero-width characters and direction marks.
_INVISIBLE = "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_MARGIN = f"[{SPACES}{_INVISIBLE}]*"
_REST = f"[{_INVISIBLE}]*(?:[{SPACES}](.*))?"

# outl (Rust) ends a block's text with one of these if the file leaves that fence open.
FENCES = ("```", "~~~")

# What may start a task's text, and the state that it stands for.
TASK_PREFIXES = {
    "TODO ": "TODO",
    "[ ] ": "TODO",
    "DOING ": "DOING",
    "[/] ": "DOING",
    "DONE ": "DONE",
    "[x] ": "DONE",
    "[X] ": "DONE",
}

match_bullet = re.compile(f"({_MARGIN})-{_REST}").fullmatch
match_property = re.compile(rf"{_MARGIN}+(\S+?)::{_REST}").fullmatch
match_fence = re.compile(f"[{SPACES}]*(?:(`{{3,}})[^`]*|(~{{3,}}).*)").fullmatch


def lines_of(text: str) -> list[str]:
    return [line.rstrip("\r") for line in text.split("\n")]


def is_fence_end(trimmed: str, opening: str) -> bool:
    """Whether a line is the marks that opened a fence, or more of them, and nothing else."""
    return trimmed.startswith(opening) and not trimmed.strip(opening[0])


def bare(line: str) -> str:
    """The line without the whitespace around it, or a byte order mark."""
    return line.strip(WHITESPACE + "\ufeff")


def bare_lines(text: str) -> set[str]:
    """The lines that are not blank, without their indents and leading dashes."""
    return {line.lstrip("- \t").strip() for line in text.split("\n")} - {""}


def without_bullet(line: str) -> str:
    if bullet := match_bullet(line):
        return bullet[2] or ""
    return line


def loose_property(line: str) -> tuple[str, str] | None:
    """The trimmed key and value, also of `key :: value`, which only outl (Rust) takes for one."""
    if "::" not in line:
        return None
    key, separator, value = f"{bare(line)} ".partition(":: ")
    return (trim(key), trim(value)) if separator else None


def indent_of(line: str) -> str:
    """Invisible marks belong to the indent of a bullet or a property, and to the text otherwise."""
    rest = line.lstrip(SPACES)
    if rest and rest[0] in _INVISIBLE and (match_bullet(line) or match_property(line)):
        rest = line.lstrip(SPACES + _INVISIBLE)
    return line[: len(line) - len(rest)]


def column_of(line: str, tab: int = 2) -> int:
    indent = indent_of(line)
    width = len(indent) + indent.count("\t") * (tab - 1)
    if not indent.isascii():
        width -= sum(map(indent.count, _INVISIBLE))
    return width

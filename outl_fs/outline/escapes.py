"""The backslash that outl 0.13 puts before a line of text that would read as structure."""

from collections.abc import Callable, Iterator

from outl_fs.outline.dialect import FENCES, column_of, is_fence_end, loose_property
from outl_fs.system.text import WHITESPACE, trim


def escaped(text: str) -> str:
    """A block's text as its file has it. The number of lines stays the same."""
    if "\n" not in text and not text.lstrip(WHITESPACE).startswith((*FENCES, "\\")):
        return text
    lines = text.split("\n")
    for number, indent, rest in _outside_fences(lines):
        is_indented_fence = number > 0 and rest.startswith(FENCES) and _is_indented(indent)
        if _is_structure(rest, number) and not (is_indented_fence and not _is_property(rest)):
            lines[number] = f"{indent}\\{rest}"
    return "\n".join(lines)


def unescaped(text: str, is_known_line: Callable[[str], bool]) -> str:
    """A line that is known only with its backslash keeps it: outl 0.12 wrote that as it is."""
    if "\\" not in text:
        return text
    lines = text.split("\n")
    for number, indent, rest in _outside_fences(lines):
        if rest.startswith("\\") and _is_structure(rest[1:], number):
            plain = indent + rest[1:]
            if is_known_line(plain) or not is_known_line(lines[number]):
                lines[number] = plain
    return "\n".join(lines)


def is_escaped(line: str) -> bool:
    """Whether a line below a bullet is text, whatever follows its backslash."""
    rest = line.lstrip(WHITESPACE)
    return rest.startswith("\\") and _is_structure(rest[1:], 1)


def _is_structure(rest: str, number: int) -> bool:
    """Backslashes before it do not count. After the bullet, only a fence means anything."""
    bare = rest.lstrip("\\")
    if bare.startswith(FENCES):
        return True
    return number > 0 and (f"{bare} ".startswith("- ") or _is_property(bare) or _is_property(rest))


def _is_property(line: str) -> bool:
    pair = loose_property(line)
    return pair is not None and pair[0] != "" and not any(each in WHITESPACE for each in pair[0])


def _is_indented(line: str) -> bool:
    return column_of(line[: len(line) - len(line.lstrip(" \t"))]) >= 2


def _closes(line: str, fence: str) -> bool:
    return is_fence_end(trim(line), fence) and not _is_indented(line)


def _outside_fences(lines: list[str]) -> Iterator[tuple[int, str, str]]:
    """The number, indent and rest of each line that is no part of a closed fence."""
    last_end = {
        fence: max((at for at, line in enumerate(lines) if _closes(line, fence)), default=0)
        for fence in FENCES
    }
    open_fence = None
    for number, line in enumerate(lines):
        if open_fence:
            open_fence = None if _closes(line, open_fence) else open_fence
            continue
        rest = line.lstrip(WHITESPACE)
        may_open = number == 0 or not (_is_indented(line) or _is_property(rest))
        if may_open and last_end.get(rest[:3], 0) > number:
            open_fence = rest[:3]
        else:
            yield number, line[: len(line) - len(rest)], rest

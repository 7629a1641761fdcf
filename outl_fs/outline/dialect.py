"""Lines that outl's Markdown has no place for. An import keeps them, but reshapes them."""

import re
from collections.abc import Iterator

from outl_fs.system.text import split_lines, trim

_match_bullet = re.compile(r"( *)-( |$)").match


def _bullet_indent(line: str) -> int | None:
    match = _match_bullet(line)
    return len(match[1]) if match else None


def odd_lines(text: str) -> Iterator[tuple[int, str]]:
    """The number of each line that does not fit, and what is wrong with it."""
    lines = [line.expandtabs(2) for line in split_lines(text)]
    bullets = [_bullet_indent(line) for line in lines]
    step = min((indent for indent in bullets if indent), default=2)
    deepest, in_fence, in_header = 0, False, True
    for number, (line, indent) in enumerate(zip(lines, bullets, strict=True), 1):
        in_header = in_header and re.match(r"\S+::( |$)", line) is not None
        if indent is not None and not in_fence:
            if indent > deepest:
                yield number, "skips a level of indentation"
            deepest = indent + min(step, 4)
        elif trim(line) and not line.startswith(" ") and not in_header and not in_fence:
            yield number, "is neither a bullet nor indented under one"
        if re.match(r" *(- )?(```[^`]*|~~~.*)$", line):
            in_fence = not in_fence

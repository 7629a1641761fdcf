"""Matching each line of an untidy file with a line of a logged text, or with a logged property.

It does not parse: the sidecar says which blocks the file holds, whichever program read it.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from outl_fs.outline.dialect import (
    FENCES,
    bare,
    column_of,
    lines_of,
    loose_property,
    without_bullet,
)
from outl_fs.outline.front_matter import find_front_matter, known_front_matter
from outl_fs.outline.pages import FRONT_MATTER, KIND, SLUG
from outl_fs.outline.render import INDENT


class Listed(NamedTuple):
    id: str
    text: str
    properties: Collection[tuple[str, str]]  # All that it has ever had.


class _Expected(NamedTuple):
    line: str
    starts: Listed | None  # The block whose first line it is.
    is_optional: bool


def account_for(
    text: str, page: Listed, blocks: Sequence[Listed]
) -> dict[str, dict[str, str]] | None:
    """Each node's properties in the file. None unless it holds those blocks and nothing else."""
    lines, known = lines_of(text), known_front_matter(page.properties)
    yaml, length = find_front_matter(lines, known)
    if yaml in known and (found := _account_for_lines(lines[length:], page, blocks)):
        found[page.id][FRONT_MATTER] = yaml
        return found
    # outl 0.12 makes blocks of front matter.
    return _account_for_lines(lines, page, blocks)


def _account_for_lines(
    lines: list[str], page: Listed, blocks: Sequence[Listed]
) -> dict[str, dict[str, str]] | None:
    found: dict[str, dict[str, str]] = {node.id: {} for node in (page, *blocks)}
    pending = [*_expected_lines(blocks)][::-1]
    open_nodes = [(-1, page)]  # With their levels of indentation.
    for line in lines:
        if not bare(line):
            continue
        forms = [bare(line), bare(without_bullet(bare(line)))]
        forms += [form.removeprefix("\\") for form in forms]
        level = column_of(line) // len(INDENT)
        closes_fence = bare(line) in FENCES and level > open_nodes[-1][0]
        if pending and pending[-1].is_optional and not closes_fence:
            pending.pop()
        if pending and pending[-1].line in forms:
            if block := pending.pop().starts:
                while open_nodes[-1][0] >= level:
                    open_nodes.pop()
                open_nodes.append((level, block))
            continue
        owner = next(node for above, node in reversed(open_nodes) if above < level)
        pair = _logged_property(line, owner)
        if pair is None or (owner is page and pair[0] == FRONT_MATTER):
            return None
        if owner is not page or pair[0] not in (SLUG, KIND):
            found[owner.id][pair[0]] = pair[1]
    return found if all(each.is_optional for each in pending) else None


def _expected_lines(blocks: Sequence[Listed]) -> Iterator[_Expected]:
    for block in blocks:
        first, *rest = map(bare, block.text.split("\n"))
        yield _Expected(first, block, is_optional=False)
        for number, line in enumerate(rest, 1):
            if line:
                yield _Expected(line, None, number == len(rest) and line in FENCES)


def _logged_property(line: str, owner: Listed) -> tuple[str, str] | None:
    wanted = loose_property(line)
    matching = [pair for pair in owner.properties if (bare(pair[0]), bare(pair[1])) == wanted]
    return max(matching, key=lambda pair: (line.endswith(f":: {pair[1]}"), pair), default=None)

"""Finding blocks and pages by their text, whatever its case and Unicode form."""

import re
import unicodedata
from functools import cache
from itertools import islice
from typing import NamedTuple

from outl_fs.outline.model import page_id_of
from outl_fs.outline.pages import slug_of, title_of
from outl_fs.system.text import folded
from outl_fs.workspace.index.tables import Index, Patterns
from outl_fs.workspace.views import Page, page_view

# The patterns only pick candidates, so the start of a long query is enough.
_PATTERN_LENGTH = 100
# What a text may spell in another way (`ß` is `ss`), what JSON escapes, and LIKE's wildcards.
_NOT_FOR_LIKE = r'(?:ss+|[^ -~]|["\\%_])+'
_RAREST_FIRST = "zqxjkvbywgpfmuchdlrsnioate"
_SHORTEST_LIKE = 5
_MOST_SHARP_S = 3
_THIRD_FORMS = {"σ": "ς", "μ": "µ", "ss": "ẞ"}  # noqa: RUF001


class BlockHit(NamedTuple):
    id: str
    raw_text: str
    page: Page


def find_blocks(index: Index, query: str, limit: int) -> list[BlockHit]:
    """The earliest match first, then the shortest text, as in outl."""
    needle = folded(query)
    if not needle or not limit:
        return []

    @cache
    def page_above(node_id: str) -> Page | None:
        node = index.node(page_id_of(index, node_id) or "")
        return page_view(node) if node and slug_of(node) is not None else None

    hits = []
    for node in index.nodes_matching(_patterns(query), likely=min(2 * limit, 10_000)):
        if needle in folded(node.text) and (page := page_above(node.parent)):
            hits.append(BlockHit(node.id, node.text, page))
            if len(hits) == limit:
                break
    return hits


def _patterns(query: str) -> Patterns:
    """Folding every text would take seconds, so SQLite looks for the usual spellings first."""
    start = unicodedata.normalize("NFC", query)[:_PATTERN_LENGTH]
    like = re.sub(_NOT_FOR_LIKE, "%", f"%{start}%", flags=re.IGNORECASE | re.ASCII)
    needle = folded(start)
    spellings: dict[str, set[str]] = {}
    if start and like != f"%{start}%":
        for spelling in {start, *_with_sharp_s(needle)}:
            for form in ("NFC", "NFD"):
                spelled = unicodedata.normalize(form, spelling)
                spellings.setdefault(_quick_like(spelled), set()).update(_globs(spelled))
    return Patterns(needle, like, spellings)


def _with_sharp_s(needle: str) -> list[str]:
    """Each of the first few `ss` may be a `ß`, whatever the others are."""
    first, *parts = needle.split("ss", _MOST_SHARP_S)
    spellings = [first]
    for part in parts:
        spellings = [start + letters + part for start in spellings for letters in ("ss", "ß")]
    return [*spellings, needle.replace("ss", "ß")]


def _quick_like(spelling: str) -> str:
    """LIKE stops wherever its first letter occurs, so this one starts at a rare letter."""
    pattern = re.sub("[^ -~]|%", "_", spelling).lower()
    # What is left must still be long enough to rule most texts out.
    starts = [pattern.find(letter, 0, -_SHORTEST_LIKE + 1) for letter in _RAREST_FIRST]
    start = next((each for each in starts if each >= 0), 0)
    return f"%{pattern[start:]}%"


def _globs(spelling: str) -> list[str]:
    """One for each case of the first letter: GLOB is ten times slower if it starts with a set."""
    first, *others = map(_cases, spelling)
    rest = "".join(map(_one_of, others))
    return [f"*{_one_of(letter)}{rest}*" for letter in first]


def _cases(letter: str) -> str:
    forms = {letter, letter.lower(), letter.upper(), letter.casefold()}
    forms.add(_THIRD_FORMS.get(letter.casefold(), letter))
    return "".join(sorted(form for form in forms if len(form) == 1))


def _one_of(letters: str) -> str:
    return letters if len(letters) == 1 and letters not in "*?[" else f"[{letters}]"


def find_pages(index: Index, query: str, limit: int) -> list[Page]:
    """By title or slug. Titles that start with the query come first, and the shortest of those."""
    needle = folded(query)
    ranked = []
    for node in index.pages_matching(_patterns(query)):
        title = title_of(node)
        if needle in folded(title) or needle in folded(slug_of(node) or ""):
            rank = not folded(title).startswith(needle), len(title.encode()), title
            ranked.append((rank, node))
    ranked.sort(key=lambda each: each[0])
    # Of pages that share a slug, only one is shown.
    shown = (node for _, node in ranked if index.page(slug_of(node) or "") == node)
    return [page_view(node) for node in islice(shown, min(limit, len(ranked)))]

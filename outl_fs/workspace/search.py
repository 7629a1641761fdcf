"""Finding blocks and pages by their text, whatever its case and Unicode form."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

from outl_fs.oplog.ops import ROOT
from outl_fs.outline.pages import slug_of, title_of
from outl_fs.system.text import folded
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.views import Page, page_view

# The patterns only pick candidates, so the start of a long query is enough.
_PATTERN_LENGTH = 100
# What a text may spell in other characters, as `ß` and `ﬁ` do, and the wildcards of LIKE.
_NOT_FOR_LIKE = r"(?:s[st]+|f[fil]+|[^ -~]|[%_])+"
_THIRD_FORMS = {"σ": "ς", "μ": "µ"}  # noqa: RUF001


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
        node = index.node(node_id)
        while node and node.parent != ROOT:
            node = index.node(node.parent)
        return page_view(node) if node and slug_of(node) is not None else None

    start = needle[:_PATTERN_LENGTH]
    like = re.sub(_NOT_FOR_LIKE, "%", f"%{start}%")
    hits = []
    for block_id, parent, text in index.texts_holding(needle, like, _glob(start)):
        if page := page_above(parent):
            hits.append(BlockHit(block_id, text, page))
            if len(hits) == limit:
                break
    return hits


def _glob(needle: str) -> str:
    """For the letters outside ASCII, whose case SQLite's LIKE does not know."""
    pattern = "*"
    for letter in needle:
        has_one_form = unicodedata.normalize("NFD", letter) == letter
        if letter.isascii() or not letter.isalpha() or not has_one_form:
            pattern = pattern.removesuffix("*") + "*"
        elif letter.upper() == letter:
            pattern += letter
        else:
            pattern += f"[{letter}{letter.upper()}{_THIRD_FORMS.get(letter, '')}]"
    return pattern.removesuffix("*") + "*"


def find_pages(index: Index, query: str, limit: int) -> list[Page]:
    """By title or slug. Titles that start with the query come first, and the shortest of those."""
    needle = folded(query)
    ranked = []
    for node in index.pages():
        title = title_of(node)
        if needle in folded(title) or needle in folded(slug_of(node) or ""):
            rank = not folded(title).startswith(needle), len(title.encode()), title
            ranked.append((rank, node))
    ranked.sort(key=lambda each: each[0])
    return [page_view(node) for _, node in ranked[:limit]]

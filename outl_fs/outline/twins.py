"""The ids of imported blocks, and finding those that another device has written too.

An imported block's id comes from its page and its text, so devices that import one edit make one
block. A command gives a random id. If its line arrives in a file before its op arrives in a log,
and is imported, the page has that line twice. So it has if a line is imported again while its block
is in the trash, and that block comes back.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from outl_fs.oplog.ops import ROOT
from outl_fs.outline.model import Outline, ancestry
from outl_fs.outline.page_history import PageHistory, Wording
from outl_fs.system import ulid

# An id is this, two characters that count the live blocks known to have had the text, and a hash.
IMPORTED_PREFIX = "000TYPED"
_HASH_START = len(IMPORTED_PREFIX) + 2
_MOST_COUNTED = len(ulid.ALPHABET) ** 2 - 1


class ImportedIds:
    """Gives the ids of one import. Equal lines get different ones, as does a line typed again."""

    def __init__(self, outline: Outline, history: PageHistory) -> None:
        self._outline, self._history = outline, history
        self._tried: Counter[str] = Counter()
        self._known: dict[str, int] = {}
        self._used = {node[_HASH_START:] for node in history.blocks}

    def next_for(self, text: str) -> str:
        if text not in self._known:
            self._known[text] = len(_live_with(self._outline, self._history, text))
        start = IMPORTED_PREFIX + ulid.encode(min(self._known[text], _MOST_COUNTED))[-2:]
        if text:
            self._known[text] += 1
        while True:
            origin = json.dumps([self._history.page_id, text, self._tried[text]])
            self._tried[text] += 1
            digest = hashlib.sha256(origin.encode()).digest()
            ending = ulid.encode(int.from_bytes(digest[:10]))[_HASH_START:]
            if ending not in self._used and self._outline.node(start + ending) is None:
                return start + ending


def _live_with(outline: Outline, history: PageHistory, text: str) -> list[Wording]:
    """The blocks outside the trash that have had a text. Blank ones are never twins."""
    wordings = history.with_text(text) if text else []
    return [each for each in wordings if ancestry(outline, each.node)[-1] == ROOT]


def _is_import(history: PageHistory, wording: Wording) -> bool:
    """Whether this is the text that an import made the block with."""
    is_first = history.wordings(wording.node)[0] is wording
    return is_first and wording.node.startswith(IMPORTED_PREFIX)


def _count_known(node: str) -> int:
    high, low = map(ulid.ALPHABET.index, node[len(IMPORTED_PREFIX) : _HASH_START])
    return high * len(ulid.ALPHABET) + low


class Twins(NamedTuple):
    """Two live blocks that are one line."""

    extra: str
    kept: str
    text: str  # The newer of their texts.


def find_twins(outline: Outline, history: PageHistory) -> Iterator[Twins]:
    imported = [node for node in history.blocks if node.startswith(IMPORTED_PREFIX)]
    texts = {each.text for node in imported for each in history.wordings(node)[:1]} - {""}
    settled: set[str] = set()
    for text in sorted(text for text in texts if len(history.with_text(text)) > 1):
        for copy, original in _pairs(history, _live_with(outline, history, text)):
            # Every device must give up the same one of two imports.
            kept, extra = original.node, copy.node
            if kept.startswith(IMPORTED_PREFIX):
                kept, extra = sorted((kept, extra))
            if settled.isdisjoint((kept, extra)) and (
                twins := _twins(outline, history, extra, kept)
            ):
                settled.update((kept, extra))
                yield twins


def _pairs(history: PageHistory, alike: list[Wording]) -> Iterator[tuple[Wording, Wording]]:
    """Each import that more blocks came before than its importer knew of, with one of those."""
    others = [each for each in alike if not _is_import(history, each)]
    copies = [each for each in alike if _is_import(history, each)]
    kept: list[Wording] = []
    for copy in sorted(copies, key=lambda each: each.node):
        earlier = [each for each in others if _came_unseen(history, each, copy)]
        known = _count_known(copy.node)
        if known < min(len(earlier) + len(kept), _MOST_COUNTED):
            yield copy, [*earlier, *kept][known]
        else:
            kept.append(copy)


def _came_unseen(history: PageHistory, original: Wording, copy: Wording) -> bool:
    """False for a block that was added after the import, which is a line of its own."""
    if original.ops[0].stamp < copy.ops[-1].stamp:
        return True
    is_edit = history.wordings(original.node)[0] is not original
    return is_edit and original.ops[0].actor != copy.ops[0].actor


def _twins(outline: Outline, history: PageHistory, extra: str, kept: str) -> Twins | None:
    """None if each has been given a text of its own since, or if one was put under the other."""
    first, second = outline.node(extra), outline.node(kept)
    if not first or not second or extra in ancestry(outline, kept):
        return None
    if history.of(kept).had_text(first.text):
        return Twins(extra, kept, second.text)
    if history.of(extra).had_text(second.text):
        return Twins(extra, kept, first.text)
    return None

"""The ids of imported blocks, and finding those that another device has written too.

An imported block's id comes from its page and its text, so devices that import one edit make one
block. A command gives a random id. If its line arrives in a file before its op arrives in a log,
and is imported, the page has that line twice.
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

# An id is this, two characters that count the blocks known to have had the text, and a hash.
IMPORTED_PREFIX = "000TYPED"
_HASH_START = len(IMPORTED_PREFIX) + 2
_MOST_COUNTED = len(ulid.ALPHABET) ** 2 - 1


class ImportedIds:
    """Gives the ids of one import. Equal lines get different ones, as does a line typed again."""

    def __init__(self, outline: Outline, history: PageHistory) -> None:
        self._outline, self._history = outline, history
        self._tried: Counter[str] = Counter()
        self._starts: dict[str, str] = {}
        self._used = {node[_HASH_START:] for node in history.blocks}

    def next_for(self, text: str) -> str:
        if text not in self._starts:
            known = min(len(_not_imported_as(self._history, text)), _MOST_COUNTED)
            self._starts[text] = IMPORTED_PREFIX + ulid.encode(known)[-2:]
        while True:
            origin = json.dumps([self._history.page_id, text, self._tried[text]])
            self._tried[text] += 1
            digest = hashlib.sha256(origin.encode()).digest()
            ending = ulid.encode(int.from_bytes(digest[:10]))[_HASH_START:]
            if ending not in self._used and not self._outline.node(self._starts[text] + ending):
                return self._starts[text] + ending


def _is_import(history: PageHistory, wording: Wording) -> bool:
    """Whether this is the text that an import made the block with."""
    is_first = history.wordings(wording.node)[0] is wording
    return is_first and wording.node.startswith(IMPORTED_PREFIX)


def _not_imported_as(history: PageHistory, text: str) -> list[Wording]:
    return [each for each in history.with_text(text) if not _is_import(history, each)]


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
    for text in sorted(texts):
        for copy, original in _pairs(history, text):
            # Every device must give up the same one of two imports.
            kept, extra = original.node, copy.node
            if kept.startswith(IMPORTED_PREFIX):
                kept, extra = sorted((kept, extra))
            if settled.isdisjoint((kept, extra)) and (
                twins := _twins(outline, history, extra, kept)
            ):
                settled.update((kept, extra))
                yield twins


def _pairs(history: PageHistory, text: str) -> Iterator[tuple[Wording, Wording]]:
    """Each import of a text, with a block that had that text although the importer did not know."""
    others = _not_imported_as(history, text)
    copies = [each for each in history.with_text(text) if _is_import(history, each)]
    claimed = 0
    for copy in sorted(copies, key=lambda each: each.node) if others else ():
        claimed = max(claimed, _count_known(copy.node))
        if claimed < len(others) and _came_unseen(history, others[claimed], copy):
            yield copy, others[claimed]
            claimed += 1
    # Two importers that knew different numbers of blocks with the text.
    first: dict[str, Wording] = {}
    for copy in copies:
        original = first.setdefault(copy.node[_HASH_START:], copy)
        if original is not copy:
            yield copy, original


def _came_unseen(history: PageHistory, original: Wording, copy: Wording) -> bool:
    """False for a block that was added after the import, which is a line of its own."""
    if original.ops[0].stamp < copy.ops[-1].stamp:
        return True
    is_edit = history.wordings(original.node)[0] is not original
    return is_edit and original.ops[0].actor != copy.ops[0].actor


def _twins(outline: Outline, history: PageHistory, extra: str, kept: str) -> Twins | None:
    """None if either was deleted, or if each has been given a text of its own since."""
    lines = ancestry(outline, extra), ancestry(outline, kept)
    first, second = outline.node(extra), outline.node(kept)
    if not first or not second or any(line[-1] != ROOT for line in lines) or extra in lines[1]:
        return None
    if history.of(kept).had_text(first.text):
        return Twins(extra, kept, second.text)
    if history.of(extra).had_text(second.text):
        return Twins(extra, kept, first.text)
    return None

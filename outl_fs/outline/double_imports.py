"""The ids of imported blocks, and finding those that repeat a block their importer did not know.

An imported block's id comes from its page, its parent and its text, so devices that import one edit
make one block. A command gives a random id. If its line arrives in a file before its op arrives in
a log, and is imported, the page has that line twice. So it has if a line is imported again while
its block is in the trash, and that block comes back.
"""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from outl_fs.oplog.ops import ROOT
from outl_fs.outline.model import Node, Outline, ancestry
from outl_fs.outline.page_history import PageHistory, Wording
from outl_fs.system import ulid

# An id is this, two characters that count the equal lines known under that parent, and a hash.
IMPORTED_PREFIX = "000TYPED"
_HASH_START = len(IMPORTED_PREFIX) + 2
_MOST_COUNTED = len(ulid.ALPHABET) ** 2 - 1


class ImportedIds:
    """Gives the ids of one import. Equal lines get different ones, as does a line typed again."""

    def __init__(self, outline: Outline, history: PageHistory) -> None:
        self._outline, self._history = outline, history
        self._tried: Counter[tuple[str, str]] = Counter()
        self._known: dict[str, Counter[str]] = {}  # By text, and then by parent.
        self._used = {node[_HASH_START:] for node in history.blocks}

    def next_for(self, parent: str, text: str) -> str:
        if text not in self._known:
            alike = _live_by_parent(self._outline, self._history, text)
            self._known[text] = Counter({above: len(each) for above, each in alike.items()})
        known = self._known[text]
        start = IMPORTED_PREFIX + ulid.encode(min(known[parent], _MOST_COUNTED))[-2:]
        if text:
            known[parent] += 1
        while True:
            line = json.dumps([self._history.page_id, parent, text, self._tried[parent, text]])
            self._tried[parent, text] += 1
            digest = hashlib.sha256(line.encode()).digest()
            ending = ulid.encode(int.from_bytes(digest[:10]))[_HASH_START:]
            if ending not in self._used and self._outline.node(start + ending) is None:
                return start + ending


def _live_by_parent(outline: Outline, history: PageHistory, text: str) -> dict[str, list[Wording]]:
    """The blocks outside the trash that have had a text, under each parent that they have had."""
    found = defaultdict(list)
    for wording in history.with_text(text) if text else ():
        if ancestry(outline, wording.node)[-1] == ROOT:
            for parent in {op.target for op in history.placings(wording.node)}:
                found[parent].append(wording)
    return found


class DoubleImport(NamedTuple):
    """Two live blocks that are one line."""

    extra: str
    kept: str
    text: str  # The newer of their texts.


def find_double_imports(outline: Outline, history: PageHistory) -> Iterator[DoubleImport]:
    imported = [node for node in history.blocks if node.startswith(IMPORTED_PREFIX)]
    texts = {each.text for node in imported for each in history.wordings(node)[:1]}
    settled: set[str] = set()
    for text in sorted(text for text in texts if len(history.with_text(text)) > 1):
        for parent, alike in sorted(_live_by_parent(outline, history, text).items()):
            for copy, original in _pairs(history, parent, alike):
                # Every device must give up the same one of two imports.
                kept, extra = original.node, copy.node
                if kept.startswith(IMPORTED_PREFIX):
                    kept, extra = sorted((kept, extra))
                if extra in ancestry(outline, kept) or not settled.isdisjoint((kept, extra)):
                    continue
                first, second = outline.node(extra), outline.node(kept)
                if first and second and (double := as_one_line(history, first, second)):
                    settled.update((kept, extra))
                    yield double


def _pairs(
    history: PageHistory, parent: str, alike: list[Wording]
) -> Iterator[tuple[Wording, Wording]]:
    """Pair an imported block with an equal one that its importer had not received."""
    copies, others = [], []
    for wording in alike:
        is_first = history.wordings(wording.node)[0] is wording
        is_made_here = history.placings(wording.node)[0].target == parent
        if wording.node.startswith(IMPORTED_PREFIX) and is_first and is_made_here:
            copies.append(wording)
        else:
            others.append(wording)
    kept: list[Wording] = []
    for copy in sorted(copies, key=lambda each: each.node):
        earlier = [each for each in others if _came_before(history, parent, each, copy)]
        high, low = map(ulid.ALPHABET.index, copy.node[len(IMPORTED_PREFIX) : _HASH_START])
        known = high * len(ulid.ALPHABET) + low
        if known < min(len(earlier) + len(kept), _MOST_COUNTED):
            yield copy, [*earlier, *kept][known]
        else:
            kept.append(copy)


def _came_before(history: PageHistory, parent: str, original: Wording, copy: Wording) -> bool:
    """False for a block that was added or moved there after the import: it is a line of its own."""
    imported = copy.ops[-1].stamp
    if all(op.target != parent or op.stamp > imported for op in history.placings(original.node)):
        return False
    # Another device may have taken the same line for an edit of a block, a little later.
    return original.ops[0].stamp < imported or original.ops[0].actor != copy.ops[0].actor


def as_one_line(history: PageHistory, extra: Node, kept: Node) -> DoubleImport | None:
    """None if each block has a text, or a value of some property, that the other never had."""
    shared = extra.properties.keys() & kept.properties.keys()
    if any(extra.properties[key] != kept.properties[key] for key in shared):
        return None
    if extra.text == kept.text or (extra.text and history.of(kept.id).had_text(extra.text)):
        return DoubleImport(extra.id, kept.id, kept.text)
    if kept.text and history.of(extra.id).had_text(kept.text):
        return DoubleImport(extra.id, kept.id, extra.text)
    return None

"""The ids of imported blocks, and finding those that repeat a block their importer did not know.

An imported block's id comes from its page, its parent and its text, so devices that import one edit
make one block. A command gives a random id. If its line arrives in a file before its op arrives in
a log, and is imported, the page has that line twice. So it has if a line is imported again while
its block is in the trash, and that block comes back.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from outl_fs.oplog.ops import EDIT
from outl_fs.outline.changes import is_unaware_import, written_ms
from outl_fs.outline.model import Node, Outline, ancestry, is_live
from outl_fs.outline.page_history import PageHistory, Wording
from outl_fs.system import ulid

# An id is this, two characters that count the equal lines known under that parent, and a hash.
IMPORTED_PREFIX = "000TYPED"
_HASH_START = len(IMPORTED_PREFIX) + 2
_MOST_COUNTED = len(ulid.ALPHABET) ** 2 - 1


def imported_id(known: int, *parts: str | int) -> str:
    count = ulid.encode(min(known, _MOST_COUNTED))[-2:]
    return IMPORTED_PREFIX + count + ulid.derived(*parts)[_HASH_START:]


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
        known = self._known[text][parent]
        if text:
            self._known[text][parent] += 1
        while True:
            node_id = imported_id(
                known, self._history.page_id, parent, text, self._tried[parent, text]
            )
            self._tried[parent, text] += 1
            if node_id[_HASH_START:] not in self._used and self._outline.node(node_id) is None:
                return node_id


def _live_by_parent(outline: Outline, history: PageHistory, text: str) -> dict[str, list[Wording]]:
    """The blocks outside the trash that have had a text, under each parent that they have had."""
    found = defaultdict(list)
    for wording in history.with_text(text) if text else ():
        if is_live(outline, wording.node):
            for parent in {op.target for op in history.placings(wording.node)}:
                found[parent].append(wording)
    return found


class DoubleImport(NamedTuple):
    """Two live blocks that are one line."""

    extra: str
    kept: str
    text: str  # The newer of their texts.


def find_double_imports(outline: Outline, history: PageHistory) -> Iterator[DoubleImport]:
    imported = {op.node for op in history.ops if op.kind == EDIT and is_unaware_import(op)}
    imported.update(node for node in history.blocks if node.startswith(IMPORTED_PREFIX))
    texts = {each.text for node in imported for each in history.wordings(node)}
    settled: set[str] = set()
    for text in sorted(text for text in texts if len(history.with_text(text)) > 1):
        for parent, alike in sorted(_live_by_parent(outline, history, text).items()):
            for pair in (*_pairs(history, parent, alike), *_edited_alike(history, parent, alike)):
                # Every device must give up the same one: an import, or else the later id.
                kept, extra = sorted(
                    (each.node for each in pair),
                    key=lambda node: (node.startswith(IMPORTED_PREFIX), node),
                )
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
    """False for a block that was added or moved there with or after the import."""
    made = original.ops[0]
    if any(op.actor == made.actor and written_ms(op) <= written_ms(made) for op in copy.ops):
        return False  # Its writer knew both, whenever another device imported the same edit.
    imported = written_ms(copy.ops[-1])
    placings = history.placings(original.node)
    was_there = any(op.target == parent and written_ms(op) < imported for op in placings)
    return was_there and written_ms(made) < imported


def _edited_alike(
    history: PageHistory, parent: str, alike: list[Wording]
) -> Iterator[tuple[Wording, Wording]]:
    """Pair a block that an import edited to this text with one that it did not know to have it."""
    for edited in alike:
        own = history.wordings(edited.node)
        if own[0] is edited or not all(map(is_unaware_import, edited.ops)):
            continue
        before = {each.text for each in own} - {edited.text}
        for other in alike:
            # Two equal tasks, of which each device ticked one, are still two.
            was_equal = any(each.text in before for each in history.wordings(other.node))
            if (
                other is not edited
                and not was_equal
                and _came_before(history, parent, other, edited)
            ):
                yield edited, other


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

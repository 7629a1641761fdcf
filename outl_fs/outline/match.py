"""Deciding which blocks of an edited file are blocks that existed before, so ids survive."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Protocol

from outl_fs.outline.sidecar import content_hash

SIMILAR_ABOVE = 0.8
LONGEST_COMPARED = 4096
NEARBY = 2
# How far apart two blocks may be when no recognised block stands between them.
_NEARBY_IN_GAP = 25


class Outlined(Protocol):
    @property
    def depth(self) -> int: ...

    @property
    def text(self) -> str: ...


def parents_of(blocks: Iterable[Outlined]) -> list[int | None]:
    """The index of each block's parent; None at the top."""
    parents: list[int | None] = []
    above: list[tuple[int, int]] = []
    for index, block in enumerate(blocks):
        while above and above[-1][0] >= block.depth:
            above.pop()
        parents.append(above[-1][1] if above else None)
        above.append((block.depth, index))
    return parents


def common_subsequence(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Index pairs of a longest run of items that both hold in one order."""
    if not old or not new or old == new:
        return [(index, index) for index in range(min(len(old), len(new)))]
    # Imported late, here and below: it takes 15 ms, and most pages need no comparing.
    from rapidfuzz.distance import LCSseq

    numbers: dict[Hashable, int] = {}
    left = [numbers.setdefault(key, len(numbers)) for key in old]
    right = [numbers.setdefault(key, len(numbers)) for key in new]
    pairs = []
    for run in LCSseq.editops(left, right).as_matching_blocks():
        for step in range(run.size):
            pairs.append((run.a + step, run.b + step))
    return pairs


class Matcher:
    """Each method pairs more blocks, on weaker evidence than the one before it."""

    def __init__(self, old: Sequence[Outlined], new: Sequence[Outlined]) -> None:
        self._old, self._new = old, new
        self.pairs: dict[int, int] = {}  # Index in `new` to index in `old`.
        self._closed: set[int] = set()
        self._withheld: set[int] = set()

    def _unpaired(self) -> tuple[list[int], list[int]]:
        taken = set(self.pairs.values()) | self._withheld
        return (
            [index for index in range(len(self._old)) if index not in taken],
            [index for index in range(len(self._new)) if self.is_open(index)],
        )

    def is_open(self, new: int) -> bool:
        return new not in self.pairs and new not in self._closed

    def settle(self, new: int, old: int | None) -> None:
        """Take note of a block that was recognised some other way, as an old one or another."""
        if old is None:
            self._closed.add(new)
        else:
            self.pairs[new] = old

    def withhold(self, old: Iterable[int]) -> None:
        """Pair nothing more with these old blocks."""
        self._withheld.update(old)

    def pair_equal(self) -> None:
        """Pair equal texts: under equal ancestors, then anywhere, then ignoring whitespace."""
        paths: dict[tuple[int | None, str], int] = {}
        old_keys = _keys(self._old, paths)
        new_keys = _keys(self._new, paths)
        for old_key, new_key in zip(old_keys, new_keys, strict=True):
            old, new = self._unpaired()
            for left, right in common_subsequence(
                [old_key[i] for i in old], [new_key[i] for i in new]
            ):
                self.pairs[new[right]] = old[left]
            old, new = self._unpaired()
            waiting: dict[Hashable, deque[int]] = defaultdict(deque)
            for index in old:
                waiting[old_key[index]].append(index)
            for index in new:
                if waiting[new_key[index]]:
                    self.pairs[index] = waiting[new_key[index]].popleft()

    def pair_similar(self, old_texts: Mapping[int, str]) -> None:
        """Nearby blocks with nearly the same text, the closest pair first."""
        nearby = self._nearby()
        if not nearby:
            return
        from rapidfuzz.distance import Levenshtein

        scored = []
        for old, new in nearby:
            texts = old_texts[old], self._new[new].text
            if max(map(len, texts)) <= LONGEST_COMPARED:
                score = Levenshtein.normalized_similarity(*texts)
                if score > SIMILAR_ABOVE:
                    scored.append((-score, abs(old - new), old, new))
        taken = set()
        for _, _, old, new in sorted(scored):
            if old not in taken and new not in self.pairs:
                taken.add(old)
                self.pairs[new] = old

    def _nearby(self) -> set[tuple[int, int]]:
        """The pairs of unpaired old and new blocks that are close enough to compare."""
        old, new = self._unpaired()
        if not old or not new:
            return set()
        free = set(old)
        nearby: set[tuple[int, int]] = set()
        shift = 0
        for index in range(len(self._new)):
            if index in self.pairs:
                shift = self.pairs[index] - index
            elif self.is_open(index):
                # Measured from the last recognised block too: insertions above shift everything.
                for centre in (index, index + shift):
                    places = range(centre - NEARBY, centre + NEARBY + 1)
                    nearby.update((place, index) for place in places if place in free)
        return nearby | self._sharing_a_gap(free)

    def _sharing_a_gap(self, free: set[int]) -> set[tuple[int, int]]:
        """The pairs of unpaired blocks that follow the same paired block, or start the page."""

        def gap_from(start: int) -> range:
            end = start
            while end in free:
                end += 1
            return range(start, end)

        found: set[tuple[int, int]] = set()
        gap, rank = gap_from(0), 0
        for index in range(len(self._new)):
            if index in self.pairs:
                gap, rank = gap_from(self.pairs[index] + 1), 0
            elif self.is_open(index):
                window = gap[max(rank - _NEARBY_IN_GAP, 0) : rank + _NEARBY_IN_GAP]
                found.update((place, index) for place in window)
                rank += 1
        return found

    def pair_in_place(self) -> None:
        """Blocks that were retyped where they stood, if the page has as many as it had."""
        old, new = map(set, self._unpaired())
        paired = set(self.pairs.values())
        olds = [index for index in range(len(self._old)) if index in old or index in paired]
        news = [index for index in range(len(self._new)) if index not in self._closed]
        if len(olds) != len(news):
            return
        old_parents, new_parents = parents_of(self._old), parents_of(self._new)
        for was, index in zip(olds, news, strict=True):
            if was not in old or index not in new:
                continue
            parent = new_parents[index]
            if parent is None:
                has_same_parent = old_parents[was] is None
            else:
                has_same_parent = parent in self.pairs and self.pairs[parent] == old_parents[was]
            if has_same_parent:
                self.pairs[index] = was


def _keys(
    blocks: Sequence[Outlined], paths: dict[tuple[int | None, str], int]
) -> list[Sequence[Hashable]]:
    """Three keys for each block, strictest first: its path of texts, its text, and its hash.

    `paths` gives each distinct path a number, and is shared by the two sides.
    """
    lineage: list[int] = []
    for block, parent in zip(blocks, parents_of(blocks), strict=True):
        parent_path = None if parent is None else lineage[parent]
        lineage.append(paths.setdefault((parent_path, block.text), len(paths)))
    texts = [block.text for block in blocks]
    return [lineage, texts, [content_hash(text) for text in texts]]

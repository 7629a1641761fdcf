"""Deciding which blocks of an edited file are blocks that existed before, so ids survive."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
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
    from rapidfuzz.distance import LCSseq

    numbers: dict[Hashable, int] = {}
    left, right = ([numbers.setdefault(key, len(numbers)) for key in keys] for keys in (old, new))
    runs = LCSseq.editops(left, right).as_matching_blocks()
    return [(run.a + step, run.b + step) for run in runs for step in range(run.size)]


class Matcher:
    """Each method pairs more blocks, on weaker evidence than the one before it."""

    def __init__(self, old: Sequence[Outlined], new: Sequence[Outlined]) -> None:
        self._old, self._new = old, new
        self.pairs: dict[int, int] = {}  # Index in `new` to index in `old`.
        self._closed: set[int] = set()

    def _unpaired(self) -> tuple[list[int], list[int]]:
        taken = set(self.pairs.values())
        return (
            [index for index in range(len(self._old)) if index not in taken],
            [index for index in range(len(self._new)) if self.is_open(index)],
        )

    def is_open(self, new: int) -> bool:
        return new not in self.pairs and new not in self._closed

    def close(self, new: int) -> None:
        """Leave out a block that has been recognised some other way."""
        self._closed.add(new)

    def pair_equal(self) -> None:
        """Equal text: under equal ancestors, then anywhere, then whatever its whitespace."""
        paths: dict[tuple[int | None, str], int] = {}
        old_keys, new_keys = (_keys(blocks, paths) for blocks in (self._old, self._new))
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

    def pair_aliases(self, aliases: Sequence[Iterable[str]]) -> None:
        """Text equal to another that an old block is known by. Only those needed are read."""
        old, new = self._unpaired()
        waiting: dict[str, deque[int]] = defaultdict(deque)
        for index in new:
            waiting[self._new[index].text].append(index)
        for index in old if new else ():
            if text := next((text for text in aliases[index] if text and waiting[text]), None):
                self.pairs[waiting[text].popleft()] = index

    def pair_similar(self) -> None:
        """Nearby blocks with nearly the same text, the closest pair first."""
        nearby = self._nearby()
        if not nearby:
            return
        from rapidfuzz.distance import Levenshtein

        scored = []
        for old, new in nearby:
            texts = self._old[old].text, self._new[new].text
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
        old, new = self._unpaired()
        free = set(old)
        nearby: set[tuple[int, int]] = set()
        shift = 0
        for index in range(len(self._new) if old and new else 0):
            if index in self.pairs:
                shift = self.pairs[index] - index
            elif self.is_open(index):
                # Measured from the last recognised block too: insertions above shift everything.
                for centre in (index, index + shift):
                    places = range(centre - NEARBY, centre + NEARBY + 1)
                    nearby.update((place, index) for place in places if place in free)
        return nearby | self._sharing_a_gap(old, new)

    def _sharing_a_gap(self, old: list[int], new: list[int]) -> set[tuple[int, int]]:
        free = set(old)
        found: set[tuple[int, int]] = set()
        gap: list[int] = []
        rank = 0
        for index in range(-1, len(self._new) if old and new else -1):
            if index < 0 or index in self.pairs:
                start = end = self.pairs.get(index, -1) + 1
                while end in free:
                    end += 1
                gap, rank = list(range(start, end)), 0
            elif self.is_open(index):
                window = gap[max(rank - _NEARBY_IN_GAP, 0) : rank + _NEARBY_IN_GAP]
                found.update((place, index) for place in window)
                rank += 1
        return found

    def pair_in_place(self) -> None:
        """Blocks that were retyped where they stood, if the page has as many as it had."""
        if len(self._old) != len(self._new):
            return
        old, new = self._unpaired()
        old_parents, new_parents = parents_of(self._old), parents_of(self._new)
        for index in sorted(set(old) & set(new)):
            parent = new_parents[index]
            if old_parents[index] == (None if parent is None else self.pairs.get(parent, -1)):
                self.pairs[index] = index


def _keys(
    blocks: Sequence[Outlined], paths: dict[tuple[int | None, str], int]
) -> list[Sequence[Hashable]]:
    """Three ways to name each block, from the strictest to the loosest."""
    lineage: list[int] = []
    for block, parent in zip(blocks, parents_of(blocks), strict=True):
        path = None if parent is None else lineage[parent], block.text
        lineage.append(paths.setdefault(path, len(paths)))
    texts = [block.text for block in blocks]
    return [lineage, texts, [content_hash(text) for text in texts]]

"""Which updates of a text were written knowing which others."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from outl_fs.outline.text import SETTLEMENT_TAG, read_text
from outl_fs.outline.updates import Character, Parts, Span, encode_deletions, parts_of


class Causality:
    """An update knows those whose characters it deletes or types next to, and all they know."""

    def __init__(self, updates: Iterable[bytes]) -> None:
        """Give them oldest first. Repeats, and those that cannot be decoded, are left out."""
        self._parts: dict[bytes, Parts] = {}
        self._starts: dict[int, list[tuple[int, bytes]]] = defaultdict(list)
        for update in dict.fromkeys(updates):
            if parts := parts_of(update):
                self._parts[update] = parts
                for client, clock in parts.starts:
                    self._starts[client].append((clock, update))
        for starts in self._starts.values():
            starts.sort()
        self._parents = {update: self._find_parents(update) for update in self._parts}

    @property
    def updates(self) -> list[bytes]:
        return list(self._parts)

    def _find_parents(self, update: bytes) -> set[bytes]:
        parts = self._parts[update]
        named = [Character(client, clock - 1) for client, clock in parts.starts]
        named += [Character(span.client, span.end - 1) for span in parts.deleted]
        parents: set[bytes] = set()
        for client, clock in (*named, *parts.neighbours):
            starts = self._starts.get(client, [])
            if count := bisect_right(starts, clock, key=lambda start: start[0]):
                # A damaged update and the true one start alike, and are known together.
                nearest = starts[count - 1][0]
                parents.update(each for start, each in starts[:count] if start == nearest)
        return parents - {update}

    def known_to(self, updates: Iterable[bytes]) -> set[bytes]:
        """These updates, and all that they know."""
        known = set(updates)
        pending = list(known)
        while pending:
            new = self._parents[pending.pop()] - known
            known |= new
            pending += new
        return known

    def latest(self, among: Collection[bytes]) -> list[bytes]:
        """Those that none of the others knows."""
        parents: set[bytes] = set()
        for update in among:
            parents |= self._parents[update]
        known = self.known_to(parents)
        candidates = [update for update in among if update not in known]
        for update in list(candidates):
            if any(self._repeats_deletion(other, update) for other in candidates):
                candidates.remove(update)
        return candidates

    def _repeats_deletion(self, later: bytes, earlier: bytes) -> bool:
        """An update that only deletes has no character by which another could name it."""
        if later == earlier or self._parts[earlier].starts:
            return False
        deleted = self._parts[later].deleted
        together = [*deleted, *self._parts[earlier].deleted]
        return encode_deletions(together) == encode_deletions(deleted)

    def is_settlement(self, update: bytes) -> bool:
        """Whether it was written to settle a conflict, and so holds nothing newly typed."""
        parts = self._parts[update]
        if len(parts.starts) != 1 or parts.starts[0].clock:
            return False
        own = [span for span in parts.deleted if span.client == parts.starts[0].client]
        return [span.end - span.start for span in own] == [len(SETTLEMENT_TAG)]

    def typed(self, among: Collection[bytes]) -> list[bytes]:
        """Oldest first, those of these updates that are no settlement."""
        return [each for each in self._parts if each in among and not self.is_settlement(each)]

    def in_order(self, updates: Collection[bytes]) -> list[bytes]:
        return [update for update in self._parts if update in updates]

    def text_of(self, updates: Collection[bytes]) -> str:
        return read_text(self.in_order(updates))[0]


def spans_outside(clocks: dict[int, int], update: bytes) -> Iterator[Span]:
    """All the characters of a document, except those that this update typed."""
    parts = parts_of(update)
    own = {start.client for start in parts.starts} if parts else set()
    for client, end in clocks.items():
        if client not in own:
            yield Span(client, 0, end)

"""Keeping a history within its budget."""

from collections.abc import Collection, Iterator
from itertools import groupby

from outl_fs.history.model import Event, Gap
from outl_fs.history.store import HistoryStore
from outl_fs.system.times import DAY

SAFE_SECONDS = 7 * DAY
_BYTES_PER_ROW = 400


class Budget:
    """Room for new contents during one scan.

    Nothing recent is given up for something newer, so a flood of changes cannot push out the
    versions from before it. Only text may take the place of other files.
    """

    def __init__(self, history: HistoryStore, limit: int, accepted: Collection[str], now: float):
        self._history, self._accepted, self._now = history, accepted, now
        self._room = limit - history.bytes_used()
        self._old: Iterator[bytes] | None = None
        self._not_text: Iterator[bytes] | None = None

    def take(self, size: int, *, is_text: bool) -> bool:
        size += _BYTES_PER_ROW
        if size > self._room:
            if self._old is None or self._not_text is None:
                self._old, self._not_text = map(iter, self._dispensable())
            self._evict(self._old, size)
            if is_text:
                self._evict(self._not_text, size)
        if size > self._room:
            return False
        self._room -= size
        return True

    def _evict(self, hashes: Iterator[bytes], size: int) -> None:
        execute = self._history.database.execute
        while size > self._room and (digest := next(hashes, None)):
            row = execute("SELECT length(data) FROM contents WHERE hash = ?", (digest,)).fetchone()
            if row and not self._is_in_new_use(digest):
                self._room += row[0]
                execute("DELETE FROM contents WHERE hash = ?", (digest,))
                current = "latest IN (SELECT id FROM versions WHERE hash = ?)"
                execute(f"UPDATE files SET gap = ? WHERE {current}", (Gap.NO_ROOM, digest))

    def _is_in_new_use(self, digest: bytes) -> bool:
        return (
            next(self._history.versions("hash = ? AND at = ?", digest, self._now), None) is not None
        )

    def _dispensable(self) -> tuple[list[bytes], list[bytes]]:
        """Contents that were replaced over a week ago, and those that are no text. Oldest first."""
        history = self._history
        needed = _needed_versions(history, self._accepted)
        replaced_at: dict[bytes, float] = {}
        texts, protected = set(), set()
        for _, group in groupby(history.versions("1 ORDER BY file, id"), lambda each: each.file):
            versions = list(group)
            for version, successor in zip(versions, [*versions[1:], None], strict=True):
                if version.hash is None:
                    continue
                until = successor.at if successor else float("inf")
                replaced_at[version.hash] = max(replaced_at.get(version.hash, 0), until)
                is_last_of_deleted = successor is not None and successor.event is Event.DELETED
                # What this scan replaces may yet turn out to be lost.
                is_unjudged = until == self._now
                if version.id in needed or is_last_of_deleted or is_unjudged:
                    protected.add(version.hash)
                if version.is_text:
                    texts.add(version.hash)
        free = sorted(replaced_at.keys() - protected, key=lambda digest: replaced_at[digest])
        old = [digest for digest in free if self._now - replaced_at[digest] > SAFE_SECONDS]
        return old, [digest for digest in free if digest not in texts]


def _needed_versions(history: HistoryStore, accepted: Collection[str]) -> set[int]:
    """What the losses that stand, or may yet, would be undone from."""
    needed: set[int] = set()
    for loss in history.losses():
        if loss.key not in accepted:
            needed.update(each.id for each in (loss.good, loss.bad, loss.base) if each)
    return needed

"""Letting versions go: with age, to stay within the budget, and when their owner says so."""

import os
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby, pairwise

from outl_fs.history.model import Event, File, Gap, Version
from outl_fs.history.noticing import ADDING_UP_SECONDS, STRANDED_SECONDS
from outl_fs.history.store import HistoryStore
from outl_fs.system.times import DAY

DELETED_SECONDS = 90 * DAY
SAFE_SECONDS = 7 * DAY
# From how long ago a version was replaced, to how close together versions may then be.
_SPACINGS = ((365 * DAY, 30 * DAY), (90 * DAY, 7 * DAY), (14 * DAY, DAY), (2 * DAY, 3600))
_BYTES_PER_ROW = 400


def needed_versions(history: HistoryStore, accepted: Collection[str]) -> set[int]:
    """What the losses that stand, or may yet, would be undone from."""
    needed: set[int] = set()
    for loss in history.losses():
        if loss.key not in accepted:
            needed.update(each.id for each in (loss.good, loss.bad, loss.base) if each)
    return needed


def thin(history: HistoryStore, accepted: Collection[str], now: float) -> None:
    """Does its work once a day."""
    last = history.recall("thinned_at")
    if last is not None and 0 <= now - last < DAY:
        return
    history.remember("thinned_at", now)
    if last is None:
        return
    execute = history.database.execute
    execute("DELETE FROM vacated WHERE at < ?", (now - STRANDED_SECONDS,))
    execute("DELETE FROM losses WHERE NOT is_raised AND at < ?", (now - ADDING_UP_SECONDS,))
    execute("DELETE FROM losses WHERE salvaged_by NOT NULL AND at < ?", (now - DELETED_SECONDS,))
    for loss in history.losses("at < ?", now - DELETED_SECONDS):
        if loss.key in accepted:
            history.drop_loss(loss)
    referred = """SELECT good FROM losses UNION SELECT bad FROM losses UNION SELECT base FROM losses
        UNION SELECT version FROM vacated"""
    pinned = {version_id for (version_id,) in execute(referred)}
    several = "file IN (SELECT file FROM versions WHERE number > 1) ORDER BY file, id"
    old_versions, old_files = [], []
    for file_id, group in groupby(history.versions(several), lambda version: version.file):
        versions = list(group)
        is_expired = versions[-1].event is Event.DELETED and now - versions[-1].at > DELETED_SECONDS
        if is_expired and pinned.isdisjoint(version.id for version in versions):
            old_files.append(history.file(file_id))
        else:
            old_versions += [each for each in _superfluous(versions, now) if each.id not in pinned]
    history.database.executemany(
        "DELETE FROM versions WHERE id = ?", [(v.id,) for v in old_versions]
    )
    _drop_unused_contents(history, {version.hash for version in old_versions})
    erase_files(history, old_files)


def _superfluous(versions: list[Version], now: float) -> Iterator[Version]:
    """Of the versions of one hour, day, week or month, the last one stays."""
    for version, successor in pairwise(versions):
        age = now - successor.at
        spacing = next((spacing for oldest, spacing in _SPACINGS if age > oldest), None)
        is_edit = version.event is Event.CHANGED and successor.event is Event.CHANGED
        if spacing and is_edit and version.at // spacing == successor.at // spacing:
            yield version


def erase_files(history: HistoryStore, files: Iterable[File]) -> int:
    """Erase files with all their versions. Returns how many versions that was."""
    execute, count = history.database.execute, 0
    hashes: set[bytes | None] = set()
    for file in files:
        versions = history.versions_of(file.id)
        hashes.update(version.hash for version in versions)
        count += len(versions)
        own = "(SELECT id FROM versions WHERE file = ?)"
        execute(f"DELETE FROM vacated WHERE version IN {own}", (file.id,))
        execute(f"DELETE FROM losses WHERE kind = 'stranded' AND base IN {own}", (file.id,))
        for table, column in (("losses", "file"), ("versions", "file"), ("files", "id")):
            execute(f"DELETE FROM {table} WHERE {column} = ?", (file.id,))
    _drop_unused_contents(history, hashes)
    # A file that is still in the folder must be found again, though no scan sees it change.
    if count:
        history.remember("scan", None)
    return count


def erase_versions(history: HistoryStore, versions: Collection[Version]) -> None:
    """Erase versions that are not their file's latest, with the losses that refer to them."""
    rows = [(version.id,) for version in versions]
    for statement in (
        "DELETE FROM vacated WHERE version = ?",
        "DELETE FROM losses WHERE ? IN (good, bad, base)",
        "DELETE FROM versions WHERE id = ?",
    ):
        history.database.executemany(statement, rows)
    _drop_unused_contents(history, {version.hash for version in versions})


def _drop_unused_contents(history: HistoryStore, hashes: set[bytes | None]) -> None:
    statement = """DELETE FROM contents WHERE hash = ?1
        AND NOT EXISTS (SELECT 1 FROM versions WHERE hash = ?1)"""
    history.database.executemany(statement, [(each,) for each in hashes if each])
    if hashes:
        history.database.execute("PRAGMA incremental_vacuum").fetchall()


def keep_only_needed(history: HistoryStore, accepted: Collection[str]) -> bool:
    """Erase all that no standing loss needs. False if that left nothing."""
    standing = [loss for loss in history.losses("is_raised") if loss.key not in accepted]
    files = {each.file for loss in standing for each in (loss.good, loss.base) if each}
    erase_files(history, [file for file in history.files() if file.id not in files])
    return bool(standing)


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
        """Contents in the order that they may go: any that are old, then recent ones but text."""
        history = self._history
        needed = needed_versions(history, self._accepted)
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


def files_under(history: HistoryStore, path: str) -> list[File]:
    """The files that are, or ever were, at a path or in the folder of that name. "" is all."""
    prefix = f"{path}/" if path else ""
    ids = set()
    for file_id, name in history.database.execute("SELECT DISTINCT file, path FROM versions"):
        name = os.fsdecode(name)
        if name == path or name.startswith(prefix):
            ids.add(file_id)
    return [history.file(file_id) for file_id in sorted(ids)]

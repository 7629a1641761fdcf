"""Taking files and versions out of a history, with the contents that only they had."""

import os
from collections.abc import Collection, Iterable

from outl_fs.history.lookup import is_within
from outl_fs.history.model import File, Gap, Version
from outl_fs.history.store import HistoryStore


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
    drop_unused_contents(history, hashes)
    # A file that is still in the folder must be found again, though no scan sees it change.
    if count:
        history.remember("scan", None)
    return count


def erase_versions(history: HistoryStore, versions: Collection[Version]) -> None:
    """Erase versions that are not their file's latest, and the losses of just their text."""
    rows = [(version.id,) for version in versions]
    for statement in (
        "DELETE FROM vacated WHERE version = ?",
        "DELETE FROM losses WHERE good = ?1 OR (base = ?1 AND kind = 'stranded')",
        "UPDATE losses SET base = NULL WHERE base = ?",
        "UPDATE losses SET bad = (SELECT latest FROM files WHERE id = file) WHERE bad = ?",
        "DELETE FROM versions WHERE id = ?",
    ):
        history.database.executemany(statement, rows)
    drop_unused_contents(history, {version.hash for version in versions})


def drop_unused_contents(history: HistoryStore, hashes: set[bytes | None]) -> None:
    statement = """DELETE FROM contents WHERE hash = ?1
        AND NOT EXISTS (SELECT 1 FROM versions WHERE hash = ?1)"""
    history.database.executemany(statement, [(each,) for each in hashes if each])
    if hashes:
        history.database.execute("PRAGMA incremental_vacuum").fetchall()
        if history.gaps().keys() - {Gap.TOO_LARGE}:
            history.remember("needs_rereading", True)  # What had no room may fit now.


def keep_only_needed(history: HistoryStore, accepted: Collection[str]) -> bool:
    """Erase all that no standing loss needs. False if that left nothing."""
    standing = [loss for loss in history.losses("is_raised") if loss.key not in accepted]
    files = {each.file for loss in standing for each in (loss.good, loss.base) if each}
    erase_files(history, [file for file in history.files() if file.id not in files])
    return bool(standing)


def files_under(history: HistoryStore, path: str) -> list[File]:
    """The files that are, or ever were, at a path or in the folder of that name. "" is all."""
    ids = set()
    for file_id, name in history.database.execute("SELECT DISTINCT file, path FROM versions"):
        if is_within(os.fsdecode(name), path):
            ids.add(file_id)
    return [history.file(file_id) for file_id in sorted(ids)]

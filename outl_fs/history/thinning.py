"""Letting versions go with age."""

from collections.abc import Collection, Iterator
from itertools import groupby, pairwise

from outl_fs.history.erasing import drop_unused_contents, erase_files
from outl_fs.history.model import Event, Version
from outl_fs.history.noticing import ADDING_UP_SECONDS, STRANDED_SECONDS
from outl_fs.history.store import HistoryStore
from outl_fs.system.times import DAY

DELETED_SECONDS = 90 * DAY
# From how long ago a version was replaced, to how close together versions may then be.
_SPACINGS = ((365 * DAY, 30 * DAY), (90 * DAY, 7 * DAY), (14 * DAY, DAY), (2 * DAY, 3600))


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
    drop_unused_contents(history, {version.hash for version in old_versions})
    erase_files(history, old_files)


def _superfluous(versions: list[Version], now: float) -> Iterator[Version]:
    """Of the versions of one hour, day, week or month, the last one stays."""
    for version, successor in pairwise(versions):
        age = now - successor.at
        spacing = next((spacing for oldest, spacing in _SPACINGS if age > oldest), None)
        is_edit = version.event is Event.CHANGED and successor.event is Event.CHANGED
        if spacing and is_edit and version.at // spacing == successor.at // spacing:
            yield version

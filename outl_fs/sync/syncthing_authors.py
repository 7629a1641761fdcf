"""Which device made a change, by Syncthing's index. In any doubt, none is named.

The index has only each file's latest change. That is the change we saw only if the size and time
agree, and it did the damage only if no other device changed the file since it was last seen whole.
"""

import time
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import msgspec

from outl_fs.sync.syncthing_api import Api, NoAnswer, NotFound
from outl_fs.sync.syncthing_config import short_id
from outl_fs.sync.syncthing_share import Share

# Syncthing notices an edit some seconds after it is saved, or else at its hourly scan.
NOTICING_SECONDS = 60
_RESCAN_SECONDS = 2 * 3600
_SKEW_SECONDS = 2


class Stamp(NamedTuple):
    size: int
    mtime_ns: int


class Change(NamedTuple):
    path: str
    before: Stamp | None  # None if that is not known.
    after: Stamp | None  # None for a deletion.
    not_before: float  # It cannot have been made earlier.
    whole_at: float  # When the file was last known to be whole.
    seen_at: float


class IndexEntry(msgspec.Struct, rename="camel"):
    modified_by: str = ""
    modified: str = ""
    size: int = 0
    deleted: bool = False
    ignored: bool = False
    version: list[str] | None = None  # For each device, `ID:` and the time of its last change.


class _File(msgspec.Struct):
    local: IndexEntry
    newest: IndexEntry = msgspec.field(name="global")


def authors_of(share: Share, changes: Mapping[str, Change]) -> Iterator[tuple[str, str]]:
    """The key of each change and its device's name, or "" if Syncthing will never know.

    A change is left out if Syncthing may know later, or gives no answer now.
    """
    with suppress(NoAnswer), Api(share.config) as api:
        own_id = short_id(api.own_id())
        for key, change in changes.items():
            name = unicodedata.normalize("NFC", share.prefix + change.path)
            try:
                file = api.get("db/file", _File, folder=share.folder.id, file=name)
            except NotFound:
                continue
            # A file arrives before the local entry is written, but after the global one is.
            entries = [each for each in (file.local, file.newest) if explains(each, change, own_id)]
            if entries:
                yield key, share.config.name_of(entries[0].modified_by)
            elif time.time() > change.seen_at + _RESCAN_SECONDS:
                yield key, ""


def explains(entry: IndexEntry, change: Change, own_id: str) -> bool:
    """Whether the device in this entry, and no other, made the change."""
    if entry.ignored or entry.deleted != (change.after is None):
        return False
    if change.after and not _describes(entry, change.after):
        return False
    if change.after and change.before and _describes(entry, change.before):
        return False  # Syncthing cannot have seen a change that kept the size and time.
    times = {}
    for counter in entry.version or ():
        device, _, at = counter.partition(":")
        if at.isdecimal() and len(at) < 20:
            times[device] = int(at)
    made_at = times.pop(entry.modified_by, None)
    delay = _RESCAN_SECONDS if entry.modified_by == own_id else NOTICING_SECONDS
    if made_at is None or not int(change.not_before) <= made_at <= change.seen_at + delay:
        return False
    if entry.deleted:
        return True
    return all(
        at <= change.whole_at + (NOTICING_SECONDS if device == own_id else _SKEW_SECONDS)
        for device, at in times.items()
    )


def _describes(entry: IndexEntry, stamp: Stamp) -> bool:
    try:
        modified = datetime.fromisoformat(entry.modified).timestamp()
    except (ValueError, OverflowError, OSError):
        return False
    # FAT and some shares round the time that Syncthing sets.
    precision = 2 if stamp.mtime_ns % 10**7 == 0 else 1e-5
    return entry.size == stamp.size and abs(modified - stamp.mtime_ns / 1e9) < precision

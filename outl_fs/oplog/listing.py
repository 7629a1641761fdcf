"""Which logs a workspace has, and which of them can be read right now."""

import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

from outl_fs.errors import cause_of
from outl_fs.sync.placeholders import is_dataless, is_temporary, stands_for
from outl_fs.system import ulid
from outl_fs.system.files import entries_of, is_folder, lstat, native_path, signature

NOT_DOWNLOADED = "is not downloaded"


def log_name(actor: str) -> str:
    return f"ops-{actor}.jsonl"


def actor_of(name: str) -> str | None:
    """The actor of a flat log or of a shard, given its name within `ops/`."""
    match = re.fullmatch(r"ops-(.{26})\.jsonl|(.{26})/[^./][^/]*\.jsonl", name)
    if match is None:
        return None
    return ulid.parse(match[1] or match[2])


class Log(NamedTuple):
    name: str  # Relative to `ops/`.
    path: str
    actor: str
    size: int
    signature: str


class Listing(NamedTuple):
    logs: list[Log]
    unavailable: dict[str, str]  # A log's name, and why it cannot be read.
    copies: list[str]  # Files named like a log with something added: conflict copies.

    @property
    def has_any(self) -> bool:
        return bool(self.logs or self.unavailable or self.copies)

    @property
    def has_shards(self) -> bool:
        return any("/" in log.name for log in self.logs)


def is_sharded(ops: Path, actor: str) -> bool:
    """Whether the actor has per-page logs, downloaded or not."""
    folder = ops / actor
    return folder.is_dir() and any(".jsonl" in entry.name for entry in entries_of(folder))


def list_logs(ops: Path) -> Listing:
    entries: dict[str, os.DirEntry[str]] = {}
    for entry in entries_of(ops):
        if ulid.parse(entry.name) and is_folder(entry):
            entries |= {f"{entry.name}/{shard.name}": shard for shard in entries_of(entry.path)}
        else:
            entries[entry.name] = entry
    listing = Listing([], {}, [])
    for name, entry in entries.items():
        if original := stands_for(entry.name):
            original = name.removesuffix(entry.name) + original
            if actor_of(original) and original not in entries:
                listing.unavailable[original] = NOT_DOWNLOADED
        elif actor := actor_of(name):
            _add(listing, name, entry.path, actor)
        elif _is_copy(name):
            listing.copies.append(name)
    return listing


def _is_copy(name: str) -> bool:
    # outl keeps an index beside a log, and retires the log as `.v0.bak` when it makes shards.
    if is_temporary(name) or name.endswith((".idx", ".v0.bak")) or ".idx.tmp." in name:
        return False
    return re.fullmatch(f"ops-{ulid.PATTERN}.*", name) is not None


def _add(listing: Listing, name: str, path: str, actor: str) -> None:
    try:
        status = lstat(path)
    except FileNotFoundError:
        return
    except OSError as error:
        listing.unavailable[name] = f"cannot be read ({cause_of(error)})"
        return
    if is_dataless(status):
        listing.unavailable[name] = NOT_DOWNLOADED
    elif not stat.S_ISREG(status.st_mode):
        listing.unavailable[name] = "is not a regular file"
    elif not os.access(native_path(path), os.R_OK):
        listing.unavailable[name] = "cannot be read (Permission denied)"
    else:
        listing.logs.append(Log(name, path, actor, status.st_size, signature(status)))

"""Looking at the place where a root should be. Judging what was seen is for verdict.py."""

import os
import stat
from enum import Enum
from typing import NamedTuple

from outl_fs.errors import cause_of


class Presence(Enum):
    PRESENT = "present"
    ABSENT = "absent"  # The parent folder answered, and has no such entry.
    UNKNOWN = "unknown"


class Sighting(NamedTuple):
    presence: Presence
    doubt: str = ""  # Why the presence is unknown.
    device: int | None = None  # The root's st_dev, or the parent's if the root is absent.
    parent_has_entries: bool = False


def _unknown(doubt: str) -> Sighting:
    return Sighting(Presence.UNKNOWN, doubt)


def look_at(root: str) -> Sighting:
    if not os.path.isabs(root):
        return _unknown("its root is a relative path")
    root = root.rstrip(os.sep) or os.sep
    try:
        try:
            status = os.lstat(root)
        except FileNotFoundError:
            return _look_at_parent(root)
        if stat.S_ISLNK(status.st_mode):
            status = os.stat(root)
    except FileNotFoundError:
        return _unknown("its root is a link to something that is not there, perhaps unplugged")
    except OSError as error:
        return _unknown(f"its root cannot be examined ({cause_of(error)})")
    except ValueError:
        return _unknown("its root is not a valid path")
    return Sighting(Presence.PRESENT, device=status.st_dev)


def _look_at_parent(root: str) -> Sighting:
    parent, _, name = root.rpartition(os.sep)
    parent += os.sep
    try:
        device = os.stat(parent).st_dev
    except FileNotFoundError:
        return _unknown("the folder above its root is missing too, as on an unplugged drive")
    try:
        os.lstat(f"{parent}.{name}.icloud")
    except FileNotFoundError:
        with os.scandir(parent) as entries:
            has_entries = next(entries, None) is not None
        return Sighting(Presence.ABSENT, device=device, parent_has_entries=has_entries)
    return _unknown("its root is in iCloud and not downloaded")

"""A repair: one change on offer, with what to back up and how to speak of it."""

from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.model import Change


class Unattended(Enum):
    """Whether a scheduled run may apply a repair, with nobody watching."""

    NEVER = "never"
    IF_ALLOWED = "if allowed"  # Only in a folder whose `repair-pages` setting is on.
    ALWAYS = "always"


class RepairKind(NamedTuple):
    """Declared beside the code that offers the repair. It reads "drop 3 bindings"."""

    name: str  # The `kind` in JSON. Never renamed.
    verb: str
    past: str
    noun: str
    plural: str = ""  # Unless that is the noun with an s.
    unattended: Unattended = Unattended.NEVER


class Repair(NamedTuple):
    """`apply` looks again first, and raises Skipped if it should no longer act."""

    kind: RepairKind
    path: str
    description: str
    apply: Callable[[], None]
    changes: tuple[Change, ...] = ()  # Backed up before `apply` is called.
    folder: Path | None = None  # The root that it works in. None for the device's own files.

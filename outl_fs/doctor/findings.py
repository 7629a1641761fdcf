"""What a check can say."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple

from outl_fs.backup.model import Change


class Severity(StrEnum):
    INFO = "info"
    WARN = "warn"
    ERROR = "error"


class Repair(NamedTuple):
    """An action on offer. `apply` looks again first, and raises Skipped if it should not act."""

    kind: str
    path: str
    description: str
    apply: Callable[[], None]
    changes: tuple[Change, ...] = ()  # Backed up before `apply` is called.


class Finding(NamedTuple):
    id: str
    severity: Severity
    message: str
    path: str | None = None  # Relative to the checked folder, else absolute.
    hint: str = ""
    details: Mapping[str, object] = MappingProxyType({})
    repair: Repair | None = None


class Summary(NamedTuple):
    """What a check looked at, for the line that its area gets in the text report."""

    text: str

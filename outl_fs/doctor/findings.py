"""What a check can say."""

from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import Any, NamedTuple

from outl_fs.repair.model import Repair


class Severity(StrEnum):
    INFO = "info"
    WARN = "warn"
    ERROR = "error"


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


class Kind(NamedTuple):
    """A finding id. Ids are added freely and never renamed."""

    id: str
    many: str  # Follows a count when the text report folds several into one line.
    meaning: str
    cure: str
    is_routine: bool = False  # True of most healthy folders, so only --json lists it.


class Check(NamedTuple):
    area: str
    run: Callable[[Any], Iterable[Finding | Summary]]  # Takes a Device or a Folder.
    kinds: tuple[Kind, ...]  # What it can find. It is not run unless one of them is wanted.


INCOMPLETE = Kind(
    "doctor.incomplete",
    "checks could not finish",
    "A check crashed or could not read what it needed. The others still ran.",
    "Remove the cause that the finding names, then run the doctor again.",
)

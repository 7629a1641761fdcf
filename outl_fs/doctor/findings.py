"""What a check is, and what it can yield."""

from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from outl_fs.repair.model import Repair


class Severity(StrEnum):
    INFO = "info"
    WARN = "warn"
    ERROR = "error"


class Kind(NamedTuple):
    """All that is fixed about a finding, declared beside the check that makes it."""

    id: str  # Ids are added freely and never renamed.
    severities: tuple[Severity, ...]  # The usual one first.
    many: str  # Follows a count when the text report folds several into one line.
    cause: str
    cure: str
    is_routine: bool = False  # True of most healthy folders, so only --json lists it.
    is_gap: bool = False  # Something was not read, so the report is incomplete.
    instead_of_accepting: str = ""  # What to do, if `--accept` refuses this kind.

    def finding(
        self,
        message: str,
        *,
        path: str | None = None,
        hint: str = "",
        details: Mapping[str, object] | None = None,
        repair: Repair | None = None,
        severity: Severity | None = None,
        subject: str | None = None,
        keys: Iterable[str] = (),
    ) -> "Finding":
        """A finding of this kind, with its usual severity unless another is given."""
        severity = severity or self.severities[0]
        if severity not in self.severities:
            raise ValueError(f"{self.id} does not declare the severity {severity}")
        return Finding(
            self, severity, message, path, hint, dict(details or {}), repair, subject, tuple(keys)
        )


class Finding(NamedTuple):
    """Made with `Kind.finding`."""

    kind: Kind
    severity: Severity
    message: str
    path: str | None  # Relative to the checked folder, else absolute.
    hint: str
    details: Mapping[str, object]
    repair: Repair | None
    # What makes it this instance, so that accepting it hides no later one. By default, that is
    # the message together with the present state of `path`.
    subject: str | None
    keys: tuple[str, ...]  # What accepting it records instead, where a lower layer reads that.
    is_accepted: bool = False

    @property
    def id(self) -> str:
        return self.kind.id


class Summary(NamedTuple):
    """What a check looked at, for the line that its area gets in the text report."""

    text: str


class Recording(NamedTuple):
    """A write to this device's own state, of what a check saw. Checks themselves only read.

    It is run once all the checks of the folder or device have ended. It may return findings, and
    its failure becomes one.
    """

    run: Callable[[], Iterable[Finding] | None]


class Check(NamedTuple):
    area: str
    run: Callable[[Any], Iterable[Finding | Summary | Recording]]  # Takes its package's context.
    kinds: tuple[Kind, ...]  # What it can find. It is not run unless one of them is wanted.


INCOMPLETE = Kind(
    "doctor.incomplete",
    severities=(Severity.ERROR, Severity.WARN),
    many="checks could not finish",
    cause="A check crashed or could not read what it needed. The others still ran.",
    cure="Remove the cause that the finding names, then run the doctor again.",
    is_gap=True,
    instead_of_accepting="Remove the cause that the finding names, then run the doctor again.",
)

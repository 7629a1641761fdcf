"""Which problems a person has yet to hear of. An alert that repeats itself stops being read.

`Told` holds the rule: a problem is news if it is new, worse, or due for a reminder.
`ScheduledNews` keeps that on disk between runs, and `LiveNews` in memory for a watcher.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import msgspec

from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.doctor.diagnose import Area, Report
from outl_fs.doctor.findings import INCOMPLETE, Finding, Severity
from outl_fs.system.text import short_hash
from outl_fs.system.times import DAY

REMINDER_SECONDS = 7 * DAY

_DEVICE = ""  # Stands in for a root, for the findings that belong to no folder.
_HIDE_EVERYTHING = frozenset({INCOMPLETE.id, "workspace.offline"})
_HIDES_THE_LOGS = "log.unreadable"

# The findings that are about one thing, by a key that stays the same as it gets better or worse.
Problems = dict[str, list[Finding]]


def problems_in(findings: Iterable[Finding]) -> Problems:
    """Group the findings that need a person."""
    problems: Problems = {}
    for finding in filter(_needs_a_person, findings):
        problems.setdefault(_key(finding), []).append(finding)
    return problems


def _needs_a_person(finding: Finding) -> bool:
    # A log that grew while it was read is just someone typing.
    is_passing = finding.id == "log.changed" and finding.severity is Severity.WARN
    return finding.severity is not Severity.INFO and not is_passing


def _key(finding: Finding) -> str:
    # A custom check can report unrelated problems under one id and path.
    message = finding.message if finding.id.startswith("custom.") else None
    return short_hash(ascii((finding.id, finding.path, finding.details.get("line"), message)))


class Record(NamedTuple):
    """When a problem was last told, and how bad it was when it was last seen."""

    at: float
    is_error: bool
    size: int

    @classmethod
    def of(cls, findings: Sequence[Finding], at: float) -> "Record":
        counts = [finding.details.get("count") for finding in findings]
        size = sum(count if isinstance(count, int) else 1 for count in counts)
        return cls(at, any(finding.severity is Severity.ERROR for finding in findings), size)

    def is_worse_than(self, before: "Record") -> bool:
        return self.size > before.size or (self.is_error and not before.is_error)


class Told:
    """The problems of one folder that a person has heard of."""

    def __init__(self, remind_after: float = math.inf) -> None:
        self.records: dict[str, Record] = {}
        self._remind_after = remind_after

    def tell(self, key: str, findings: Sequence[Finding], now: float) -> bool:
        """Record how a problem stands now, and return whether that is news."""
        before, current = self.records.get(key), Record.of(findings, now)
        # A record from the future means that the clock was set back, so its age is unknown.
        if (
            before is None
            or current.is_worse_than(before)
            or not 0 <= now - before.at < self._remind_after
        ):
            self.records[key] = current
            return True
        self.records[key] = current._replace(at=before.at)
        return False


# By root, then by key. Release 0.1 stored only a time, under `_key_in_0_1`.
_Stored = dict[str, dict[str, Record | float]]


class ScheduledNews:
    """The news of one scheduled run."""

    def __init__(self, records: ScheduleRecords, now: float) -> None:
        self._records, self._now = records, now
        try:
            self._before = msgspec.convert(records.read("told"), _Stored)
        except msgspec.ValidationError:
            self._before = {}
        self._after: _Stored = {}

    def of(self, report: Report, unchecked: Collection[str]) -> Report:
        """What in a report is new, worse, or due for its weekly reminder."""
        # A problem on an unplugged drive has not gone away, and is not new when the drive returns.
        self._after = {root: dict(told) for root, told in self._before.items() if root in unchecked}
        device, folders = self._news_in(_DEVICE, report.device), []
        for folder in report.folders:
            if areas := self._news_in(str(folder.path), folder.areas):
                folders.append(folder._replace(areas=areas))
        return Report(device, folders)

    def mark_told(self) -> None:
        """Call it only once the news has been printed, so that a kill cannot swallow it."""
        if self._after != self._before:
            self._records.write("told", self._after)

    def _news_in(self, root: str, areas: list[Area]) -> list[Area]:
        told, news = Told(REMINDER_SECONDS), set()
        problems = problems_in(finding for area in areas for finding in area.findings)
        for key, findings in problems.items():
            if record := self._stored_record(root, key, findings):
                told.records[key] = record
            if told.tell(key, findings, self._now):
                news.add(key)
        if told.records:
            self._after.setdefault(root, {}).update(told.records)
        kept = []
        for area in areas:
            if findings := [f for f in area.findings if _needs_a_person(f) and _key(f) in news]:
                kept.append(area._replace(findings=findings))
        return kept

    def _stored_record(self, root: str, key: str, findings: Sequence[Finding]) -> Record | None:
        stored = self._before.get(root, {})
        if isinstance(record := stored.get(key), Record):
            return record
        times = []
        for finding in findings:
            at = stored.get(_key_in_0_1(finding))
            if not isinstance(at, float):
                return None
            times.append(at)
        return Record.of(findings, min(times))


def _key_in_0_1(finding: Finding) -> str:
    marks = [finding.details.get("count"), finding.details.get("line")]
    if finding.id.startswith("custom."):
        marks.append(finding.message)
    return short_hash(ascii((finding.id, str(finding.severity), finding.path, marks)))


class Changes(NamedTuple):
    cleared: list[Finding]
    found: list[Finding]  # New or worse.


class LiveNews:
    """The news of one watched folder. It sends no reminders, and says when a problem clears."""

    def __init__(self) -> None:
        self._told = Told()
        self._open: Problems = {}

    @property
    def open_findings(self) -> list[Finding]:
        """Those that have been reported and have not cleared."""
        return [finding for findings in self._open.values() for finding in findings]

    def update(
        self, findings: Sequence[Finding], has_settled: Callable[[Finding], bool]
    ) -> Changes:
        """Take in a check's findings. One that has not settled waits for the next check."""
        problems, changes = problems_in(findings), Changes([], [])
        ids = {finding.id for finding in findings}
        for key, before in list(self._open.items()):
            if key not in problems and not _is_hidden(before[0], ids) and has_settled(before[0]):
                changes.cleared.extend(before)
                del self._open[key], self._told.records[key]
        for key, current in problems.items():
            if has_settled(current[0]):
                self._open[key] = current
                if self._told.tell(key, current, now=0):
                    changes.found.extend(current)
        return changes


def _is_hidden(finding: Finding, found_ids: set[str]) -> bool:
    """Whether a check that found these could not have seen the finding."""
    if finding.id in _HIDE_EVERYTHING or finding.id == _HIDES_THE_LOGS:
        return False
    if found_ids & _HIDE_EVERYTHING:
        return True
    return _HIDES_THE_LOGS in found_ids and finding.id.startswith("log.")

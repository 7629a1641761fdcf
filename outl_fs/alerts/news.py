"""Which problems a person has yet to hear of. An alert that repeats itself stops being read.

`Told` holds the rule: a problem is news if it is new, worse, or due for a reminder.
`StoredNews` keeps that on disk, where the job and the watcher's service share it, so that only one
of them tells of a loss. `LiveNews` keeps it in memory, for what a watcher prints.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

import msgspec

from outl_fs.alerts.wording import DEVICE, headline, next_step
from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.doctor.diagnose import Area, Report
from outl_fs.doctor.findings import INCOMPLETE, Finding, Severity
from outl_fs.system import locks
from outl_fs.system.text import short_hash
from outl_fs.system.times import DAY

REMINDER_SECONDS = 7 * DAY
_LOCK_SECONDS = 180

_HIDE_EVERYTHING = frozenset({INCOMPLETE.id, "workspace.offline"})
_HIDES_THE_LOGS = "log.unreadable"
# The first key of such a finding is that of its loss in the history.
_LOSSES_WITH_NO_TIME = frozenset({"file.emptied", "file.zeroed", "file.damaged"})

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
    marks = (finding.id, finding.path, finding.details.get("line"), _instance(finding))
    return short_hash(ascii(marks))


def _instance(finding: Finding) -> object:
    """What tells apart the problems that have one id and path."""
    if finding.id.startswith("custom."):
        return finding.message
    if finding.id == "sync.stalled":
        return finding.details.get("reason")
    # A note that is lost again is news again, even if nobody saw it come back in between.
    if finding.id in _LOSSES_WITH_NO_TIME and finding.keys:
        return finding.keys[0]
    return finding.details.get("first") if finding.id.startswith("file.") else None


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


class OpenProblem(NamedTuple):
    """What `maintenance status` lists. Like an alert, it holds no text of a note."""

    id: str
    severity: Severity
    message: str
    hint: str
    is_told: bool


def open_problems(records: ScheduleRecords) -> dict[str, dict[str, OpenProblem]]:
    """By root, then by key."""
    try:
        return msgspec.convert(records.read("open"), dict[str, dict[str, OpenProblem]])
    except msgspec.ValidationError:
        return {}


def news_lock(records: ScheduleRecords) -> AbstractContextManager[None]:
    """Hold it from making a `StoredNews` until that is saved."""
    return locks.exclusive(records.directory / "told.lock", _LOCK_SECONDS)


class StoredNews:
    """The news of one scheduled run, or of one check by the watcher."""

    def __init__(self, records: ScheduleRecords, now: float, looked_at: float) -> None:
        """What was told after `looked_at` is too recent for this check to say it has cleared."""
        self._records, self._now, self._looked_at = records, now, looked_at
        try:
            self._before = msgspec.convert(records.read("told"), _Stored)
        except msgspec.ValidationError:
            self._before = {}
        self._after = {root: dict(told) for root, told in self._before.items()}
        self._open = open_problems(records)
        self._if_told: dict[tuple[str, str], Record] = {}
        self.findings: list[tuple[str, Finding]] = []  # The news, each with its root.

    def of(
        self, report: Report, unchecked: Collection[str], told_after: float = math.inf
    ) -> Report:
        """What in a report is new, worse, or due for its weekly reminder.

        What the watcher told after `told_after` is in the result too, but not in `findings`.
        """
        for root in {*self._after, *self._open}:
            # A problem on an unplugged drive has not gone away, and is not new when it returns.
            if root not in unchecked:
                self._clear(root, [*self._after.get(root, ()), *self._open.get(root, ())])
        device, folders = self._news_in(DEVICE, report.device, told_after), []
        for folder in report.folders:
            if areas := self._news_in(str(folder.path), folder.areas, told_after):
                folders.append(folder._replace(areas=areas))
        return Report(device, folders)

    def of_watched(
        self, root: str, settled: Sequence[Finding], held: Sequence[Finding], ids: Collection[str]
    ) -> None:
        """Take in a check that looked only for `ids`. What is `held` is neither news nor gone."""
        found_ids, held_keys = {each.id for each in (*settled, *held)}, problems_in(held)
        cleared = [
            key
            for key, problem in self._open.get(root, {}).items()
            if problem.id in ids and key not in held_keys and not _is_hidden(problem.id, found_ids)
        ]
        self._clear(root, cleared)
        self._take_in(root, problems_in(settled), remind_after=math.inf)

    def save(self, *, is_told: bool) -> None:
        """Call it only once the news has been sent, so that a kill cannot swallow it."""
        if is_told:
            for (root, key), record in self._if_told.items():
                self._after.setdefault(root, {})[key] = record
                self._open[root][key] = self._open[root][key]._replace(is_told=True)
        still_open = {root: problems for root, problems in self._open.items() if problems}
        if still_open != open_problems(self._records):
            self._records.write("open", still_open)
        told = {root: records for root, records in self._after.items() if records}
        if told != self._before:
            self._records.write("told", told)

    def _clear(self, root: str, keys: Iterable[str]) -> None:
        for key in keys:
            record = self._before.get(root, {}).get(key)
            if not (isinstance(record, Record) and self._looked_at < record.at <= self._now):
                self._after.get(root, {}).pop(key, None)
                self._open.get(root, {}).pop(key, None)

    def _take_in(self, root: str, problems: Problems, remind_after: float) -> None:
        told = Told(remind_after)
        for key, findings in problems.items():
            if before := self._stored_record(root, key, findings):
                told.records[key] = before
            is_news = told.tell(key, findings, self._now)
            if is_news:
                self._if_told[root, key] = told.records[key]
                self.findings += [(root, finding) for finding in findings]
            if before:
                self._after.setdefault(root, {})[key] = before if is_news else told.records[key]
            worst = max(findings, key=lambda finding: finding.severity is Severity.ERROR)
            self._open.setdefault(root, {})[key] = OpenProblem(
                worst.id, worst.severity, headline(root, worst), next_step(root, worst), not is_news
            )

    def _news_in(self, root: str, areas: list[Area], told_after: float) -> list[Area]:
        problems = problems_in(finding for area in areas for finding in area.findings)
        self._take_in(root, problems, REMINDER_SECONDS)
        news = set()
        for key in problems:
            record = self._after.get(root, {}).get(key)
            is_recent = isinstance(record, Record) and record.at > told_after
            if is_recent or (root, key) in self._if_told:
                news.add(key)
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
            if key not in problems and not _is_hidden(before[0].id, ids) and has_settled(before[0]):
                changes.cleared.extend(before)
                del self._open[key], self._told.records[key]
        for key, current in problems.items():
            if has_settled(current[0]):
                self._open[key] = current
                if self._told.tell(key, current, now=0):
                    changes.found.extend(current)
        return changes


def _is_hidden(finding_id: str, found_ids: set[str]) -> bool:
    """Whether a check that found these could not have seen the finding."""
    if finding_id in _HIDE_EVERYTHING or finding_id == _HIDES_THE_LOGS:
        return False
    if found_ids & _HIDE_EVERYTHING:
        return True
    return _HIDES_THE_LOGS in found_ids and finding_id.startswith("log.")

"""Which problems a person has yet to hear of. Mail that repeats itself stops being read."""

from collections.abc import Collection

from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.doctor.diagnose import Area, Report
from outl_fs.doctor.findings import Finding, Severity
from outl_fs.system.text import short_hash
from outl_fs.system.times import DAY

REMINDER_SECONDS = 7 * DAY


def _needs_a_person(finding: Finding) -> bool:
    # A log that grew meanwhile is just someone typing.
    is_passing = finding.id == "log.changed" and finding.severity is Severity.WARN
    return finding.severity is not Severity.INFO and not is_passing


class News:
    def __init__(self, records: ScheduleRecords, now: float) -> None:
        self._records, self._now = records, now
        told = records.read("told")
        # By folder, then by problem: when it was last reported.
        self._told: dict[str, dict[str, float]] = told if isinstance(told, dict) else {}
        self._standing: dict[str, dict[str, float]] = {}

    def of(self, report: Report, unchecked: Collection[str]) -> Report:
        """What is new in a report, or due for its weekly reminder."""
        # A problem on an unplugged drive has not gone away, and is not new when the drive returns.
        self._standing = {
            root: dict(told) for root, told in self._told.items() if root in unchecked
        }
        folders = [
            each._replace(areas=self._sift(str(each.path), each.areas)) for each in report.folders
        ]
        return Report(self._sift("", report.device), [each for each in folders if each.areas])

    def _sift(self, root: str, areas: list[Area]) -> list[Area]:
        sifted = (
            area._replace(findings=[f for f in area.findings if self._is_news(root, f)])
            for area in areas
        )
        return [area for area in sifted if area.findings]

    def _is_news(self, root: str, finding: Finding) -> bool:
        if not _needs_a_person(finding):
            return False
        marks = [finding.details.get(key) for key in ("count", "line")]
        marks += [finding.message] if finding.id.startswith("custom.") else []
        key = short_hash(ascii((finding.id, str(finding.severity), finding.path, marks)))
        told_at = self._told.get(root, {}).get(key, 0)
        is_news = not 0 <= self._now - told_at < REMINDER_SECONDS
        self._standing.setdefault(root, {})[key] = self._now if is_news else told_at
        return is_news

    def mark_told(self) -> None:
        """Only once it has been printed, so that a kill cannot swallow it."""
        if self._standing != self._told:
            self._records.write("told", self._standing)

"""What scheduled runs remember of each folder, and what they do with one."""

import math
import os
import time
from functools import partial
from typing import NamedTuple

from outl_fs.backup.model import Origin
from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.doctor.auto_merge import auto_merge
from outl_fs.doctor.checks.folder.presence import OFFLINE
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.diagnose import Area, FolderReport, Report, examine
from outl_fs.doctor.findings import INCOMPLETE, Severity
from outl_fs.folders.presence import Presence
from outl_fs.oplog.witness.streams import Witness
from outl_fs.repair.engine import Action, Outcome, Status, carry_out
from outl_fs.repair.model import Unattended
from outl_fs.system.probe import probe
from outl_fs.system.times import DAY

GRACE_SECONDS = 30 * DAY
REREAD_SECONDS = 7 * DAY
_PATIENCE_SECONDS = 20 * 60
_UNREADABLE = (Presence.DENIED, Presence.NOT_DOWNLOADED, Presence.NO_ANSWER)


class FolderTimes(NamedTuple):
    """What one run passes on to the next about a folder."""

    reread_at: float  # When it was last read in full, without the cache.
    missing_since: float | None = None


class FolderChecker:
    """Examines each folder of one run."""

    def __init__(self, records: ScheduleRecords, *, may_reread: bool) -> None:
        self._records = records
        self._may_reread = may_reread
        self._now = time.time()
        try:
            self._before = {
                root: FolderTimes(float(reread_at), float(since) if since else None)
                for root, (reread_at, since) in records.read("folders").items()
            }
        except (AttributeError, TypeError, ValueError):
            self._before = {}
        self._after: dict[str, FolderTimes] = {}
        self.actions: list[Action] = []
        self.merges: list[Outcome] = []  # One for each folder in which conflicts were settled.
        self.denied: list[str] = []
        self.unchecked: set[str] = set()

    @property
    def seen_before(self) -> set[str]:
        return set(self._before)

    @property
    def roots_to_keep(self) -> set[str]:
        """The roots whose bindings stay, so that putting a folder back costs nothing."""
        return set(self._after)

    def save(self) -> None:
        if self._after != self._before:
            self._records.write("folders", self._after)

    def examine(self, folder: FolderContext) -> FolderReport:
        root = str(folder.path)
        if not folder.is_scanned:
            return self._examine_absent(folder, root)
        reread_at = self._before.get(root, FolderTimes(self._now)).reread_at
        if self._may_reread and self._now - reread_at >= REREAD_SECONDS:
            # One folder a run, so that no run is much longer than the rest.
            self._may_reread = False
            reread_at = self._now
            folder.options = folder.options._replace(no_cache=True)
        self._after[root] = FolderTimes(reread_at)
        # In a child, so that a mount that hangs halfway, or a crash, costs only this folder.
        answers = probe(partial(_check_and_repair, folder), [root], _PATIENCE_SECONDS)
        if root not in answers:
            self.unchecked.add(root)
            return _unfinished(folder, answers.failures.get(root))
        report, actions, merged = answers[root]
        if merged.tally(Status.DONE):
            self.merges.append(merged)
        self.actions += actions
        return report

    def _was_in_use_since_last_run(self, folder: FolderContext) -> bool:
        """A workspace may be made, filled and lost between two weekly runs."""
        same = (each for each in folder.device.folders if each.root == folder.root)
        files = (file for each in same for file in Witness(each.witness_directory).files())
        runs, job = self._records.runs(), self._records.job()
        since = runs[-1].at if runs else job.installed_at if job else math.inf
        return any(file.stat().st_mtime > since for file in files)

    def _examine_absent(self, folder: FolderContext, root: str) -> FolderReport:
        report, before = examine(folder), self._before.get(root)
        self.unchecked.add(root)
        if folder.look.presence is Presence.DENIED:
            self.denied.append(root)
        if folder.look.presence in _UNREADABLE:
            _report_unread(folder, report)
        if folder.look.presence in _UNREADABLE or not Report([], [report]).tally(Severity.ERROR):
            if before:
                self._after[root] = before
            return report
        if folder.entry and folder.entry.workspace_id is None:
            return report  # Someone added it by hand, so it matters until they forget it.
        is_protected = folder.settings.get("history")  # So it, too, matters until forgotten.
        if before is None and (is_protected or self._was_in_use_since_last_run(folder)):
            before = FolderTimes(self._now)
        if before:
            missing_since = before.missing_since or self._now
            if is_protected or self._now - missing_since < GRACE_SECONDS:
                self._after[root] = before._replace(missing_since=missing_since)
                return report
        # No run saw it, or its month is over: it is an old deletion, not news.
        for area in report.areas:
            area.findings[:] = [each._replace(severity=Severity.INFO) for each in area.findings]
        return report


def _report_unread(folder: FolderContext, report: FolderReport) -> None:
    """Unlike an unplugged drive, such a folder may be losing notes while nothing looks."""
    for area in report.areas:
        for number, finding in enumerate(area.findings):
            if finding.kind is OFFLINE:
                area.findings[number] = finding._replace(severity=Severity.ERROR)
                return
    # Not even the `skip` setting makes this a clean result.
    message = f"{folder.path} {folder.look.problem}"
    hint = f"{folder.command('doctor')} says more."
    details = {"presence": folder.look.presence}
    finding = OFFLINE.finding(message, path=str(folder.path), hint=hint, details=details)
    report.areas.append(Area("Folder", [], [finding]))


def _check_and_repair(
    folder: FolderContext, root: str
) -> tuple[FolderReport, list[Action], Outcome]:
    """Runs in a child. Files change only if the folder's `repair-pages` or `auto-merge` is on."""
    report = examine(folder)
    merged = auto_merge(folder, report).outcome
    actions = list(merged.actions)
    if actions:
        report = examine(folder.reopened())
    repairs = [
        each
        for each in Report([], [report]).repairs
        if each.kind.unattended is Unattended.IF_ALLOWED
    ]
    if repairs and folder.settings.get("repair-pages"):
        store = folder.device.store
        outcome = carry_out(store, repairs, "maintenance run", Origin.AUTOMATIC, folder.path)
        actions += [each._replace(path=os.path.join(root, each.path)) for each in outcome.actions]
        report = examine(folder.reopened())
    for area in report.areas:
        # What is sent to the parent must be plain data.
        area.findings[:] = [f._replace(repair=None, details=dict(f.details)) for f in area.findings]
    return report, actions, merged


def _unfinished(folder: FolderContext, cause: str | None) -> FolderReport:
    message = f"the check of {folder.path} hung or crashed"
    if cause:
        message = f"the check of {folder.path} failed: {cause}"
    hint = f"{folder.command('doctor')} shows where."
    finding = INCOMPLETE.finding(message, path=str(folder.path), hint=hint)
    area = Area("Folder", [], [finding])
    return FolderReport(
        folder.path, None, None, [], folder.entry.ref if folder.entry else None, [area]
    )

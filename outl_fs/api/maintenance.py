"""Installing the scheduled job, running it, and telling how it is doing."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from outl_fs.alerts import notifications
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.refresh import add_folder, refreshed_entries, root_of
from outl_fs.catalog.schedule import Job, Run, ScheduleRecords
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.findings import Severity
from outl_fs.errors import OutlError, explain
from outl_fs.schedule.run import Result, scheduled_run
from outl_fs.schedule.schedulers import is_installed
from outl_fs.schedule.schedulers.choice import install_job, plan_job


class Started(NamedTuple):
    job: Job
    definition: dict[str, str]  # The text that the scheduler is given, by where it goes.
    covered: list[str]  # The roots that the job checks.
    notices: list[str]


def start(
    store: DeviceStore,
    folders: Sequence[Path],
    *,
    scheduler: str,
    every: str,
    after: str | None,
    dry_run: bool,
) -> Started:
    """Add the folders to the catalog, and install one job that checks all of it."""
    catalog = Catalog(store)
    roots = [root_of(folder) for folder in folders]
    earlier = ScheduleRecords(store).job()
    plan = plan_job(store, scheduler, every, after or None)
    if not dry_run:
        for root in roots:
            add_folder(catalog, Path(root))
    listed = [entry.root for entry in refreshed_entries(catalog)]
    covered = list(dict.fromkeys(listed + roots))
    notices = [] if dry_run else install_job(store, plan)
    if earlier and earlier.after and after is None:
        notices.append(f"without --after, the job no longer runs: {earlier.after}")
    if not covered:
        notices.append("the job covers nothing yet. Add a folder with `outl workspace add PATH`.")
    return Started(plan.job, plan.rendered, covered, notices)


class Reporter(Protocol):
    """Tells a person about a run. The bytes that it returns go to the job's --after command."""

    def skipped(self) -> None: ...

    def finished(self, result: Result) -> bytes: ...

    def failed(self, error: OutlError) -> bytes: ...

    def hook_failed(self, problem: str) -> None: ...


def run(store: DeviceStore, reporter: Reporter) -> bool:
    """Do one scheduled run. False while an error stands, or if the --after command failed."""
    records = ScheduleRecords(store)
    try:
        with scheduled_run(store) as result:
            if result is None:
                reporter.skipped()
                return True
            report = reporter.finished(result)
    except (OSError, OutlError) as error:
        failure = explain(error)
        with suppress(OSError, OutlError):
            records.add_run(Run(time.time(), 0, 0, 0, [], str(failure)))
            _call_hook(records, reporter.failed(failure), reporter)
        raise
    return _call_hook(records, report, reporter) and not result.report.tally(Severity.ERROR)


def _call_hook(records: ScheduleRecords, report: bytes, reporter: Reporter) -> bool:
    """Run the --after command, if there is one. A failure is recorded with the last run."""
    job = records.job()
    if job is None or not job.after:
        return True
    problem = notifications.run_hook(job.after, report)
    if not problem:
        return True
    *earlier, last = records.runs()
    records.add_run(last._replace(failure=last.failure or f"--after: {problem}"))
    # An outage of the monitor is one piece of news, not one an hour.
    if not earlier or not earlier[-1].failure:
        reporter.hook_failed(problem)
    return False


class JobStatus(NamedTuple):
    job: Job | None
    runs: list[Run]  # Newest first.
    next_run: float | None = None
    is_overdue: bool = False
    is_removed: bool = False  # The job is on record here, but its scheduler no longer has it.

    @property
    def last_run(self) -> Run | None:
        return self.runs[0] if self.runs else None

    @property
    def is_ok(self) -> bool:
        if self.is_overdue or self.is_removed:
            return False
        return self.last_run is None or self.last_run.is_ok


def job_status(store: DeviceStore) -> JobStatus:
    records, now = ScheduleRecords(store), time.time()
    job, runs = records.job(), records.runs()[::-1]
    if job is None:
        return JobStatus(None, runs)
    is_overdue = job.is_overdue(runs[0].at if runs else None, now)
    is_removed = is_installed(store, job) is False
    next_run = None if is_removed else job.next_run(now)
    return JobStatus(job, runs, next_run, is_overdue, is_removed)

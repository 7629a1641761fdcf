"""Installing the scheduled job and the watcher, running it, and telling how it is doing."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from outl_fs.alerts import desktop, notifications, webhook
from outl_fs.alerts.news import OpenProblem, open_problems
from outl_fs.alerts.notifications import AFTER, DESKTOP, MAIL, WEBHOOK, Delivery
from outl_fs.alerts.wording import DEVICE, Alert
from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import FORGOTTEN
from outl_fs.catalog.refresh import add_folder, follow_plain_folders, refreshed_entries, root_of
from outl_fs.catalog.schedule import Job, Run, ScheduleRecords
from outl_fs.catalog.schedulers import is_installed
from outl_fs.catalog.schedulers.choice import (
    install_job,
    mail_address,
    plan_job,
    remove_job,
    start_watcher,
)
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.findings import Severity
from outl_fs.errors import OutlError, explain
from outl_fs.schedule.run import Result, scheduled_run
from outl_fs.system.text import printable
from outl_fs.watch import control

_WATCHER_SECONDS = 10
_FAILURE_TOLD = "failure-told"


class Started(NamedTuple):
    job: Job
    definition: dict[str, str]  # The text that the scheduler is given, by where it goes.
    covered: list[str]  # The roots that the job checks.
    notices: list[str]
    has_watcher: bool


def start(
    store: DeviceStore,
    folders: Sequence[Path],
    *,
    scheduler: str | None = None,
    every: str | None = None,
    after: str | None = None,
    notify: str | None = None,
    watch: bool | None = None,
    dry_run: bool = False,
) -> Started:
    """Add the folders to the catalog, and install one job that checks all of it.

    What is None stays as it is. An empty `after` or `notify` removes that.
    """
    if notify:
        notify = webhook.clean_url(notify)
    catalog, records = Catalog(store), ScheduleRecords(store)
    roots = [root_of(folder) for folder in folders]
    plan = plan_job(store, scheduler, every, after, watch)
    if not dry_run:
        for root in roots:
            add_folder(catalog, Path(root))
    listed = [entry.root for entry in refreshed_entries(catalog)]
    covered = list(dict.fromkeys(listed + roots))
    notices = []
    if not dry_run:
        if records.wants_watcher():
            notices += _stop_watcher(store)  # It may run other code, with other variables.
        try:
            notices += install_job(store, plan)
            if notify is not None:
                records.set_webhook(notify)
        finally:
            notices += revive_watcher(store)
        notices += reach_warnings(store, plan.job)
    if not covered:
        notices.append("the job covers nothing yet. Add a folder with `outl workspace add PATH`.")
    return Started(plan.job, plan.rendered, covered, notices, bool(plan.wants_watcher))


def stop(store: DeviceStore) -> tuple[list[str], list[str]]:
    """Remove the job, the watcher and the webhook. Returns who had the job, and notices."""
    removed, notices = remove_job(store)
    notices += _stop_watcher(store)
    ScheduleRecords(store).forget_problems()
    return removed, notices


def revive_watcher(store: DeviceStore) -> list[str]:
    """Start the watcher if it is installed and not running. Returns notices."""
    records = ScheduleRecords(store)
    job = records.job()
    if job is None or not records.wants_watcher() or control.service_pid(store):
        return []
    try:
        start_watcher(store, job)
    except (OSError, OutlError) as error:
        return [f"the watcher could not be started: {explain(error).message}."]
    # Nothing else knows of one that we started ourselves, so it must be there to be stopped.
    if job.scheduler == "cron" and not _wait_for_watcher(store, to_run=True):
        return ["the watcher did not start. `outl watch --service` shows why."]
    return []


def _stop_watcher(store: DeviceStore) -> list[str]:
    with suppress(OutlError):
        control.ask_service(store, control.STOP)
    if _wait_for_watcher(store, to_run=False):
        return []
    return [f"the watcher did not stop. End process {control.service_pid(store)} yourself."]


def _wait_for_watcher(store: DeviceStore, *, to_run: bool) -> bool:
    deadline = time.monotonic() + _WATCHER_SECONDS
    while bool(control.service_pid(store)) != to_run:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def channels(store: DeviceStore, job: Job | None) -> list[str]:
    """The ways in which news can be expected to reach a person."""
    records, found = ScheduleRecords(store), []
    if records.webhook():
        found.append(WEBHOOK)
    if desktop.is_present() and notifications.trusts_desktop(records):
        found.append(DESKTOP)
    if job and job.after:
        found.append(AFTER)
    if job and mail_address(store, job):
        found.append(MAIL)
    return found


def reach_warnings(store: DeviceStore, job: Job) -> list[str]:
    if channels(store, job):
        return []
    advice = "`outl maintenance start --notify URL` posts alerts to a webhook, such as ntfy."
    if desktop.is_present():
        return [
            "no alert is known to reach you, since macOS may hide notifications. "
            f"Try one with `outl maintenance test`. {advice}"
        ]
    return [f"no alert can reach you: there is no desktop, mail or webhook here. {advice}"]


TEST_ALERT = Alert(
    "This is a test alert from outl", "Nothing is wrong, and there is nothing to do."
)


def send_test(store: DeviceStore, report: bytes, *, was_seen: bool) -> list[Delivery]:
    """Try every channel. `report` is for the --after command."""
    records = ScheduleRecords(store)
    if was_seen:
        notifications.confirm_desktop(records)
    deliveries = notifications.send(records, TEST_ALERT)
    job = records.job()
    if job and job.after:
        deliveries.append(Delivery(AFTER, notifications.run_hook(job.after, report)))
    if job and (address := mail_address(store, job)):
        deliveries.append(Delivery(MAIL, notifications.send_mail(address, TEST_ALERT)))
    return deliveries


class Reporter(Protocol):
    """Tells a person about a run. The bytes that it returns go to the job's --after command."""

    is_on_terminal: bool
    is_discarded: bool  # What it prints goes nowhere.

    def notices(self, notices: Sequence[str]) -> None: ...

    def skipped(self) -> None: ...

    def finished(self, result: Result) -> bytes: ...

    def failed(self, error: OutlError) -> bytes: ...

    def hook_failed(self, problem: str) -> None: ...


def run(store: DeviceStore, reporter: Reporter) -> bool:
    """Do one scheduled run. False while an error stands, or if the --after command failed."""
    records = ScheduleRecords(store)
    job = records.job()
    reporter.notices(revive_watcher(store))  # First, or it would inherit the run's low priority.
    # Whoever set up a webhook waits for the news there, so a printed report does not stand in.
    has_webhook = bool(records.webhook())
    is_output_read = not has_webhook and _is_output_read(store, job, reporter)
    try:
        with scheduled_run(store, is_output_read=is_output_read) as result:
            if result is None:
                reporter.skipped()
                return True
            report = reporter.finished(result)
    except (OSError, OutlError) as error:
        failure = explain(error)
        with suppress(OSError, OutlError):
            _alert_of_failure(records, failure)
            records.add_run(Run(time.time(), 0, 0, 0, [], str(failure)))
            _call_hook(records, reporter.failed(failure), reporter)
        raise
    if not _call_hook(records, report, reporter):
        return False
    if job and job.after and result.news.findings and not has_webhook:
        result.mark_told()
    return not result.report.tally(Severity.ERROR)


def _is_output_read(store: DeviceStore, job: Job | None, reporter: Reporter) -> bool:
    if reporter.is_on_terminal:
        return True
    # With no job of ours, its owner runs this from something of their own, and sees to the output.
    return not reporter.is_discarded and (job is None or bool(mail_address(store, job)))


def _alert_of_failure(records: ScheduleRecords, failure: OutlError) -> None:
    """A failure that repeats is sent until a channel has taken it."""
    runs = records.runs()
    is_repeat = bool(runs) and runs[-1].failure == str(failure)
    if is_repeat and records.read(_FAILURE_TOLD) is True:
        return
    details = f"{printable(failure.message)}\n`outl maintenance run` shows whether it still fails."
    alert = Alert("The scheduled check of your notes failed", details, True)
    deliveries = notifications.send(records, alert, is_repeat=is_repeat)
    records.write(_FAILURE_TOLD, any(each.is_taken for each in deliveries))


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
    wants_watcher: bool = False
    watcher: dict[str, Any] | None = None  # What the running service says of itself.
    channels: Sequence[str] = ()
    problems: Sequence[tuple[str, OpenProblem]] = ()  # Each with its root. Errors come first.

    @property
    def last_run(self) -> Run | None:
        return self.runs[0] if self.runs else None

    @property
    def is_ok(self) -> bool:
        if self.is_overdue or self.is_removed:
            return False
        if any(problem.severity is Severity.ERROR for _, problem in self.problems):
            return False
        return self.last_run is None or self.last_run.is_ok

    @property
    def is_running(self) -> bool:
        """Whether there is a job, and a watcher if one was installed."""
        return self.job is not None and (self.watcher is not None or not self.wants_watcher)


def _standing_problems(
    store: DeviceStore, records: ScheduleRecords
) -> list[tuple[str, OpenProblem]]:
    """Those of a folder that was forgotten, or has moved, stay on record until the next run."""
    by_root = open_problems(records)
    with suppress(OSError, OutlError):
        entries = follow_plain_folders(Catalog(store)) if by_root else []
        listed = {DEVICE, *(entry.root for entry in entries if entry.retired != FORGOTTEN)}
        if entries:
            by_root = {root: found for root, found in by_root.items() if root in listed}
    problems = [(root, problem) for root, found in by_root.items() for problem in found.values()]
    return sorted(problems, key=lambda pair: pair[1].severity is not Severity.ERROR)


def job_status(store: DeviceStore) -> JobStatus:
    records, now = ScheduleRecords(store), time.time()
    job, runs = records.job(), records.runs()[::-1]
    problems = _standing_problems(store, records)
    watcher = None
    with suppress(OutlError):
        watcher = control.ask_service(store, control.STATUS)
    status = JobStatus(job, runs, watcher=watcher, channels=channels(store, job), problems=problems)
    if job is None:
        return status
    is_removed = is_installed(store, job) is False
    return status._replace(
        next_run=None if is_removed else job.next_run(now),
        is_overdue=job.is_overdue(runs[0].at if runs else None, now),
        is_removed=is_removed,
        wants_watcher=bool(records.wants_watcher()),
    )

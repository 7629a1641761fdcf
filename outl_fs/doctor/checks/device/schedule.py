"""Whether the scheduled job, if there is one, is doing its work."""

import os
import sys
import time
from collections.abc import Iterator

from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.doctor.context import DeviceContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity, Summary

FAILED = Kind(
    "maintenance.failed",
    severities=(Severity.ERROR,),
    many="scheduled repairs failed",
    cause="A scheduled run could not make one of its repairs.",
    cure="Remove the cause that the finding names, then run `outl maintenance run`.",
)
STOPPED = Kind(
    "maintenance.stopped",
    severities=(Severity.WARN,),
    many="jobs have stopped",
    cause="The scheduled job has missed two runs in a row, or its scheduler has not loaded it.",
    cure="Start the scheduler, or run `outl maintenance start` again.",
)
EXECUTABLE_GONE = Kind(
    "maintenance.executable-gone",
    severities=(Severity.WARN,),
    many="jobs have lost their program",
    cause="The program that the job runs is gone.",
    cure="`outl maintenance start`.",
)
DENIED = Kind(
    "maintenance.denied",
    severities=(Severity.WARN,),
    many="folders were denied to the job",
    cause="The last scheduled run was refused a folder, as macOS does without a privacy grant.",
    cure="Grant access, then run `outl maintenance run`.",
)


def check_job(device: DeviceContext) -> Iterator[Finding | Summary]:
    records = ScheduleRecords(device.store)
    if (job := records.job()) is None:
        return
    # Imported late, since most checks are of a device that has no job.
    from outl_fs.catalog.schedulers import cron, is_installed

    is_loaded, can_run = is_installed(device.store, job), os.access(job.executable, os.X_OK)
    last = next(reversed(records.runs()), None)
    if not can_run:
        message = f"the scheduled job runs {job.executable}, which is gone"
        hint = "Run `outl maintenance start` again."
        yield EXECUTABLE_GONE.finding(message, path=job.executable, hint=hint)
    if is_loaded is False:
        message = f"the {job.every} job is not loaded in {job.scheduler}, so it does not run"
        hint = "`outl maintenance start` puts it back. To do without: `outl maintenance stop`."
        yield STOPPED.finding(message, hint=hint)
    elif job.is_overdue(last.at if last else None, time.time()):
        since = time.strftime(
            "%Y-%m-%d %H:%M", time.localtime(last.at if last else job.installed_at)
        )
        hint = f"Check that {job.scheduler} is running. To catch up now: `outl maintenance run`."
        message = f"the {job.every} job has not run since {since}"
        yield STOPPED.finding(message, hint=hint)
    elif is_loaded is None:
        yield Summary(f"{job.scheduler} did not say whether the job is loaded")
    elif job.scheduler == "cron" and last is None and not cron.daemon_is_running():
        # No warning until a run is missed: a system can hide other users' processes.
        yield Summary("the job has never run, and no cron daemon seems to be running")
    elif can_run:
        yield Summary(
            f"the folders that outl looks after are checked {job.every} by {job.scheduler}"
        )
    for root in last.denied if last else ():
        grant = "Check that folder's owner and permissions"
        if sys.platform == "darwin":
            grant = f"Give {job.executable}'s Python Full Disk Access in Privacy settings"
        hint = f"{grant}, then run `outl maintenance run`."
        message = f"the scheduled job was not allowed to read {root}"
        yield DENIED.finding(message, path=root, hint=hint)


CHECKS = (Check("Schedule", check_job, (STOPPED, EXECUTABLE_GONE, DENIED, FAILED)),)

"""Whether the scheduled job, if there is one, is doing its work."""

import os
import time
from collections.abc import Iterator

from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.doctor.context import DeviceContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity, Summary

FAILED = Kind(
    "maintenance.failed",
    severities=(Severity.ERROR,),
    many="chores failed",
    cause="A scheduled run could not do one of its chores.",
    cure="Remove the cause that the finding names.",
)
STOPPED = Kind(
    "maintenance.stopped",
    severities=(Severity.WARN,),
    many="jobs have stopped",
    cause="The scheduled job has missed two runs in a row.",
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
    cure="Grant access.",
)


def check_job(device: DeviceContext) -> Iterator[Finding | Summary]:
    records = ScheduleRecords(device.store)
    if (job := records.job()) is None:
        return
    last = next(reversed(records.runs()), None)
    if not os.access(job.executable, os.X_OK):
        message = f"the scheduled job runs {job.executable}, which is gone"
        hint = "Run `outl maintenance start` again."
        yield EXECUTABLE_GONE.finding(message, path=job.executable, hint=hint)
    if job.is_overdue(last.at if last else None, time.time()):
        since = time.strftime(
            "%Y-%m-%d %H:%M", time.localtime(last.at if last else job.installed_at)
        )
        hint = f"Check that {job.scheduler} is running. `outl maintenance status` says more."
        message = f"the {job.every} job has not run since {since}"
        yield STOPPED.finding(message, hint=hint)
    else:
        yield Summary(f"checked {job.every} by {job.scheduler}")
    for root in last.denied if last else ():
        hint = f"On macOS, give {job.executable}'s Python Full Disk Access in Privacy settings."
        message = f"the scheduled job was denied {root}"
        yield DENIED.finding(message, path=root, hint=hint)


CHECKS = (Check("Device", check_job, (STOPPED, EXECUTABLE_GONE, DENIED, FAILED)),)

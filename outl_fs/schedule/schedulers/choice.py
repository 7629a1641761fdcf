"""Choosing among the schedulers, and keeping a store's job with only one of them."""

import random
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

from outl_fs.catalog.schedule import Job, ScheduleRecords
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.schedule.schedulers.base import Scheduler, job_name
from outl_fs.schedule.schedulers.cron import Cron
from outl_fs.schedule.schedulers.invocation import current_invocation
from outl_fs.schedule.schedulers.launchd import Launchd
from outl_fs.schedule.schedulers.systemd import Systemd
from outl_fs.system import locks

SCHEDULERS: dict[str, Callable[[str], Scheduler]] = {
    "cron": Cron,
    "launchd": Launchd,
    "systemd": Systemd,
}


class JobPlan(NamedTuple):
    job: Job
    rendered: dict[str, str]


def _scheduler(store: DeviceStore, name: str) -> Scheduler:
    return SCHEDULERS[name](job_name(store))


def is_installed(store: DeviceStore, job: Job) -> bool | None:
    """Whether the job's scheduler still has it. None if that cannot be told."""
    if job.scheduler in SCHEDULERS:
        with suppress(OSError, OutlError):
            return _scheduler(store, job.scheduler).is_active()
    return None


def _choose(store: DeviceStore) -> str:
    candidates = ["launchd"] if sys.platform == "darwin" else ["systemd", "cron"]
    for name in candidates:
        with suppress(OSError, OutlError):
            _scheduler(store, name).require()
            return name
    hint = "Install cron, or have a scheduler of your own call `outl maintenance run`."
    raise OutlError("NO_SCHEDULER", "none of launchd, systemd and cron is available", hint)


def plan_job(store: DeviceStore, scheduler: str, every: str, after: str | None) -> JobPlan:
    name = _choose(store) if scheduler == "auto" else scheduler
    invocation = current_invocation()
    if earlier := ScheduleRecords(store).job():
        moment = earlier.minute, earlier.hour, earlier.weekday
    else:
        # In working hours, when a laptop is likeliest to be on: cron never makes up a run.
        moment = random.randrange(60), random.randint(10, 16), random.randint(1, 5)
    job = Job(name, every, *moment, invocation.arguments[0], after, time.time())
    return JobPlan(job, _scheduler(store, name).render(job, invocation))


def install_job(store: DeviceStore, plan: JobPlan) -> list[str]:
    """Install the job, then remove it from any other scheduler. Returns notices."""
    records, scheduler = ScheduleRecords(store), _scheduler(store, plan.job.scheduler)
    scheduler.require()
    with _install_lock(records):
        installed_with = _schedulers_with_job(store, records.job())
        try:
            notices = scheduler.install(plan.rendered)
        except (OSError, OutlError):
            if plan.job.scheduler not in installed_with:
                with suppress(OSError, OutlError):
                    scheduler.remove()
            raise
        records.set_job(plan.job)
        for name in installed_with:
            if name != plan.job.scheduler:
                notices += _scheduler(store, name).remove()
    return notices


def remove_job(store: DeviceStore) -> tuple[list[str], list[str]]:
    """Remove the job everywhere. Returns the schedulers that had it, and notices."""
    records = ScheduleRecords(store)
    with _install_lock(records):
        job = records.job()
        installed_with = _schedulers_with_job(store, job)
        notices = []
        for name in installed_with:
            notices += _scheduler(store, name).remove()
        if job:
            records.set_job(None)
    return installed_with, notices


def _install_lock(records: ScheduleRecords) -> AbstractContextManager[None]:
    return locks.exclusive(records.directory / "install.lock")


def _schedulers_with_job(store: DeviceStore, recorded: Job | None) -> list[str]:
    """Asks every scheduler, since the record may be lost. Only the recorded one must answer."""
    installed_with = []
    for name in SCHEDULERS:
        try:
            if _scheduler(store, name).has_traces():
                installed_with.append(name)
        except (OSError, OutlError):
            if recorded and recorded.scheduler == name:
                raise
    return installed_with

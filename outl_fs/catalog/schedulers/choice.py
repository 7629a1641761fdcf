"""Choosing among the schedulers, and keeping a store's job with only one of them."""

import random
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

from outl_fs.catalog.schedule import Job, ScheduleRecords
from outl_fs.catalog.schedulers.base import Scheduler
from outl_fs.catalog.schedulers.cron import Cron
from outl_fs.catalog.schedulers.invocation import current_invocation, watcher_invocation
from outl_fs.catalog.schedulers.launchd import Launchd
from outl_fs.catalog.schedulers.schtasks import TaskScheduler
from outl_fs.catalog.schedulers.systemd import Systemd
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system import locks

SCHEDULERS: dict[str, Callable[[DeviceStore], Scheduler]] = {
    "cron": Cron,
    "launchd": Launchd,
    "schtasks": TaskScheduler,
    "systemd": Systemd,
}


class JobPlan(NamedTuple):
    job: Job
    rendered: dict[str, str]
    wants_watcher: bool | None


def _scheduler(store: DeviceStore, name: str) -> Scheduler:
    return SCHEDULERS[name](store)


def is_installed(store: DeviceStore, job: Job) -> bool | None:
    """Whether the job's scheduler still has it. None if that cannot be told."""
    if job.scheduler in SCHEDULERS:
        with suppress(OSError, OutlError):
            return _scheduler(store, job.scheduler).is_active()
    return None


def mail_address(store: DeviceStore, job: Job) -> str | None:
    if job.scheduler in SCHEDULERS:
        with suppress(OSError, OutlError):
            return _scheduler(store, job.scheduler).mail_address()
    return None


def start_watcher(store: DeviceStore, job: Job) -> None:
    if job.scheduler in SCHEDULERS:
        _scheduler(store, job.scheduler).start_watcher(watcher_invocation())


def _choose(store: DeviceStore, preferred: str | None) -> str:
    usual = {"darwin": ["launchd"], "win32": ["schtasks"]}.get(sys.platform, ["systemd", "cron"])
    candidates = [preferred, *usual] if preferred and preferred in SCHEDULERS else usual
    for name in candidates:
        with suppress(OSError, OutlError):
            _scheduler(store, name).require()
            return name
    hint = "Install one, or have a scheduler of your own call `outl maintenance run`."
    message = "none of launchd, systemd, cron and Task Scheduler is available"
    raise OutlError("NO_SCHEDULER", message, hint)


def plan_job(
    store: DeviceStore,
    scheduler: str | None,
    every: str | None,
    after: str | None,
    wants_watcher: bool | None,
) -> JobPlan:
    """What is None stays as the present job has it. An empty `after` removes that command."""
    records = ScheduleRecords(store)
    earlier = records.job()
    if scheduler is None:
        scheduler = _choose(store, earlier.scheduler if earlier else None)
    elif scheduler == "auto":
        scheduler = _choose(store, None)
    if wants_watcher is None:
        wants_watcher = records.wants_watcher()
    if earlier:
        every = every or earlier.every
        after = earlier.after if after is None else after
        moment = earlier.minute, earlier.hour, earlier.weekday
    else:
        # In working hours, when a laptop is likeliest to be on: cron never makes up a run.
        moment = random.randrange(60), random.randint(10, 16), random.randint(1, 5)
    run = current_invocation()
    watch = watcher_invocation() if wants_watcher else None
    job = Job(scheduler, every or "hourly", *moment, run.arguments[0], after or None, time.time())
    return JobPlan(job, _scheduler(store, scheduler).render(job, run, watch), wants_watcher)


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
        records.set_wants_watcher(plan.wants_watcher)
        for name in installed_with:
            if name != plan.job.scheduler:
                notices += _scheduler(store, name).remove()
    return notices


def remove_job(store: DeviceStore) -> tuple[list[str], list[str]]:
    """Remove the job and the watcher everywhere. Returns who had them, and notices."""
    records = ScheduleRecords(store)
    with _install_lock(records):
        job = records.job()
        installed_with = _schedulers_with_job(store, job)
        notices = []
        for name in installed_with:
            notices += _scheduler(store, name).remove()
        if job:
            records.set_job(None)
        records.set_wants_watcher(None)
        records.set_webhook(None)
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

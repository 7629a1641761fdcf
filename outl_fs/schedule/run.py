"""One scheduled run: check every folder, then do the chores. It never salvages."""

import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

from outl_fs.alerts.news import StoredNews, news_lock
from outl_fs.alerts.notifications import Delivery, send
from outl_fs.alerts.wording import alert_about
from outl_fs.catalog.schedule import Run, ScheduleRecords
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.checks.device.schedule import FAILED
from outl_fs.doctor.context import Options
from outl_fs.doctor.diagnose import Area, Report, diagnose
from outl_fs.doctor.findings import Severity
from outl_fs.doctor.kinds import all_kinds
from outl_fs.errors import OutlError
from outl_fs.repair.engine import Outcome, Status
from outl_fs.schedule.chores import do_chores
from outl_fs.schedule.folders import FolderChecker
from outl_fs.system import locks, power


class Result(NamedTuple):
    report: Report
    news: Report
    outcome: Outcome
    merges: list[Outcome]
    deliveries: list[Delivery]
    mark_told: Callable[[], None]  # For a channel that takes the news after the run.


@contextmanager
def scheduled_run(store: DeviceStore, *, is_output_read: bool = True) -> Iterator[Result | None]:
    """Yields None if another run is under way. Print the news before leaving the block."""
    records = ScheduleRecords(store)
    with ExitStack() as held:
        try:
            held.enter_context(locks.exclusive(records.directory / "run.lock", 0))
        except OutlError:
            yield None
            return
        started = time.time()
        power.take_low_priority()
        checker = FolderChecker(records, may_reread=not power.battery_is_low())
        all_kinds()  # Loads every check once, for all the children to share.
        options = Options()
        report = diagnose(
            store, options, everywhere=True, also=checker.seen_before, each=checker.examine
        )
        chores = do_chores(store, report, checker.roots_to_keep)
        if chores.tally(Status.DONE):
            report = report._replace(device=diagnose(store, options).device)
        for area in report.device:
            # Those are about earlier runs, and this one is the answer to them.
            area.findings[:] = [
                each for each in area.findings if not each.id.startswith("maintenance.")
            ]
        outcome = Outcome(chores.backup, checker.actions + chores.actions)
        report.device.extend(_failures(outcome))
        with news_lock(records):
            news = StoredNews(records, time.time(), started)
            told = news.of(report, checker.unchecked, _last_given_to_hook(records))
            deliveries = send(records, alert_about(news.findings)) if news.findings else []
            mark_told = partial(_mark_told, records, report, checker.unchecked, started)
            yield Result(report, told, outcome, checker.merges, deliveries, mark_told)
            news.save(is_told=is_output_read or any(each.is_taken for each in deliveries))
        checker.save()
        errors, warnings = report.tally(Severity.ERROR), report.tally(Severity.WARN)
        records.add_run(
            Run(started, round(time.time() - started, 3), errors, warnings, checker.denied)
        )


def _last_given_to_hook(records: ScheduleRecords) -> float:
    """The watcher never calls the --after command, which so hears its news from the next run."""
    job = records.job()
    if job is None or not job.after:
        return math.inf
    runs = records.runs()
    return runs[-1].at + runs[-1].seconds if runs else 0


def _mark_told(
    records: ScheduleRecords, report: Report, unchecked: Collection[str], started: float
) -> None:
    with news_lock(records):
        news = StoredNews(records, time.time(), started)
        news.of(report, unchecked)
        news.save(is_told=True)
        # The run lasts until now, or the next would take this news for the watcher's.
        last = records.runs()[-1]
        records.add_run(last._replace(seconds=round(time.time() - last.at, 3)))


def _failures(outcome: Outcome) -> Iterator[Area]:
    hint = "Remove that cause. The next run tries again, as `outl maintenance run` does now."
    failed = (action for action in outcome.actions if action.status is Status.FAILED)
    if findings := [
        FAILED.finding(f"{each.path}: {each.detail}", path=each.path, hint=hint) for each in failed
    ]:
        yield Area("Care", [], findings)

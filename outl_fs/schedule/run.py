"""One scheduled run: check every folder, then keep house. It never salvages or resolves."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from outl_fs.alerts.news import ScheduledNews
from outl_fs.catalog.schedule import Run, ScheduleRecords
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.checks.device.schedule import FAILED
from outl_fs.doctor.context import Options
from outl_fs.doctor.diagnose import Area, Report, diagnose
from outl_fs.doctor.findings import Severity
from outl_fs.doctor.kinds import all_kinds
from outl_fs.errors import OutlError
from outl_fs.repair.engine import Outcome, Status
from outl_fs.schedule.chores import keep_house
from outl_fs.schedule.folders import Rounds
from outl_fs.system import locks, power


class Result(NamedTuple):
    report: Report
    news: Report
    outcome: Outcome


@contextmanager
def scheduled_run(store: DeviceStore) -> Iterator[Result | None]:
    """Yields None if another run is under way. Report the news before leaving the block."""
    records = ScheduleRecords(store)
    with ExitStack() as held:
        try:
            held.enter_context(locks.exclusive(records.directory / "run.lock", 0))
        except OutlError:
            yield None
            return
        started = time.time()
        power.take_low_priority()
        rounds = Rounds(records, may_reread=not power.battery_is_low())
        all_kinds()  # Loads every check once, for all the children to share.
        options = Options()
        report = diagnose(
            store, options, everywhere=True, also=rounds.seen_before, each=rounds.examine
        )
        chores = keep_house(store, report, rounds.guarded)
        if chores.tally(Status.DONE):
            report = report._replace(device=diagnose(store, options).device)
        for area in report.device:
            # Those are about earlier runs, and this one is the answer to them.
            area.findings[:] = [
                each for each in area.findings if not each.id.startswith("maintenance.")
            ]
        outcome = Outcome(chores.backup, rounds.actions + chores.actions)
        report.device.extend(_failures(outcome))
        news = ScheduledNews(records, started)
        yield Result(report, news.of(report, rounds.unchecked), outcome)
        news.mark_told()
        rounds.save()
        errors, warnings = report.tally(Severity.ERROR), report.tally(Severity.WARN)
        records.add_run(
            Run(started, round(time.time() - started, 3), errors, warnings, rounds.denied)
        )


def _failures(outcome: Outcome) -> Iterator[Area]:
    hint = "It is tried again at the next run."
    failed = (action for action in outcome.actions if action.status is Status.FAILED)
    if findings := [
        FAILED.finding(f"{each.path}: {each.detail}", path=each.path, hint=hint) for each in failed
    ]:
        yield Area("Care", [], findings)

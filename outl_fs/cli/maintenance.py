"""`outl maintenance`: the run and its status. Installing the job is in schedule.py."""

import time
from contextlib import suppress

import click

from outl_fs.alerts import notifications
from outl_fs.catalog.schedule import Run, ScheduleRecords
from outl_fs.cli.app import App, Group, shared_options
from outl_fs.cli.outcome import outcome_data
from outl_fs.cli.output import answer, envelope, field_lines, print_json, say
from outl_fs.cli.report import print_report, report_data, totals
from outl_fs.cli.schedule import start, stop
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.findings import Severity
from outl_fs.errors import OutlError, explain
from outl_fs.schedule.run import scheduled_run
from outl_fs.schedule.schedulers import is_installed
from outl_fs.system.text import counted


@click.group(cls=Group, params=shared_options())
def maintenance() -> None:
    """Have this device checked on a schedule."""


maintenance.add_command(start)
maintenance.add_command(stop)


@maintenance.command()
@click.pass_obj
def run(app: App) -> int:
    """Check every folder, then tidy the device's own files.

    It prints only what is new or a week old, and exits 1 while an error stands.
    """
    store = DeviceStore()
    records = ScheduleRecords(store)
    try:
        with scheduled_run(store) as result:
            if result is None:
                answer(app, {"skipped": True}, [])
                return 0
            report, news, outcome = result
            data = report_data(report, everywhere=True) | {
                "skipped": False,
                "news": report_data(news, everywhere=True)["findings"],
                "repair": outcome_data(outcome),
            }
            if app.as_json:
                print_json(data)
            else:
                print_report(news, quiet=True)
            if news.findings:
                notifications.notify_desktop(
                    f"Your notes need attention: {totals(report)}. Run outl doctor --all."
                )
    except (OSError, OutlError) as error:
        with suppress(OSError, OutlError):
            records.add_run(Run(time.time(), 0, 0, 0, [], str(explain(error))))
            _call_hook(records, envelope(None, explain(error)))
        raise
    is_told = _call_hook(records, envelope(data, None))
    return 0 if is_told and not report.tally(Severity.ERROR) else 1


def _call_hook(records: ScheduleRecords, report: bytes) -> bool:
    job = records.job()
    problem = job and job.after and notifications.run_hook(job.after, report)
    if problem:
        *earlier, last = records.runs()
        records.add_run(last._replace(failure=last.failure or f"--after: {problem}"))
        # An outage of the monitor is one piece of news, not one an hour.
        if not earlier or not earlier[-1].failure:
            say(f"The --after command failed: {problem}", err=True)
    return not problem


def _local(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(moment))


@maintenance.command()
@click.pass_obj
def status(app: App) -> int:
    """Show the job, its last run and its next. Exits 1 if that run failed or is overdue."""
    store, now = DeviceStore(), time.time()
    records = ScheduleRecords(store)
    job, runs = records.job(), records.runs()
    last = runs[-1] if runs else None
    history = [
        each._asdict() | {"at": _local(each.at), "ok": each.is_ok} for each in reversed(runs)
    ]
    is_overdue = job is not None and job.is_overdue(last and last.at, now)
    is_removed = job is not None and is_installed(store, job) is False
    data = {
        "installed": job is not None and not is_removed,
        "scheduler": job and job.scheduler,
        "every": job and job.every,
        "after": job and job.after,
        "last_run": history[0] if history else None,
        "next_run": _local(job.next_run(now)) if job and not is_removed else None,
        "overdue": is_overdue,
        "history": history,
    }
    described = (
        f"{job.every}, by {job.scheduler}" if job else "none; `outl maintenance start` installs one"
    )
    fields = {
        "job": described + (", but no longer installed there" if is_removed else ""),
        "last run": (_local(last.at) if last else "never") + (" (overdue)" if is_overdue else ""),
        "result": last and f"{counted(last.errors, 'error')}, {counted(last.warnings, 'warning')}",
        "failure": last and last.failure,
        "next run": data["next_run"],
    }
    answer(app, data, field_lines(fields))
    return 1 if is_overdue or is_removed or (last and not last.is_ok) else 0

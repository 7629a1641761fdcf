"""`outl maintenance`."""

import os
import sys
import time
from collections.abc import Sequence

import click
from click.core import ParameterSource

from outl_fs.alerts.notifications import WEBHOOK, Delivery
from outl_fs.alerts.wording import without_evidence
from outl_fs.api import maintenance as api
from outl_fs.catalog.schedule import PERIODS
from outl_fs.catalog.schedulers.choice import SCHEDULERS
from outl_fs.cli.app import App, Group, shared_options
from outl_fs.cli.input import given_url, notify_option
from outl_fs.cli.outcome import outcome_data, undo_advice
from outl_fs.cli.output import answer, envelope, field_lines, notify, print_json, say
from outl_fs.cli.report import print_report, report_data
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.diagnose import Report
from outl_fs.errors import OutlError
from outl_fs.repair.engine import Status
from outl_fs.schedule.run import Result
from outl_fs.system.console import is_terminal
from outl_fs.system.text import counted

_PROBLEMS_SHOWN = 20


@click.group(cls=Group, params=shared_options())
def maintenance() -> None:
    """Start, test and stop the scheduled checks and their alerts."""


@maintenance.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(readable=False))
@click.option(
    "--scheduler",
    type=click.Choice(["auto", *SCHEDULERS]),
    default="auto",
    help="auto is launchd on macOS, schtasks on Windows, else systemd or cron.",
)
@click.option("--every", type=click.Choice(list(PERIODS)), default="hourly", show_default=True)
@click.option("--after", metavar="CMD", help="Run after every run, with the JSON report on stdin.")
@notify_option
@click.option("--watch/--no-watch", default=None, help="Also keep the watcher running, or do not.")
@click.option("--dry-run", is_flag=True, help="Show the job, and install nothing.")
@click.pass_obj
def start(
    app: App,
    paths: tuple[str, ...],
    scheduler: str,
    every: str,
    after: str | None,
    url: str | None,
    watch: bool | None,
    dry_run: bool,
) -> None:
    """Schedule one job that checks each PATH, and every other folder that this device looks after.

    An option that is left out stays as it was. An empty --after or --notify removes it.
    """
    found = [app.find_folder(path, as_path=True) for path in paths]
    if app.workspace is not None:
        found.append(app.find_folder())
    folders = [folder for folder in found if folder]
    job, definition, covered, notices, has_watcher = api.start(
        DeviceStore(),
        folders,
        scheduler=scheduler if _was_given("scheduler") else None,
        every=every if _was_given("every") else None,
        after=after,
        notify=given_url(url),
        watch=watch,
        dry_run=dry_run,
    )
    what = f"maintenance {job.every}{', and the watcher,' if has_watcher else ''}"
    if dry_run:
        lines = [f"Would schedule {what} with {job.scheduler}."]
        for place, text in definition.items():
            lines += [f"{place}:", *(f"  {line}" for line in text.expandtabs(2).splitlines())]
    else:
        first = time.strftime("%Y-%m-%d %H:%M", time.localtime(job.next_run(time.time())))
        lines = [f"Scheduled {what} with {job.scheduler}. Next run: {first}."]
    data = {"job": job._asdict(), "definition": definition, "covered": covered, "dry_run": dry_run}
    lines += [f"Covers {root}" for root in covered]
    answer(app, data | {"watcher": has_watcher}, lines)
    notify(notices)


def _was_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is not ParameterSource.DEFAULT


@maintenance.command()
@click.pass_obj
def stop(app: App) -> None:
    """Remove the job, the watcher and the webhook. Your settings and all versions stay."""
    removed, notices = api.stop(DeviceStore())
    lines = [f"Removed the job from {name}." for name in removed]
    answer(app, {"removed": removed}, lines or ["No job was installed."])
    notify(notices)


@maintenance.command()
@click.option("--seen", is_flag=True, help="Record that the last test appeared on the desktop.")
@click.pass_obj
def test(app: App, seen: bool) -> int:
    """Send a test alert in every way that is set up. Exits 1 if one fails, or if none works."""
    news: list[dict[str, object]] = [
        {
            "id": "maintenance.test",
            "severity": "warn",
            "message": api.TEST_ALERT.title,
            "path": None,
            "hint": api.TEST_ALERT.details,
            "details": {},
        }
    ]
    report = report_data(Report([], []), everywhere=True) | {"news": news, "test": True}
    deliveries = api.send_test(DeviceStore(), envelope(report, None), was_seen=seen)
    is_told = any(each.is_taken for each in deliveries)
    lines = field_lines({each.channel: _outcome(each) for each in deliveries})
    if not is_told:
        lines.append(
            "No channel is known to reach you. "
            "`outl maintenance start --notify URL` posts alerts to a webhook, such as ntfy."
        )
    answer(app, {"told": is_told, "channels": list(map(_delivery_data, deliveries))}, lines)
    return 0 if is_told and not any(each.problem for each in deliveries) else 1


def _outcome(delivery: Delivery) -> str:
    if delivery.problem:
        return f"failed: {delivery.problem}"
    if delivery.is_certain:
        return "sent"
    return (
        "sent, but macOS does not say if it was shown. If it was, run `outl maintenance test "
        "--seen`. If not, allow Script Editor in System Settings, under Notifications."
    )


def _delivery_data(delivery: Delivery) -> dict[str, object]:
    return {"channel": delivery.channel, "taken": delivery.is_taken, "problem": delivery.problem}


def _is_output_discarded() -> bool:
    try:
        output = os.fstat(sys.stdout.fileno())
        is_journal = os.environ.get("JOURNAL_STREAM") == f"{output.st_dev}:{output.st_ino}"
        if sys.platform == "win32":
            return sys.stdout.isatty() and not is_terminal(sys.stdout)
        return is_journal or os.path.samestat(output, os.stat(os.devnull))
    except OSError:
        return False


class _Reporter:
    def __init__(self, app: App) -> None:
        self._app = app
        self.is_discarded = _is_output_discarded()
        self.is_on_terminal = is_terminal(sys.stdout)

    def notices(self, notices: Sequence[str]) -> None:
        notify(notices)

    def skipped(self) -> None:
        answer(self._app, {"skipped": True}, [])

    def finished(self, result: Result) -> bytes:
        report, news, outcome, merges, deliveries, _ = result
        data = report_data(report, everywhere=True) | {
            "skipped": False,
            "news": report_data(news, everywhere=True)["findings"],
            "repair": outcome_data(outcome),
            "merges": list(map(outcome_data, merges)),
            "alerts": list(map(_delivery_data, deliveries)),
        }
        if self._app.as_json:
            print_json(data)
        else:
            print_report(without_evidence(news), quiet=True)
            for merged in merges:
                for action in merged.actions:
                    if action.status is Status.DONE:
                        say(action.detail, mark="  done     ")
                say(undo_advice(merged))
        for each in deliveries:
            if each.channel == WEBHOOK and each.problem:
                notify([f"the webhook did not take the alert: {each.problem}."])
        return envelope(data, None)

    def failed(self, error: OutlError) -> bytes:
        return envelope(None, error)

    def hook_failed(self, problem: str) -> None:
        say(f"The --after command failed: {problem}", err=True)


@maintenance.command()
@click.pass_obj
def run(app: App) -> int:
    """Check every folder, then tidy the device's own files.

    It prints only what is new or a week old, and exits 1 while an error stands.
    """
    return 0 if api.run(DeviceStore(), _Reporter(app)) else 1


@maintenance.command()
@click.option("--strict", is_flag=True, help="Also exit 1 with no job, or if the watcher is down.")
@click.pass_obj
def status(app: App, strict: bool) -> int:
    """Show the job, the watcher and the problems that stand.

    Exits 1 while an error stands, or if the last run failed or is overdue.
    """
    found = api.job_status(DeviceStore())
    answer(app, _status_data(found), [*_status_lines(found), *_problem_lines(found)])
    return 0 if found.is_ok and (found.is_running or not strict) else 1


def _local_time(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(moment))


def _status_data(found: api.JobStatus) -> dict[str, object]:
    job = found.job
    history = [
        each._asdict() | {"at": _local_time(each.at), "ok": each.is_ok} for each in found.runs
    ]
    return {
        "installed": job is not None and not found.is_removed,
        "scheduler": job.scheduler if job else None,
        "every": job.every if job else None,
        "after": job.after if job else None,
        "last_run": history[0] if history else None,
        "next_run": _local_time(found.next_run) if found.next_run else None,
        "overdue": found.is_overdue,
        "history": history,
        "channels": found.channels,
        "watcher": {
            "installed": found.wants_watcher,
            "pid": found.watcher["pid"] if found.watcher else None,
            "folders": found.watcher["folders"] if found.watcher else [],
        },
        "standing": [
            {
                "root": root or None,
                "id": problem.id,
                "severity": problem.severity,
                "message": problem.message,
                "hint": problem.hint,
                "told": problem.is_told,
            }
            for root, problem in found.problems
        ],
    }


def _status_lines(found: api.JobStatus) -> list[str]:
    fields = {"job": "none; `outl maintenance start` installs one", "last run": "never"}
    if found.job:
        fields["job"] = f"{found.job.every}, by {found.job.scheduler}"
    if found.is_removed:
        fields["job"] += ", but no longer installed there"
    if last := found.last_run:
        fields["last run"] = _local_time(last.at)
        fields["result"] = f"{counted(last.errors, 'error')}, {counted(last.warnings, 'warning')}"
        if last.failure:
            fields["failure"] = last.failure
    if found.is_overdue:
        fields["last run"] += " (overdue)"
    if found.next_run:
        fields["next run"] = _local_time(found.next_run)
    fields["watcher"] = _watcher_text(found)
    fields["alerts"] = ", ".join(found.channels) or "none is known to reach you"
    lines = field_lines(fields)
    for folder in found.watcher["folders"] if found.watcher else ():
        if folder["fallback"]:
            lines.append(f"{folder['root']} is polled, which is slower: {folder['fallback']}")
        elif folder["state"] == "missing":
            lines.append(f"{folder['root']} is missing or empty")
        elif folder["state"] not in ("starting", "watching"):
            lines.append(f"{folder['root']} is {folder['state']}")
    return lines


def _watcher_text(found: api.JobStatus) -> str:
    if found.watcher:
        return (
            f"process {found.watcher['pid']}, on {counted(len(found.watcher['folders']), 'folder')}"
        )
    if found.wants_watcher:
        return "not running; `outl maintenance start` starts it"
    return "none; `outl maintenance start --watch` installs it"


def _problem_lines(found: api.JobStatus) -> list[str]:
    lines = []
    for _, problem in found.problems[:_PROBLEMS_SHOWN]:
        lines += [f"{problem.severity}: {problem.message}  [{problem.id}]", f"  {problem.hint}"]
    if (more := len(found.problems) - _PROBLEMS_SHOWN) > 0:
        lines.append(f"And {more:,} more: `outl doctor --all` lists them.")
    if untold := sum(not problem.is_told for _, problem in found.problems):
        what = counted(untold, "problem")
        lines.append(f"No channel has taken the alert for {what}. Try `outl maintenance test`.")
    return ["", *lines] if lines else []

"""`outl protect`."""

import click

from outl_fs.api import protect as api
from outl_fs.api.here import folder_here
from outl_fs.cli.app import App, Command, complete_workspace
from outl_fs.cli.input import given_url, notify_option
from outl_fs.cli.output import field_lines, notify, print_json, say
from outl_fs.cli.progress import progress_bar
from outl_fs.cli.report import print_report, report_data, totals
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.findings import Severity
from outl_fs.history.model import LARGEST_OTHER, Gap
from outl_fs.system.text import counted, shell_word, size_text


@click.command(cls=Command)
@click.argument("path", required=False, shell_complete=complete_workspace)
@click.option("--no-schedule", is_flag=True, help="Install neither the watcher nor the hourly job.")
@notify_option
@click.pass_obj
def protect(app: App, path: str | None, no_schedule: bool, url: str | None) -> None:
    """Keep versions of the files in the folder at PATH, watch it, and check it every hour.

    The versions are kept on this device, outside the folder. Nothing in the folder is changed.
    """
    if path is None and app.workspace is None:
        here = folder_here(DeviceStore())
        example = f"outl protect {shell_word(here) if here else 'PATH'}"
        raise click.UsageError(f"Name the folder: {example}", click.get_current_context())
    if no_schedule and url is not None:
        raise click.UsageError("With --no-schedule, nothing would send alerts to --notify.")
    url = given_url(url)
    folder = app.find_folder(path) or app.require_folder()
    with progress_bar("Recording") as show:
        done = api.protect(
            DeviceStore(), folder, wants_schedule=not no_schedule, notify=url, progress=show
        )
    if app.as_json:
        print_json(_data(done))
    else:
        _print(done)
    notify(done.notices)


def _data(done: api.Protected) -> dict[str, object]:
    job, is_new, problem, has_watcher, _ = done.schedule
    report = report_data(done.report)
    return {
        "root": done.entry.root,
        "ref": done.entry.ref,
        "already_protected": done.was_protected,
        "files": done.files,
        "bytes": done.status.bytes_used,
        "budget": done.status.policy.budget,
        "location": done.location,
        "not_covered": {gap.value: done.status.gaps.get(gap, 0) for gap in Gap},
        "ignored": done.ignored,
        "schedule": {
            "scheduler": job.scheduler if job else None,
            "every": job.every if job else None,
            "started": is_new,
            "watcher": has_watcher,
            "problem": str(problem) if problem else None,
        },
        **{key: report[key] for key in ("findings", "error_count", "warn_count")},
    }


def _print(done: api.Protected) -> None:
    root, status = shell_word(done.entry.root), done.status
    say(f"{done.entry.root} is {'still' if done.was_protected else 'now'} protected.")
    space = f"{size_text(status.bytes_used)} of at most {size_text(status.policy.budget)}"
    fields = {
        "Kept": f"{counted(done.files, 'file')} and each later version, in {space}",
        "Where": f"{done.location}, on this device only",
        "Not covered": _not_covered(done),
        "Checked": _when_checked(done.schedule),
        "To look back": f"outl history list {root}",
        "To stop": f"outl workspace set history off -w {root}",
        "To erase": f"outl history forget {root} --confirm",
    }
    if done.schedule.job:
        fields["To try an alert"] = "outl maintenance test"
    if done.schedule.is_new:
        fields["To end the job"] = "outl maintenance stop"
    for line in field_lines(fields):
        say(f"  {line}")
    if problem := done.schedule.problem:
        say()
        say(f"Nothing is scheduled: {problem}", mark="! ", colour="yellow")
    if done.report.tally(Severity.ERROR) or done.report.tally(Severity.WARN):
        say()
        print_report(done.report, quiet=True)
        say(f"The check found {totals(done.report)}. `outl doctor {root}` checks again.")


def _not_covered(done: api.Protected) -> str:
    gaps, parts = done.status.gaps, []
    if count := gaps.get(Gap.TOO_LARGE):
        parts.append(f"{counted(count, 'file')} over {size_text(LARGEST_OTHER)}")
    if count := gaps.get(Gap.NO_ROOM, 0) + gaps.get(Gap.NO_ROOM_FOR_TEXT, 0):
        parts.append(f"{counted(count, 'file')} beyond the budget")
    if done.ignored:
        parts.append(f"what matches {', '.join(done.ignored)}")
    if done.schedule.has_watcher:
        parts.append("text that is lost within seconds, or while you are logged out")
    else:
        parts.append("text that is written and lost between two checks")
    return "; ".join(parts)


def _when_checked(schedule: api.Schedule) -> str:
    if schedule.job is None:
        return "only when you run `outl doctor` or `outl watch` on it"
    checked = f"{schedule.job.every}, by {schedule.job.scheduler}"
    if schedule.has_watcher:
        checked = f"as it changes, and {checked}"
    if not schedule.is_loaded:
        return f"not yet; once you log in, {checked}"
    return checked if schedule.is_new else f"{checked}, with the job that was there already"

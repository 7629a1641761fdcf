"""`outl maintenance start` and `stop`."""

import time
from pathlib import Path

import click

from outl_fs.catalog.database import Catalog
from outl_fs.catalog.refresh import add_folder, refreshed_entries, root_of
from outl_fs.catalog.schedule import PERIODS, ScheduleRecords
from outl_fs.cli.app import App, Command
from outl_fs.cli.output import answer, notify
from outl_fs.device.store import DeviceStore
from outl_fs.schedule.schedulers.choice import SCHEDULERS, install_job, plan_job, remove_job


def _folders(app: App, paths: tuple[str, ...]) -> list[str]:
    found = [app.find_folder(path, as_path=True) for path in paths]
    if app.workspace is not None:
        found.append(app.find_folder())
    return [root_of(folder) for folder in found if folder]


@click.command(cls=Command)
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(readable=False))
@click.option(
    "--scheduler",
    type=click.Choice(["auto", *SCHEDULERS]),
    default="auto",
    help="Default: launchd on macOS, else systemd if it answers, else cron.",
)
@click.option("--every", type=click.Choice(list(PERIODS)), default="hourly", show_default=True)
@click.option("--after", metavar="CMD", help="Run after every run, with the JSON report on stdin.")
@click.option("--dry-run", is_flag=True, help="Show the job, and install nothing.")
@click.pass_obj
def start(
    app: App, paths: tuple[str, ...], scheduler: str, every: str, after: str | None, dry_run: bool
) -> None:
    """Add each PATH to the catalog, and schedule one job that checks all of it."""
    store = DeviceStore()
    catalog, roots = Catalog(store), _folders(app, paths)
    earlier = ScheduleRecords(store).job()
    plan = plan_job(store, scheduler, every, after or None)
    job, notices = plan.job, []
    if not dry_run:
        for root in roots:
            add_folder(catalog, Path(root))
    covered = list(dict.fromkeys([*(each.root for each in refreshed_entries(catalog)), *roots]))
    if dry_run:
        lines = [f"Would schedule maintenance {every} with {job.scheduler}."]
        for place, text in plan.rendered.items():
            lines += [f"{place}:", *(f"  {line}" for line in text.expandtabs(2).splitlines())]
    else:
        notices = install_job(store, plan)
        first = time.strftime("%Y-%m-%d %H:%M", time.localtime(job.next_run(time.time())))
        lines = [f"Scheduled maintenance {every} with {job.scheduler}. Next run: {first}."]
    if earlier and earlier.after and after is None:
        notices.append(f"without --after, the job no longer runs: {earlier.after}")
    if not covered:
        notices.append("the job covers nothing yet. Add a folder with `outl workspace add PATH`.")
    data = {
        "job": job._asdict(),
        "definition": plan.rendered,
        "covered": covered,
        "dry_run": dry_run,
    }
    answer(app, data, [*lines, *(f"Covers {root}" for root in covered)])
    notify(notices)


@click.command(cls=Command)
@click.pass_obj
def stop(app: App) -> None:
    """Remove the scheduled job. The catalog and the history of runs stay."""
    removed, notices = remove_job(DeviceStore())
    lines = [f"Removed the job from {name}." for name in removed]
    answer(app, {"removed": removed}, lines or ["No job was installed."])
    notify(notices)

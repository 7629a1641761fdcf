"""`outl doctor`."""

from functools import partial

import click

from outl_fs.cli.app import App, Command, complete_workspace
from outl_fs.cli.outcome import outcome_data, print_outcome, undo_advice
from outl_fs.cli.output import print_json, print_table, say
from outl_fs.cli.progress import progress_bar
from outl_fs.cli.report import print_report, repair_offer, report_data, totals
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.context import Options
from outl_fs.doctor.diagnose import Report, diagnose
from outl_fs.doctor.findings import Severity
from outl_fs.doctor.kinds import all_kinds, select_ids
from outl_fs.repair.engine import Outcome, Status, carry_out
from outl_fs.system.text import counted


@click.command(cls=Command)
@click.argument("path", required=False, shell_complete=complete_workspace)
@click.option("--all", "everywhere", is_flag=True, help="Check every folder this device knows.")
@click.option("--repair", is_flag=True, help="Back up, then apply the safe fixes.")
@click.option("--force", is_flag=True, help="With --repair: also the fixes held back as too big.")
@click.option("-q", "--quiet", is_flag=True, help="Print only what needs a person.")
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option("--only", multiple=True, metavar="ID", help="Only this finding id or area.")
@click.option("--skip", multiple=True, metavar="ID", help="Leave out this finding id or area.")
@click.option("--ignore", multiple=True, metavar="GLOB", help="Say nothing of matching paths.")
@click.option("--no-cache", is_flag=True, help="Read everything again, trusting no earlier run.")
@click.option("--list-checks", is_flag=True, help="List the finding ids, and check nothing.")
@click.pass_obj
def doctor(
    app: App,
    path: str | None,
    everywhere: bool,
    repair: bool,
    force: bool,
    quiet: bool,
    strict: bool,
    only: tuple[str, ...],
    skip: tuple[str, ...],
    ignore: tuple[str, ...],
    no_cache: bool,
    list_checks: bool,
) -> int:
    """Check this device, and the workspace or folder at PATH.

    Without --repair nothing is changed. Exits 1 if an error is found.
    """
    if list_checks:
        _list_checks(app)
        return 0
    if force and not repair:
        raise click.UsageError("--force goes with --repair.", click.get_current_context())
    store = DeviceStore()
    ids = select_ids(only, skip)
    folder = None if everywhere and not (path or app.workspace) else app.find_folder(path)
    with progress_bar("Checking") as show:
        options = Options(ids, force, no_cache=no_cache, progress=show, ignore=ignore)
        examine = partial(diagnose, store, folder=folder, everywhere=everywhere)
        report, outcome = examine(options), None
        if repair:
            outcome = carry_out(
                store, report.repairs, "doctor --repair", workspace=report.only_root
            )
            report = examine(options._replace(no_cache=False)) if outcome.actions else report

    if app.as_json:
        repaired = {} if outcome is None else {"repair": outcome_data(outcome)}
        print_json(report_data(report, everywhere=everywhere) | repaired)
    elif quiet:
        if outcome:
            print_outcome(outcome, [Status.FAILED])
        print_report(report, quiet=True)
    else:
        _print_in_full(report, outcome, everything_checked=not only and not skip)
    failed = report.tally(Severity.ERROR) or (strict and report.tally(Severity.WARN))
    return 1 if failed or (outcome and outcome.tally(Status.FAILED)) else 0


def _print_in_full(report: Report, outcome: Outcome | None, everything_checked: bool) -> None:
    if outcome and outcome.actions:
        print_outcome(outcome)
        say()
    print_report(report, quiet=False)
    say()
    if outcome and outcome.actions:
        failed = outcome.tally(Status.FAILED)
        failures = f"{counted(failed, 'repair')} failed. " if failed else ""
        say(f"{failures}Checked again: {totals(report)}. {undo_advice(outcome)}".rstrip())
    elif outcome:
        say(f"{totals(report).capitalize()}. Nothing to repair.")
    elif report.repairs or report.tally(Severity.ERROR) or report.tally(Severity.WARN):
        say(f"{totals(report).capitalize()}. Nothing was changed.")
    else:
        say("All healthy." if everything_checked else "The selected checks found nothing.")
    if outcome is None and (offer := repair_offer(report)):
        say(f"`outl doctor --repair` {offer}")
    if report.folders and not report.is_complete:
        say("The check is incomplete: some files could not be read.")
    if not report.folders:
        say("Only this device was checked. For a folder too, run `outl doctor PATH`.")


def _list_checks(app: App) -> None:
    if app.as_json:
        checks = [
            {"id": each.id, "meaning": each.cause, "cure": each.cure}
            for each in all_kinds().values()
        ]
        print_json({"checks": checks})
    else:
        print_table(["Id", "Meaning"], [[each.id, each.cause] for each in all_kinds().values()])

"""A doctor's run as text: what was done, the report, and the verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from outl_fs.api.doctor import Checked
from outl_fs.cli.outcome import print_outcome, undo_advice
from outl_fs.cli.output import say
from outl_fs.cli.report import print_accepted, print_report, repair_offer, totals
from outl_fs.repair.engine import Status
from outl_fs.system.text import counted


class Request(NamedTuple):
    """The doctor's options, as far as they change what is printed."""

    only: Sequence[str] = ()
    skip: Sequence[str] = ()
    ignore: Sequence[str] = ()
    everywhere: bool = False
    force: bool = False
    is_accepting: bool = False
    quiet: bool = False


def print_checked(checked: Checked, request: Request) -> None:
    if request.quiet:
        if checked.outcome:
            print_outcome(checked.outcome, [Status.FAILED])
        print_report(checked.report, quiet=True, in_full=bool(request.only))
        return
    report, outcome = checked.report, checked.outcome
    if outcome and outcome.actions:
        print_outcome(outcome)
        print_accepted(checked.accepted)
        say()
    print_report(report, quiet=False, in_full=bool(request.only))
    say()
    if outcome and outcome.actions:
        failed = outcome.tally(Status.FAILED)
        failures = f"{counted(failed, 'repair')} failed. " if failed else ""
        say(f"{failures}Checked again: {totals(report)}. {undo_advice(outcome)}".rstrip())
    elif request.is_accepting:
        say(f"{totals(report).capitalize()}. That was accepted already.")
    elif outcome:
        say(f"{totals(report).capitalize()}. Nothing to repair.")
    elif not report.is_healthy:
        say(f"{totals(report).capitalize()}. Nothing was changed.")
    elif request.only or request.skip:
        say("The selected checks found nothing.")
    else:
        say("All healthy.")
    if (outcome is None or request.is_accepting) and (offer := repair_offer(report)):
        say(f"`outl doctor --repair` {offer}")
    if not report.is_complete:
        say("The check is incomplete: some files could not be read.")
    if not report.folders:
        say("Only this device was checked. For a folder too, run `outl doctor PATH`.")

"""A doctor's run as text: what was done, the report, and the verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from outl_fs.api.doctor import Checked
from outl_fs.cli.outcome import phrases, print_outcome, undo_advice
from outl_fs.cli.output import say
from outl_fs.cli.report import print_accepted, print_report, totals
from outl_fs.cli.wrapping import say_wrapped
from outl_fs.doctor.diagnose import Report
from outl_fs.repair.engine import Status
from outl_fs.system.text import counted, shell_word


class Request(NamedTuple):
    """The doctor's options, as far as they change what is printed."""

    only: Sequence[str] = ()
    skip: Sequence[str] = ()
    ignore: Sequence[str] = ()
    everywhere: bool = False
    is_accepting: bool = False
    quiet: bool = False


def print_checked(checked: Checked, request: Request) -> None:
    report, outcome = checked.report, checked.outcome
    if request.quiet:
        if outcome:
            print_outcome(outcome, [Status.FAILED])
        print_report(report, quiet=True, in_full=bool(request.only))
        return
    if outcome and outcome.actions:
        print_outcome(outcome)
        print_accepted(checked.accepted)
        say()
    if print_report(report, quiet=False, in_full=bool(request.only)):
        say()
    undo = undo_advice(outcome) if outcome else ""
    say_wrapped(f"{_verdict(checked, request)} {undo}".rstrip(), whole=[undo.partition(": ")[2]])
    if report.repairs and (outcome is None or request.is_accepting):
        say_wrapped(_repair_offer(report, request))
    if not report.is_complete:
        say_wrapped("The check is incomplete, for the reasons above.")
    if not report.folders:
        if outcome or not report.is_healthy:
            say_wrapped("Only this device was checked.")
        say_wrapped("To check a folder of notes, run `outl doctor PATH`.")


def _verdict(checked: Checked, request: Request) -> str:
    report, outcome = checked.report, checked.outcome
    if outcome and outcome.actions:
        failed = outcome.tally(Status.FAILED)
        failures = f"{counted(failed, 'repair')} failed. " if failed else ""
        return f"{failures}Checked again: {totals(report)}."
    found = totals(report).capitalize()
    if request.is_accepting:
        return f"{found}. That was accepted already."
    if outcome:
        return f"{found}. Nothing to repair."
    if not report.is_healthy:
        return f"{found}. Nothing was changed."
    is_selection = request.only or request.skip
    if report.folders:
        return "The selected checks found nothing." if is_selection else "All healthy."
    if is_selection:
        return "Only this device was checked, and the selected checks found nothing."
    return "Only this device was checked, and nothing is wrong with it."


def _repair_offer(report: Report, request: Request) -> str:
    """The command repeats this run's choices, so that it does what is promised and no more."""
    words = ["outl doctor"]
    words += [shell_word(each.path.absolute()) for each in report.folders if each.is_named]
    if request.everywhere:
        words.append("--all")
    words.append("--repair")
    options = {"--only": request.only, "--skip": request.skip, "--ignore": request.ignore}
    for option, values in options.items():
        words += [f"{option} {shell_word(value)}" for value in values]
    planned = ", ".join(phrases(repair.kind for repair in report.repairs))
    first = "back up, then " if any(repair.changes for repair in report.repairs) else ""
    return f"`{' '.join(words)}` would {first}{planned}."

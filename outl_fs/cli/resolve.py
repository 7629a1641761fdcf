"""`outl conflicts resolve`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from outl_fs.cli.app import App, Command
from outl_fs.cli.conflict_views import folder_to_search, print_difference
from outl_fs.cli.outcome import conclude
from outl_fs.cli.output import notify, print_json, say
from outl_fs.conflicts.difference import difference_of
from outl_fs.conflicts.finder import Conflict, ConflictFinder
from outl_fs.conflicts.guards import require_one_winner
from outl_fs.conflicts.merging import merge_by_hand, merge_command
from outl_fs.conflicts.plan import ConflictPlan, sides_for_choice
from outl_fs.conflicts.settle import Keep, Sides, merged
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, Skipped, explain
from outl_fs.system.text import counted

_MERGE = "merge"
_ANSWERS = {"o": Keep.ORIGINAL, "c": Keep.COPY, "b": Keep.BOTH, "m": _MERGE}
_QUESTION = "Keep the [o]riginal, the [c]opy or [b]oth, [m]erge, [s]kip or [q]uit"


@click.command(cls=Command)
@click.argument("paths", metavar="[PATH | COPY...]", nargs=-1)
@click.option("--redundant", is_flag=True, help="Retire every identical or contained copy.")
@click.option("--probable", is_flag=True, help="With --redundant --confirm: weak matches too.")
@click.option("--confirm", is_flag=True, help="Agree to --probable, or to settling a Resilio copy.")
@click.option("--keep", type=click.Choice([each.value for each in Keep]), help="The side to keep.")
@click.option("--merge", is_flag=True, help="Merge each COPY in $MERGETOOL, or else $EDITOR.")
@click.option("--ignore", multiple=True, metavar="GLOB", help="Leave out what matches.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@click.pass_obj
def resolve(
    app: App,
    paths: tuple[str, ...],
    redundant: bool,
    probable: bool,
    confirm: bool,
    keep: str | None,
    merge: bool,
    ignore: tuple[str, ...],
    dry_run: bool,
) -> int:
    """Settle conflict copies after a backup, which `outl restore` puts back.

    With none of --redundant, --keep and --merge, ask about each copy under PATH.
    """
    choice = _MERGE if merge else keep
    _require(redundant + merge + bool(keep) < 2, "Choose one of --redundant, --keep and --merge.")
    _require(redundant or not probable, "--probable goes with --redundant.")
    _require(bool(paths) or not choice, "Name the copies to settle.")
    _require(len(paths) < 2 or bool(choice), "Name one folder.")
    if probable and not confirm and not dry_run:
        message = "a probable copy may be a file that someone named that way on purpose"
        hint = "See which would go with --dry-run, then pass --confirm."
        raise OutlError("CONFIRM_REQUIRED", message, hint)
    store, plan = DeviceStore(), ConflictPlan()
    if choice:
        choices = dict.fromkeys(paths, choice)
        _plan_choices(store, plan, choices, confirmed=confirm, dry_run=dry_run)
        command = "conflicts resolve " + ("--merge" if merge else f"--keep {keep}")
    elif redundant:
        with ConflictFinder(store) as survey:
            found = survey.under(folder_to_search(app, paths[0] if paths else None), ignore)
            plan.add_redundant(found, probable=probable)
        command = "conflicts resolve --redundant"
    else:
        is_attended = sys.stdin.isatty() and sys.stdout.isatty() and not app.as_json
        _require(is_attended, "Without a terminal, pass --redundant, --keep or --merge.")
        root = folder_to_search(app, paths[0] if paths else None)
        choices, shown = _ask(store, root, ignore, confirmed=confirm)
        _plan_choices(store, plan, choices, confirmed=confirm, dry_run=dry_run, shown=shown)
        command = "conflicts resolve"
    return _finish(app, store, plan, command, dry_run=dry_run)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise click.UsageError(message, click.get_current_context())


def _ask(
    store: DeviceStore, root: Path, ignore: Sequence[str], *, confirmed: bool
) -> tuple[dict[str, str], list[Sides]]:
    candidates = []
    with ConflictFinder(store) as survey:
        for conflict in survey.under(root, ignore):
            try:
                candidates.append(sides_for_choice(conflict, confirmed=confirmed))
            except (OSError, OutlError) as error:
                notify([str(explain(error))])
    choices, replaced = {}, set()
    for number, sides in enumerate(candidates, 1):
        if sides.original.path in replaced:
            notify([f"{sides.copy.path} waits for the next run, as its original will change"])
            continue
        say()
        say(f"{number} of {len(candidates)}: {sides.original.path}")
        print_difference(sides.conflict, difference_of(sides.conflict))
        answer = _answer_for(sides)
        if answer == "q":
            break
        if answer in _ANSWERS:
            choices[str(sides.copy.path)] = _ANSWERS[answer]
        if answer in ("c", "m"):
            replaced.add(sides.original.path)
    return choices, candidates


def _answer_for(sides: Sides) -> str:
    letters = click.Choice([*_ANSWERS, "s", "q"], case_sensitive=False)
    while True:
        answer: str = click.prompt(_QUESTION, "s", type=letters, show_choices=False)
        try:
            if answer == "m":
                merge_command(sides)
        except OutlError as error:
            notify([str(error)])
        else:
            return answer


def _plan_choices(
    store: DeviceStore,
    plan: ConflictPlan,
    choices: dict[str, str],
    *,
    confirmed: bool,
    dry_run: bool,
    shown: Sequence[Sides] = (),
) -> None:
    """`shown` is what a person saw when choosing; a choice lapses if that has changed."""
    seen = {sides.copy.path: (sides.copy, sides.original) for sides in shown}
    to_merge = []
    with ConflictFinder(store) as survey:
        conflicts, wanted = {}, {}
        for name, choice in choices.items():
            [conflict] = survey.named([name])
            conflicts[conflict.path], wanted[conflict.path] = conflict, choice
        replacing = (Keep.COPY, _MERGE)
        require_one_winner([each for each in conflicts.values() if wanted[each.path] in replacing])
        for conflict in plan.independent(list(conflicts.values())):
            sides = sides_for_choice(conflict, confirmed=confirmed)
            try:
                if seen.get(conflict.path) not in (None, (sides.copy, sides.original)):
                    raise Skipped("it changed after it was shown")
                if wanted[conflict.path] == _MERGE:
                    merge_command(sides)
                    to_merge.append(sides)
                else:
                    plan.add_choice(sides, Keep(wanted[conflict.path]))
            except Skipped as reason:
                plan.left.append((conflict, str(reason)))
    for sides in to_merge:
        try:
            plan.add(sides.conflict, merged(sides, b"") if dry_run else merge_by_hand(sides))
        except Skipped as reason:
            plan.left.append((sides.conflict, str(reason)))


def _left_data(conflict: Conflict, reason: str) -> dict[str, object]:
    return {"path": conflict.path, "relation": conflict.relation, "reason": reason}


def _finish(
    app: App, store: DeviceStore, plan: ConflictPlan, command: str, *, dry_run: bool
) -> int:
    extra = {
        "dry_run": dry_run,
        "left": [_left_data(*each) for each in plan.left],
        "probable": len(plan.probable),
    }
    if not app.as_json:
        _print_plan(plan, dry_run=dry_run)
    if dry_run:
        if app.as_json:
            planned = [
                {"kind": each.kind.name, "path": each.path, "detail": each.description}
                for each in plan.repairs
            ]
            print_json({**extra, "planned": planned})
        return 0
    status = conclude(app, plan.carry_out(store, command), extra)
    for each in [] if status else plan.edited_workspaces:
        notify([f"to bring the kept text into the logs, run {each.folder.command('reconcile')}"])
    return status


def _print_plan(plan: ConflictPlan, *, dry_run: bool) -> None:
    for repair in plan.repairs:
        say(repair.description, mark="  would    " if dry_run else "  will     ")
    for conflict, reason in plan.left:
        say(f"{conflict.copy.path}: {reason}", mark="  left     ", colour="yellow")
    if plan.probable:
        more = counted(len(plan.probable), "probable copy", "probable copies")
        say(f"--probable --confirm would add {more}.")
    if dry_run or not plan.repairs:
        say("Nothing was changed.")

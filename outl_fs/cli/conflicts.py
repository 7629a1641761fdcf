"""`outl conflicts`: `list`, `diff` and `resolve`."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

import click

from outl_fs.api import conflicts as api
from outl_fs.cli.app import App, Group, shared_options
from outl_fs.cli.outcome import conclude
from outl_fs.cli.output import notify, print_diff, print_json, say
from outl_fs.conflicts.difference import Difference, difference_of
from outl_fs.conflicts.finder import Conflict, Search
from outl_fs.conflicts.judge import REDUNDANT
from outl_fs.conflicts.plan import ConflictPlan
from outl_fs.conflicts.settle import Choice, Sides
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.sync.relation import Relation
from outl_fs.system.text import counted, shell_word

_ANSWERS = {"o": Choice.ORIGINAL, "c": Choice.COPY, "b": Choice.BOTH, "m": Choice.MERGE}
_QUESTION = "Keep the [o]riginal, the [c]opy or [b]oth, [m]erge, [s]kip or [q]uit"


@click.group(cls=Group, params=shared_options())
def conflicts() -> None:
    """List, compare and settle the conflict copies in any folder."""


@conflicts.command("list")
@click.argument("path", required=False)
@click.option("--ignore", multiple=True, metavar="GLOB", help="Leave out what matches.")
@click.pass_obj
def list_copies(app: App, path: str | None, ignore: tuple[str, ...]) -> None:
    """List the copies under PATH by original, with provider, date and relation."""
    search = api.list_conflicts(DeviceStore(), _folder_to_search(app, path), ignore)
    if app.as_json:
        print_json(_search_data(search))
    else:
        _print_search(search)


@conflicts.command()
@click.argument("copy")
@click.pass_obj
def diff(app: App, copy: str) -> None:
    """Show how COPY differs from its original."""
    conflict, difference = api.compare(DeviceStore(), Path(copy))
    if app.as_json:
        sides = {"original": difference.original._asdict(), "copy": difference.copy._asdict()}
        print_json({**sides, "relation": conflict.relation, "diff": difference.lines})
    else:
        _print_difference(conflict, difference)


@conflicts.command()
@click.argument("paths", metavar="[PATH | COPY...]", nargs=-1)
@click.option("--redundant", is_flag=True, help="Retire every identical or contained copy.")
@click.option("--probable", is_flag=True, help="With --redundant --confirm: weak matches too.")
@click.option("--confirm", is_flag=True, help="Agree to --probable, or to settling a Resilio copy.")
@click.option("--keep", type=click.Choice(["original", "copy", "both"]), help="The side to keep.")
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
    """Settle conflict copies after a backup, which `outl undo` puts back.

    With none of --redundant, --keep and --merge, ask about each copy under PATH.
    """
    modes = [redundant, merge, keep is not None]
    _require(modes.count(True) < 2, "Choose one of --redundant, --keep and --merge.")
    _require(redundant or not probable, "--probable goes with --redundant.")
    store = DeviceStore()
    if merge or keep:
        _require(bool(paths), "Name the copies to settle.")
        choice = Choice(keep) if keep else Choice.MERGE
        choices = {Path(path): choice for path in paths}
        plan = api.plan_choices(store, choices, confirmed=confirm, dry_run=dry_run)
        command = f"conflicts resolve --keep {keep}" if keep else "conflicts resolve --merge"
        return _finish(app, store, plan, command, dry_run=dry_run)

    _require(len(paths) < 2, "Name one folder.")
    is_attended = sys.stdin.isatty() and sys.stdout.isatty() and not app.as_json
    _require(redundant or is_attended, "Without a terminal, pass --redundant, --keep or --merge.")
    folder = _folder_to_search(app, paths[0] if paths else None)
    if redundant:
        plan = api.plan_redundant(
            store, folder, ignore, probable=probable, confirmed=confirm, dry_run=dry_run
        )
        return _finish(app, store, plan, "conflicts resolve --redundant", dry_run=dry_run)
    walkthrough = api.Walkthrough(store, folder, ignore, confirmed=confirm)
    _ask_about_each(walkthrough)
    plan = walkthrough.plan(dry_run=dry_run)
    return _finish(app, store, plan, "conflicts resolve", dry_run=dry_run)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise click.UsageError(message, click.get_current_context())


def _folder_to_search(app: App, path: str | None) -> Path:
    is_named = path is not None or app.workspace is not None or os.environ.get("OUTL_WORKSPACE")
    if is_named and (folder := app.find_folder(path)):
        return folder
    return api.default_folder()


def _ask_about_each(walkthrough: api.Walkthrough) -> None:
    notify([str(refusal) for refusal in walkthrough.refusals])
    for number, sides in enumerate(walkthrough.candidates, 1):
        if walkthrough.must_wait(sides):
            notify([f"{sides.copy.path} waits for the next run, as its original will change"])
            continue
        say()
        say(f"{number} of {len(walkthrough.candidates)}: {sides.original.path}")
        _print_difference(sides.conflict, difference_of(sides.conflict))
        if _ask_about(walkthrough, sides) == "q":
            return


def _ask_about(walkthrough: api.Walkthrough, sides: Sides) -> str:
    """Ask until an answer is taken, and return its letter."""
    letters = click.Choice([*_ANSWERS, "s", "q"], case_sensitive=False)
    while True:
        answer: str = click.prompt(_QUESTION, "s", type=letters, show_choices=False)
        try:
            if answer in _ANSWERS:
                walkthrough.choose(sides, _ANSWERS[answer])
        except OutlError as error:
            notify([str(error)])
        else:
            return answer


def _finish(
    app: App, store: DeviceStore, plan: ConflictPlan, command: str, *, dry_run: bool
) -> int:
    data = _plan_data(plan, dry_run=dry_run)
    if not app.as_json:
        _print_plan(plan, dry_run=dry_run)
    if dry_run:
        if app.as_json:
            planned = [
                {"kind": repair.kind.name, "path": repair.path, "detail": repair.description}
                for repair in plan.repairs
            ]
            print_json({**data, "planned": planned})
        return 0
    status = conclude(app, plan.carry_out(store, command), data)
    if status == 0:
        for workspace in plan.edited_workspaces:
            notify([f"to bring the kept text into the logs, run {workspace.command('reconcile')}"])
    return status


def _search_data(search: Search) -> dict[str, object]:
    groups = [
        {"original": original, "copies": [_conflict_data(each, search.root) for each in copies]}
        for original, copies in search.by_original().items()
    ]
    unreadable = [
        {"path": path.relative_to(search.root).as_posix(), "cause": cause}
        for path, cause in search.unreadable.items()
    ]
    return {
        "root": search.root,
        "groups": groups,
        "count": len(search.conflicts),
        "complete": not unreadable,
        "unreadable": unreadable,
    }


def _conflict_data(conflict: Conflict, root: Path) -> dict[str, object]:
    recognised = conflict.copy.recognised
    return {
        "path": conflict.path.relative_to(root).as_posix(),
        "provider": recognised.provider,
        "date": recognised.date,
        "relation": conflict.relation,
        "probable": recognised.is_probable,
        "ambiguous": conflict.is_ambiguous,
        "directory": conflict.copy.is_directory,
        "in_git": conflict.in_git,
    }


def _plan_data(plan: ConflictPlan, *, dry_run: bool) -> dict[str, object]:
    return {
        "dry_run": dry_run,
        "left": [
            {"path": conflict.path, "relation": conflict.relation, "reason": reason}
            for conflict, reason in plan.left
        ],
        "probable": len(plan.probable),
        "complete": not plan.unreadable,
        "unreadable": [{"path": path, "cause": cause} for path, cause in plan.unreadable.items()],
    }


def _print_search(search: Search) -> None:
    for original, copies in search.by_original().items():
        say(original if copies[0].copy.recognised.sibling else f"{original} (missing)")
        for conflict in copies:
            colour = "green" if conflict.relation in REDUNDANT else "yellow"
            say(_summary(conflict), mark=f"  {conflict.relation:<10} ", colour=colour)
    count = counted(len(search.conflicts), "conflict copy", "conflict copies")
    if search.unreadable:
        say(f"{count} in the part of {search.root} that could be read.")
        _print_unreadable(search.unreadable)
    else:
        say(f"{count} in {search.root}.")
    relations = {conflict.relation for conflict in search.conflicts}
    if Relation.CONTAINED in relations:
        say("A contained copy adds nothing, but what it lacks may have been deleted on purpose.")
    if relations.intersection(REDUNDANT):
        command = f"outl conflicts resolve --redundant {shell_word(search.root)}"
        say(f"To retire the identical and contained ones: {command}")


def _print_unreadable(unreadable: Mapping[Path, str]) -> None:
    for path, cause in unreadable.items():
        say(f"{path} cannot be read ({cause})", mark="  unread   ", colour="yellow")
    say("Any copies there were missed. Make it readable and run this again, or pass --ignore.")


def _summary(conflict: Conflict) -> str:
    recognised = conflict.copy.recognised
    facts = [recognised.provider or "unknown provider"]
    if recognised.date:
        facts.append(recognised.date)
    if conflict.is_ambiguous:
        facts.append("ambiguous")
    elif recognised.is_probable:
        facts.append("probable")
    slash = "/" if conflict.copy.is_directory else ""
    return f"{conflict.path.name}{slash}  ({', '.join(facts)})"


def _print_difference(conflict: Conflict, difference: Difference) -> None:
    say(f"{conflict.relation}: {_summary(conflict)}")
    if difference.lines:
        print_diff(difference.lines)
        return
    for side in (difference.original, difference.copy):
        if side.size is not None:
            say(f"  {side.size:,} bytes  sha256 {side.sha256}  {side.path.name}")


def _print_plan(plan: ConflictPlan, *, dry_run: bool) -> None:
    for repair in plan.repairs:
        say(repair.description, mark="  would    " if dry_run else "  will     ")
    for conflict, reason in plan.left:
        say(f"{conflict.copy.path}: {reason}", mark="  left     ", colour="yellow")
    if plan.unreadable:
        _print_unreadable(plan.unreadable)
    if plan.probable:
        more = counted(len(plan.probable), "probable copy", "probable copies")
        say(f"--probable --confirm would add {more}.")
    if dry_run or not plan.repairs:
        say("Nothing was changed.")

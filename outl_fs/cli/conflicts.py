"""`outl conflicts`: `list`, `diff` and `resolve`."""

import sys
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import click

from outl_fs.api import conflicts as api
from outl_fs.api.here import is_unnamed
from outl_fs.cli.app import App, Group, complete_workspace, shared_options
from outl_fs.cli.conflict_questions import ask_and_plan, describe_sides, show_difference
from outl_fs.cli.outcome import conclude
from outl_fs.cli.output import notify, print_diff, print_json, say
from outl_fs.conflicts.block_settling import BlockOutcome
from outl_fs.conflicts.blocks import BlockConflict
from outl_fs.conflicts.difference import text_difference
from outl_fs.conflicts.finder import Conflict, Search, names_one_conflict
from outl_fs.conflicts.judge import REDUNDANT
from outl_fs.conflicts.plan import ConflictPlan
from outl_fs.conflicts.proposals import Method, Proposal
from outl_fs.conflicts.settle import Choice
from outl_fs.conflicts.walkthrough import Walkthrough
from outl_fs.device.store import DeviceStore
from outl_fs.repair.engine import Outcome
from outl_fs.sync.relation import Relation
from outl_fs.system.console import is_terminal
from outl_fs.system.text import counted, shell_word

_INTERRUPTED = 130


@click.group(cls=Group, params=shared_options())
def conflicts() -> None:
    """List, compare and settle the conflict copies in any folder."""


@conflicts.command("list")
@click.argument("path", required=False, shell_complete=complete_workspace)
@click.option("--ignore", multiple=True, metavar="GLOB", help="Leave out what matches.")
@click.pass_obj
def list_copies(app: App, path: str | None, ignore: tuple[str, ...]) -> None:
    """List the conflict copies under PATH, and how each compares with its original."""
    store, folder = DeviceStore(), _path_to_search(app, path)
    search = api.list_conflicts(store, folder, ignore)
    blocks = api.list_block_conflicts(store, folder, ignore)
    if app.as_json:
        print_json({**_search_data(search), "blocks": [_block_data(each) for each in blocks]})
    else:
        _print_search(search, blocks)


@conflicts.command()
@click.argument("copy", type=click.Path(readable=False))
@click.pass_obj
def diff(app: App, copy: str) -> None:
    """Show how COPY differs from its original. A note's own name stands for its copies."""
    comparisons = api.compare(DeviceStore(), Path(copy))
    if app.as_json:
        first, *others = map(_comparison_data, comparisons)
        print_json({**first, "others": others})
        return
    for conflict, difference in comparisons:
        show_difference(describe_sides(conflict, difference), difference)


@conflicts.command()
@click.argument("paths", metavar="[PATH | COPY...]", nargs=-1, type=click.Path(readable=False))
@click.option("--auto", is_flag=True, help="Settle every conflict that has one right answer.")
@click.option(
    "--redundant", is_flag=True, help="Remove every copy that adds nothing to its original."
)
@click.option(
    "--probable", is_flag=True, help="With --confirm: also files that are only probably copies."
)
@click.option("--confirm", is_flag=True, help="Agree to --probable, or to settling a Resilio copy.")
@click.option("--keep", type=click.Choice(["original", "copy", "both"]), help="The side to keep.")
@click.option(
    "--merge", is_flag=True, help="Merge, and edit what is left in $MERGETOOL or $EDITOR."
)
@click.option("--ignore", multiple=True, metavar="GLOB", help="Leave out what matches.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@click.pass_obj
def resolve(
    app: App,
    paths: tuple[str, ...],
    auto: bool,
    redundant: bool,
    probable: bool,
    confirm: bool,
    keep: str | None,
    merge: bool,
    ignore: tuple[str, ...],
    dry_run: bool,
) -> int:
    """Settle conflicts after a backup, which `outl undo` puts back.

    With none of --auto, --redundant, --keep and --merge, ask about each conflict under PATH.
    --keep and --merge take copies or notes, and --keep folders too.
    """
    modes = [auto, redundant, merge, keep is not None]
    _require(modes.count(True) < 2, "Choose one of --auto, --redundant, --keep and --merge.")
    takes_probable = auto or redundant or keep is not None
    _require(takes_probable or not probable, "--probable goes with --auto, --redundant or --keep.")
    store, named = DeviceStore(), [Path(path) for path in paths]
    consent = {"probable": probable, "confirmed": confirm, "dry_run": dry_run}
    if merge or keep:
        _require(bool(paths), "Name the copies to settle.")
        _require(all(paths), "A path is empty.")
        if keep:
            plan = api.plan_keeping(store, named, Choice(keep), ignore, **consent)
        else:
            plan = api.plan_merging(store, named, confirmed=confirm, dry_run=dry_run)
        flags = f" --keep {keep}" if keep else " --merge"
        return _finish(app, store, plan, flags, dry_run=dry_run)

    _require(len(paths) < 2, "Name one folder.")
    is_attended = is_terminal(sys.stdin) and is_terminal(sys.stdout) and not app.as_json
    needs_flag = "Without a terminal, pass --auto, --redundant, --keep or --merge."
    _require(auto or redundant or is_attended, needs_flag)
    folder = _path_to_search(app, paths[0] if paths else None)
    if auto:
        blocks, plan = api.begin_auto(store, folder, ignore, **consent)
        status = _finish(app, store, plan, " --auto", dry_run=dry_run, blocks=blocks)
        if plan.left and not app.as_json:
            notify([f"to decide on the rest, run `outl conflicts resolve {shell_word(folder)}`"])
        return status
    if redundant:
        plan = api.plan_redundant(store, folder, ignore, **consent)
        return _finish(app, store, plan, " --redundant", dry_run=dry_run)
    plan = ask_and_plan(Walkthrough(store, folder, ignore, confirmed=confirm), dry_run=dry_run)
    return _finish(app, store, plan, "", dry_run=dry_run)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise click.UsageError(message, click.get_current_context())


def _path_to_search(app: App, path: str | None) -> Path:
    if path and names_one_conflict(Path(path)):
        return Path(path)
    named = app.workspace if path is None else path
    if not is_unnamed(named) and (folder := app.find_folder(path)):
        return folder
    return api.default_folder()


def _finish(
    app: App,
    store: DeviceStore,
    plan: ConflictPlan,
    flags: str,
    *,
    dry_run: bool,
    blocks: BlockOutcome | None = None,
) -> int:
    """Print a plan and carry it out. `blocks` are settled already, except in a dry run."""
    blocks = blocks or BlockOutcome([], [], [])
    data = {}
    if app.as_json:
        data = _plan_data(plan, dry_run=dry_run) | _block_outcome_data(blocks)
    else:
        _print_plan(plan, blocks, dry_run=dry_run)
    notify(blocks.notices)
    outcome = Outcome(None, [])
    if not dry_run:
        outcome = plan.carry_out(store, f"conflicts resolve{flags}")
        conclude(app, outcome, data)
        if blocks.settled and not app.as_json:
            say(
                f"Settled {counted(len(blocks.settled), 'block')}. That is a new change in the "
                "logs, which `outl undo` does not reverse: edit the page instead."
            )
        notify(api.next_steps(plan, outcome))
    elif app.as_json:
        planned = [
            {"kind": repair.kind.name, "path": repair.path, "detail": repair.description}
            for repair in plan.repairs
        ]
        print_json({**data, "planned": planned})
    if plan.was_interrupted:
        return _INTERRUPTED
    return 0 if api.is_settled(plan, blocks, outcome) else 1


def _comparison_data(comparison: api.Comparison) -> dict[str, object]:
    conflict, difference = comparison
    return {
        "original": difference.original._asdict(),
        "copy": difference.copy._asdict(),
        "relation": conflict.relation if conflict else Relation.DIVERGED,
        "diff": difference.lines,
    }


def _result_of(proposal: Proposal) -> list[str] | None:
    """The diff from what the note holds now to what it will."""
    return text_difference(proposal.note.path, proposal.note.present or b"", proposal.content).lines


def _proposal_data(proposal: Proposal, *, dry_run: bool) -> dict[str, object]:
    return {
        "path": proposal.note.path,
        "copies": [copy.path for copy in proposal.note.copies],
        "method": proposal.method,
        "base": proposal.base.source if proposal.base else None,
        "sure": proposal.is_sure,
        "removed": proposal.removed,
        "diff": _result_of(proposal) if dry_run else None,
    }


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


def _block_data(conflict: BlockConflict) -> dict[str, object]:
    return {
        "block": conflict.node,
        "page": conflict.slug,
        "path": conflict.path,
        "method": conflict.method,
        "texts": conflict.texts,
        "merged": conflict.merged,
    }


def _block_outcome_data(blocks: BlockOutcome) -> dict[str, object]:
    return {
        "blocks": [_block_data(each) for each in blocks.settled],
        "blocks_left": [_block_data(each) | {"reason": reason} for each, reason in blocks.left],
    }


def _plan_data(plan: ConflictPlan, *, dry_run: bool) -> dict[str, object]:
    return {
        "dry_run": dry_run,
        "left": [
            {"path": each.path, "relation": each.relation, "reason": each.reason}
            for each in plan.left
        ],
        "merges": [_proposal_data(each, dry_run=dry_run) for each in plan.proposals],
        "probable": len(plan.probable),
        "complete": not plan.unreadable,
        "unreadable": [{"path": path, "cause": cause} for path, cause in plan.unreadable.items()],
    }


def _print_search(search: Search, blocks: Sequence[BlockConflict]) -> None:
    for path, group in groupby(sorted(blocks, key=attrgetter("path")), attrgetter("path")):
        say(path)
        for block in group:
            say(block.problem, mark=f"  {block.method:<10} ", colour="yellow")
    for original, copies in search.by_original().items():
        say(original if copies[0].copy.recognised.sibling else f"{original} (missing)")
        for conflict in copies:
            colour = "green" if conflict.relation in REDUNDANT else "yellow"
            say(_summary(conflict), mark=f"  {conflict.relation:<10} ", colour=colour)
    count = counted(len(search.conflicts), "conflict copy", "conflict copies")
    if blocks:
        count += f" and {counted(len(blocks), 'block')} in conflict"
    if search.unreadable:
        say(f"{count} in the part of {search.root} that could be read.")
        _print_unreadable(search.unreadable)
    else:
        say(f"{count} in {search.root}.")
    relations = {conflict.relation for conflict in search.conflicts}
    if Relation.CONTAINED in relations:
        say("A contained copy adds nothing, but what it lacks may have been deleted on purpose.")
    copies = [each for each in search.conflicts if not each.is_ambiguous]
    if copies or blocks:
        is_doubtful = not blocks and all(each.copy.recognised.is_probable for each in copies)
        flags = "--auto --probable --dry-run" if is_doubtful else "--auto"
        command = f"outl conflicts resolve {flags} {shell_word(search.root)}"
        say(f"To settle those that have one right answer: {command}")


def _print_unreadable(unreadable: Mapping[Path, str]) -> None:
    for path, cause in unreadable.items():
        say(f"{path} cannot be read ({cause})", mark="  unread   ", colour="yellow")
    say("Any copies there were missed. Make it readable and run this again, or pass --ignore.")


def _summary(conflict: Conflict) -> str:
    recognised = conflict.copy.recognised
    facts = [recognised.provider or "unknown sync tool"]
    if recognised.date:
        facts.append(recognised.date)
    if conflict.is_ambiguous:
        facts.append("ambiguous")
    elif recognised.is_probable:
        facts.append("probable")
    slash = "/" if conflict.copy.is_directory else ""
    return f"{conflict.path.name}{slash}  ({', '.join(facts)})"


def _print_plan(plan: ConflictPlan, blocks: BlockOutcome, *, dry_run: bool) -> None:
    mark = "  would    " if dry_run else "  will     "
    for block in blocks.settled:
        say(block.remedy, mark=mark if dry_run else "  done     ")
    for block, reason in blocks.left:
        say(f"{block.problem}: {reason}", mark="  left     ", colour="yellow")
    explained = {}
    for proposal in plan.proposals:
        last = proposal.note.copies[-1].path if proposal.note.copies else proposal.note.path
        explained[str(last)] = proposal
    for repair in plan.repairs:
        say(repair.description, mark=mark)
        if dry_run and repair.path in explained:
            print_diff(_result_of(explained[repair.path]) or [])
    for each in plan.left:
        say(f"{each.shown}: {each.reason}", mark="  left     ", colour="yellow")
    if plan.unreadable:
        _print_unreadable(plan.unreadable)
    if plan.probable:
        more = counted(len(plan.probable), "probable copy", "probable copies")
        say(f"--probable --confirm would add {more}.")
    if dry_run or not (plan.repairs or blocks.settled):
        say(f"{_totals(plan)} Nothing was changed." if dry_run else "Nothing was changed.")


def _totals(plan: ConflictPlan) -> str:
    settled = counted(plan.settled_count + len(plan.blocks), "conflict")
    unsure = sum(
        len(each.note.copies) or 1 for each in plan.proposals if each.method is Method.ADDED
    )
    if unsure:
        settled += f" ({unsure:,} only by adding lines)"
    return f"Would settle {settled}, and leave {len(plan.left):,}."

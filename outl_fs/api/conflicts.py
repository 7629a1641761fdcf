"""Listing, comparing and settling the conflicts in any folder.

A `plan_*` function changes nothing in the folder. Call `carry_out` on the plan that it returns.
"""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from outl_fs.conflicts.automatic import plan_automatic
from outl_fs.conflicts.bases import BaseFinder
from outl_fs.conflicts.block_search import conflicts_at
from outl_fs.conflicts.block_settling import BlockOutcome, settle_at
from outl_fs.conflicts.blocks import BlockConflict
from outl_fs.conflicts.difference import Difference, difference_of, text_difference
from outl_fs.conflicts.finder import (
    Conflict,
    ConflictFinder,
    Search,
    grouped_by_original,
    no_conflict,
    resolved,
)
from outl_fs.conflicts.hand_merge import HandMerge, add_hand_merges
from outl_fs.conflicts.notes import (
    MERGE_MARKED,
    Note,
    find_conflicts,
    has_markers,
    read_marked,
    read_note,
)
from outl_fs.conflicts.plan import ConflictPlan, require_one_winner, sides_for_choice
from outl_fs.conflicts.proposals import base_for_a_person
from outl_fs.conflicts.settle import Choice
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, Skipped, explain
from outl_fs.repair.engine import Outcome, Status
from outl_fs.system.files import real_path
from outl_fs.system.markers import enclosing_workspace


class Comparison(NamedTuple):
    conflict: Conflict | None  # None for a file with git's markers.
    difference: Difference


def default_folder() -> Path:
    """The workspace around the current directory, or else that directory, as in release 0.1.

    Never the workspace that was last opened: someone standing in a folder means that folder.
    """
    return enclosing_workspace(Path.cwd()) or Path.cwd()


def list_conflicts(store: DeviceStore, folder: Path, ignore: Sequence[str] = ()) -> Search:
    with ConflictFinder(store) as finder:
        return finder.at(folder, ignore)


def list_block_conflicts(
    store: DeviceStore, path: Path, ignore: Sequence[str] = ()
) -> list[BlockConflict]:
    """In a workspace, the blocks that devices edited at once, or edited and deleted."""
    return conflicts_at(store, Path(real_path(path)), ignore)


def compare(store: DeviceStore, path: Path) -> list[Comparison]:
    """Of a copy, of each copy of a note, or of the two sides in a file with git's markers."""
    path = resolved(path)
    with ConflictFinder(store) as finder:
        copies = finder.copies_at(path)
    if len(copies) > 1 and not copies[0].copy.recognised.sibling:
        first = copies.pop(0).path
        return [Comparison(each, difference_of(each, first)) for each in copies]
    if copies:
        return [Comparison(each, difference_of(each)) for each in copies]
    if not has_markers(path):
        raise no_conflict(path)
    try:
        ours, theirs = read_marked(path.parent, path).sides
    except Skipped as reason:
        raise OutlError("INVALID_ARG", f"{path}: {reason}", "Open it in an editor.") from None
    return [Comparison(None, text_difference(path, ours.content, theirs.content))]


def _require_consent(*, probable: bool, confirmed: bool, dry_run: bool) -> None:
    if probable and not confirmed and not dry_run:
        message = "a probable copy may be a file that someone named that way on purpose"
        hint = "See which would go with --dry-run, then pass --confirm."
        raise OutlError("CONFIRM_REQUIRED", message, hint)


def plan_redundant(
    store: DeviceStore,
    folder: Path,
    ignore: Sequence[str] = (),
    *,
    probable: bool = False,
    confirmed: bool = False,
    dry_run: bool = False,
) -> ConflictPlan:
    """Plan to retire the identical and contained copies. `probable` takes weak matches too."""
    _require_consent(probable=probable, confirmed=confirmed, dry_run=dry_run)
    plan = ConflictPlan()
    with ConflictFinder(store) as finder:
        search = finder.at(folder, ignore)
        plan.add_redundant(search.conflicts, probable=probable)
    plan.unreadable = search.unreadable
    return plan


def begin_auto(
    store: DeviceStore,
    path: Path,
    ignore: Sequence[str] = (),
    *,
    probable: bool = False,
    confirmed: bool = False,
    dry_run: bool = False,
) -> tuple[BlockOutcome, ConflictPlan]:
    """Plan to settle whatever has one right answer, in a folder or for one note.

    Except in a dry run, the conflicts in a workspace's logs are settled at once, since the plan for
    the copies depends on the pages that result.
    """
    _require_consent(probable=probable, confirmed=confirmed, dry_run=dry_run)
    plan = _plan_files(store, path, ignore, probable=probable)
    plan.blocks = list_block_conflicts(store, path, ignore)
    has_any = plan.blocks or plan.repairs or plan.left or plan.probable
    if plan.must_settle_all and not has_any:
        raise no_conflict(resolved(path))
    if dry_run or not plan.blocks:
        return BlockOutcome(plan.blocks, [], []), plan
    blocks = settle_at(store, Path(real_path(path)), ignore)
    return blocks, _plan_files(store, path, ignore, probable=probable)


def is_settled(plan: ConflictPlan, blocks: BlockOutcome, outcome: Outcome) -> bool:
    """Whether nothing failed, and nothing stays that was asked for by name."""
    return not (blocks.left or plan.is_unfinished(outcome) or outcome.tally(Status.FAILED))


def next_steps(plan: ConflictPlan, outcome: Outcome) -> list[str]:
    """What is left for a person to do once a plan is carried out."""
    steps = []
    if not outcome.tally(Status.FAILED):
        for workspace in plan.edited_workspaces:
            command = workspace.command("reconcile")
            steps.append(f"to bring the kept text into the logs, run {command}")
    if any(each.kind is MERGE_MARKED for each in outcome.actions):
        steps.append("if git is in the middle of a merge, `git status` says how to finish it")
    return steps


def _plan_files(
    store: DeviceStore, path: Path, ignore: Sequence[str], *, probable: bool
) -> ConflictPlan:
    with ConflictFinder(store) as finder:
        search, marked = find_conflicts(finder, path, ignore, note_needs_one=False)
        with BaseFinder(store, search, marked) as bases:
            plan = plan_automatic(bases, search.conflicts, marked, probable=probable)
    plan.unreadable, plan.must_settle_all = search.unreadable, search.is_of_one_note
    return plan


def plan_keeping(
    store: DeviceStore,
    paths: Sequence[Path],
    choice: Choice,
    ignore: Sequence[str] = (),
    *,
    probable: bool = False,
    confirmed: bool = False,
    dry_run: bool = False,
) -> ConflictPlan:
    """Plan one choice for each of these copies, and for the copies of these notes and folders."""
    _require_consent(probable=probable, confirmed=confirmed, dry_run=dry_run)
    plan = ConflictPlan(must_settle_all=True)
    named: dict[Path, Conflict] = {}
    found: dict[Path, Conflict] = {}
    with ConflictFinder(store) as finder:
        for path in map(resolved, paths):
            copies = finder.copies_at(path)
            named |= {each.path: each for each in copies}
            if not copies and has_markers(path):
                hint = "Use --merge, or leave out --keep to choose a side."
                raise OutlError("INVALID_ARG", f"{path} has git's markers, and no copy", hint)
            if not copies and not path.is_dir():
                raise no_conflict(path)
            if not copies:
                search = finder.under(path, ignore)
                plan.unreadable |= search.unreadable
                found |= {each.path: each for each in search.conflicts}
        if choice.replaces_original:
            require_one_winner(list(named.values()))
        others = [each for path, each in found.items() if path not in named]
        others = plan.without_doubtful(others, probable=probable)
        if choice.replaces_original:
            others = plan.without_rivals(others, list(named.values()))
        chosen = []
        for conflict in plan.independent([*named.values(), *others]):
            try:
                chosen.append((sides_for_choice(conflict, confirmed=confirmed), choice))
            except (OSError, OutlError) as error:
                if conflict.path in named:
                    raise
                plan.leave(conflict, explain(error).message)
        plan.add_choices(chosen)
    return plan


def _hand_merges(store: DeviceStore, notes: Sequence[Note]) -> list[HandMerge]:
    merges = []
    for root, group in groupby(sorted(notes, key=attrgetter("root")), attrgetter("root")):
        together = list(group)
        with BaseFinder(store, Search(root, [], {}), [note.path for note in together]) as bases:
            merges += [HandMerge(note, base_for_a_person(note, bases)) for note in together]
    return merges


def plan_merging(
    store: DeviceStore, paths: Sequence[Path], *, confirmed: bool = False, dry_run: bool = False
) -> ConflictPlan:
    """Plan to merge these copies or notes. The person's tool is run, except in a dry run."""
    plan, notes = ConflictPlan(must_settle_all=True), []
    named: dict[Path, Conflict] = {}
    try:
        with ConflictFinder(store) as finder:
            for path in dict.fromkeys(map(resolved, paths)):
                copies = finder.versions_at(path)
                if has_markers(path) and not any(each.path == path for each in copies):
                    notes.append(read_marked(path.parent, path))
                    continue
                if not copies:
                    raise no_conflict(path)
                named |= {each.path: each for each in copies}
            independent = plan.independent(list(named.values()))
            for conflict in independent:
                sides_for_choice(conflict, confirmed=confirmed)
                if conflict.copy.is_directory:
                    message = f"{conflict.path}: a merge needs two files"
                    raise OutlError("INVALID_ARG", message, "Use --keep.")
            notes += map(read_note, grouped_by_original(independent))
            merges = _hand_merges(store, notes)
    except Skipped as reason:
        raise OutlError("INVALID_ARG", str(reason), "Settle it in an editor.") from None
    # Only now, so that no index is held while a person edits.
    add_hand_merges(plan, merges, dry_run=dry_run)
    return plan

"""Listing, comparing and settling the conflict copies in any folder.

A `plan_*` function changes nothing in the folder. Call `carry_out` on the plan that it returns.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from outl_fs.conflicts.difference import Difference, difference_of
from outl_fs.conflicts.finder import Conflict, ConflictFinder, Search
from outl_fs.conflicts.merging import merge_by_hand, merge_tool_for
from outl_fs.conflicts.plan import ConflictPlan, require_one_winner, sides_for_choice
from outl_fs.conflicts.settle import Choice, Sides, merged
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, Skipped, explain
from outl_fs.system.markers import enclosing_workspace


def default_folder() -> Path:
    """The workspace around the current directory, or else that directory.

    Never the workspace that was last opened: someone standing in a vault means the vault.
    """
    return enclosing_workspace(Path.cwd()) or Path.cwd()


def list_conflicts(store: DeviceStore, folder: Path, ignore: Sequence[str] = ()) -> Search:
    with ConflictFinder(store) as finder:
        return finder.under(folder, ignore)


def compare(store: DeviceStore, copy: Path) -> tuple[Conflict, Difference]:
    with ConflictFinder(store) as finder:
        conflict = finder.named(copy)
    return conflict, difference_of(conflict)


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
    if probable and not confirmed and not dry_run:
        message = "a probable copy may be a file that someone named that way on purpose"
        hint = "See which would go with --dry-run, then pass --confirm."
        raise OutlError("CONFIRM_REQUIRED", message, hint)
    plan = ConflictPlan()
    with ConflictFinder(store) as finder:
        search = finder.under(folder, ignore)
        plan.add_redundant(search.conflicts, probable=probable)
    plan.unreadable = search.unreadable
    return plan


def plan_choices(
    store: DeviceStore,
    choices: Mapping[Path, Choice],
    *,
    confirmed: bool = False,
    dry_run: bool = False,
    shown: Sequence[Sides] = (),
) -> ConflictPlan:
    """Plan what was chosen for each copy. A merge runs the person's tool, except in a dry run.

    `shown` is what the person saw when choosing. A choice lapses if that has changed.
    """
    plan = ConflictPlan()
    seen = {sides.copy.path: sides for sides in shown}
    to_merge = []
    with ConflictFinder(store) as finder:
        conflicts, chosen = {}, {}
        for path, choice in choices.items():
            conflict = finder.named(path)
            conflicts[conflict.path] = conflict
            chosen[conflict.path] = choice
        require_one_winner(
            [conflicts[path] for path, choice in chosen.items() if choice.replaces_original]
        )
        for conflict in plan.independent(list(conflicts.values())):
            sides = sides_for_choice(conflict, confirmed=confirmed)
            earlier = seen.get(conflict.path, sides)
            try:
                if earlier.copy != sides.copy or earlier.original != sides.original:
                    raise Skipped("it changed after it was shown")
                if chosen[conflict.path] is Choice.MERGE:
                    merge_tool_for(sides)
                    to_merge.append(sides)
                else:
                    plan.add_choice(sides, chosen[conflict.path])
            except Skipped as reason:
                plan.leave(conflict, str(reason))
    # Only now, so that no index is held while a person edits.
    for sides in to_merge:
        try:
            plan.add(sides.conflict, merged(sides, b"") if dry_run else merge_by_hand(sides))
        except Skipped as reason:
            plan.leave(sides.conflict, str(reason))
    return plan


class Walkthrough:
    """Collects a person's choices for the copies in a folder, one copy at a time."""

    def __init__(
        self,
        store: DeviceStore,
        folder: Path,
        ignore: Sequence[str] = (),
        *,
        confirmed: bool = False,
    ) -> None:
        self._store = store
        self._confirmed = confirmed
        self._choices: dict[Path, Choice] = {}
        self._replaced: set[Path] = set()
        self.candidates: list[Sides] = []
        self.refusals: list[OutlError] = []  # Why the other copies cannot be settled.
        with ConflictFinder(store) as finder:
            search = finder.under(folder, ignore)
            for conflict in search.conflicts:
                try:
                    self.candidates.append(sides_for_choice(conflict, confirmed=confirmed))
                except (OSError, OutlError) as error:
                    self.refusals.append(explain(error))
        self._unreadable = search.unreadable

    def must_wait(self, sides: Sides) -> bool:
        """Whether an earlier choice will replace the original that this copy is compared with."""
        return sides.original.path in self._replaced

    def choose(self, sides: Sides, choice: Choice) -> None:
        """Raises OutlError, and records nothing, if a merge is chosen and is not possible."""
        if choice is Choice.MERGE:
            merge_tool_for(sides)
        self._choices[sides.copy.path] = choice
        if choice.replaces_original:
            self._replaced.add(sides.original.path)

    def plan(self, *, dry_run: bool = False) -> ConflictPlan:
        plan = plan_choices(
            self._store,
            self._choices,
            confirmed=self._confirmed,
            dry_run=dry_run,
            shown=self.candidates,
        )
        plan.unreadable = self._unreadable
        return plan

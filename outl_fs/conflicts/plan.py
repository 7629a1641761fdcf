"""Everything that one `conflicts resolve` will do, under one backup."""

import os
from collections.abc import Sequence
from pathlib import Path

from outl_fs.conflicts import guards, settle
from outl_fs.conflicts.finder import Conflict
from outl_fs.conflicts.judge import REDUNDANT, page_stem
from outl_fs.conflicts.settle import Keep, Sides, sides_of
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, Skipped, explain
from outl_fs.repair.engine import Outcome, carry_out
from outl_fs.repair.model import Repair

_WAITS = "another copy is being settled against it; run this again afterwards"


class ConflictPlan:
    """Built while the survey that found the conflicts is open."""

    def __init__(self) -> None:
        self.left: list[tuple[Conflict, str]] = []
        self.probable: list[Conflict] = []  # Redundant, but only a weak match.
        self._steps: list[tuple[Conflict, Repair]] = []
        self._renders: dict[Path, Repair | None] = {}
        self._new_names: set[Path] = set()

    def add_redundant(self, conflicts: Sequence[Conflict], *, probable: bool) -> None:
        wanted = []
        for conflict in conflicts:
            if conflict.relation not in REDUNDANT:
                self.left.append((conflict, conflict.relation))
            elif reason := guards.why_not_automatic(conflict):
                self.left.append((conflict, reason))
            elif conflict.copy.recognised.is_probable and not probable:
                self.probable.append(conflict)
            else:
                wanted.append(conflict)
        for conflict in self.independent(wanted):
            try:
                sides = sides_of(conflict)
                if sides.conflict.relation not in REDUNDANT:
                    raise Skipped("it changed just now")
                self.add_choice(sides, Keep.ORIGINAL)
            except Skipped as skipped:
                self.left.append((conflict, str(skipped)))
            except OSError as error:
                self.left.append((conflict, explain(error).message))

    def independent(self, conflicts: Sequence[Conflict]) -> list[Conflict]:
        waiting = guards.relied_on(conflicts)
        self.left += [(conflict, _WAITS) for conflict in waiting]
        paths = {conflict.path for conflict in waiting}
        return [conflict for conflict in conflicts if conflict.path not in paths]

    def add_choice(self, sides: Sides, keep: Keep) -> None:
        conflict = sides.conflict
        if keep is Keep.ORIGINAL:
            repair = settle.retire(sides)
            self._render_page_of(conflict)
        elif keep is Keep.COPY:
            repair = settle.promote(sides)
        else:
            target = settle.ordinary_path(conflict, self._new_names)
            self._new_names.add(target)
            repair = settle.rename(sides, target)
        self.add(conflict, repair)

    def add(self, conflict: Conflict, repair: Repair) -> None:
        self._steps.append((conflict, repair))

    def _render_page_of(self, conflict: Conflict) -> None:
        folder, stem = conflict.folder, page_stem(conflict.copy)
        if stem and folder.has_logs and folder.path / stem not in self._renders:
            from outl_fs.conflicts.rerender import render_again

            self._renders[folder.path / stem] = render_again(folder, stem)

    @property
    def repairs(self) -> list[Repair]:
        """In an order in which no step disturbs what a later one checks."""
        first = [repair for each, repair in self._steps if not each.copy.path.startswith("ops/")]
        last = [repair for each, repair in self._steps if each.copy.path.startswith("ops/")]
        return [*first, *filter(None, self._renders.values()), *last]

    @property
    def edited_workspaces(self) -> list[Conflict]:
        """A conflict from each workspace whose Markdown now says something that its logs do not."""
        edited = {
            each.folder.path: each
            for each, repair in self._steps
            if repair.kind != settle.RETIRE_COPY and page_stem(each.copy) and each.folder.has_logs
        }
        return list(edited.values())

    def carry_out(self, store: DeviceStore, command: str) -> Outcome:
        roots = sorted({conflict.folder.path for conflict, _ in self._steps})
        if not roots:
            return Outcome(None, [])
        # A folder whose text may not be kept on this device decides for the whole backup.
        private = [root for root in roots if not store.keeps_text(str(root))]
        root = private[0] if private else Path(os.path.commonpath(roots))
        return carry_out(store, self.repairs, command, workspace=root)


def sides_for_choice(conflict: Conflict, *, confirmed: bool) -> Sides:
    guards.require_choosable(conflict, confirmed=confirmed)
    try:
        sides = sides_of(conflict)
    except Skipped as reason:
        raise OutlError("INVALID_ARG", str(reason), "Leave it out, or settle it by hand.") from None
    if sides.holds_logs:
        raise guards.log_refusal(conflict)
    return sides

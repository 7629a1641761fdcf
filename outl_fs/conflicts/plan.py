"""Everything that one `conflicts resolve` will do under one backup, and what it must leave."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.model import Origin
from outl_fs.conflicts import settle
from outl_fs.conflicts.blocks import BlockConflict
from outl_fs.conflicts.finder import Conflict
from outl_fs.conflicts.judge import REDUNDANT, page_stem
from outl_fs.conflicts.notes import Note, repairs_for
from outl_fs.conflicts.proposals import Proposal
from outl_fs.conflicts.settle import Choice, Sides, sides_of
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, Skipped, explain
from outl_fs.repair.engine import Outcome, Status, carry_out
from outl_fs.repair.model import Repair
from outl_fs.sync.relation import Relation
from outl_fs.system.durable import sync_directory
from outl_fs.system.text import shell_word
from outl_fs.workspace.inspection import Inspection

_WAITS = "another copy is being settled against it; run this again afterwards"
_RESILIO = "deleting a Resilio copy can delete the real file on a peer"
_IN_GIT = "nothing in .git is ever changed"
_BY_HAND = "Leave it out, or settle it by hand."


class Left(NamedTuple):
    """A conflict copy, or a file with markers, that stays as it is."""

    path: Path
    shown: str
    relation: Relation
    reason: str


class ConflictPlan:
    """Add to it while the ConflictFinder that found the conflicts is open."""

    def __init__(self, *, must_settle_all: bool = False) -> None:
        self.must_settle_all = must_settle_all  # The conflicts were named, and not searched for.
        self.left: list[Left] = []
        self.probable: list[Conflict] = []  # Passed over, as only a weak match.
        self.unreadable: dict[Path, str] = {}  # Folders that could not be searched, and why.
        self.was_interrupted = False
        self.proposals: list[Proposal] = []
        self.blocks: list[BlockConflict] = []  # In a workspace's logs. `carry_out` leaves them.
        self._steps: list[tuple[Conflict | None, Repair]] = []  # None for a file with markers.
        self._renders: dict[Path, Repair | None] = {}
        self._new_names: set[Path] = set()
        self._directories_to_sync: set[Path] = set()

    def add(self, conflict: Conflict, repair: Repair) -> None:
        self._steps.append((conflict, repair))

    def add_note(self, note: Note, repairs: Sequence[Repair]) -> None:
        self._steps += zip_longest(note.copies, repairs)
        self._directories_to_sync.add(note.path.parent)
        # A page that is merged has text that its logs lack, so it must not be rendered.
        if note.path.suffix == ".md":
            self._renders[note.path.with_suffix("")] = None

    def add_proposal(self, proposal: Proposal) -> None:
        self.proposals.append(proposal)
        *earlier, last = repairs_for(proposal.note, proposal.content)
        last = last._replace(description=f"{last.description}: {proposal.explanation}")
        self.add_note(proposal.note, [*earlier, last])

    def leave(self, conflict: Conflict, reason: str) -> None:
        self.left.append(Left(conflict.path, conflict.copy.path, conflict.relation, reason))

    def leave_marked(self, root: Path, path: Path, reason: str) -> None:
        self.left.append(Left(path, path.relative_to(root).as_posix(), Relation.DIVERGED, reason))

    def leave_note(self, note: Note, reason: str) -> None:
        if note.marked:
            self.leave_marked(note.root, note.path, reason)
        for copy in note.copies:
            self.leave(copy, reason)

    def without_doubtful(self, conflicts: Sequence[Conflict], *, probable: bool) -> list[Conflict]:
        """Leave those that are settled only when they are named, and return the rest."""
        wanted = []
        for conflict in conflicts:
            if reason := _why_not_automatic(conflict):
                self.leave(conflict, reason)
            elif conflict.copy.recognised.is_probable and not probable:
                self.probable.append(conflict)
            else:
                wanted.append(conflict)
        return wanted

    def without_rivals(
        self, conflicts: Sequence[Conflict], others: Sequence[Conflict]
    ) -> list[Conflict]:
        """Leave those that are not the only one of their original, and return the rest."""
        counts = Counter(each.original for each in (*conflicts, *others))
        for conflict in conflicts:
            if counts[conflict.original] > 1:
                self.leave(conflict, "its original has several copies; name the one to keep")
        return [each for each in conflicts if counts[each.original] == 1]

    def add_redundant(self, conflicts: Sequence[Conflict], *, probable: bool) -> None:
        redundant = []
        for conflict in conflicts:
            if conflict.relation in REDUNDANT:
                redundant.append(conflict)
            else:
                self.leave(conflict, conflict.relation)
        for conflict in self.independent(self.without_doubtful(redundant, probable=probable)):
            try:
                sides = sides_of(conflict)
                if sides.conflict.relation not in REDUNDANT:
                    raise Skipped("it changed just now")
                self.add_choice(sides, Choice.ORIGINAL)
            except Skipped as skipped:
                self.leave(conflict, str(skipped))
            except OSError as error:
                self.leave(conflict, explain(error).message)

    def independent(self, conflicts: Sequence[Conflict]) -> list[Conflict]:
        """Those that can be settled together. The others are left for the next run.

        A copy must wait if it is, or holds, the original of another, or if its original holds
        another copy. Settling both at once could take both sides of a conflict.
        """
        originals = {each.original for each in conflicts}
        relied_on = originals | {parent for path in originals for parent in path.parents}
        above_copies = {parent for each in conflicts for parent in each.path.parents}
        independent = []
        for conflict in conflicts:
            if conflict.path in relied_on or conflict.original in above_copies:
                self.leave(conflict, _WAITS)
            else:
                independent.append(conflict)
        return independent

    def add_choices(self, chosen: Sequence[tuple[Sides, Choice]]) -> None:
        """Keep one side or both of each. No choice leaves a note without a file."""
        # For each original that is gone, the copy that gets its name.
        heirs: dict[Path, Sides] = {}
        for wanted in (Choice.COPY, Choice.BOTH):
            for sides, choice in chosen:
                if choice is wanted and not sides.original.digests:
                    heirs.setdefault(sides.original.path, sides)
        for sides, choice in chosen:
            heir = heirs.get(sides.original.path)
            if sides.original.digests:
                self._add_or_leave(sides, choice)
            elif heir is None:
                keep = f"outl conflicts resolve --keep copy {shell_word(sides.copy.path)}"
                self.leave(sides.conflict, f"there is no original to keep; to keep this: `{keep}`")
            elif heir is not sides:
                self._add_or_leave(sides._replace(original=heir.copy), choice)
        for heir in heirs.values():
            self._add_or_leave(heir, Choice.COPY)

    def _add_or_leave(self, sides: Sides, choice: Choice) -> None:
        try:
            self.add_choice(sides, choice)
        except Skipped as reason:
            self.leave(sides.conflict, str(reason))

    def add_choice(self, sides: Sides, choice: Choice) -> None:
        conflict = sides.conflict
        if choice is Choice.ORIGINAL:
            repair = settle.retire(sides)
            self._render_page_of(conflict)
        elif choice is Choice.COPY:
            repair = settle.promote(sides)
        elif choice is Choice.BOTH:
            target = settle.ordinary_path(conflict, self._new_names)
            self._new_names.add(target)
            repair = settle.rename(sides, target)
        else:
            raise ValueError(f"{choice} keeps neither side as it is")
        self.add(conflict, repair)

    def _render_page_of(self, conflict: Conflict) -> None:
        folder, stem = conflict.folder, page_stem(conflict.copy)
        if stem and folder.has_logs and folder.path / stem not in self._renders:
            self._renders[folder.path / stem] = settle.render_again(folder, stem)

    def is_unfinished(self, outcome: Outcome) -> bool:
        """Whether something that had to be settled stays."""
        stays = self.left or outcome.tally(Status.SKIPPED) or (self.probable and not self._steps)
        return self.must_settle_all and bool(stays)

    @property
    def settled_count(self) -> int:
        return len(self._steps)

    @property
    def repairs(self) -> list[Repair]:
        """The repairs in order. Log copies go last, since the other steps check the logs."""
        first, last = [], []
        for conflict, repair in self._steps:
            if conflict and conflict.copy.path.startswith("ops/"):
                last.append(repair)
            else:
                first.append(repair)
        renders = [repair for repair in self._renders.values() if repair is not None]
        return [*first, *renders, *last]

    @property
    def edited_workspaces(self) -> list[Inspection]:
        """The workspaces whose Markdown will say something that their logs do not."""
        edited = {}
        for conflict, repair in self._steps:
            is_page = conflict and page_stem(conflict.copy) and conflict.folder.has_logs
            if conflict and is_page and repair.kind != settle.RETIRE_COPY:
                edited[conflict.folder.path] = conflict.folder
        return list(edited.values())

    def carry_out(
        self, store: DeviceStore, command: str, origin: Origin = Origin.PERSON
    ) -> Outcome:
        roots = sorted({repair.folder for _, repair in self._steps if repair.folder})
        if not roots:
            return Outcome(None, [])
        root = roots[0] if len(roots) == 1 else None
        outcome = carry_out(store, self.repairs, command, origin, root)
        # Until then the backup, which is on disk already, covers a power cut.
        for directory in self._directories_to_sync:
            with suppress(OSError):
                sync_directory(directory)
        return outcome


def sides_for_choice(conflict: Conflict, *, confirmed: bool) -> Sides:
    """Both sides of a conflict that a person wants to settle. Raises OutlError if they may not."""
    path = conflict.path
    if conflict.original.is_relative_to(conflict.folder.path / "ops") and conflict.folder.has_logs:
        raise _log_refusal(conflict)
    if conflict.in_git:
        raise OutlError("INVALID_ARG", f"{path}: {_IN_GIT}", _BY_HAND)
    if conflict.relation is Relation.UNKNOWN:
        message = f"{path} or its original is not downloaded, or cannot be read"
        raise OutlError("INVALID_ARG", message, "Make both readable, then run this again.")
    if _is_resilio(conflict) and not confirmed:
        hint = "Save the real file outside the folder first, then pass --confirm."
        raise OutlError("CONFIRM_REQUIRED", f"{path}: {_RESILIO}", hint)
    try:
        sides = sides_of(conflict)
    except Skipped as skipped:
        raise OutlError("INVALID_ARG", str(skipped), _BY_HAND) from None
    if sides.holds_logs:
        raise _log_refusal(conflict)
    return sides


def require_one_winner(conflicts: Sequence[Conflict]) -> None:
    for original, number in Counter(each.original for each in conflicts).items():
        if number > 1:
            message = f"{number} copies cannot all take the place of {original}"
            raise OutlError("INVALID_ARG", message, "Name one of them at a time.")


def _why_not_automatic(conflict: Conflict) -> str | None:
    """Why a copy is never settled unless it is named, whatever it holds."""
    if _is_resilio(conflict):
        return _RESILIO
    if conflict.is_ambiguous:
        return "its name may well be deliberate"
    return _IN_GIT if conflict.in_git else None


def _is_resilio(conflict: Conflict) -> bool:
    return conflict.copy.recognised.provider == "resilio"


def _log_refusal(conflict: Conflict) -> OutlError:
    salvage = conflict.folder.command("salvage")
    hint = f"Run {salvage}, then `outl conflicts resolve --redundant`."
    return OutlError("INVALID_ARG", f"{conflict.path}: a log is never replaced", hint)

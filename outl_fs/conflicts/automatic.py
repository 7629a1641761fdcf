"""Planning to settle every conflict that has one right answer."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from outl_fs.conflicts.bases import BaseFinder
from outl_fs.conflicts.evidence import evidence_in
from outl_fs.conflicts.finder import Conflict, grouped_by_original
from outl_fs.conflicts.judge import REDUNDANT, is_app_state, is_log_copy, page_stem
from outl_fs.conflicts.notes import LARGEST_MERGED, Note, read_marked, read_note
from outl_fs.conflicts.pages import propose_for_page
from outl_fs.conflicts.plan import ConflictPlan
from outl_fs.conflicts.proposals import Method, Proposal, base_for
from outl_fs.conflicts.settle import Choice, sides_of
from outl_fs.errors import Skipped, explain
from outl_fs.sync.relation import Relation
from outl_fs.system.files import lstat

_NOT_MERGED = {
    Relation.UNKNOWN: "a version is not downloaded, or cannot be read",
    Relation.ORPHAN: "its original is gone",
}


def plan_automatic(
    bases: BaseFinder,
    conflicts: Sequence[Conflict],
    marked: Sequence[Path],
    *,
    probable: bool = False,
    approve: Callable[[Proposal], None] | None = None,
) -> ConflictPlan:
    """Call it while the finder of `conflicts` is open. `marked` are files with git's markers.

    With `approve`, only proposals are planned, and only those for which it does not raise Skipped.
    """
    plan, root = ConflictPlan(), bases.root

    def add(note: Note) -> None:
        if _is_orphans_log(note.path) and len(note.sides) > 1:
            proposal = Proposal(note, _all_lines(note), Method.ADDED)
        else:
            proposal = propose_for_page(note, base_for(note, bases))
        if approve:
            approve(proposal)
        plan.add_proposal(proposal)

    for path in marked:
        try:
            add(read_marked(root, path))
        except (OSError, Skipped) as error:
            plan.leave_marked(root, path, _reason(error))
    unmerged = []
    for copies in _by_original(plan, conflicts, set(marked), probable=probable):
        if not all(map(_can_be_merged, copies)):
            unmerged += copies
            continue
        try:
            add(read_note(copies))
        except (OSError, Skipped) as error:
            for copy in copies:
                plan.leave(copy, _reason(error))
    if approve is None:
        _add_without_merging(plan, unmerged)
    return plan


def _is_orphans_log(path: Path) -> bool:
    return path.parts[-2:] == (".outl", "orphans.log")


def _all_lines(note: Note) -> bytes:
    """Every line of every side, once, and in the same order on any device."""
    contents = sorted(side.content for side in note.sides)
    lines = dict.fromkeys(line for content in contents for line in content.splitlines())
    return b"".join(line + b"\n" for line in lines)


def _reason(error: OSError | Skipped) -> str:
    return str(error) if isinstance(error, Skipped) else explain(error).message


def _by_original(
    plan: ConflictPlan, conflicts: Sequence[Conflict], marked: set[Path], *, probable: bool
) -> list[list[Conflict]]:
    wanted = []
    for conflict in plan.without_doubtful(conflicts, probable=probable):
        if conflict.relation is Relation.UNKNOWN:
            plan.leave(conflict, _NOT_MERGED[Relation.UNKNOWN])
        elif marked.intersection((conflict.original, conflict.path)):
            plan.leave(conflict, "git's markers in it must be settled first")
        else:
            wanted.append(conflict)
    return grouped_by_original(plan.independent(wanted))


def _can_be_merged(conflict: Conflict) -> bool:
    """False for folders and huge files, and for what a workspace's logs decide."""
    if conflict.copy.is_directory or any(map(_is_huge, (conflict.path, conflict.original))):
        return False
    folder, stem = conflict.folder, page_stem(conflict.copy)
    if not _belongs_to_outl(conflict) or _is_orphans_log(conflict.original):
        return True
    if stem is None or conflict.original.suffix != ".md":
        return False
    # If the logs hold both sides, rendering the page is the merge.
    evidence = evidence_in(folder)
    sides = [each for each in (conflict.path, conflict.original) if os.path.lexists(each)]
    return not all(evidence.holds_page_at(stem, each) for each in sides)


def _belongs_to_outl(conflict: Conflict) -> bool:
    is_own = page_stem(conflict.copy) or conflict.copy.path.startswith(("ops/", ".outl/"))
    return bool(is_own) and conflict.folder.has_logs


def _is_huge(path: Path) -> bool:
    try:
        return lstat(path).st_size > LARGEST_MERGED
    except OSError:
        return False


def _add_without_merging(plan: ConflictPlan, conflicts: Sequence[Conflict]) -> None:
    """Retire the copies that add nothing, and keep one that has all of its original and more."""
    originals = Counter(each.original for each in conflicts)
    redundant = []
    for conflict in conflicts:
        if conflict.relation in REDUNDANT:
            redundant.append(conflict)
        elif _belongs_to_outl(conflict) and is_app_state(conflict.original.as_posix()):
            _keep(plan, conflict, Choice.ORIGINAL)  # A lock that is in use must not be replaced.
        elif conflict.folder.has_logs and is_log_copy(conflict.copy):
            salvage = conflict.folder.command("salvage")
            plan.leave(conflict, f"the logs lack some of it; once sync is done, run {salvage}")
        elif _belongs_to_outl(conflict):
            plan.leave(conflict, "it is outl's own file, and has something that the logs lack")
        elif conflict.relation is Relation.EXTENDS and originals[conflict.original] == 1:
            _keep(plan, conflict, Choice.COPY)
        else:
            reason = "folders and very large files are not merged"
            plan.leave(conflict, _NOT_MERGED.get(conflict.relation, reason))
    plan.add_redundant(redundant, probable=True)


def _keep(plan: ConflictPlan, conflict: Conflict, choice: Choice) -> None:
    try:
        sides = sides_of(conflict)
        if sides.conflict.relation is not conflict.relation or sides.holds_logs:
            raise Skipped("it changed just now, or holds a workspace's logs")
        plan.add_choice(sides, choice)
    except (OSError, Skipped) as error:
        plan.leave(conflict, _reason(error))

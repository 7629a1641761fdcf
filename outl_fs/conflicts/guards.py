"""Which copies may not be settled, and why."""

from collections import Counter
from collections.abc import Sequence

from outl_fs.conflicts.finder import Conflict
from outl_fs.conflicts.judge import page_stem
from outl_fs.errors import OutlError
from outl_fs.sync.relation import Relation

_RESILIO = "deleting a Resilio copy can delete the real file on a peer"


def _why_untouchable(conflict: Conflict) -> str | None:
    if conflict.in_git:
        return "nothing in .git is ever changed"
    if page_stem(conflict.copy) and conflict.folder.has_logs:
        from outl_fs.conflicts.evidence import evidence_in

        if evidence_in(conflict.folder).is_page_file(conflict.copy.path):
            return "it belongs to a page of that name"
    return None


def _is_resilio(conflict: Conflict) -> bool:
    return conflict.copy.recognised.provider == "resilio"


def why_not_automatic(conflict: Conflict) -> str | None:
    """Why `--redundant` leaves a copy, whatever it holds."""
    if _is_resilio(conflict):
        return _RESILIO
    if conflict.is_ambiguous:
        return "its name may well be deliberate"
    return _why_untouchable(conflict)


def log_refusal(conflict: Conflict) -> OutlError:
    salvage = conflict.folder.command("salvage")
    hint = f"Run {salvage}, then `outl conflicts resolve --redundant`."
    return OutlError("INVALID_ARG", f"{conflict.path}: a log is never replaced", hint)


def require_choosable(conflict: Conflict, *, confirmed: bool) -> None:
    path, ops = conflict.path, conflict.folder.path / "ops"
    if conflict.original.is_relative_to(ops) and conflict.folder.has_logs:
        raise log_refusal(conflict)
    if reason := _why_untouchable(conflict):
        raise OutlError("INVALID_ARG", f"{path}: {reason}", "Leave it out, or settle it by hand.")
    if conflict.relation is Relation.UNKNOWN:
        message = f"{path} or its original is not downloaded, or cannot be read"
        raise OutlError("INVALID_ARG", message, "Make both readable, then run this again.")
    if _is_resilio(conflict) and not confirmed:
        hint = "Save the real file outside the folder first, then pass --confirm."
        raise OutlError("CONFIRM_REQUIRED", f"{path}: {_RESILIO}", hint)


def relied_on(conflicts: Sequence[Conflict]) -> list[Conflict]:
    """Those that must wait, since settling them together could take both sides of a conflict."""
    originals = {each.original for each in conflicts}
    above_originals = {parent for path in originals for parent in path.parents}
    above_copies = {parent for each in conflicts for parent in each.path.parents}
    return [
        each
        for each in conflicts
        if each.path in originals or each.path in above_originals or each.original in above_copies
    ]


def require_one_winner(conflicts: Sequence[Conflict]) -> None:
    for original, number in Counter(each.original for each in conflicts).items():
        if number > 1:
            message = f"{number} copies cannot all take the place of {original}"
            raise OutlError("INVALID_ARG", message, "Name one of them at a time.")

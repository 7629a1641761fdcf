"""Whether a folder's history is being kept, and what it does not cover."""

from collections.abc import Iterator

from outl_fs.doctor.accepting import accept_command
from outl_fs.doctor.commands import delete_command
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity, Summary
from outl_fs.history.model import LARGEST_OTHER, Gap
from outl_fs.system.text import counted, shell_word, size_text
from outl_fs.system.times import local_text

UNWRITABLE = Kind(
    "history.unwritable",
    severities=(Severity.WARN,),
    many="histories cannot be written",
    cause="This check's changes could not be recorded, so a loss may have gone unnoticed.",
    cure="Free space on the disk that the finding names, or make it writable. "
    "The next check catches up.",
    is_gap=True,
    instead_of_accepting="Free space on the disk that the finding names, or make it writable.",
)
DAMAGED = Kind(
    "history.damaged",
    severities=(Severity.WARN,),
    many="times, the history was damaged",
    cause="The history was damaged. What could be read of it is kept, and recording goes on.",
    cure="Check that disk, then delete the file that was set aside, or accept the finding.",
)
FULL = Kind(
    "history.full",
    severities=(Severity.WARN,),
    many="histories are full",
    cause="The folder's history has reached its size limit, "
    "so the present text of some notes is not kept.",
    cure="Raise it with `outl workspace set history-budget SIZE`.",
)


def check_history(folder: FolderContext) -> Iterator[Finding | Summary]:
    status = folder.history
    if status.problem:
        message = (
            f"changes are not being recorded, so a loss may go unnoticed: {status.problem.message}"
        )
        yield UNWRITABLE.finding(message, hint=status.problem.hint)
    for file in status.damaged:
        message = "the history was damaged, so some earlier versions may be missing from it"
        hint = f"Check that disk. Then delete the damaged file: {delete_command(file)}."
        yield DAMAGED.finding(message, path=str(file), hint=hint, subject=file.name)
    if status.rotted_at:
        yield DAMAGED.finding(
            f"a kept version could no longer be read (seen {local_text(status.rotted_at)}), "
            "so some earlier versions are missing from the history",
            hint=f"Check the disk that holds it. Then {accept_command(folder, DAMAGED, None)}.",
            subject=repr(status.rotted_at),
        )
    if count := status.gaps.get(Gap.NO_ROOM_FOR_TEXT):
        larger = size_text(2 * max(status.policy.budget, status.bytes_used)).replace(" ", "")
        yield FULL.finding(
            f"the history has used its {size_text(status.policy.budget)}, "
            f"so the text of {counted(count, 'note')} is not kept",
            hint=f"Give it more with {folder.command(f'workspace set history-budget {larger}')}.",
            details={"count": count, "budget": status.policy.budget},
        )
    if not status.problem:
        yield from map(Summary, _coverage(folder))


def _coverage(folder: FolderContext) -> Iterator[str]:
    status = folder.history
    if not folder.may_keep_text:
        yield "local copies are off, so deleted or overwritten files cannot be noticed"
        if status.losses:
            yield "earlier versions of the files above stay until they are salvaged or accepted"
        return
    if status.is_first:
        yield "first look, so there is nothing earlier to compare with"
        if not folder.has_logs:
            yield f"if notes are missing, `outl salvage {shell_word(folder.path)}` looks for them"
    protect = f"`outl protect {shell_word(folder.path)}`"
    if status.policy.keeps_contents:
        yield f"versions are kept, in {size_text(status.bytes_used)}"
    elif folder.has_logs:
        yield f"{protect} would also keep what is typed in an editor"
    else:
        yield "no versions are kept"
        yield f"{protect} would let outl bring lost notes back"
    if count := status.gaps.get(Gap.TOO_LARGE):
        yield f"not covered: {counted(count, 'file')} over {size_text(LARGEST_OTHER)}"
    if count := status.gaps.get(Gap.NO_ROOM):
        yield f"not covered: {counted(count, 'file')} beyond the budget"
    if status.unread:
        yield f"not covered: {counted(status.unread, 'file')} that could not be read"
    if status.arriving:
        yield f"{counted(len(status.arriving), 'file')} still being sent"


CHECKS = (Check("History", check_history, (UNWRITABLE, DAMAGED, FULL)),)

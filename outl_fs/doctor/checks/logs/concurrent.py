"""Checks for what two devices did to one block without knowing of each other."""

from collections.abc import Iterator

from outl_fs.conflicts.block_search import edit_conflicts, trash_conflicts
from outl_fs.conflicts.blocks import BlockConflict, Method
from outl_fs.doctor.accepting import accept_command
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity

CONCURRENT_EDIT = Kind(
    "page.concurrent-edit",
    severities=(Severity.WARN, Severity.INFO),
    many="blocks were changed on several devices at once",
    cause="Devices changed one block without seeing each other's edit, and the texts ran together "
    "or one value of a property replaced the other.",
    cure="`outl conflicts resolve --auto` merges them by word, or gives each its own block.",
)
EDITED_IN_TRASH = Kind(
    "page.edited-in-trash",
    severities=(Severity.WARN, Severity.INFO),
    many="deleted blocks or pages hold text that the deleting device had not seen",
    cause="One device deleted a block or a page while another wrote there.",
    cure="`outl conflicts resolve --auto` brings that text back. `--accept` leaves it deleted.",
)

_EFFECTS = {
    Method.MERGE: "merges them",
    Method.SPLIT: "gives each text its own block",
    Method.KEEP_VALUE: "keeps the first, which was overwritten, as a block below",
    Method.RESTORE: "brings that back",
}


def _finding(folder: FolderContext, kind: Kind, conflict: BlockConflict) -> Finding:
    hint = f"{folder.command('conflicts resolve --auto')} {_EFFECTS[conflict.method]}."
    if conflict.is_in_trash:
        hint += f" {accept_command(folder, kind, conflict.path)} leaves it deleted."
    details = {"node": conflict.node, "page": conflict.slug, "texts": conflict.texts}
    return kind.finding(
        conflict.problem, path=conflict.path, hint=hint, details=details, keys=conflict.keys
    )


def check_edits(folder: FolderContext) -> Iterator[Finding]:
    for conflict in edit_conflicts(folder):
        yield _finding(folder, CONCURRENT_EDIT, conflict)


def check_trash(folder: FolderContext) -> Iterator[Finding]:
    for conflict in trash_conflicts(folder, may_have_copies=bool(folder.pages.strays)):
        yield _finding(folder, EDITED_IN_TRASH, conflict)


CHECKS = (
    Check("Pages", check_edits, (CONCURRENT_EDIT,)),
    Check("Pages", check_trash, (EDITED_IN_TRASH,)),
)

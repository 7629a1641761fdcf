"""A witnessed folder that was deleted or emptied."""

from collections.abc import Iterator

from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding
from outl_fs.doctor.lost_ops import LOST_OPS, day_of, pages_line
from outl_fs.system.text import counted


def check_deleted(folder: FolderContext) -> Iterator[Finding]:
    root = folder.root
    for lost in folder.device.lost_workspaces:
        if lost.root != root:
            continue
        # Imported late, since a folder that is there has no use for the outline.
        from outl_fs.workspace.salvage.rebuild import preview, witnessed_ops

        if ops := witnessed_ops(lost):
            details: dict[str, object] = {
                "count": len(ops),
                "actors": sorted({op.actor for op in ops}),
                "first": day_of(ops[0].stamp),
                "last": day_of(ops[-1].stamp),
                "pages": [page.slug for page in preview(ops).pages if page.slug],
            }
            yield LOST_OPS.finding(
                f"the workspace at {root} was deleted or emptied; "
                f"this device had seen {counted(len(ops), 'change')}",
                path=root,
                hint=f"{pages_line(details)}Rebuild it with "
                f"{folder.command('salvage --into DIR')}, "
                f"or let it go with {folder.command('salvage --discard --confirm')}.",
                details=details,
            )


CHECKS = (Check("Logs", check_deleted, (LOST_OPS,)),)

"""The check for siblings that share a position."""

from collections.abc import Iterator
from functools import partial

from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.doctor.lost_ops import pages_line
from outl_fs.oplog.ops import ROOT
from outl_fs.outline.model import page_id_of
from outl_fs.outline.pages import slug_of
from outl_fs.system.text import counted, short_hash
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.ties import tied_parents

TIED_POSITION = Kind(
    "log.tied-position",
    severities=(Severity.WARN,),
    many="workspaces have blocks that share a position",
    cause="Blocks or pages share a position, as when two devices append at once with outl's "
    "apps or outl-fs 0.1. "
    "outl's apps show them in a changing order, and crash on inserting between them.",
    cure="`outl salvage --only log.tied-position` gives them distinct positions, "
    "in the order that outl-fs shows.",
)


def check_ties(folder: FolderContext) -> Iterator[Finding]:
    index = folder.index
    details = index.memo("ties", index.version, partial(_describe, index))
    if not details["count"]:
        return
    subject = details.pop("digest")
    tied = []
    if blocks := details["count"] - details["tied_pages"]:
        tied.append(counted(blocks, "block"))
    if details["tied_pages"]:
        tied.append(counted(details["tied_pages"], "page"))
    verb = "shares" if details["count"] == 1 else "share"
    message = f"{' and '.join(tied)} {verb} a position with another, which can crash outl's apps"
    command = folder.command(f"salvage --only {TIED_POSITION.id}")
    hint = f"{pages_line(details)}{command} gives each its own, and keeps their order."
    yield TIED_POSITION.finding(message, hint=hint, details=details, subject=subject)


def _describe(index: Index) -> dict[str, object]:
    counts = tied_parents(index)
    tops = filter(None, {page_id_of(index, parent) for parent in counts})
    slugs = {slug_of(page) for page in map(index.node, tops) if page}
    return {
        "count": sum(counts.values()),
        "tied_pages": counts.get(ROOT, 0),
        "pages": sorted(slug for slug in slugs if slug),
        "digest": short_hash(repr(counts)),
    }


CHECKS = (Check("Logs", check_ties, (TIED_POSITION,)),)

"""The repairs of page files, and the ceilings that hold large ones back."""

from collections import Counter
from functools import partial

from outl_fs.backup.model import FileChange, digest
from outl_fs.errors import Skipped
from outl_fs.oplog.listing import Listing, list_logs
from outl_fs.repair.model import Repair, RepairKind, Unattended
from outl_fs.workspace.page_states import Mismatch, PageState
from outl_fs.workspace.replica import Replica

REPROJECT = RepairKind("reproject", "write", "wrote", "page", unattended=Unattended.IF_ALLOWED)
REBUILD_SIDECAR = RepairKind(
    "rebuild_sidecar", "rebuild", "rebuilt", ".outl file", unattended=Unattended.IF_ALLOWED
)

MOST_LINES = 100
MOST_PAGES = 20


def lines_removed(mismatch: Mismatch) -> int:
    before = Counter((mismatch.disk.markdown or b"").split(b"\n"))
    if mismatch.state is PageState.MARKED:
        from outl_fs.workspace.page_markers import versions_in

        before = Counter()
        for version in versions_in(mismatch.disk.markdown or b""):
            before |= Counter(version.encode().split(b"\n"))
    forms = mismatch.rendering, mismatch.rendering.unescaped()
    escaped, plain = (Counter(form.markdown.split(b"\n")) for form in forms)
    removed = before - (escaped | plain)
    return sum(count for line, count in removed.items() if line)


def page_repair(replica: Replica, mismatch: Mismatch) -> Repair:
    state, rendering, disk = mismatch
    rendering = replica.files.to_write(disk, rendering)
    mismatch = Mismatch(state, rendering, disk)
    markdown_path, sidecar_path = replica.files.paths(disk.stem)
    sidecar = rendering.sidecar()
    only_copy = state is PageState.SIDECAR_AHEAD or disk.sidecar_problem is not None
    changes = [FileChange(sidecar_path, digest(sidecar), only_copy)]
    apply = partial(_rewrite, replica, replica.listing, mismatch, sidecar)
    if disk.markdown == rendering.markdown:
        return Repair(
            REBUILD_SIDECAR,
            f"{disk.stem}.outl",
            f"rebuild {disk.stem}.outl",
            apply,
            tuple(changes),
        )
    changes.insert(0, FileChange(markdown_path, digest(rendering.markdown)))
    return Repair(
        REPROJECT,
        f"{disk.stem}.md",
        f"write {disk.stem}.md from the logs",
        apply,
        tuple(changes),
    )


def _rewrite(replica: Replica, judged: Listing, mismatch: Mismatch, sidecar: bytes) -> None:
    """The verdict rests on the logs and the two files, so it stands if none has changed."""
    if _unsigned(list_logs(replica.layout.ops), judged) != judged:
        raise Skipped("the logs changed since the pages were judged; run the repair again")
    replica.files.write(mismatch.disk, mismatch.rendering, sidecar)


def _unsigned(listing: Listing, like: Listing) -> Listing:
    """Where a log was too fresh to have a signature, only its size can be compared."""
    fresh = {log.name for log in like.logs if not log.signature}
    logs = [log._replace(signature="") if log.name in fresh else log for log in listing.logs]
    return listing._replace(logs=logs)

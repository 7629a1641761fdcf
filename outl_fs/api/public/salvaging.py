"""`outl salvage` for programs."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from outl_fs.api import salvage as api
from outl_fs.api.public.arguments import Place, expanded, explaining_os_errors, path_meant, strings
from outl_fs.api.public.outcomes import backup_id_of, done
from outl_fs.api.public.results import Action, Outcome
from outl_fs.device.store import DeviceStore
from outl_fs.oplog.listing import log_name
from outl_fs.salvage.model import FilePlan
from outl_fs.system.text import counted
from outl_fs.workspace.arguments import require_flags, require_type
from outl_fs.workspace.salvage.ops import Salvage


@explaining_os_errors()
def salvage_folder(
    path: Place,
    *,
    only: Iterable[str] = (),
    globs: Iterable[str] = (),
    sources: Iterable[Place] = (),
    dry_run: bool = False,
) -> Outcome:
    """Bring back what sync lost in a folder, a subfolder or one note, as `outl salvage` does."""
    require_flags(dry_run=dry_run)
    if isinstance(sources, str | os.PathLike):
        sources = [sources]
    require_type("sources", sources, Iterable, "a list of paths")
    backups = [expanded(each, "a source") for each in sources]
    request = api.Request(backups, strings("only", only), strings("globs", globs), dry_run)
    notices: list[str] = []
    result = api.salvage(DeviceStore(), path_meant(path, notices), request)
    actions = list(_file_actions(result.root, result.files, dry_run))
    if result.ops:
        notices += result.ops.notices
        actions += _log_actions(result.root / "ops", result.ops, dry_run)
    for page, texts, problem in result.overwritten:
        lines = counted(len(texts), "overwritten line")
        if problem:
            detail = f"{lines} not recovered, because {problem}"
            actions.append(Action(path=result.root / page, status="failed", detail=detail))
        else:
            actions.append(done(result.root / page, f"{lines} restored", dry_run=dry_run))
    return Outcome(
        ok=result.is_complete,
        actions=actions,
        backup_id=backup_id_of(result.outcome),
        notices=notices + result.notices,
    )


def _file_actions(root: Path, plan: FilePlan, dry_run: bool) -> Iterator[Action]:
    for recovery in plan.recoveries:
        yield done(root / recovery.path, api.remedy_text(recovery), dry_run=dry_run)
    for lost in plan.unrecovered:
        yield Action(path=root / lost.path, status="failed", detail=f"{lost.reason}. {lost.hint}")
    for path in plan.returned:
        yield Action(path=root / path, status="skipped", detail="it was deleted, and came back")
    for each in plan.available:
        detail = f"it is in {each.source}, but was perhaps deleted on purpose"
        yield Action(path=root / each.path, status="skipped", detail=detail)


def _log_actions(logs: Path, ops: Salvage, dry_run: bool) -> Iterator[Action]:
    if ops.ops:
        yield done(logs, f"{counted(ops.ops, 'change')} restored", dry_run=dry_run)
    if ops.moved:
        yield done(logs, f"{counted(ops.moved, 'block')} repositioned", dry_run=dry_run)
    if ops.left is None:
        return
    if ops.left.replaced_another:
        detail = "another workspace was here before. `outl salvage --into DIR` rebuilds it"
        yield Action(path=logs, status="skipped", detail=detail)
    for each in ops.left.without_copy:
        yield Action(
            path=logs / log_name(each.actor),
            status="skipped" if each.may_be_on_its_way else "failed",
            detail="it lacks changes of which this device has no copy",
        )
    if ops.left.bad_lines:
        detail = f"{counted(ops.left.bad_lines, 'damaged line')} not recovered"
        yield Action(path=logs, status="skipped", detail=detail)

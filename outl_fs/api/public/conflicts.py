"""`outl conflicts` for programs."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from outl_fs.api import conflicts as api
from outl_fs.api.public.arguments import Place, explaining_os_errors, path_meant, strings
from outl_fs.api.public.outcomes import actions_of, backup_id_of, done
from outl_fs.api.public.results import Action, Conflict, ConflictReport, Outcome
from outl_fs.conflicts.block_settling import BlockOutcome
from outl_fs.conflicts.settle import Choice
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.repair import engine
from outl_fs.system.files import real_path
from outl_fs.system.markers import enclosing_workspace
from outl_fs.workspace.arguments import require_flags


@explaining_os_errors()
def list_conflicts(path: Place, *, ignore: Iterable[str] = ()) -> ConflictReport:
    """The conflicts in a folder or of one note, as `outl conflicts list` finds them."""
    notices: list[str] = []
    store, globs, place = DeviceStore(), strings("ignore", ignore), path_meant(path, notices)
    search = api.list_conflicts(store, place, globs)
    conflicts = [
        Conflict(
            path=each.path,
            original=each.original,
            relation=each.relation.value,
            provider=each.copy.recognised.provider,
            is_probable=each.copy.recognised.is_probable or each.is_ambiguous,
            block_id=None,
        )
        for each in search.conflicts
    ]
    for block in api.list_block_conflicts(store, place, globs):
        page = _workspace_at(place) / block.path
        conflicts.append(
            Conflict(
                path=page,
                original=page,
                relation="diverged",
                provider=None,
                is_probable=False,
                block_id=block.node,
            )
        )
    return ConflictReport(
        root=search.root,
        conflicts=conflicts,
        is_complete=not search.unreadable,
        notices=notices + _unread(search.unreadable),
    )


@explaining_os_errors()
def resolve_conflicts(
    path: Place,
    *,
    keep: Literal["original", "copy", "both"] | None = None,
    ignore: Iterable[str] = (),
    dry_run: bool = False,
) -> Outcome:
    """Settle the conflicts that have one right answer or, with `keep`, take that side of each."""
    require_flags(dry_run=dry_run)
    if keep not in (None, "original", "copy", "both"):
        raise OutlError("INVALID_ARG", f"keep is {keep!r}", 'Pass "original", "copy" or "both".')
    notices: list[str] = []
    store, globs, place = DeviceStore(), strings("ignore", ignore), path_meant(path, notices)
    if keep is None:
        flags = "--auto"
        blocks, plan = api.begin_auto(store, place, globs, dry_run=dry_run)
    else:
        flags, blocks = f"--keep {keep}", BlockOutcome([], [], [])
        plan = api.plan_keeping(store, [place], Choice(keep), globs, dry_run=dry_run)
    notices += blocks.notices + _unread(plan.unreadable)
    root = _workspace_at(place)
    actions = [done(root / each.path, each.remedy, dry_run=dry_run) for each in blocks.settled]
    outcome = engine.Outcome(None, [])
    if dry_run:
        actions += [done(root / each.path, each.description, dry_run=True) for each in plan.repairs]
    else:
        outcome = plan.carry_out(store, f"conflicts resolve {flags}")
        actions += actions_of(outcome.actions, root)
        notices += api.next_steps(plan, outcome)
    left = [(root / block.path, reason) for block, reason in blocks.left]
    left += [(each.path, str(each.reason)) for each in plan.left]
    left += [(each.path, "it is only probably a conflict copy") for each in plan.probable]
    actions += [Action(path=file, status="skipped", detail=reason) for file, reason in left]
    return Outcome(
        ok=api.is_settled(plan, blocks, outcome),
        actions=actions,
        backup_id=backup_id_of(outcome),
        notices=notices,
    )


def _workspace_at(path: Path) -> Path:
    resolved = Path(real_path(path))
    return enclosing_workspace(resolved) or resolved


def _unread(folders: Mapping[Path, str]) -> list[str]:
    return [f"{path} cannot be read ({cause})." for path, cause in folders.items()]

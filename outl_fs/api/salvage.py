"""Bringing lost notes back, in any folder, or from a workspace that is gone."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import NamedTuple

from outl_fs.api.here import is_marked, protected_around
from outl_fs.device.moves import refuse_if_moving
from outl_fs.device.store import DeviceStore
from outl_fs.doctor import kinds
from outl_fs.doctor.context import DeviceContext, FolderContext, Options
from outl_fs.doctor.diagnose import examine
from outl_fs.doctor.findings import Finding
from outl_fs.doctor.targets import Targets
from outl_fs.errors import OutlError
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.presence import Presence, look_at
from outl_fs.folders.purge import erase_caches, erase_kept_edits, erase_witness
from outl_fs.history.lookup import Lookup, is_within
from outl_fs.history.model import LossKind
from outl_fs.history.opening import has_history, open_history
from outl_fs.history.scope import can_raise_alarm, is_note
from outl_fs.history.store import HistoryStore
from outl_fs.oplog.ops import Op
from outl_fs.repair.engine import Outcome, Status, attempt, backed_up
from outl_fs.salvage.model import FilePlan, Folder, Recovery, Remedy, Selection, Unrecovered
from outl_fs.salvage.planning import Planner
from outl_fs.salvage.writing import Disk
from outl_fs.system.files import absolute_path, real_path
from outl_fs.system.globs import path_matcher
from outl_fs.system.markers import is_workspace
from outl_fs.system.text import counted, shell_word
from outl_fs.system.times import DAY
from outl_fs.workspace.inspection import Inspection
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.replica import Replica
from outl_fs.workspace.salvage import ops, rebuild
from outl_fs.workspace.salvage.ops import Discarded, Salvage
from outl_fs.workspace.salvage.overwritten import Overwritten, salvage_edits

_RECENT_DAYS = 7
_LOSS_IDS = ("log.lost-ops", "log.forked", "log.bad-line")
_LOG_IDS = (*_LOSS_IDS, "log.tied-position")
_VISIBLE_DAMAGE = {
    f"file.{kind}": kind for kind in (LossKind.EMPTIED, LossKind.ZEROED, LossKind.DAMAGED)
}


class Request(NamedTuple):
    sources: Sequence[str] = ()  # Backups to look in too.
    only: Sequence[str] = ()  # Ids of findings.
    globs: Sequence[str] = ()
    dry_run: bool = False


class Salvaged(NamedTuple):
    root: Path
    ops: Salvage | None  # None if the folder has no logs, or they were not asked for.
    files: FilePlan  # What was done, or in a dry run would be.
    outcome: Outcome
    notices: list[str]
    overwritten: Sequence[Overwritten] = ()  # Hand edits that had not been imported.

    @property
    def is_complete(self) -> bool:
        """Whether all that is known to be lost is back, or in a dry run would be."""
        if self.files.unrecovered or any(each.problem for each in self.overwritten):
            return False
        uncopied = self.ops.left.without_copy if self.ops and self.ops.left else []
        return all(each.may_be_on_its_way for each in uncopied)


def remedy_text(recovery: Recovery) -> str:
    sources = " and ".join(recovery.sources)
    if recovery.remedy is Remedy.KEPT_BOTH:
        beside = " and ".join(recovery.beside)
        return f"cannot be merged, so both are kept; the version from {sources} is {beside}"
    if recovery.merged_from:
        return f"merged with {' and '.join(recovery.merged_from)}, which is removed"
    if recovery.remedy is Remedy.MERGED:
        return f"restored from {sources}, and merged with what was written since"
    return f"restored from {sources}"


def salvage(
    store: DeviceStore,
    path: Path,
    request: Request,
    progress: Callable[[int, int], None] | None = None,
) -> Salvaged:
    """Undo the losses in a folder, or in the part of one that `path` is."""
    ids = kinds.select_ids(request.only, ())
    loss_kinds = frozenset(kind for kind in LossKind if kinds.is_wanted(f"file.{kind}", ids))
    wants_ops = any(kinds.is_wanted(each, ids) for each in _LOG_IDS)
    if not loss_kinds and not wants_ops:
        message = f"salvage does nothing about `{request.only[0]}`"
        hint = f"--only takes: {', '.join([*(f'file.{kind}' for kind in LossKind), *_LOG_IDS])}."
        raise OutlError("INVALID_ARG", message, hint)
    root, part = _locate(store, path)
    has_logs = Inspection(store, root).has_logs
    backups = [_backup_at(source, root, has_logs=has_logs) for source in request.sources]
    salvaged_ops, notices = None, []
    if has_logs and wants_ops and (part or request.globs):
        notices.append(f"The logs were left out. `outl salvage {shell_word(root)}` covers them.")
    elif has_logs and wants_ops and not any(kinds.is_wanted(each, ids) for each in _LOSS_IDS):
        with closing(Replica(Layout(root), store, progress)) as replica:
            salvaged_ops = ops.untie_siblings(replica, dry_run=request.dry_run)
    elif has_logs and wants_ops:
        salvaged_ops = _salvage_ops(store, root, request, progress)
    if has_logs:
        backups = [each for each in backups if each.is_dir()]
    folder, reported = _scan(store, root, progress)
    if folder.history.problem:
        notices.append(f"the history could not be brought up to date: {folder.history.problem}")
    selection = _selection(folder, loss_kinds, part, request.globs)
    disk = Disk(folder.layout.root, folder.scan.was_mount_point)
    with _history_of(folder) as history:
        plan = Planner(_as_scanned(folder, reported, history), selection, backups, disk).plan()
        if history and not (has_logs or request.only or request.globs):
            notices += _about_other_deletions(Lookup(history, root), selection, plan, part)
    outcome = Outcome(None, [])
    if plan.recoveries and not request.dry_run:
        outcome = _carry_out(folder, plan, disk)
        _scan(store, root, progress)
    overwritten = []
    if has_logs and LossKind.OVERWRITTEN in loss_kinds:
        returning = _returning_texts(salvaged_ops, plan) if request.dry_run else None
        overwritten = salvage_edits(
            folder.layout, store, selection.covers, notices, returning=returning
        )
    is_known = plan.recoveries or plan.unrecovered or overwritten
    if part and not os.path.lexists(root / part) and not is_known:
        hint = "Check the path, or name a backup with --from."
        raise OutlError("INVALID_ARG", f"{root / part} does not exist, and no source has it", hint)
    return Salvaged(root, salvaged_ops, plan, outcome, notices, overwritten)


def _about_other_deletions(
    lookup: Lookup, selection: Selection, plan: FilePlan, part: str
) -> list[str]:
    """A few deleted notes are no finding, but they may be what the person came for."""
    since = time.time() - _RECENT_DAYS * DAY
    planned = {each.path for each in plan.recoveries} | {each.path for each in plan.unrecovered}
    notes = set()
    for file in lookup.files_within(part):
        path = file.path
        if not file.is_deleted or file.versions[-1].at < since or path in planned:
            continue
        if not (is_note(path) and can_raise_alarm(path) and selection.covers(path)):
            continue
        if lookup.is_kept(file.last) and not os.path.lexists(lookup.root / path):
            notes.add(path)
    if not notes:
        return []
    place = shell_word(lookup.root / part)
    return [
        f"this leaves out {counted(len(notes), 'note')} deleted in the last {_RECENT_DAYS} days, "
        f"as you may have meant that. `outl history list {place} --deleted` shows what went, "
        f"and `outl history restore {place}` brings back all that it shows."
    ]


def _returning_texts(salvaged_ops: Salvage | None, plan: FilePlan) -> set[str]:
    lines = (line for each in plan.recoveries for line in each.returning_lines())
    texts = {line.strip().removeprefix("- ") for line in lines}
    for page in salvaged_ops.pages if salvaged_ops else ():
        texts.update(page.texts)
    return texts


def _locate(store: DeviceStore, path: Path) -> tuple[Path, str]:
    """The folder that a path is in, and the rest of the path. Raises unless it can be written."""
    look = look_at(store, path)
    root, part = Path(absolute_path(path)), ""
    if look.presence not in (Presence.NO_ANSWER, Presence.DENIED, Presence.NOT_DOWNLOADED):
        resolved = Path(real_path(path))
        if rebuild.lost_workspaces(store, str(resolved)) and not Inspection(store, root).has_logs:
            hint = f"Rebuild it with `outl salvage -w {shell_word(resolved)} --into DIR`."
            raise OutlError("NO_WORKSPACE", f"{resolved} was deleted or emptied", hint)
        root = _root_over(store, resolved) or resolved
        if root.is_file():
            root = root.parent
        if root != resolved:
            look, part = look_at(store, root), resolved.relative_to(root).as_posix()
    if look.presence not in (Presence.PRESENT, Presence.EMPTIED):
        hint = "Check the path. If it is on a drive or a share, mount that."
        if look.presence is Presence.DELETED and KnownFolders(store).at(look.root):
            hint = _restore_hint(root)
        raise OutlError("NO_WORKSPACE", f"{root} {look.problem}", hint)
    refuse_if_moving(store, root)
    return root, part


def _restore_hint(root: Path) -> str:
    command = f"`outl history restore {shell_word(root)} --into DIR`"
    return f"If it was protected, {command} brings its files back."


def _root_over(store: DeviceStore, path: Path) -> Path | None:
    """The nearest folder at or above a path that this device knows, or that a tool has marked.

    A protected folder outranks a nearer one, because its history has the text.
    """
    folders = KnownFolders(store)
    known = {each.root for each in folders.all()}
    if path.is_dir() and Inspection(store, path).has_logs:
        return path
    if protected := protected_around(store, path):
        return protected
    if path.is_dir() and folders.find(path):
        return path
    for each in (path, *path.parents):
        if str(each) in known or is_workspace(each) or is_marked(each):
            return each
    return None


def _backup_at(source: str, root: Path, *, has_logs: bool) -> Path:
    backup = Path(real_path(source, strict=True))
    if root.is_relative_to(backup) and not has_logs:
        hint = "Name a backup of it, which lies elsewhere."
        raise OutlError("INVALID_ARG", f"--from {source} holds {root} itself", hint)
    return backup


def _salvage_ops(
    store: DeviceStore, root: Path, request: Request, progress: Callable[[int, int], None] | None
) -> Salvage:
    layout = Layout(root)
    sources = [each for each in request.sources if not ops.holds_only_other_files(Path(each))]
    with closing(Replica(layout, store, progress)) as replica:
        return ops.salvage(replica, _offered(sources, layout.read_id()), dry_run=request.dry_run)


def _scan(
    store: DeviceStore, root: Path, progress: Callable[[int, int], None] | None
) -> tuple[FolderContext, list[Finding]]:
    """Record the folder as it is now. The findings are those of damage that a look can show."""
    options = Options(frozenset(_VISIBLE_DAMAGE), progress=progress, in_full=True)
    folder = Targets(DeviceContext(store, options), everywhere=False).folder(root, named=True)
    with folder:
        _ = folder.history
    findings = [finding for area in examine(folder).areas for finding in area.findings]
    return folder, [each for each in findings if each.id in _VISIBLE_DAMAGE]


def _selection(
    folder: FolderContext, loss_kinds: frozenset[LossKind], part: str, globs: Sequence[str]
) -> Selection:
    root = folder.layout.root
    matches = path_matcher([each.removeprefix(str(root)) for each in globs])
    # A folder that is there only narrows the search. A note, or a folder that is gone, is wanted.
    is_named = bool(globs) or (bool(part) and not (root / part).is_dir())

    def covers(path: str) -> bool:
        return (
            is_within(path, part) and (not globs or matches(path)) and not folder.is_ignored(path)
        )

    return Selection(loss_kinds, covers, lambda path: is_named and covers(path), part or None)


def _history_of(folder: FolderContext) -> AbstractContextManager[HistoryStore | None]:
    if folder.known and has_history(folder.known.state_directory):
        return open_history(folder.known.state_directory)
    return nullcontext()


def _as_scanned(
    folder: FolderContext, findings: Sequence[Finding], history: HistoryStore | None
) -> Folder:
    standing = [each for each in findings if not each.is_accepted]
    return Folder(
        folder.layout.root,
        folder.scan,
        folder.history,
        history,
        reported={each.path: _VISIBLE_DAMAGE[each.id] for each in standing if each.path},
        accepted={each.path for each in findings if each.is_accepted and each.path},
        has_logs=folder.has_logs,
        is_under_git=any(each.provider == "git" for each in folder.providers),
    )


def _carry_out(folder: FolderContext, plan: FilePlan, disk: Disk) -> Outcome:
    """Act on a plan. What could not be done moves to its `unrecovered`."""
    status = folder.history
    are_kept = status.policy.keeps_contents and not (status.gaps or status.problem)
    planned, repairs = plan.recoveries, disk.repairs(plan.recoveries, are_kept=are_kept)
    plan.recoveries, actions = [], []
    # The history stays locked, or a watcher could end a loss that an undo must be able to reopen.
    with (
        backed_up(folder.store, repairs, "salvage", folder.layout.root) as backup,
        _history_of(folder) as history,
    ):
        for recovery, repair in zip(planned, repairs, strict=True):
            action = attempt(repair)
            actions.append(action)
            if action.status is not Status.DONE:
                reason = action.detail
                if action.status is Status.FAILED:
                    reason = f"could not be written ({reason.removesuffix('.')})"
                left = Unrecovered(recovery.path, recovery.kinds[0], reason, "Run this again.")
                plan.unrecovered.append(left)
                continue
            plan.recoveries.append(recovery)
            for loss in recovery.losses:
                if history and backup:
                    history.mark_salvaged(loss, backup.id)
                elif history:
                    history.drop_loss(loss)
    return Outcome(backup, actions)


def rebuild_into(
    store: DeviceStore, root: Path | None, target: Path, sources: Sequence[str], *, dry_run: bool
) -> Salvage:
    """With no `root`, the one workspace that is gone."""
    known = KnownFolders(store).at(real_path(root)) if root else []
    if root and known and not any(each.has_witness or each.workspace_id for each in known):
        message = f"{root} is no outl workspace, so --into cannot rebuild it"
        raise OutlError("NO_WORKSPACE", message, _restore_hint(root))
    lost = rebuild.choose_lost_workspace(store, root)
    offered = _offered(sources, lost.workspace_id)
    return rebuild.rebuild(store, lost, target, offered, dry_run=dry_run)


def discard(store: DeviceStore, root: Path, *, dry_run: bool) -> Discarded:
    """Accept what is lost there, and erase this device's copy of it."""
    layout, result = Layout(root), Discarded(0, 0, [])
    lost = rebuild.lost_workspaces(store, str(layout.root))
    if Inspection(store, root).has_logs:
        with closing(Replica(layout, store)) as replica:
            result = ops.discard(replica, dry_run=dry_run)
    elif not lost:
        accept = f"`outl doctor {shell_word(layout.root)} --accept ID`"
        message = (
            f"{layout.root} is no outl workspace, and --discard is only for lost changes in logs"
        )
        raise OutlError("NO_WORKSPACE", message, f"To do without lost files, run {accept}.")
    for folder in lost:
        gone = rebuild.preview(rebuild.witnessed_ops(folder))
        result = Discarded(result.ops + gone.ops, result.lines, result.pages + gone.pages)
        if not dry_run:
            erase_witness(folder)
            erase_kept_edits(folder)
            if not Inspection(store, root).has_logs:
                erase_caches(store, folder.root, folder)
    return result


def _offered(sources: Sequence[str], workspace_id: str | None) -> Iterator[Op]:
    for source in sources:
        yield from ops.ops_from(Path(source), workspace_id)

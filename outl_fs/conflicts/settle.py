"""Turning a decision about one copy into a repair, which looks again before it acts."""

import os
from collections.abc import Callable, Collection, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import NamedTuple

from outl_fs.backup.model import Change
from outl_fs.conflicts.contents import (
    Contents,
    changes_of_move,
    changes_of_removal,
    contents_of,
    move,
    remove,
)
from outl_fs.conflicts.evidence import evidence_in
from outl_fs.conflicts.finder import Conflict
from outl_fs.conflicts.judge import REDUNDANT, is_log_copy, judge_copy, page_stem
from outl_fs.errors import Skipped
from outl_fs.oplog.listing import Log, actor_of, list_logs
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.sync.placeholders import is_not_downloaded
from outl_fs.sync.relation import Relation
from outl_fs.workspace.inspection import Inspection
from outl_fs.workspace.page_files import rendering_of
from outl_fs.workspace.page_repairs import page_repair
from outl_fs.workspace.page_states import Mismatch, PageState, judge_page

RETIRE_COPY = RepairKind("retire_copy", "retire", "retired", "conflict copy", "conflict copies")
PROMOTE_COPY = RepairKind("promote_copy", "replace", "replaced", "original")
RENAME_COPY = RepairKind("rename_copy", "rename", "renamed", "conflict copy", "conflict copies")
MERGE_COPY = RepairKind("merge_copy", "merge", "merged", "conflict copy", "conflict copies")


class Choice(StrEnum):
    """What to keep of a conflict."""

    ORIGINAL = "original"
    COPY = "copy"
    BOTH = "both"
    MERGE = "merge"

    @property
    def replaces_original(self) -> bool:
        return self in (Choice.COPY, Choice.MERGE)


class Sides(NamedTuple):
    """A conflict with everything that its relation rests on."""

    conflict: Conflict
    copy: Contents
    original: Contents
    logs: list[Log]

    def require_unchanged(self) -> None:
        self.copy.require_unchanged()
        self.original.require_unchanged()
        if not self.logs:
            return
        now = {log.name: log for log in list_logs(self.conflict.folder.path / "ops").logs}
        for log in self.logs:
            found = now.get(log.name)
            if not found or found.size != log.size or log.signature not in ("", found.signature):
                raise Skipped("the logs changed since the copies were judged; run this again")

    @property
    def holds_logs(self) -> bool:
        """Whether either side is a directory with a workspace's logs in it."""
        return any(
            actor_of((side.path / name).as_posix().rpartition("/ops/")[2])
            for side in (self.copy, self.original)
            for name in side.digests
        )


def sides_of(conflict: Conflict) -> Sides:
    """Hash both sides, then judge the copy again, so that any change after the verdict shows."""
    folder, named = conflict.folder, conflict.copy
    copy, original = contents_of(conflict.path), contents_of(conflict.original)
    if not copy.digests or bool(original.digests) != bool(named.recognised.sibling):
        raise Skipped(f"{conflict.path} or its original changed just now")
    rests_on_logs = (is_log_copy(named) or page_stem(named)) and folder.has_logs
    logs = folder.logs if rests_on_logs else []
    return Sides(conflict._replace(relation=judge_copy(folder, named)), copy, original, logs)


def _repair(
    kind: RepairKind,
    sides: Sides,
    description: str,
    changes: Sequence[Change],
    *steps: Callable[[], None],
) -> Repair:
    def apply() -> None:
        sides.require_unchanged()
        for step in steps:
            step()

    folder = sides.conflict.folder.path
    return Repair(kind, str(sides.copy.path), description, apply, tuple(changes), folder=folder)


def retire(sides: Sides) -> Repair:
    conflict = sides.conflict
    changes = changes_of_removal(sides.copy, only_copy=conflict.relation not in REDUNDANT)
    description = f"retire {conflict.copy.path} ({conflict.relation})"
    return _repair(RETIRE_COPY, sides, description, changes, partial(remove, sides.copy))


def promote(sides: Sides) -> Repair:
    conflict, copy, original, _ = sides
    loses_nothing = conflict.relation in (Relation.IDENTICAL, Relation.EXTENDS, Relation.ORPHAN)
    changes = changes_of_move(copy, original, only_copy=not loses_nothing)
    description = f"put {conflict.copy.path} in place of {original.path.name}"
    return _repair(PROMOTE_COPY, sides, description, changes, partial(move, copy, original))


def rename(sides: Sides, target: Path) -> Repair:
    vacancy = Contents(target, {})
    changes = changes_of_move(sides.copy, vacancy, only_copy=False)
    description = f"rename {sides.conflict.copy.path} to {target.name}"
    steps = vacancy.require_unchanged, partial(move, sides.copy, vacancy)
    return _repair(RENAME_COPY, sides, description, changes, *steps)


def ordinary_path(conflict: Conflict, taken: Collection[Path]) -> Path:
    """A free name that no sync tool would have made, and that is also a good slug."""
    if conflict.copy.is_directory:
        stem, ending = conflict.original.name, ""
    else:
        stem, ending = os.path.splitext(conflict.original.name)
    number = 2
    while True:
        path = conflict.path.with_name(f"{stem}-version-{number}{ending}")
        if path not in taken and not os.path.lexists(path) and not is_not_downloaded(path):
            return path
        number += 1


def render_again(folder: Inspection, stem: str) -> Repair | None:
    """Render a page whose copy goes, so that it shows what both devices wrote.

    None if there is no need, or if the page's files may hold what the logs lack.
    """
    evidence = evidence_in(folder)
    page = evidence.page_at(stem)
    if page is None or folder.loss.hold:
        return None
    rendering = rendering_of(folder.index, page)
    disk = folder.replica.files.read(rendering.stem)
    state = judge_page(folder.index, rendering, disk)
    if state in (PageState.MATCHING, PageState.BLOCKED, PageState.SIDECAR_AHEAD):
        return None
    if disk.sidecar_problem:
        return None
    if disk.markdown is not None and not evidence.holds_page(stem, disk.markdown):
        return None
    repair = page_repair(folder.replica, Mismatch(state, rendering, disk))
    return repair._replace(folder=folder.path)

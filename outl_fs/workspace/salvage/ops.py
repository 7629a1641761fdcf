"""Bringing lost ops back, in new logs. No log is ever edited or removed.

Each op keeps its time and changes only its actor, so every client replays it in its true place,
and it does no harm if the original returns.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from outl_fs.errors import OutlError, cause_of
from outl_fs.folders.accepted import accept
from outl_fs.folders.known import KnownFolders
from outl_fs.folders.presence import lost_among
from outl_fs.folders.purge import erase_kept_edits
from outl_fs.oplog.listing import actor_of, log_name
from outl_fs.oplog.offsets import offset_files
from outl_fs.oplog.ops import SHARED_PREFIX, Op, encode_op, next_stamp, stamp_time
from outl_fs.outline.model import Node
from outl_fs.outline.rescue import ops_by_page, returning_texts, superseded
from outl_fs.sync.placeholders import is_not_downloaded, not_downloaded, stands_for
from outl_fs.system import durable, patient, ulid
from outl_fs.system.attributes import attributes_for
from outl_fs.system.files import is_link, real_path
from outl_fs.system.trees import walk_tree
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.layout import Layout
from outl_fs.workspace.loss import (
    Loss,
    distinct,
    future_ops,
    missing_from,
    op_key,
    ops_in_file,
)
from outl_fs.workspace.losses_without_copy import LossWithoutCopy, texts_only_in
from outl_fs.workspace.page_files import rendering_of
from outl_fs.workspace.projection import catch_up, project
from outl_fs.workspace.replica import Replica
from outl_fs.workspace.salvage.altered import plan_mending
from outl_fs.workspace.salvage.unfinished import Unfinished
from outl_fs.workspace.ties import untying_moves


class PageSalvage(NamedTuple):
    slug: str | None
    ops: int
    texts: list[str]


class Unrecovered(NamedTuple):
    """What is still missing, since nothing here holds it."""

    without_copy: list[LossWithoutCopy]
    snapshot_texts: list[str]  # What only the snapshots among those still hold.
    bad_lines: int
    given_up: int = 0  # Ops whose loss was accepted, which a salvage leaves out.
    replaced_another: bool = False  # This device has the ops of an earlier workspace at this root.


class Salvage(NamedTuple):
    ops: int
    pages: list[PageSalvage]
    superseded: list[tuple[str, str]]  # A block, and its lost text, which was merged or set apart.
    logs: list[str]
    notices: list[str]
    mended: Sequence[str] = ()  # The nodes of ops that damage had altered.
    moved: int = 0  # How many nodes were given a position of their own.
    left: "Unrecovered | None" = None


def describe(index: Index, ops: Sequence[Op], damaged: Iterable[Op] = ()) -> list[PageSalvage]:
    """What these ops bring to each page. Its texts are as if the `damaged` ops were in no log."""
    damaged_keys = set(map(op_key, damaged))

    def sound(among: Iterable[Op]) -> list[Op]:
        return [op for op in among if op_key(op) not in damaged_keys]

    pages = ops_by_page(index, index.ops_of, ops)
    described = []
    for slug in sorted(pages, key=lambda slug: (slug is None, slug)):
        texts = returning_texts(lambda node: sound(index.ops_of(node)), sound(pages[slug]))
        described.append(PageSalvage(slug, len(pages[slug]), list(texts)))
    return described


def salvage(replica: Replica, offered: Iterable[Op] = (), *, dry_run: bool = False) -> Salvage:
    """Restore what the witness, conflict copies, damaged lines and `offered` hold."""
    with replica.reading() as index:
        loss = replica.loss(index)
        from_backups = missing_from(index, offered)
        lost = distinct([*loss.recoverable, *from_backups])
        logs = {log.actor: Path(log.path) for log in replica.listing.logs}
        mending = plan_mending(index, logs, lost, trusted={*loss.lost, *from_backups})
        mended_edits = set(mending.retyped_edits)
        ops = [op for op in lost if op not in mended_edits]
        overtaken = list(superseded(index, index.ops_of, ops))
        notices = [f"ops/{name} {why}, and was left out." for name, why in loss.unavailable.items()]
        if loss.newer:
            notices.append(
                "a newer outl made changes that this outl-fs cannot read or bring back. "
                "They are left where they are. Upgrade outl-fs, then run this again."
            )
        if replica.witness_problem:
            notices.append(f"this device's copy could not be used: {replica.witness_problem}")
        replaced = [(each.node, each.text) for each in overtaken]
        mended = sorted({each.true.node for each in mending.alterations})
        pages = describe(index, lost, (each.damaged for each in mending.alterations))
        result = Salvage(len(lost), pages, replaced, [], notices, mended)
        if dry_run:
            moved = sum(1 for _ in untying_moves(index))
            return result._replace(moved=moved, left=_left(replica, index, loss, lost))
        notices += _remove_offsets(replica.layout, loss, lost)
        unfinished, left = Unfinished(replica), []
        if lost:
            unfinished.add(op.node for op in (*lost, *mending.corrections))
            affected = describe(index, [*lost, *mending.corrections])
            slugs = [page.slug for page in affected if page.slug is not None]
            before = {page.id: rendering_of(index, page) for page in _pages(index, slugs)}
            remedies = [op for each in overtaken for op in each.remedies]
            result.logs.extend(_write_logs(replica.layout, mending.corrections))
            result.logs.extend(_write_logs(replica.layout, [*mending.damaged, *lost], remedies))
            index = replica.refresh()
        index, result = _untie_siblings(replica, index, lost, result)
        if lost:
            touched = dict.fromkeys(page.id for page in _pages(index, slugs))
            left = list(project(index, replica, touched | before))
            notices += left
            loss = replica.loss(index)
            replica.tidy_witness(loss)
        catch_up(index, replica, unfinished.nodes)
        if not left:
            unfinished.clear()
        return result._replace(left=_left(replica, index, loss))


def untie_siblings(replica: Replica, *, dry_run: bool = False) -> Salvage:
    """Only give tied siblings positions of their own. No page changes by that."""
    result = Salvage(0, [], [], [], [])
    with replica.reading() as index:
        if dry_run:
            return result._replace(moved=sum(1 for _ in untying_moves(index)))
        return _untie_siblings(replica, index, [], result)[1]


def _untie_siblings(
    replica: Replica, index: Index, returned: Sequence[Op], result: Salvage
) -> tuple[Index, Salvage]:
    moves = list(untying_moves(index, returned))
    if not moves:
        return index, result
    result.logs.extend(_write_logs(replica.layout, moves))
    return replica.refresh(), result._replace(moved=len(moves))


def _left(replica: Replica, index: Index, loss: Loss, planned: Sequence[Op] = ()) -> Unrecovered:
    """What will still be missing once the `planned` ops are back."""
    returning = {stamp_time(op.stamp) for op in planned}
    without_copy = [
        uncopied
        for uncopied in loss.standing_without_copy
        if not returning.issuperset(uncopied.times)
    ]
    texts = []
    for snapshot in sorted({uncopied.snapshot for uncopied in without_copy if uncopied.snapshot}):
        texts += texts_only_in(index, replica.layout.root / snapshot)
    bad_lines = [line for line in loss.lines if line.flaw.kind == "bad" and not line.is_settled]
    still_bad = 0 if planned else len(bad_lines)
    texts = list(dict.fromkeys(texts))
    return Unrecovered(
        without_copy, texts, still_bad, len(loss.given_up), _replaced_another(replica)
    )


def _replaced_another(replica: Replica) -> bool:
    earlier = [
        each
        for each in KnownFolders(replica.store).at(str(replica.layout.root))
        if each.has_witness and each.state_directory != replica.state_directory
    ]
    return bool(earlier and lost_among(replica.store, earlier))


def _remove_offsets(layout: Layout, loss: Loss, lost: Sequence[Op]) -> list[str]:
    """Delete outl's offsets into the logs that are damaged or lost ops. It builds them again.

    It checks only their last entry, and stops reading a block's edits at one that leads nowhere.
    Returns a notice for each that stays.
    """
    damaged = (line.flaw.log for line in loss.lines if line.flaw.kind in ("bad", "torn"))
    actors = {*map(actor_of, set(damaged)), *(op.actor for op in lost)}
    notices = []
    for actor in sorted(filter(None, actors)):
        for path in offset_files(layout.ops, actor):
            try:
                if os.path.lexists(path):
                    layout.folder("ops")  # Refuses a link that leads out of the workspace.
                    patient.unlink(path, missing_ok=True)
            except OSError as error:
                notices.append(
                    f"ops/{path.name} could not be deleted ({cause_of(error)}). "
                    "Delete it, or outl's apps may miss later edits."
                )
    return notices


def _pages(index: Index, slugs: Sequence[str]) -> Iterator[Node]:
    return filter(None, map(index.page, slugs))


def _write_logs(layout: Layout, ops: Sequence[Op], remedies: Sequence[Op] = ()) -> Iterator[str]:
    by_actor: dict[str, list[Op]] = defaultdict(list)
    for op in (*ops, *remedies):
        by_actor[op.actor].append(op)
    for lost_actor, own in by_actor.items():
        for stamped in _under_one_off_actors(lost_actor, own, set(remedies)):
            path = layout.folder("ops") / log_name(stamped[0].actor)
            durable.create_file(path, b"".join(map(encode_op, stamped)), attributes_for(path))
            yield f"ops/{path.name}"


def _under_one_off_actors(
    lost_actor: str, ops: Sequence[Op], remedies: Collection[Op]
) -> list[list[Op]]:
    """One log; more only if devices that shared an actor gave two ops the very same stamp."""
    logs: list[dict[str, Op]] = [{}]
    for op in ops:
        time = stamp_time(op.stamp)
        while op in remedies and time in logs[0]:
            time = stamp_time(next_stamp(time + lost_actor, 0))
        if all(time in log for log in logs):
            logs.append({})
        next(log for log in logs if time not in log)[time] = op
    actors = [lost_actor[:SHARED_PREFIX] + ulid.fresh()[SHARED_PREFIX:] for _ in logs]
    return [
        [log[time]._replace(stamp=time + actor) for time in sorted(log)]
        for log, actor in zip(logs, actors, strict=True)
    ]


def ops_from(source: Path, workspace_id: str | None) -> Iterator[Op]:
    """The ops in a file, or in every log under a folder such as a backup or `.stversions`."""
    source = Path(real_path(source, strict=True))
    files = [source]
    if source.is_dir():
        below = (node.path for node in walk_tree(source) if not node.is_directory)
        files = sorted(filter(_is_named_like_a_log, below))
    ours = [path for path in files if not _is_another_workspaces(path, workspace_id)]
    if not ours:
        problem = "holds only another workspace's logs" if files else "holds no log"
        hint = "Name a backup of this workspace, its ops/ folder, or one log."
        raise OutlError("INVALID_ARG", f"{source} {problem}", hint)
    for path in ours:
        if is_not_downloaded(path):
            raise not_downloaded(path, "INVALID_ARG")
        if not is_link(path):
            yield from ops_in_file(path)


def holds_only_other_files(source: Path) -> bool:
    """Whether this is a folder with files in it, none of which is a log."""
    if not source.is_dir():
        return False
    files = [node.path for node in walk_tree(source) if not node.is_directory]
    return bool(files) and not any(map(_is_named_like_a_log, files))


def _is_named_like_a_log(path: Path) -> bool:
    name = path.name
    if ".jsonl" not in name or name.startswith(".") or stands_for(name):
        return False
    return bool(re.match(f"ops-{ulid.PATTERN}", name) or ulid.parse(path.parent.name))


def _is_another_workspaces(log: Path, workspace_id: str | None) -> bool:
    ops = next((folder for folder in log.parents[:2] if folder.name == "ops"), None)
    theirs = Layout(ops.parent).read_id() if ops else None
    return None not in (theirs, workspace_id) and theirs != workspace_id


class Discarded(NamedTuple):
    ops: int
    lines: int
    pages: list[PageSalvage]


def discard(replica: Replica, *, dry_run: bool = False) -> Discarded:
    """Accept the present loss and flaws, and erase this device's copy of what was lost."""
    with replica.reading() as index:
        loss = replica.loss(index)
        for name, reason in replica.listing.unavailable.items():
            message = f"ops/{name} {reason}, so what is lost cannot be told yet"
            raise OutlError("LOG_UNAVAILABLE", message, "Make it readable, then try again.")
        if any(stream.newer for stream in loss.set_aside):
            message = "some of the lost changes are from a newer outl, and cannot be shown to you"
            raise OutlError("NEWER_FORMAT", message, "Upgrade outl-fs, then try again.")
        lost = loss.discardable
        lines = [line.key for line in loss.lines if not line.is_settled]
        uncopied_keys = [key for uncopied in loss.standing_without_copy for key in uncopied.keys]
        result = Discarded(len(lost) + len(uncopied_keys), len(lines), describe(index, lost))
        if not dry_run:
            forked = (op for ops in loss.forked.values() for op in ops)
            keys = [*lines, *map(op_key, [*forked, *future_ops(index)])]
            accept(replica.known.state_directory, keys)
            erase_kept_edits(replica.known)
            if replica.witness:
                with replica.witness.lock():
                    for path in replica.witness.set_aside():
                        patient.unlink(path)
                    durable.sync_directory(replica.witness.directory)
            # A snapshot or a digest may tell of what was erased just now.
            if uncopied_keys := [
                key for each in replica.loss(index).standing_without_copy for key in each.keys
            ]:
                accept(replica.known.state_directory, uncopied_keys)
    return result

"""Signs of lost ops of which this device has no copy: digests of ops, and snapshots' cutoffs."""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from outl_fs.oplog.digests import OpDigests, digest_of, time_of
from outl_fs.oplog.listing import Listing, actor_of, log_name
from outl_fs.oplog.ops import SHARED_PREFIX, Op, stamp_time
from outl_fs.outline.snapshot import Snapshot, SnapshotError, decode_cutoffs, decode_snapshot
from outl_fs.sync.placeholders import is_dataless
from outl_fs.system import ulid
from outl_fs.system.files import entries_of, lstat, read_with_status, signature, status_of
from outl_fs.system.text import well_formed
from outl_fs.workspace.compaction import compacted_move_at, logs_give
from outl_fs.workspace.flaws import fingerprint, newer_ops, ops_at
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.layout import Layout

SNAPSHOTS = ".outl/snapshots"
SNAPSHOT_SIZE_LIMIT = 1 << 30
_SYNC_SECONDS = 3600


class LossWithoutCopy(NamedTuple):
    """Ops of one actor that no log holds."""

    actor: str
    times: list[str]  # In order. A snapshot shows only the last op's.
    keys: list[str]  # What accepting the loss records.
    snapshot: str | None = None  # The path of the snapshot that shows it, if one does.
    may_be_on_its_way: bool = False
    is_accepted: bool = False


def find_losses_without_copy(
    index: Index,
    layout: Layout,
    listing: Listing,
    op_digests: OpDigests | None,
    held_elsewhere: Sequence[Op],
    accepted: Collection[str],
) -> list[LossWithoutCopy]:
    """Ops that are `held_elsewhere`, as in the witness, have a finding of their own."""
    unread = {actor_of(name) for name in listing.unavailable}
    without_copy = list(_dropped(index, op_digests, held_elsewhere, accepted)) if op_digests else []
    known = {stamp_time(op.stamp) for op in held_elsewhere}
    for uncopied in without_copy:
        known.update(uncopied.times)
    past = list(_past_the_logs(index, layout))
    if past:
        known.update(stamp_time(op.stamp) for op in newer_ops(index, layout.ops))
    for uncopied in past:
        if uncopied.times[0] not in known:
            known.add(uncopied.times[0])
            without_copy.append(uncopied._replace(is_accepted=uncopied.keys[0] in accepted))
    return [uncopied for uncopied in without_copy if uncopied.actor not in unread]


def _dropped(
    index: Index, op_digests: OpDigests, held: Sequence[Op], accepted: Collection[str]
) -> Iterator[LossWithoutCopy]:
    held_op_digests = set(map(digest_of, held))
    groups: dict[tuple[str, bool], LossWithoutCopy] = {}
    compacted = []
    last_missing: dict[str, str] = {}
    for name, each in op_digests.dropped():
        if each in map(digest_of, ops_at(index, time_of(each))):
            continue
        actor, key = actor_of(name) or "", _acceptance_key(each)
        stamp = time_of(each) + actor
        move = compacted_move_at(index, stamp, last_missing.get(name, ""))
        if move and digest_of(move) == each:
            compacted.append((name, each))
            continue
        last_missing[name] = stamp
        if each in held_op_digests:
            continue
        empty = LossWithoutCopy(actor, [], [], is_accepted=key in accepted)
        uncopied = groups.setdefault((actor, empty.is_accepted), empty)
        uncopied.times.append(time_of(each))
        uncopied.keys.append(key)
    if compacted:
        op_digests.forget(compacted)
    for uncopied in groups.values():
        uncopied.times.sort()
        yield uncopied


def _acceptance_key(evidence: bytes | str) -> str:
    return fingerprint("trace", evidence)


def _past_the_logs(index: Index, layout: Layout) -> Iterator[LossWithoutCopy]:
    """A snapshot names the last op of each actor that it includes. Some log must hold that op."""
    arrivals: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for path, status in snapshots_in(layout):
        read = partial(_cutoffs, layout.root / path)
        seen = signature(status)
        try:
            cutoffs = index.memo(f"{well_formed(path)} cutoffs", seen, read) if seen else read()
        except OSError:
            continue  # The check of snapshots reports it.
        for stamp in cutoffs:
            arrivals[stamp].append((status.st_ctime, path))
    for stamp, snapshots in sorted(arrivals.items(), reverse=True):
        moment = stamp_time(stamp)
        actor = ulid.parse(stamp.removeprefix(moment))
        if actor is None:
            continue
        if not any(op.actor.startswith(actor[:SHARED_PREFIX]) for op in ops_at(index, stamp)):
            arrived, path = min(snapshots)
            if compacted_move_at(index, stamp) and _shows_nothing_lost(index, layout, path):
                continue
            is_early = _came_before_its_log(arrived, layout.ops / log_name(actor))
            yield LossWithoutCopy(
                actor, [moment], [_acceptance_key(stamp)], path, may_be_on_its_way=is_early
            )


def _shows_nothing_lost(index: Index, layout: Layout, path: str) -> bool:
    """A cutoff does not say what its op was, so only what the snapshot shows can clear it."""
    file = layout.root / path

    def compare() -> bool:
        return logs_give(index, decode_snapshot(read_with_status(file, SNAPSHOT_SIZE_LIMIT)[0]))

    try:
        seen = signature(lstat(file))
        if not seen:
            return compare()
        cutoffs = index.memo(f"{well_formed(path)} cutoffs", seen, partial(_cutoffs, file))
        # Later ops do not change the answer, so everyday writes cost no new comparison.
        query = "SELECT count(*) FROM ops WHERE stamp <= ?"
        (count,) = index.database.execute(query, (max(cutoffs, default=""),)).fetchone()
        return bool(index.memo(f"{well_formed(path)} is logged", f"{seen} {count}", compare))
    except (OSError, SnapshotError):
        return False


def snapshots_in(layout: Layout) -> Iterator[tuple[str, os.stat_result]]:
    try:
        entries = entries_of(layout.root / SNAPSHOTS)
        for name in (entry.name for entry in entries):
            if name.startswith("snap-") and name.endswith(".bin"):
                status = status_of(layout.root / SNAPSHOTS / name)
                if status and not is_dataless(status):
                    yield f"{SNAPSHOTS}/{name}", status
    except OSError:
        return  # The check of snapshots reports it.


def _cutoffs(file: Path) -> list[str]:
    try:
        return list(decode_cutoffs(read_with_status(file, SNAPSHOT_SIZE_LIMIT)[0]).values())
    except SnapshotError:
        return []


def _came_before_its_log(arrived: float, log: Path) -> bool:
    """Whether a snapshot came just now, and its log has not been written since."""
    status = status_of(log)
    is_untouched = status is None or status.st_ctime <= arrived
    return is_untouched and time.time() - arrived < _SYNC_SECONDS


def unlogged_texts(index: Index, snapshot: Snapshot) -> Iterator[str]:
    """The texts in a snapshot that no op gave their blocks."""
    rows = index.database.execute("SELECT id, text FROM nodes")
    current = {node for node, text in rows if snapshot.texts.get(node) == text}
    for node, text in snapshot.texts.items():
        if text and node not in current and not index.history(node).had_text(text):
            yield text


def texts_only_in(index: Index, file: Path) -> list[str]:
    """What the snapshot in a file still holds of lost ops. Nothing, if it cannot be read."""
    try:
        snapshot = decode_snapshot(read_with_status(file, SNAPSHOT_SIZE_LIMIT)[0])
    except (OSError, SnapshotError):
        return []
    return list(unlogged_texts(index, snapshot))

"""Signs of lost ops of which this device has no copy: fingerprints, and snapshots' cutoffs."""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from outl_fs.oplog.fingerprints import Fingerprints, fingerprint_of, time_of
from outl_fs.oplog.listing import Listing, actor_of, log_name
from outl_fs.oplog.ops import SHARED_PREFIX, Op, stamp_time
from outl_fs.outline.snapshot import Snapshot, SnapshotError, decode_cutoffs, decode_snapshot
from outl_fs.sync.placeholders import is_dataless
from outl_fs.system import ulid
from outl_fs.system.files import entries_of, read_with_status, signature, status_of
from outl_fs.system.text import well_formed
from outl_fs.workspace.flaws import fingerprint, ops_at
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.layout import Layout

SNAPSHOTS = ".outl/snapshots"
SNAPSHOT_SIZE_LIMIT = 1 << 30
_SYNC_SECONDS = 3600


class Trace(NamedTuple):
    """Ops of one actor that no log holds."""

    actor: str
    times: list[str]  # In order. A snapshot shows only the last op's.
    keys: list[str]  # What accepting the loss records.
    snapshot: str | None = None  # The path of the snapshot that shows it, if one does.
    may_be_on_its_way: bool = False
    is_accepted: bool = False


def find_traces(
    index: Index,
    layout: Layout,
    listing: Listing,
    fingerprints: Fingerprints | None,
    held_elsewhere: Sequence[Op],
    accepted: Collection[str],
) -> list[Trace]:
    """Ops that are `held_elsewhere`, as in the witness, have a finding of their own."""
    unread = {actor_of(name) for name in listing.unavailable}
    traces = list(_dropped(index, fingerprints, held_elsewhere, accepted)) if fingerprints else []
    known = {stamp_time(op.stamp) for op in held_elsewhere}
    for trace in traces:
        known.update(trace.times)
    for trace in _past_the_logs(index, layout):
        if trace.times[0] not in known:
            known.add(trace.times[0])
            traces.append(trace._replace(is_accepted=trace.keys[0] in accepted))
    return [trace for trace in traces if trace.actor not in unread]


def _dropped(
    index: Index, fingerprints: Fingerprints, held: Sequence[Op], accepted: Collection[str]
) -> Iterator[Trace]:
    held_fingerprints = set(map(fingerprint_of, held))
    groups: dict[tuple[str, bool], Trace] = {}
    for name, each in fingerprints.dropped():
        in_logs = map(fingerprint_of, ops_at(index, time_of(each)))
        if each in held_fingerprints or each in in_logs:
            continue
        actor, key = actor_of(name) or "", trace_key(each)
        empty = Trace(actor, [], [], is_accepted=key in accepted)
        trace = groups.setdefault((actor, empty.is_accepted), empty)
        trace.times.append(time_of(each))
        trace.keys.append(key)
    for trace in groups.values():
        trace.times.sort()
        yield trace


def trace_key(evidence: bytes | str) -> str:
    return fingerprint("trace", evidence)


def _past_the_logs(index: Index, layout: Layout) -> Iterator[Trace]:
    """A snapshot names the last op of each actor that it includes. Some log must hold that op."""
    arrivals: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for path, status in _snapshots(layout):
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
            is_early = _came_before_its_log(arrived, layout.ops / log_name(actor))
            yield Trace(actor, [moment], [trace_key(stamp)], path, may_be_on_its_way=is_early)


def _snapshots(layout: Layout) -> Iterator[tuple[str, os.stat_result]]:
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

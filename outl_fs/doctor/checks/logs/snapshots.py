"""Checks of the snapshots that outl (Rust) starts from."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from outl_fs.backup.model import FileChange
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.errors import Skipped, cause_of
from outl_fs.oplog.ops import SET_PROPERTY, SNOOZE, Op
from outl_fs.outline.history import History
from outl_fs.outline.snapshot import NewerSnapshotError, Snapshot, SnapshotError, decode_snapshot
from outl_fs.outline.tree import PLACING, content_of
from outl_fs.repair.model import Repair, RepairKind
from outl_fs.sync.placeholders import is_dataless
from outl_fs.system import patient
from outl_fs.system.durable import sync_directory
from outl_fs.system.files import entries_of, read_with_status, signature, status_of
from outl_fs.system.text import counted, well_formed
from outl_fs.workspace.index.tables import Index
from outl_fs.workspace.losses_without_copy import SNAPSHOT_SIZE_LIMIT, SNAPSHOTS, unlogged_texts

DELETE_SNAPSHOT = RepairKind("delete_snapshot", "delete", "deleted", "snapshot")

_LISTED = 20
_REPAIR = "`outl doctor --repair`"
_DELETE = f"{_REPAIR} backs it up and deletes it; outl's apps then read the logs."


NONE = Kind(
    "log.no-snapshot",
    severities=(Severity.INFO,),
    many="workspaces have no snapshot",
    cause="outl's apps have no snapshot to start from, so they read every log. outl-fs needs none.",
    cure="None is needed. outl's apps write one when they run for a while.",
    is_routine=True,
)
SCRATCH = Kind(
    "log.snapshot-scratch",
    severities=(Severity.INFO,),
    many="snapshots were never finished",
    cause="One of outl's apps is writing a snapshot, or was stopped while it did.",
    cure="Close outl's apps, and delete the file if it is still there.",
)
UNREADABLE = Kind(
    "log.snapshot-unreadable",
    severities=(Severity.WARN,),
    many="snapshots cannot be read",
    cause="A snapshot is not a file that can be read.",
    cure="Make it readable, or delete it: it is only a cache.",
)
INVALID = Kind(
    "log.snapshot-invalid",
    severities=(Severity.WARN,),
    many="snapshots are invalid",
    cause="A snapshot is damaged, or has an old version that outl no longer reads.",
    cure=_DELETE,
)
HIDES_OPS = Kind(
    "log.snapshot-hides-ops",
    severities=(Severity.WARN,),
    many="snapshots hide changes from outl's apps",
    cause="A snapshot claims to include changes that it lacks, so outl's apps never show them.",
    cure=f"Close outl's apps. {_DELETE}",
)


def check_snapshots(folder: FolderContext) -> Iterator[Finding]:
    if not folder.is_workspace:
        return
    names = [entry.name for entry in entries_of(folder.layout.root / SNAPSHOTS)]
    if not any(name.endswith(".bin") for name in names):
        yield NONE.finding("outl's apps have no snapshot", path=SNAPSHOTS, hint=NONE.cure)
    for name in names:
        path = f"{SNAPSHOTS}/{name}"
        if re.search(r"\.bin\.tmp(\.\w+)?\Z", name):
            yield SCRATCH.finding(f"{path} is unfinished", path=path, hint=SCRATCH.cure)
        elif name.startswith("snap-") and name.endswith(".bin"):
            try:
                yield from _examine(folder, path)
            except OSError as error:
                if error.filename != str(folder.layout.root / path):
                    raise
                message = f"{path} cannot be read ({cause_of(error)})"
                yield UNREADABLE.finding(message, path=path, hint=UNREADABLE.cure)


def _examine(folder: FolderContext, path: str) -> Iterator[Finding]:
    file, index = folder.layout.root / path, folder.index
    status = status_of(file)
    if status is None or is_dataless(status):
        return
    seen = signature(status)

    def remembered(what: str, version: object, compute: Callable[[], object]) -> Any:
        name = f"{well_formed(path)} {what}"
        return index.memo(name, f"{seen} {version}", compute) if seen else compute()

    load = cache(lambda: decode_snapshot(read_with_status(file, SNAPSHOT_SIZE_LIMIT)[0]))
    head = remembered("header", "", partial(_head, load))
    if head.get("is_newer"):
        return  # That has a check of its own.
    if problem := head.get("problem"):
        repair = _deletion(folder, path, status, only_copy=False)
        yield _removable(folder, INVALID, path, f"{path} {problem}", {}, repair)
        return
    if folder.replica.listing.has_shards:
        return  # Which shards outl read depends on the actor that it ran under.
    if folder.loss.newer:
        return  # It may show what ops that we cannot read did.
    if any(each.snapshot == path for each in folder.loss.standing_without_copy):
        return  # It may be the last copy of what the logs lack, so no repair may delete it.
    skipped = remembered("skipped", index.version, partial(ops_skipped, index, head["cutoffs"]))
    if not skipped:
        return
    # Ops after the cutoff do not change the answer, so everyday writes cost no new comparison.
    found = remembered("behind", skipped, partial(_compare, index, load))
    if found["count"]:
        message = f"{path} hides changes to {counted(found['count'], 'block')} from outl's apps"
        repair = _deletion(folder, path, status, only_copy=found["only_copy"])
        details = {"count": found["count"], "nodes": found["nodes"]}
        yield _removable(folder, HIDES_OPS, path, message, details, repair)


def _head(load: Callable[[], Snapshot]) -> dict[str, Any]:
    try:
        return {"cutoffs": load().cutoffs}
    except NewerSnapshotError:
        return {"is_newer": True}
    except SnapshotError as error:
        return {"problem": str(error)}


def _compare(index: Index, load: Callable[[], Snapshot]) -> dict[str, Any]:
    nodes = nodes_behind(index, load())
    only_copy = bool(nodes) and any(unlogged_texts(index, load()))
    return {"count": len(nodes), "nodes": nodes[:_LISTED], "only_copy": only_copy}


def _removable(
    folder: FolderContext,
    kind: Kind,
    path: str,
    message: str,
    details: dict[str, object],
    repair: Repair | None,
) -> Finding:
    hint = "It is behind a symbolic link, so delete it yourself."
    if repair:
        hint = kind.cure.replace(_REPAIR, folder.command("doctor --repair"))
    return kind.finding(message, path=path, hint=hint, details=details, repair=repair)


def _deletion(
    folder: FolderContext, path: str, judged: os.stat_result, *, only_copy: bool
) -> Repair | None:
    if folder.layout.leads_out(".outl") or folder.layout.leads_out(SNAPSHOTS):
        return None
    file = folder.layout.root / path
    change = FileChange(file, None, only_copy)
    return Repair(
        DELETE_SNAPSHOT, path, f"delete {path}", partial(_delete, file, judged), (change,)
    )


def _delete(file: Path, judged: os.stat_result) -> None:
    def marks(status: os.stat_result) -> tuple[int, ...]:
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino

    status = status_of(file)
    if status is None or marks(status) != marks(judged):
        raise Skipped(f"{file} has changed or gone since it was checked")
    patient.unlink(file)
    sync_directory(file.parent)


def ops_skipped(index: Index, cutoffs: Mapping[str, str]) -> int:
    """How many ops outl would not read. It reads all if one is new to it yet in its past."""
    query = """SELECT substr(stamp, -26), max(stamp), count(*) FROM ops
        WHERE stamp <= ? GROUP BY 1"""
    rows = index.database.execute(query, (max(cutoffs.values(), default=""),)).fetchall()
    is_used = all(last <= cutoffs.get(actor, "") for actor, last, _ in rows)
    return sum(count for _, _, count in rows) if is_used else 0


def nodes_behind(index: Index, snapshot: Snapshot) -> list[str]:
    """The nodes that the snapshot shows as they were before an op that it claims to include."""
    cutoff = max(snapshot.cutoffs.values())
    query = "SELECT id, parent, position, text, properties, collapsed FROM nodes"
    differing = [
        node
        for node, parent, position, text, properties, collapsed in index.database.execute(query)
        if snapshot.places.get(node) != (parent, position)
        or snapshot.texts.get(node, "") != text
        or snapshot.properties.get(node, {}) != (json.loads(properties) if properties else {})
        or (node in snapshot.collapsed) != bool(collapsed)
    ]
    effective = "node = ? AND stamp <= ? AND stamp NOT IN ignored"
    behind = {
        node
        for node in differing
        if _is_behind(snapshot, node, list(index.ops(effective, node, cutoff)))
    }
    snoozes = {op.node: op.value for op in index.ops("kind = ? AND stamp <= ?", SNOOZE, cutoff)}
    for node, until in snoozes.items():
        if snapshot.snoozed.get(node) != (until and int(until)):
            behind.add(node)
    return sorted(behind)


def _is_behind(snapshot: Snapshot, node: str, ops: list[Op]) -> bool:
    """A value that no op gave is from ops that the logs lack, which is not hiding."""
    places = [(op.target, op.value) for op in ops if op.kind in PLACING]
    place, text = snapshot.places.get(node), snapshot.texts.get(node, "")
    if places and place != places[-1] and (place is None or place in places):
        return True
    content = content_of(ops)
    if text != content.text and (not text or History(ops).had_text(text)):
        return True
    shown = snapshot.properties.get(node, {})
    given = [
        (op.target, json.loads(op.value)) for op in ops if op.kind == SET_PROPERTY and op.value
    ]
    return (node in snapshot.collapsed) != content.collapsed or any(
        shown.get(key) != content.properties.get(key) and shown.get(key) in (None, value)
        for key, value in given
    )


CHECKS = (Check("Logs", check_snapshots, (NONE, SCRATCH, UNREADABLE, INVALID, HIDES_OPS)),)

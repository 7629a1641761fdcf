"""One check of a watched entry. The doctor does the judging, and its reading feeds the witness."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from outl_fs.catalog.database import Catalog
from outl_fs.catalog.entries import FORGOTTEN, Entry, select
from outl_fs.catalog.refresh import follow_plain_folders
from outl_fs.catalog.settings import names_and_settings
from outl_fs.device.moves import MovingRoots
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.auto_merge import AutoMerge, auto_merge
from outl_fs.doctor.checks.folder.presence import OFFLINE
from outl_fs.doctor.context import FolderContext, Options
from outl_fs.doctor.diagnose import FolderReport, diagnose, examine
from outl_fs.doctor.findings import Finding, Severity
from outl_fs.doctor.kinds import matching_ids
from outl_fs.errors import OutlError
from outl_fs.folders.presence import Presence
from outl_fs.oplog.listing import Log, list_logs, log_name
from outl_fs.oplog.marks import last_kept_stamp
from outl_fs.system.globs import path_matcher
from outl_fs.system.probe import probe

# Nothing that a transfer under way also causes: temporary files, torn tails, pages behind a log.
WATCHED_IDS = frozenset(
    {
        "sync.conflict",
        "file.merge-markers",
        "file.zeroed",
        "file.deleted",
        "file.rolled-back",
        "file.overwritten",
        "file.truncated",
        "file.emptied",
        "file.doubled",
        "file.garbled",
        "file.damaged",
        "file.returned",
        "file.stranded",
        "file.bad-time",
        "sync.database",
        "history.unwritable",
        "history.damaged",
        "history.full",
        "log.lost-ops",
        "log.forked",
        "log.bad-line",
        "log.unreadable",
        "witness.unwritable",
        "workspace.offline",
        "workspace.newer-outl",
    }
)


class CheckResult(NamedTuple):
    entry: Entry
    ignore: tuple[str, ...]
    findings: list[Finding] | None = None  # None if it has moved, is moving, or was forgotten.
    op_count: int | None = None
    is_away: bool = False
    merged: AutoMerge | None = None


def listed(store: DeviceStore, entry: Entry) -> CheckResult:
    """The entry and its ignore globs as they are now, or `entry` if the catalog is unreadable."""
    with suppress(OSError, OutlError):
        follow_plain_folders(Catalog(store))
    with suppress(OSError, OutlError):
        found, document = Catalog(store).read(
            lambda database: (
                select(database, "ref = ?", entry.number),
                names_and_settings(database),
            )
        )
        if found:
            return CheckResult(found[0], tuple(document.settings(entry.number).get("ignore", ())))
    return CheckResult(entry, ())


class LogEnd(NamedTuple):
    size: int = 0
    stamp: str = ""  # Of its last op that `outl compact` would keep.
    is_split: bool = False  # outl (Rust) has moved its ops into shards.

    def was_cut_from(self, before: "LogEnd") -> bool:
        is_compacted = bool(before.stamp) and self.stamp >= before.stamp
        return self.size < before.size and not is_compacted and not self.is_split


def log_ends(store: DeviceStore, entry: Entry) -> dict[str, LogEnd] | None:
    """Of the logs whose loss the settings let be reported. None if they cannot all be seen."""
    ops = f"{entry.root}/ops"
    with suppress(OSError, OutlError):
        settings = Catalog(store).read(names_and_settings).settings(entry.number)
        if "log.lost-ops" in matching_ids(settings.get("skip", ())):
            return None
        if probe(os.path.isdir, [ops]).get(ops) and entry.root not in MovingRoots(store):
            listing, is_ignored = list_logs(Path(ops)), path_matcher(settings.get("ignore", ()))
            if not listing.unavailable:
                ends = _ends_of(listing.logs)
                return {path: end for path, end in ends.items() if not is_ignored(path)}
    return None


def _ends_of(logs: list[Log]) -> dict[str, LogEnd]:
    ends: dict[str, LogEnd] = {}
    for log in logs:
        if log.name != log_name(log.actor):
            ends.setdefault(f"ops/{log_name(log.actor)}", LogEnd(is_split=True))
        if log.size:
            ends[f"ops/{log.name}"] = LogEnd(log.size, last_kept_stamp(log))
    return ends


def check_entry(store: DeviceStore, entry: Entry) -> CheckResult:
    result = listed(store, entry)
    if result.entry.root != entry.root or result.entry.retired == FORGOTTEN:
        return result
    merges = []

    def examine_and_merge(folder: FolderContext) -> FolderReport:
        report = examine(folder)
        merges.append(auto_merge(folder, report))
        return examine(folder.reopened()) if merges[0].outcome.actions else report

    options = Options(ids=WATCHED_IDS)
    [folder] = diagnose(store, options, Path(entry.root), each=examine_and_merge).folders
    # What was read of a folder that moved meanwhile says nothing.
    if entry.root in MovingRoots(store) or listed(store, entry).entry.root != entry.root:
        return result
    findings = [
        each._replace(details=dict(each.details), repair=None)
        for area in folder.areas
        for each in area.findings
        if each.severity is not Severity.INFO
    ]
    presence = next((f.details["presence"] for f in findings if f.kind == OFFLINE), None)
    is_away = isinstance(presence, Presence) and not presence.is_gone
    return result._replace(
        findings=findings, op_count=folder.op_count, is_away=is_away, merged=merges[0]
    )

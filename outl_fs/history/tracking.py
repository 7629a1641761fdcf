"""Keeping one folder's history: record a scan, notice losses, thin, and say how things stand."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, explain
from outl_fs.folders.accepted import accepted_in
from outl_fs.history.budget import Budget
from outl_fs.history.erasing import erase_files, files_under, keep_only_needed
from outl_fs.history.explaining import Explainer
from outl_fs.history.model import Gap, Loss, LossKind, Policy
from outl_fs.history.noticing import Noticer
from outl_fs.history.opening import HistoryDamaged, damaged_files, has_history, open_history
from outl_fs.history.recording import Recorder, Source
from outl_fs.history.store import HistoryStore
from outl_fs.history.thinning import thin
from outl_fs.system import patient


@dataclass
class HistoryStatus:
    """How a folder's history stands after a scan."""

    losses: list[Loss] = field(default_factory=list)  # Raised, and not accepted.
    accepted: list[Loss] = field(default_factory=list)
    restorable: set[int] = field(default_factory=set)  # The losses whose good version is kept.
    policy: Policy = field(default_factory=Policy)
    first_at: float | None = None  # When this device first recorded the folder.
    is_first: bool = False  # That was just now, so there was nothing to compare with.
    # Empty files that history has seen come to be so, without a loss.
    harmlessly_empty: set[str] = field(default_factory=set)
    arriving: set[str] = field(default_factory=set)  # Not judged yet: sync is still sending them.
    unread: int = 0  # Files that could not be read, or were being written.
    gaps: dict[Gap, int] = field(default_factory=dict)
    bytes_used: int = 0
    problem: OutlError | None = None  # Why this scan could not be recorded.
    damaged: list[Path] = field(default_factory=list)  # Files of ours that were set aside.
    rotted_at: float | None = None  # When a kept version last failed to read back.

    def of_kind(self, kind: LossKind) -> list[Loss]:
        return [loss for loss in self.losses if loss.kind is kind]


def update_history(
    store: DeviceStore,
    directory: Path,
    source: Source,
    policy: Policy | None,
    *,
    is_under_git: bool = False,
    logs_hold: Callable[[str, bytes], bool] | None = None,
) -> HistoryStatus:
    """Record a scan in the history in `directory`. A failure is in the status, and never raised.

    With no `policy`, as when the catalog cannot be read, the last one goes on.
    """

    def record() -> HistoryStatus:
        with open_history(directory) as history:
            accepted, now = accepted_in(directory), _moment_after(history)
            explainer = Explainer(
                store, history, source.root, is_under_git=is_under_git, logs_hold=logs_hold
            )
            present = policy or _last_policy(history)
            changes_before = history.database.total_changes
            first_at = history.recall("first_at")
            history.remember("first_at", first_at or now)
            history.verify_some(now)
            noticer = Noticer(history, source.root, source.scan, explainer, accepted, now)
            budget = Budget(history, present.budget, accepted, now)
            recorder = Recorder(history, source, present, noticer, budget)
            recorder.run()
            noticer.finish()
            thin(history, accepted, now)
            if history.database.total_changes != changes_before:
                history.remember("recorded_at", now)
            status = _status(history, directory)
            status.is_first, status.arriving = first_at is None, recorder.arriving
            status.unread = len(recorder.postponed - recorder.arriving)
            status.harmlessly_empty = _harmlessly_empty(history, source, status)
        return status

    try:
        try:
            return record()
        except HistoryDamaged:
            return record()
    except (OSError, OutlError) as error:
        status = read_status(directory)
        status.problem = explain(error)
        return status


def _last_policy(history: HistoryStore) -> Policy:
    return Policy(*json.loads(history.recall("policy") or "[]"))


def _moment_after(history: HistoryStore) -> float:
    """Now, but never at or before the last record, even if the clock was set back a little."""
    now, last = time.time(), history.recall("recorded_at") or 0
    return last + 0.001 if 0 <= last - now < 3600 else now


def read_status(directory: Path) -> HistoryStatus:
    """What stood after the last scan that was recorded."""
    with suppress(OSError, OutlError):
        if has_history(directory):
            with open_history(directory) as history:
                return _status(history, directory)
    return HistoryStatus(damaged=damaged_files(directory))


def _status(history: HistoryStore, directory: Path) -> HistoryStatus:
    status = HistoryStatus(
        policy=_last_policy(history),
        first_at=history.recall("first_at"),
        rotted_at=history.recall("rotted_at"),
        gaps=history.gaps(),
        bytes_used=history.bytes_used(),
        damaged=damaged_files(directory),
    )
    accepted = accepted_in(directory)
    for loss in history.losses("is_raised"):
        (status.accepted if loss.key in accepted else status.losses).append(loss)
        if history.has_content(loss.good.hash):
            status.restorable.add(loss.id)
    return status


def _harmlessly_empty(history: HistoryStore, source: Source, status: HistoryStatus) -> set[str]:
    lost = {loss.path for loss in (*status.losses, *status.accepted)}
    harmless = set(status.arriving)
    for path in source.scan.empty.keys() - lost:
        file = history.file_at(path)
        if file and file.state.size == 0 and not file.is_gone:
            condition = "file = ? AND at > ? AND event != 'moved' LIMIT 1"
            if next(history.versions(condition, file.id, status.first_at), None):
                harmless.add(path)
    return harmless


def erase_history(directory: Path, *, keep_losses: bool = False) -> bool:
    """Returns whether some of it stays, as `keep_losses` asks where a loss is still standing."""
    for file in damaged_files(directory):
        patient.unlink(file)
    if not has_history(directory):
        return False
    if keep_losses:
        with suppress(HistoryDamaged), open_history(directory) as history:
            if keep_only_needed(history, accepted_in(directory)):
                return True
    for file in directory.glob("history.*sqlite*"):
        patient.unlink(file)
    return False


def erase_subfolder(directory: Path, path: str) -> None:
    if has_history(directory):
        with open_history(directory) as history:
            erase_files(history, files_under(history, path))

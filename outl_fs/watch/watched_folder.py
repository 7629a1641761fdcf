"""One watched folder: when to check it, and what to report of the result.

Whatever touches the folder runs in a child, so that a hung mount holds up no other folder. One
child follows its changes, and each check gets another.
"""

import math
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from outl_fs.alerts.news import LiveNews
from outl_fs.catalog.entries import FORGOTTEN, Entry
from outl_fs.device.moves import MovingRoots
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.checks.folder.presence import OFFLINE
from outl_fs.doctor.findings import INCOMPLETE, Finding
from outl_fs.errors import OutlError, explain
from outl_fs.repair.engine import Outcome, Status
from outl_fs.system.children import Child
from outl_fs.watch.alerting import Alerter, Seen
from outl_fs.watch.checking import CheckResult, LogEnd, check_entry, listed, log_ends
from outl_fs.watch.control import STOP, Claim
from outl_fs.watch.events import POLLING, Failures, follow_changes
from outl_fs.watch.settling import SETTLE_SECONDS, Settling

# A folder that never settles is still checked, so that its ops are witnessed.
_LONGEST_WAIT_SECONDS = 3.0
# For what changes outside the folder: settings, the catalog, a loss that was accepted.
_ROUTINE_SECONDS = 300.0
_RETRY_SECONDS = 30.0
_MOVING_SECONDS = 1.0
_PATIENCE_SECONDS = 900.0
_RESTART_SECONDS = 1.0


class Event(NamedTuple):
    kind: str
    entry: Entry
    details: dict[str, object]
    finding: Finding | None = None


def finding_data(finding: Finding) -> dict[str, object]:
    return {
        "id": finding.id,
        "severity": finding.severity,
        "message": finding.message,
        "path": finding.path,
        "hint": finding.hint,
        "details": dict(finding.details),
    }


def _check(store: DeviceStore, entry: Entry) -> Iterator[dict[str, LogEnd] | CheckResult]:
    """Runs in a child. The logs' sizes come first, because they are known much sooner."""
    if (ends := log_ends(store, entry)) is not None:
        yield ends
    yield check_entry(store, entry)


class WatchedFolder:
    def __init__(
        self,
        store: DeviceStore,
        entry: Entry,
        on_event: Callable[[Event], None],
        *,
        sends_alerts: bool = False,
    ) -> None:
        """Raises BUSY if another process watches the folder."""
        self._store, self._on_event = store, on_event
        result = listed(store, entry)
        self.entry, self._ignore = result.entry, result.ignore
        self._claim = Claim(store, entry)
        self._alerter = Alerter(store, partial(self._emit, "alert")) if sends_alerts else None
        self._follower: Child | None = None
        self._deaths = Failures()  # Of the follower.
        self._must_poll: str | None = None  # Why no follower is to listen any more.
        self._fallback: str | None = None
        self._owes_check = False
        self._was_present = False
        self._looked_at = 0.0
        self.stop_reason: str | None = None
        self._checker: Child | None = None
        self._result: CheckResult | None = None  # What the running check has found.
        self.check_started_at = 0.0
        self._next_check_at = 0.0
        self._state = "starting"  # Or watching, away, missing or stopped.
        self._mode = POLLING
        self._reported_mode: str | None = None
        self._op_count: int | None = None
        self._log_ends: dict[str, LogEnd] = {}
        self._news = LiveNews()
        self._failed_merges: set[str] = set()
        self._settling = Settling()
        self._first_unchecked_change_at = math.inf

    @property
    def is_stopped(self) -> bool:
        return self._state == "stopped"

    @property
    def is_checking(self) -> bool:
        return self._checker is not None

    @property
    def due_at(self) -> float:
        """When `advance` is next needed."""
        if self._checker:
            return self.check_started_at + _PATIENCE_SECONDS
        if self._alerter:
            return min(self._next_check_at, self._alerter.retry_at)
        return self._next_check_at

    def check_soon(self) -> None:
        self._next_check_at = min(self._next_check_at, time.monotonic())

    def handlers(self) -> dict[int, Callable[[], None]]:
        """What to call when each of this folder's descriptors becomes readable."""
        handlers: dict[int, Callable[[], None]] = {}
        if self._follower:
            handlers[self._follower.fileno()] = partial(self._read_changes, self._follower)
        if self._checker:
            handlers[self._checker.fileno()] = partial(self._read_check, self._checker)
        if self._alerter:
            handlers |= self._alerter.handlers()
        handlers[self._claim.fileno()] = partial(self._claim.serve, self._respond)
        return handlers

    def advance(self) -> None:
        """Take the step that is due."""
        now = time.monotonic()
        if self._checker:
            self._finish_check(self._failed("it took too long"))
        elif self._alerter and self._alerter.retry_at <= now:
            self._alerter.retry()
        elif self.entry.root in MovingRoots(self._store):
            # Windows renames no folder in which a program has something open.
            self._stop_following(restart_after=_MOVING_SECONDS)
        elif self._follower is None and not self._owes_check:
            self._start_following(now)
        else:
            self._start_check(now)

    def release(self) -> None:
        """End the children, and let another process watch the folder."""
        for child in (self._follower, self._checker):
            if child:
                child.end()
        if self._alerter:
            self._alerter.close()
        self._follower = self._checker = None
        self._state = "stopped"
        self._claim.release()

    def stop(self, reason: str) -> None:
        self.stop_reason = reason
        self.release()
        self._emit("stopped", reason=reason)

    def _respond(self, request: bytes) -> dict[str, object]:
        if request == STOP:
            self.stop("request")
        return self.status()

    def status(self) -> dict[str, object]:
        return {
            "ref": self.entry.ref,
            "root": self.entry.root,
            "pid": os.getpid(),
            "state": self._state,
            "mode": self._mode if self._state == "watching" else None,
            "fallback": self._fallback,
            "op_count": self._op_count,
            "findings": [finding_data(each) for each in self._news.open_findings],
        }

    def _start_following(self, now: float) -> None:
        root = Path(self.entry.root)
        self._follower = Child(
            partial(follow_changes, self._store, root, self._ignore, os.getpid(), self._must_poll)
        )
        # Its first message brings the check forward. On a hung mount there will be none.
        self._next_check_at = now + _LONGEST_WAIT_SECONDS

    def _stop_following(self, restart_after: float = 0) -> None:
        if self._follower:
            self._follower.end()
        self._follower = None
        self._next_check_at = time.monotonic() + restart_after

    def _read_changes(self, follower: Child) -> None:
        now = time.monotonic()
        for changed in follower.receive():
            self._mode = changed.mode
            self._note_fallback(changed.fallback)
            self._settling.note_changes(changed.paths, now)
            self._first_unchecked_change_at = min(self._first_unchecked_change_at, now)
            latest = self._first_unchecked_change_at + _LONGEST_WAIT_SECONDS
            self._next_check_at = min(now + SETTLE_SECONDS, latest)
        if follower.has_ended:
            self._replace_dead_follower(follower)

    def _replace_dead_follower(self, follower: Child) -> None:
        # Checks go on between followers, so that even a poller that keeps dying hides no loss.
        self._owes_check = True
        self._stop_following(restart_after=_RESTART_SECONDS)
        if self._deaths.is_one_too_many() and not self._must_poll:
            cause = "" if isinstance(follower.error, OutlError) else f" with {follower.error!r}"
            self._must_poll = f"the process that listens for its changes kept dying{cause}"
            self._mode = POLLING
            self._note_fallback(self._must_poll)

    def _note_fallback(self, reason: str | None) -> None:
        if reason and not self._fallback:
            self._emit("fallback", reason=reason)
        self._fallback = reason

    def _start_check(self, now: float) -> None:
        self._settling.begin_check(now)
        self._first_unchecked_change_at = math.inf
        self._next_check_at = self._settling.settles_at
        self.check_started_at, self._looked_at = now, time.time()
        self._checker, self._result = Child(partial(_check, self._store, self.entry)), None

    def _read_check(self, checker: Child) -> None:
        for message in checker.receive():
            if isinstance(message, CheckResult):
                self._result = message
            else:
                self._report_cut_logs(message)
        if not checker.has_ended:
            return
        if self._result:
            self._finish_check(self._result)
        elif isinstance(checker.error, OSError | OutlError):
            self._finish_check(self._failed(explain(checker.error).message))
        else:
            self._finish_check(self._failed(f"it crashed with {checker.error!r}"))

    def _report_cut_logs(self, ends: dict[str, LogEnd]) -> None:
        """Report a log that shrank at once, as finding what it lost means reading every log."""
        if self._settling.have_logs_settled():
            for path, before in self._log_ends.items():
                now = ends.get(path, LogEnd())
                if now.was_cut_from(before):
                    self._emit("shrunk", path=path, old_size=before.size, size=now.size)
            self._log_ends = ends

    def _failed(self, cause: str) -> CheckResult:
        hint = f"It will be tried again. `outl doctor -w {self.entry.ref}` may say more."
        message = f"a check could not finish: {cause}"
        finding = INCOMPLETE.finding(message, hint=hint)
        return CheckResult(self.entry, self._ignore, [finding])

    def _finish_check(self, result: CheckResult) -> None:
        assert self._checker
        self._checker.end()
        self._checker = None
        old_root, self.entry = self.entry.root, result.entry
        if result.entry.retired == FORGOTTEN:
            self.stop("forgotten")
            return
        has_moved = result.entry.root != old_root
        if has_moved or result.ignore != self._ignore:
            self._ignore, self._log_ends = result.ignore, {}
            self._stop_following()
        if has_moved:
            self._emit("moved", old_root=old_root)
        pause = _ROUTINE_SECONDS
        if result.findings is None:
            pause = 0
        elif result.is_away:
            if self._state != "away":
                self._state = "away"
                self._emit("away")
        else:
            self._settling.note_findings(result.findings)
            self._report(result.findings, result.op_count)
            self._alert(result.findings, is_merging=bool(result.merged and result.merged.retry_in))
            # A folder that was renamed sends no more events, and is found through the catalog.
            if self._state == "missing" or any(
                each.id == INCOMPLETE.id for each in result.findings
            ):
                pause = _RETRY_SECONDS
        if result.merged:
            self._report_merges(result.merged.outcome)
            pause = min(pause, result.merged.retry_in or pause)
        if self._follower is None:
            self._owes_check = False
            pause = min(pause, _LONGEST_WAIT_SECONDS if self._must_poll else 0)
        self._next_check_at = min(self._next_check_at, time.monotonic() + pause)

    def _alert(self, findings: list[Finding], *, is_merging: bool) -> None:
        if self._alerter is None:
            return
        if not any(each.kind == OFFLINE for each in findings):
            self._was_present = True
        if not self._was_present:
            return  # The scheduled run can tell an old deletion from a new one.
        seen = Seen(self.entry.root, self._looked_at, [], [])
        for finding in findings:
            # A check that failed is tried again, and is the scheduled run's to tell if it lasts.
            may_pass = finding.id == INCOMPLETE.id or (is_merging and finding.id == "sync.conflict")
            if self._settling.has_settled(finding) and not may_pass:
                seen.settled.append(finding)
            else:
                seen.held.append(finding)
        for finding in self._news.open_findings:
            if not self._settling.has_settled(finding):
                seen.held.append(finding)
        self._alerter.take(seen)

    def _report_merges(self, outcome: Outcome) -> None:
        failures = set()
        for action in outcome.actions:
            if action.status is Status.DONE and outcome.backup:
                backup_id = outcome.backup.id
                self._emit("merged", path=action.path, detail=action.detail, backup_id=backup_id)
            elif action.status is Status.FAILED:
                failures.add(action.path)
                if action.path not in self._failed_merges:
                    self._emit("merge-failed", path=action.path, detail=action.detail)
        self._failed_merges = failures

    def _report(self, findings: list[Finding], op_count: int | None) -> None:
        if any("presence" in each.details for each in findings):
            self._state = "missing"
        elif self._state != "watching" or self._mode != self._reported_mode:
            self._state, self._reported_mode = "watching", self._mode
            self._emit("watching", mode=self._mode, op_count=op_count)
        if op_count is not None:
            if self._op_count is not None and op_count > self._op_count:
                self._emit("ops", added=op_count - self._op_count, op_count=op_count)
            self._op_count = op_count
        changes = self._news.update(findings, self._settling.has_settled)
        for finding in changes.cleared:
            self._emit_finding("cleared", finding)
        for finding in changes.found:
            self._emit_finding("finding", finding)

    def _emit(self, kind: str, **details: object) -> None:
        self._on_event(Event(kind, self.entry, details))

    def _emit_finding(self, kind: str, finding: Finding) -> None:
        self._on_event(Event(kind, self.entry, {"finding": finding_data(finding)}, finding))

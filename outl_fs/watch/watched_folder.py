"""One watched entry: when to check it, and what to say of the result."""

import math
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from outl_fs.catalog.entries import FORGOTTEN, Entry
from outl_fs.device.moves import moving_roots
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.findings import INCOMPLETE, Finding
from outl_fs.errors import OutlError, explain
from outl_fs.watch.checking import Look, listed, log_sizes, look_at
from outl_fs.watch.children import Child, Line
from outl_fs.watch.control import STOP, Hold
from outl_fs.watch.events import keep_watch
from outl_fs.watch.listening import EVERYTHING
from outl_fs.watch.news import Standing
from outl_fs.watch.polling import noise_filter

_SETTLE_SECONDS = 0.7
# A folder that never settles is still checked, so that its ops are witnessed.
_LONGEST_WAIT_SECONDS = 3.0
# For what changes outside the folder: settings, the catalog, a loss that was accepted.
_ROUTINE_SECONDS = 300.0
_RETRY_SECONDS = 30.0
_PATIENCE_SECONDS = 900.0


class Event(NamedTuple):
    kind: str
    entry: Entry
    details: dict[str, object]
    finding: Finding | None = None


def finding_data(finding: Finding) -> dict[str, object]:
    return {name: value for name, value in finding._asdict().items() if name != "repair"}


class WatchedFolder:
    def __init__(self, store: DeviceStore, entry: Entry, tell: Callable[[Event], None]) -> None:
        self._store, self._tell = store, tell
        self.entry, self._ignore, *_ = listed(store, entry)
        self.hold = Hold(store, entry)
        self.is_held = True
        self.sentry: Child | None = None
        self.check: Child | None = None
        self.check_started = 0.0
        self._state, self._mode, self._told_mode = "starting", "polling", ""
        self._op_count: int | None = None
        self._log_sizes: dict[str, int] = {}
        self._standing = Standing()
        self._stirred: dict[str, float] = {}  # When each path last changed.
        self._first_stir = math.inf
        self._check_at = 0.0

    @property
    def due(self) -> float:
        """When `advance` is next needed."""
        return self.check_started + _PATIENCE_SECONDS if self.check else self._check_at

    def advance(self) -> None:
        now = time.monotonic()
        if self.check:
            self._conclude(self._failed("it took too long"))
        elif self.entry.root in moving_roots(self._store):
            self._check_at = now + 1
        elif self.sentry is None:
            root = Path(self.entry.root)
            is_noise = noise_filter(self._store, root, self._ignore)
            self.sentry = Child(lambda line: keep_watch(line, root, is_noise))
            # Its first word brings the check forward. On a hung mount there will be none.
            self._check_at = now + _LONGEST_WAIT_SECONDS
        else:
            self._stirred = {p: at for p, at in self._stirred.items() if at > now - _SETTLE_SECONDS}
            self._first_stir, self.check_started = math.inf, now
            self._check_at = max(self._stirred.values(), default=math.inf) + _SETTLE_SECONDS
            self.check = Child(self._look)

    def hear_sentry(self) -> None:
        assert self.sentry
        stir, now = self.sentry.receive(), time.monotonic()
        if stir is None:
            self._dismiss_sentry(pause=_LONGEST_WAIT_SECONDS)
            return
        self._mode = stir.mode
        self._stirred |= dict.fromkeys(stir.paths, now)
        self._first_stir = min(self._first_stir, now)
        self._check_at = min(now + _SETTLE_SECONDS, self._first_stir + _LONGEST_WAIT_SECONDS)

    def hear_check(self) -> None:
        assert self.check
        message = self.check.receive()
        if isinstance(message, dict):
            self._compare_sizes(message)
        else:
            self._conclude(message or self._failed("its process ended early"))

    def hear_request(self) -> None:
        self.hold.serve(self._respond)

    def release(self) -> None:
        for child in filter(None, (self.sentry, self.check)):
            child.end()
        self.sentry, self.check, self.is_held, self._state = None, None, False, "stopped"
        self.hold.release()

    def stop(self, reason: str) -> None:
        self.release()
        self._say("stopped", reason=reason)

    def _respond(self, request: bytes) -> dict[str, object]:
        if request == STOP:
            self.stop("request")
        return {
            "ref": self.entry.ref,
            "root": self.entry.root,
            "pid": os.getpid(),
            "state": self._state,
            "mode": self._mode if self._state == "watching" else None,
            "op_count": self._op_count,
            "findings": [finding_data(each) for each in self._standing],
        }

    def _compare_sizes(self, sizes: dict[str, int]) -> None:
        """A log that shrank is told at once, as finding what it lost means reading every log."""
        if self._are_logs_still():
            for path, before in self._log_sizes.items():
                if sizes.get(path, 0) < before:
                    self._say("shrunk", path=path, old_size=before, size=sizes.get(path, 0))
            self._log_sizes = sizes

    def _are_logs_still(self) -> bool:
        return not any(path.partition("/")[0] in ("ops", EVERYTHING) for path in self._stirred)

    def _look(self, line: Line) -> None:
        if (sizes := log_sizes(self._store, self.entry)) is not None:
            line.send(sizes)
        try:
            look = look_at(self._store, self.entry)
        except (OSError, OutlError) as error:
            look = self._failed(explain(error).message)
        line.send(look)

    def _failed(self, cause: str) -> Look:
        hint = f"It will be tried again. `outl doctor -w {self.entry.ref}` may say more."
        message = f"a check could not finish: {cause}"
        finding = INCOMPLETE.finding(message, hint=hint)
        return Look(self.entry, self._ignore, [finding])

    def _dismiss_sentry(self, pause: float = 0) -> None:
        if self.sentry:
            self.sentry.end()
        self.sentry, self._check_at = None, time.monotonic() + pause

    def _conclude(self, look: Look) -> None:
        assert self.check
        self.check.end()
        self.check, old_root, self.entry = None, self.entry.root, look.entry
        if look.entry.retired == FORGOTTEN:
            self.stop("forgotten")
            return
        if (look.entry.root, look.ignore) != (old_root, self._ignore):
            self._ignore, self._log_sizes = look.ignore, {}
            self._dismiss_sentry()
        if look.entry.root != old_root:
            self._say("moved", old_root=old_root)
        pause = _ROUTINE_SECONDS
        if look.findings is None:
            pause = 0
        elif look.is_away:
            if self._state != "away":
                self._state = "away"
                self._say("away")
        else:
            self._report(look.findings, look.op_count)
            if any(each.id == INCOMPLETE.id for each in look.findings):
                pause = _RETRY_SECONDS
        self._check_at = min(self._check_at, time.monotonic() + pause)

    def _report(self, findings: list[Finding], op_count: int | None) -> None:
        before = self._op_count
        self._op_count = before if op_count is None else op_count
        if any(each.id == "workspace.offline" for each in findings):
            self._state = "missing"
        elif (self._state, self._told_mode) != ("watching", self._mode):
            self._state, self._told_mode = "watching", self._mode
            self._say("watching", mode=self._mode, op_count=op_count)
        if before is not None and op_count is not None and op_count > before:
            self._say("ops", added=op_count - before, op_count=op_count)
        for kind, finding in self._standing.update(findings, self._has_settled):
            self._tell(Event(kind, self.entry, {"finding": finding_data(finding)}, finding))

    def _has_settled(self, finding: Finding) -> bool:
        """If not, another check is on its way."""
        if EVERYTHING in self._stirred or finding.id in (INCOMPLETE.id, "workspace.offline"):
            return not self._stirred or finding.id == INCOMPLETE.id
        if finding.id.startswith("log."):
            # Ops that one log lacks may be arriving in another.
            return self._are_logs_still()
        return finding.path not in self._stirred

    def _say(self, kind: str, **details: object) -> None:
        self._tell(Event(kind, self.entry, details))

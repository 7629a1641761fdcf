"""Telling a person what the watcher found in one folder, until a channel has taken it.

A child does the sending, so that a slow webhook holds up no check.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple

from outl_fs.alerts.news import Record, StoredNews, news_lock, problems_in
from outl_fs.alerts.notifications import send
from outl_fs.alerts.wording import alert_about
from outl_fs.catalog.schedule import ScheduleRecords
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.findings import INCOMPLETE, Finding
from outl_fs.system.children import Child
from outl_fs.watch.checking import WATCHED_IDS

_FIRST_RETRY_SECONDS = 5.0
_LONGEST_RETRY_SECONDS = 900.0


class Seen(NamedTuple):
    """What one check found."""

    root: str
    looked_at: float
    settled: list[Finding]
    held: list[Finding]  # Not to be told yet, nor to be taken for cleared.


class _Sent(NamedTuple):
    title: str
    is_told: bool
    problem: str | None


def _tell(store: DeviceStore, seen: Seen, is_repeat: bool) -> Iterator[_Sent]:
    """Runs in a child."""
    records = ScheduleRecords(store)
    with ExitStack() as held:
        # A full disk is when an alert matters most. At worst it is sent twice.
        with suppress(OSError):
            held.enter_context(news_lock(records))
        news = StoredNews(records, time.time(), seen.looked_at)
        news.of_watched(seen.root, seen.settled, seen.held, WATCHED_IDS - {INCOMPLETE.id})
        is_told = False
        if news.findings:
            alert = alert_about(news.findings)
            deliveries = send(records, alert, is_repeat=is_repeat)
            is_told = any(each.is_taken for each in deliveries)
            problems = [f"{each.channel}: {each.problem}" for each in deliveries if each.problem]
            yield _Sent(alert.title, is_told, "; ".join(problems) or None)
        news.save(is_told=is_told)


class Alerter:
    def __init__(self, store: DeviceStore, on_alert: Callable[..., None]) -> None:
        self._store, self._on_alert = store, on_alert
        self._child: Child | None = None
        self._sent: _Sent | None = None  # By that child.
        self._seen: Seen | None = None
        self._summary: object = None
        self._is_outdated = False  # A check has found something else since the child began.
        self._pause = _FIRST_RETRY_SECONDS
        self.retry_at = math.inf

    def take(self, seen: Seen) -> None:
        """Take in a check. Most find what the last one did, and cost nothing."""
        sizes = {key: Record.of(found, 0) for key, found in problems_in(seen.settled).items()}
        summary = (seen.root, sizes, set(problems_in(seen.held)))
        self._seen = seen
        if summary != self._summary:
            self._summary, self._pause = summary, _FIRST_RETRY_SECONDS
            self._start(is_repeat=False)

    def retry(self) -> None:
        self._start(is_repeat=True)

    def _start(self, *, is_repeat: bool) -> None:
        assert self._seen
        self.retry_at, self._is_outdated = math.inf, self._child is not None
        if self._child is None:
            self._sent = None
            self._child = Child(partial(_tell, self._store, self._seen, is_repeat))

    def handlers(self) -> dict[int, Callable[[], None]]:
        return {self._child.fileno(): partial(self._read, self._child)} if self._child else {}

    def _read(self, child: Child) -> None:
        for sent in child.receive():
            self._sent = sent
            self._on_alert(title=sent.title, told=sent.is_told, problem=sent.problem)
        if not child.has_ended:
            return
        has_failed = not self._sent.is_told if self._sent else child.error is not None
        self.close()
        if self._is_outdated:
            self._start(is_repeat=False)
        elif has_failed:
            self.retry_at = time.monotonic() + self._pause
            self._pause = min(2 * self._pause, _LONGEST_RETRY_SECONDS)

    def close(self) -> None:
        if self._child:
            self._child.end()
        self._child = None

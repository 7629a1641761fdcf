"""The system's change events for one folder, through watchdog.

Only the child that listens imports this, because on macOS it loads a system framework.
"""

import logging
import os
import threading
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from outl_fs.watch.polling import EVERYTHING

_MOST_PATHS = 256
# Opening and closing are left out, since every check does both.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
]
# Newer versions of watchdog send this for the root when the kernel's queue has overflowed.
if _overflow := getattr(events, "EventsLostEvent", None):
    _WANTED.append(_overflow)


class _FailureLog(logging.Handler):
    """Notices that a new subfolder could not be watched, which watchdog only logs."""

    failed = False

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info or any(isinstance(each, OSError) for each in record.args or ()):
            self.failed = True


class Listener(events.FileSystemEventHandler):
    def __init__(self, root: Path, is_noise: Callable[[str], bool]) -> None:
        """Raises OSError if the folder cannot be watched, as at the watch limit."""
        self._prefix, self._is_noise = os.path.join(root, ""), is_noise
        self._paths: set[str] = set()
        self._lock = threading.Lock()
        self._failure_log = _FailureLog(logging.WARNING)
        self._observer = Observer()
        self._observer.schedule(self, str(root), recursive=True, event_filter=_WANTED)
        self._observer.start()
        logging.getLogger("watchdog").addHandler(self._failure_log)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        for absolute in (event.src_path, event.dest_path):
            if absolute and EVERYTHING not in self._paths:
                self._note(os.fsdecode(absolute))

    def _note(self, absolute: str) -> None:
        path = EVERYTHING
        if absolute.startswith(self._prefix):
            path = absolute.removeprefix(self._prefix).replace(os.sep, "/")
        if path == EVERYTHING or not self._is_noise(path):
            with self._lock:
                self._paths.add(path if len(self._paths) < _MOST_PATHS else EVERYTHING)

    def take(self) -> set[str]:
        """The paths that have changed since the last call."""
        with self._lock:
            paths, self._paths = self._paths, set()
        return paths

    @property
    def has_failed(self) -> bool:
        emitters = self._observer.emitters
        return self._failure_log.failed or not all(each.is_alive() for each in emitters)

    def close(self) -> None:
        logging.getLogger("watchdog").removeHandler(self._failure_log)
        self._observer.stop()

"""A progress bar on stderr, for work that turns out to be long."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


class _Bar:
    def __init__(self, label: str) -> None:
        self._label = label
        self._display: Progress | None = None

    def show(self, done: int, total: int) -> None:
        if self._display is None:
            self._display = _new_display()
            self._display.add_task(self._label, completed=done, total=total)
            self._display.start()
        self._display.update(self._display.task_ids[0], completed=done, total=total, refresh=True)
        if done >= total:
            self.clear()

    def clear(self) -> None:
        if self._display is not None:
            self._display.stop()
            self._display = None


def _new_display() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    # Left to itself, rich would send what is printed to stdout through its console on stderr.
    # Its refresh thread is off too, since work is shared out to children only without threads.
    return Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=False, auto_refresh=False
    )


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Give a callback for (done, total), or None off a terminal. Its first call draws the bar."""
    if sys.stderr is None or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield None
        return
    bar = _Bar(label)
    try:
        yield bar.show
    finally:
        bar.clear()

"""Whatever touches a watched folder runs in a child, so a hung mount stops nothing else."""

import gc
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

if TYPE_CHECKING:
    Line: TypeAlias = Connection[Any, Any]
else:
    Line = Connection

_unreaped: set[int] = set()


class Child:
    def __init__(self, work: Callable[[Line], None]) -> None:
        self._line, theirs = Pipe()
        self._pid = os.fork()
        if self._pid == 0:
            _serve(work, theirs)
        theirs.close()

    def fileno(self) -> int:
        return self._line.fileno()

    def receive(self) -> Any:
        """Its next message, or None if it has ended."""
        try:
            return self._line.recv()
        except (EOFError, OSError):
            return None

    def end(self) -> None:
        """It is not waited for, as it may be stuck in the kernel."""
        self._line.close()
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)
        _unreaped.add(self._pid)


def reap() -> bool:
    """Collect the children that were ended. False if some have yet to go."""
    for pid in list(_unreaped):
        with suppress(ChildProcessError):
            if os.waitpid(pid, os.WNOHANG)[0] == 0:
                continue
        _unreaped.remove(pid)
    return not _unreaped


def _serve(work: Callable[[Line], None], line: Line) -> NoReturn:
    try:
        gc.freeze()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # The parent's locks and output must go when the parent does.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for standard in range(3):
            os.dup2(nowhere, standard)
        os.closerange(3, line.fileno())
        os.closerange(line.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
        work(line)
    finally:
        os._exit(0)

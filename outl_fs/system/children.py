"""Running a function in a child process, and reading what it yields.

A child is forked where that is safe, and is otherwise a fresh interpreter that is sent the
function by pickle. So the function must be defined at the top of a module, or be a `partial` of
one, and must not use a file or a database that the parent has open.

A child holds none of the parent's locks or standard streams, so one that is stuck on a hung
mount keeps nobody waiting.
"""

import gc
import os
import pickle
import selectors
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import redirect_stderr, redirect_stdout, suppress
from io import FileIO, RawIOBase
from typing import Any, NoReturn, Protocol

from outl_fs.errors import OutlError

Work = Callable[[], Iterable[object]]

NO_FORK_VARIABLE = "OUTL_NO_FORK"

_CAN_SELECT_PIPES = sys.platform != "win32"
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
_PIPE_BYTES = 1 << 20
_READ_BYTES = 1 << 16  # A larger buffer would be fresh memory each time.
_LENGTH_BYTES = 8
_MOST_DESCRIPTORS = 1 << 16
_START_SECONDS = 30.0
_EXIT_SECONDS = 1.0

# A child sends the greeting, then pickled pairs of a kind and a content, each after its length.
_GREETING = b"\0outl-fs child\0"
_MESSAGE, _ERROR, _DONE = range(3)

_BOOTSTRAP = (
    "import sys; sys.path[:0] = sys.argv[1:];"
    " from outl_fs.system.children import serve_pickled; serve_pickled()"
)


class NeedsFork(pickle.PicklingError):
    """Raised on pickling something that only a forked child can use."""


class _Process(Protocol):
    def poll(self) -> int | None: ...

    def kill(self) -> None: ...


_unreaped: list[_Process] = []


class Child:
    """A process that runs `work`. Call `end` when it is no longer needed."""

    def __init__(self, work: Work, *, large_pipe: bool = False) -> None:
        """A large pipe lets it work ahead while we are busy, but counts against a user's quota."""
        reap()
        is_forked = _should_fork()
        reader, writer = os.pipe()
        self._pipe: RawIOBase = FileIO(reader)
        try:
            if large_pipe:
                _enlarge(writer)
            self._process = _fork(work, writer) if is_forked else _spawn(work, writer)
        except BaseException:
            self._pipe.close()
            raise
        finally:
            os.close(writer)
        if not _CAN_SELECT_PIPES:
            self._pipe = _through_socket(self._pipe)
        self._received = bytearray()
        self._has_greeted = False
        self._is_done = False
        self.is_starting = not is_forked
        self.has_ended = False
        self.error: BaseException | None = None  # Once it has ended: why the work is unfinished.

    def fileno(self) -> int:
        return self._pipe.fileno()

    def receive(self) -> list[Any]:
        """What the work has yielded since the last call. Blocks unless the child is readable."""
        piece = self._pipe.read(_READ_BYTES)
        if not piece:
            self.has_ended = True
            if not self._is_done and self.error is None:
                self.error = _stopped_early()
            return []
        self._received += piece
        if not self._has_greeted:
            # A site's start-up code may have printed something first.
            _, greeting, rest = self._received.partition(_GREETING)
            if not greeting:
                return []
            self._received, self._has_greeted, self.is_starting = rest, True, False
        return self._take_messages()

    def _take_messages(self) -> list[Any]:
        messages = []
        while len(self._received) >= _LENGTH_BYTES:
            end = _LENGTH_BYTES + int.from_bytes(self._received[:_LENGTH_BYTES])
            if len(self._received) < end:
                break
            with memoryview(self._received) as view:
                kind, content = pickle.loads(view[_LENGTH_BYTES:end])
            del self._received[:end]
            if kind == _MESSAGE:
                messages.append(content)
            elif kind == _ERROR:
                self.error = content
            else:
                self._is_done = True
        return messages

    def end(self) -> None:
        """A child that is still at work is killed but not waited for, as it may be stuck."""
        if self._pipe.closed:
            return
        self._pipe.close()
        if self.has_ended and _has_exited(self._process, within=_EXIT_SECONDS):
            return
        if self._process.poll() is None:
            with suppress(ProcessLookupError):
                self._process.kill()
            _unreaped.append(self._process)


def wait(children: Collection[Child], timeout: float | None = None) -> list[Child]:
    """The children that are readable, or none if all were silent for `timeout` seconds."""
    if timeout is not None and any(child.is_starting for child in children):
        # Or a slow start on a busy machine would be taken for a hang.
        timeout = max(timeout, _START_SECONDS)
    with _Selector() as selector:
        for child in children:
            selector.register(child, selectors.EVENT_READ, child)
        return [key.data for key, _ in selector.select(timeout)]


def reap() -> bool:
    """Collect the children that were killed. False if some have yet to go."""
    for process in list(_unreaped):
        if process.poll() is not None:
            with suppress(ValueError):  # Another thread collected it first.
                _unreaped.remove(process)
    return not _unreaped


def can_start() -> bool:
    """False only in a frozen or embedded program on a system that cannot fork."""
    return hasattr(os, "fork") or _has_interpreter()


def _has_interpreter() -> bool:
    # In a frozen program, `sys.executable` is that program itself.
    return bool(sys.executable) and not getattr(sys, "frozen", False)


def _should_fork() -> bool:
    if not _has_interpreter():
        return True
    if os.environ.get(NO_FORK_VARIABLE, "") not in ("", "0"):
        return False
    from outl_fs.system.unlinking import wait_for_closers

    wait_for_closers()
    # A lock that another thread holds at the fork stays locked in the child for good, and the
    # system libraries of macOS start threads of their own.
    return sys.platform == "linux" and threading.active_count() == 1


def _has_exited(process: _Process, within: float) -> bool:
    deadline, pause = time.monotonic() + within, 0.0001
    while process.poll() is None:
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
        pause *= 2
    return True


def _stopped_early() -> OutlError:
    return OutlError(
        "IO_ERROR",
        "a worker process was stopped before it had finished",
        "Check that there is enough free memory, then run the command again.",
    )


class _Forked:
    """The part of `subprocess.Popen` that `Child` uses, for a forked process."""

    def __init__(self, pid: int) -> None:
        self._pid = pid

    def poll(self) -> int | None:
        if sys.platform != "win32":
            with suppress(ChildProcessError):
                pid, status = os.waitpid(self._pid, os.WNOHANG)
                return status if pid else None
        return 0

    def kill(self) -> None:
        if sys.platform != "win32":
            os.kill(self._pid, signal.SIGKILL)


def _fork(work: Work, writer: int) -> _Process:
    if sys.platform == "win32":
        raise OSError("Windows cannot fork")
    pid = os.fork()
    if pid == 0:
        _serve_forked(work, writer)
    return _Forked(pid)


def _enlarge(pipe: int) -> None:
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def _serve_forked(work: Work, writer: int) -> NoReturn:
    try:
        # Collecting the parent's objects would copy their pages and close their descriptors.
        gc.freeze()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        pipe = 3
        os.dup2(writer, pipe)
        os.set_inheritable(pipe, False)
        _silence_standard_streams()
        os.closerange(pipe + 1, _descriptor_limit())
        # The parent may have pointed these at a descriptor that is now closed, or reused.
        with open(1, "w", closefd=False) as null, redirect_stdout(null), redirect_stderr(null):
            _serve(work, pipe)
    finally:
        os._exit(0)


def _descriptor_limit() -> int:
    """A number above every open descriptor. The system's own limit can be as high as 2**63 - 1."""
    try:
        return max(map(int, os.listdir("/proc/self/fd"))) + 1
    except OSError:
        return _MOST_DESCRIPTORS


def _spawn(work: Work, writer: int) -> _Process:
    import subprocess

    job = pickle.dumps(work, pickle.HIGHEST_PROTOCOL)
    # -I keeps the current directory off the import path while the interpreter starts.
    command = [sys.executable, "-I", "-X", f"utf8={sys.flags.utf8_mode}"]
    if sys.dont_write_bytecode:
        command.append("-B")
    command += ["-c", _BOOTSTRAP, *_import_path()]
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=writer, stderr=subprocess.DEVNULL
    )
    assert process.stdin
    # A child that died before reading its job is found out by `receive`.
    with suppress(OSError), process.stdin:
        process.stdin.write(job)
    return process


def _current_directory() -> str | None:
    try:
        return os.getcwd()
    except OSError:
        return None


_STARTED_IN = _current_directory()


def _import_path() -> list[str]:
    """Our import path without the current directory, where sync may have put any file."""
    package_home = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    untrusted = {_STARTED_IN, _current_directory()} - {package_home}
    entries = [os.path.normpath(entry) for entry in sys.path if os.path.isabs(entry)]
    return [entry for entry in entries if entry not in untrusted] + [package_home]


def _through_socket(pipe: RawIOBase) -> RawIOBase:
    """Windows can wait only on sockets, so a thread copies the pipe into one."""
    import socket

    near, far = socket.socketpair()

    def copy() -> None:
        with pipe, far, suppress(OSError):
            while piece := pipe.read(_PIPE_BYTES):
                far.sendall(piece)

    threading.Thread(target=copy, daemon=True).start()
    with near:
        return near.makefile("rb", buffering=0)


def serve_pickled() -> NoReturn:
    """The main function of a fresh interpreter. Its work arrives on standard input."""
    try:
        job, pipe = sys.stdin.buffer.read(), os.dup(1)
        _silence_standard_streams()
        gc.set_threshold(50_000)  # As the command does, which speeds up the imports.
        try:
            work = pickle.loads(job)
        except Exception as error:
            os.write(pipe, _GREETING + _packed(_ERROR, portable(error)))
        else:
            _serve(work, pipe)
    finally:
        os._exit(0)


def _silence_standard_streams() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(nowhere, standard)


def _serve(work: Work, descriptor: int) -> None:
    # Only the exit closes the pipe, so the parent can collect the child as soon as it sees that.
    with open(descriptor, "wb", closefd=False) as pipe:
        pipe.write(_GREETING)
        pipe.flush()
        try:
            for message in work():
                pipe.write(_packed(_MESSAGE, message))
                pipe.flush()
            pipe.write(_packed(_DONE, None))
        except BaseException as error:
            pipe.write(_packed(_ERROR, portable(error)))


def _packed(kind: int, content: object) -> bytes:
    pickled = pickle.dumps((kind, content), pickle.HIGHEST_PROTOCOL)
    return len(pickled).to_bytes(_LENGTH_BYTES) + pickled


def portable(error: BaseException) -> BaseException:
    """The error itself, unless it would not survive pickling."""
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(repr(error))
    return error

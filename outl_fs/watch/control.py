"""Which process watches each folder, and how to reach it.

A watcher holds a lock, which ends with its process, and listens on a socket beside that lock.
"""

import json
import os
import socket
import stat
import struct
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from outl_fs.catalog.entries import Entry
from outl_fs.device.moves import host_name
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system import locks
from outl_fs.system.durable import make_directories
from outl_fs.system.files import entries_of, naming

STATUS, STOP = b"?", b"."
_ANSWER_SECONDS = 10
_REQUEST_SECONDS = 1
_LOCK_TRIES = 10


def _directory(store: DeviceStore) -> Path:
    # A process id and a socket mean nothing on another host that shares this home.
    return store.state_directory / "watchers" / host_name()


def watcher_pids(store: DeviceStore) -> dict[int, int]:
    """The process id of each watcher, by the number of the entry that it watches."""
    found = {}
    with suppress(OSError):
        for each in entries_of(_directory(store)):
            address = Path(each.path)
            if address.suffix != ".sock":
                continue
            with suppress(OSError, ValueError), open(address.with_suffix(".lock"), "rb") as lock:
                if not locks.try_lock(lock.fileno(), shared=True):
                    found[int(address.stem)] = int(lock.read(32))
    return found


@contextmanager
def _inside(directory: Path) -> Iterator[None]:
    """A socket's address is limited to about 100 bytes, so it is given from its own directory."""
    before = os.open(".", getattr(os, "O_PATH", os.O_RDONLY))
    try:
        os.chdir(directory)
        yield
    finally:
        os.fchdir(before)
        os.close(before)


def _is_this_user(peer: socket.socket) -> bool:
    if sys.platform == "linux":
        credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    else:
        credentials = peer.getsockopt(0, 1, 76)  # SOL_LOCAL, LOCAL_PEERCRED, a struct xucred.
    # The user id is the second field of both.
    return bool(struct.unpack_from("II", credentials)[1] == os.geteuid())


def _make_private(directory: Path) -> None:
    make_directories(directory)
    status = directory.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid():
        raise OutlError("IO_ERROR", f"{directory} is not a folder of yours", "Move it away.")
    directory.chmod(0o700)


def _take_lock(lock: int) -> bool:
    # `watcher_pids` takes a free lock for an instant, to see that it is free.
    for _ in range(_LOCK_TRIES):
        if locks.try_lock(lock):
            return True
        time.sleep(0.01)
    return False


class Claim:
    """This process's sole right to watch an entry. It goes by ref, so it survives a move."""

    def __init__(self, store: DeviceStore, entry: Entry) -> None:
        directory = _directory(store)
        _make_private(directory)
        address = directory / f"{entry.number}.sock"
        with ExitStack() as held, naming(address):
            lock = locks.open_lock_file(address.with_suffix(".lock"))
            held.callback(os.close, lock)
            if not _take_lock(lock):
                pid = watcher_pids(store).get(entry.number)
                who = f"process {pid}" if pid else "another process"
                hint = f"`outl watch --stop {entry.ref}` makes it let go."
                raise OutlError("BUSY", f"{who} is already watching {entry.root}", hint)
            address.unlink(missing_ok=True)
            os.pwrite(lock, f"{os.getpid():<15}\n".encode(), 0)
            self._listener = held.enter_context(socket.socket(socket.AF_UNIX))
            held.callback(address.unlink, missing_ok=True)
            with _inside(directory):
                self._listener.bind(address.name)
            self._listener.listen()
            self._listener.setblocking(False)
            self._held = held.pop_all()

    def fileno(self) -> int:
        return self._listener.fileno()

    def serve(self, respond: Callable[[bytes], Mapping[str, object]]) -> None:
        """Answer one waiting request, if it is this user's."""
        with suppress(BlockingIOError, ConnectionError, TimeoutError):
            peer, _ = self._listener.accept()
            with peer:
                peer.settimeout(_REQUEST_SECONDS)
                if _is_this_user(peer) and (request := peer.recv(1)) in (STATUS, STOP):
                    peer.sendall(json.dumps(respond(request), default=str).encode())

    def release(self) -> None:
        self._held.close()


def ask(store: DeviceStore, entry: Entry, request: bytes) -> dict[str, Any]:
    """Put a request to the process that watches an entry."""
    pid = watcher_pids(store).get(entry.number)
    if pid is None:
        hint = f"`outl watch {entry.ref}` starts a watcher."
        raise OutlError("NOT_WATCHED", f"nothing is watching {entry.root}", hint)
    with suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as peer:
        peer.settimeout(_ANSWER_SECONDS)
        with _inside(_directory(store)):
            peer.connect(f"{entry.number}.sock")
        if _is_this_user(peer):
            peer.sendall(request)
            with peer.makefile("rb") as reply:
                return dict(json.load(reply))
    raise OutlError(
        "BUSY",
        f"process {pid} is watching {entry.root}, but did not answer",
        "Ask as the user who started it, and see that it is not suspended.",
    )

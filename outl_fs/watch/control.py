"""Which process watches each folder, and how to reach it.

A watcher holds a lock, which ends with its process, and listens on a socket beside that lock.
The service has a lock and a socket of its own as well.
"""

import json
import os
import stat
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from outl_fs.catalog.entries import Entry
from outl_fs.device.moves import host_name
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system import locks
from outl_fs.system.durable import make_directories
from outl_fs.system.files import entries_of, naming
from outl_fs.watch import sockets

STATUS, STOP, RESUME = b"?", b".", b"+"
_SERVICE = "service"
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
            if address.suffix == ".sock" and address.stem.isdecimal() and (pid := _holder(address)):
                found[int(address.stem)] = pid
    return found


def service_pid(store: DeviceStore) -> int | None:
    return _holder(_directory(store) / f"{_SERVICE}.sock")


def _holder(address: Path) -> int | None:
    with suppress(OSError, ValueError), open(address.with_suffix(".lock"), "rb") as lock:
        if address.exists() and not locks.try_lock(lock.fileno(), shared=sys.platform != "win32"):
            if sys.platform == "win32":
                return sockets.read_address(address).pid  # A locked file cannot be read there.
            return int(lock.read(32))
    return None


def _make_private(directory: Path) -> None:
    make_directories(directory)
    status = directory.lstat()
    is_ours = sys.platform == "win32" or status.st_uid == os.geteuid()
    if not stat.S_ISDIR(status.st_mode) or not is_ours:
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
    """This process's sole right to watch an entry, or with None to be the service.

    It goes by ref, so it survives a move.
    """

    def __init__(self, store: DeviceStore, entry: Entry | None) -> None:
        directory = _directory(store)
        _make_private(directory)
        self._address = address = directory / f"{entry.number if entry else _SERVICE}.sock"
        with ExitStack() as held, naming(address):
            lock = locks.open_lock_file(address.with_suffix(".lock"))
            held.callback(os.close, lock)
            if not _take_lock(lock):
                raise _busy(_holder(address), entry)
            address.unlink(missing_ok=True)
            os.lseek(lock, 0, os.SEEK_SET)
            os.write(lock, f"{os.getpid():<15}\n".encode())
            held.callback(_remove, address)
            self._listener = sockets.Listener(address)
            held.callback(self._listener.close)
            self._held = held.pop_all()

    def fileno(self) -> int:
        return self._listener.fileno()

    @property
    def is_reachable(self) -> bool:
        """False once its folder has been deleted. Nothing can stop the process then."""
        return os.path.lexists(self._address)

    def serve(self, respond: Callable[[bytes], Mapping[str, object]]) -> None:
        """Answer one waiting request, if it is this user's."""
        has_gone = suppress(BlockingIOError, ConnectionError, TimeoutError)
        with has_gone, self._listener.accept() as peer:
            peer.settimeout(_REQUEST_SECONDS)
            request = peer.recv(1) if self._listener.admits(peer) else b""
            if request in (STATUS, STOP, RESUME):
                peer.sendall(json.dumps(respond(request), default=str).encode())

    def release(self) -> None:
        self._held.close()


def _remove(address: Path) -> None:
    # On Windows a reader can be in the way. An address without its lock means nothing.
    with suppress(OSError):
        address.unlink()


def _busy(pid: int | None, entry: Entry | None) -> OutlError:
    who = f"process {pid}" if pid else "another process"
    if entry is None:
        hint = "`outl maintenance status` shows what it watches."
        return OutlError("BUSY", f"{who} is already this device's watcher", hint)
    hint = f"`outl watch --stop {entry.ref}` makes it let go."
    return OutlError("BUSY", f"{who} is already watching {entry.root}", hint)


def ask(store: DeviceStore, entry: Entry, request: bytes) -> dict[str, Any]:
    """Put a request to the process that watches an entry."""
    pid = watcher_pids(store).get(entry.number)
    if pid is None:
        hint = f"`outl watch {entry.ref}` starts a watcher."
        raise OutlError("NOT_WATCHED", f"nothing is watching {entry.root}", hint)
    return _ask(_directory(store) / f"{entry.number}.sock", request, pid, entry.root)


def ask_service(store: DeviceStore, request: bytes) -> dict[str, Any] | None:
    """None if no service is running."""
    if (pid := service_pid(store)) is None:
        return None
    return _ask(_directory(store) / f"{_SERVICE}.sock", request, pid, "the catalog")


def _ask(address: Path, request: bytes, pid: int, watched: str) -> dict[str, Any]:
    with suppress(OSError, ValueError), sockets.connect(address, _ANSWER_SECONDS) as peer:
        peer.sendall(request)
        with peer.makefile("rb") as reply:
            return dict(json.load(reply))
    raise OutlError(
        "BUSY",
        f"process {pid} is watching {watched}, but did not answer",
        "Ask as the user who started it, and see that it is not suspended.",
    )

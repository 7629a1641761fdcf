"""A socket that only this user's processes can use, found by a path in a private folder.

Python has no Unix sockets on Windows. There it is a loopback port, and the file at that path holds
the port and a password.
"""

import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from outl_fs.system import durable

_LOOPBACK = "127.0.0.1"


class Address(NamedTuple):
    pid: int
    port: int
    password: bytes


def read_address(path: Path) -> Address:
    """Only on Windows. Raises ValueError if the file is damaged."""
    pid, port, password = path.read_bytes().split()
    return Address(int(pid), int(port), password)


class Listener:
    def __init__(self, path: Path) -> None:
        self._password = os.urandom(16).hex().encode()
        with ExitStack() as opened:
            self._socket = opened.enter_context(_new_socket())
            if sys.platform == "win32":
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
                self._socket.bind((_LOOPBACK, 0))
                self._socket.listen()
                port = self._socket.getsockname()[1]
                durable.replace_file(path, b"%d %d %s" % (os.getpid(), port, self._password))
            else:
                with _inside(path.parent):
                    self._socket.bind(path.name)
                self._socket.listen()
            self._socket.setblocking(False)
            opened.pop_all()

    def fileno(self) -> int:
        return self._socket.fileno()

    def accept(self) -> socket.socket:
        return self._socket.accept()[0]

    def admits(self, peer: socket.socket) -> bool:
        if sys.platform != "win32":
            return _is_this_user(peer)
        import hmac

        return hmac.compare_digest(peer.recv(len(self._password)), self._password)

    def close(self) -> None:
        self._socket.close()


@contextmanager
def connect(path: Path, patience: float) -> Iterator[socket.socket]:
    with _new_socket() as peer:
        peer.settimeout(patience)
        if sys.platform == "win32":
            address = read_address(path)
            peer.connect((_LOOPBACK, address.port))
            peer.sendall(address.password)
        else:
            with _inside(path.parent):
                peer.connect(path.name)
            if not _is_this_user(peer):
                raise PermissionError(f"{path} belongs to another user")
        yield peer


def _new_socket() -> socket.socket:
    return socket.socket(getattr(socket, "AF_INET" if sys.platform == "win32" else "AF_UNIX"))


if sys.platform != "win32":

    @contextmanager
    def _inside(directory: Path) -> Iterator[None]:
        """A socket's address is limited to about 100 bytes, so it is given from its directory."""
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

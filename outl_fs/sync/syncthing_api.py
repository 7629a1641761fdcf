"""Asking the Syncthing on this machine: only GET, only on loopback, and never for long.

The socket is opened here, so that no proxy, name server or redirect can lead anywhere else.
"""

import io
import ipaddress
import os
import socket
import ssl
import time
from http.client import HTTPException, HTTPResponse
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec

from outl_fs.sync.client_configs import text_of
from outl_fs.sync.syncthing_config import Config

Answer = TypeVar("Answer")

PATIENCE_SECONDS = 2.0  # For all the questions on one connection.
_MOST_BYTES = 8 << 20
_SHORTEST_SECRET = 8  # Blanking a shorter key would mangle ordinary words.
_NOT_SYNCTHING = "what answers at its address is not that Syncthing"


class NoAnswer(Exception):
    """Its text follows "could not be asked:", and holds nothing that the server sent."""


class NotRunning(NoAnswer):
    """Nothing listens at the address, or something else does."""


class NotFound(NoAnswer):
    """It has no such folder or file, or that folder is not running. It can be asked more."""


class _Status(msgspec.Struct):
    own_id: str = msgspec.field(name="myID")


class _Reader(io.RawIOBase):
    """A socket's own timeout starts again with each byte, so a server that drips outlasts it."""

    def __init__(self, connection: socket.socket, deadline: float) -> None:
        self._connection, self._deadline = connection, deadline

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._connection.settimeout(_time_left(self._deadline))
        return self._connection.recv_into(buffer)

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)


class Api:
    """One connection, made at the first question. Use it in a `with`."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._deadline = time.monotonic() + PATIENCE_SECONDS
        self._connection: socket.socket | None = None

    def __enter__(self) -> "Api":
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def own_id(self) -> str:
        return self.get("system/status", _Status).own_id

    def get(self, path: str, shape: type[Answer], **query: str) -> Answer:
        try:
            status, body = self._exchange(f"/rest/{path}?{urlencode(query, errors='replace')}")
        except TimeoutError:
            raise NoAnswer("it did not answer in time") from None
        except (FileNotFoundError, ConnectionRefusedError):
            raise NotRunning(f"it is not running, or not at {self._config.address}") from None
        except (ssl.SSLError, HTTPException):
            raise NotRunning(_NOT_SYNCTHING) from None
        except (OSError, ValueError):
            raise NoAnswer("the connection to it failed") from None
        if status in (401, 403):
            raise NoAnswer(f"it refused the key in {self._config.file}")
        if status in (404, 500):
            raise NotFound("it does not know this folder")
        if status != 200:
            raise NotRunning(_NOT_SYNCTHING)
        if len(self._config.key) >= _SHORTEST_SECRET:
            body = body.replace(self._config.key.encode(), b"...")
        try:
            return msgspec.json.decode(body, type=shape)
        except (msgspec.DecodeError, ValueError, RecursionError):
            raise NoAnswer("its answer made no sense") from None

    def _exchange(self, target: str) -> tuple[int, bytes]:
        key = self._config.key
        if not (self._config.address and key and key.isascii() and key.isprintable()):
            raise NoAnswer("its API is off")
        request = f"GET {target} HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {key}\r\n\r\n"
        is_reusable = False
        try:
            connection = self._connection or self._connect()
            connection.settimeout(_time_left(self._deadline))
            connection.sendall(request.encode())
            reader: Any = _Reader(connection, self._deadline)
            with HTTPResponse(reader) as response:
                response.begin()
                body = response.read(_MOST_BYTES)
                is_reusable = response.isclosed() and not response.will_close
                return response.status, body
        finally:
            if not is_reusable:
                self._close()

    def _connect(self) -> socket.socket:
        family, address = _local_address(self._config.address)
        # Syncthing speaks TLS even where its page does not. Its certificate proves who listens
        # before the key is sent.
        pem = text_of(os.path.join(os.path.dirname(self._config.file), "https-cert.pem"))
        if self._config.uses_tls and not pem:
            raise NoAnswer("its certificate, https-cert.pem, cannot be read")
        self._connection = socket.socket(family)
        self._connection.settimeout(_time_left(self._deadline))
        self._connection.connect(address)
        if pem:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            self._connection = secured = context.wrap_socket(self._connection)
            # A certificate of the user's own may come with those of its issuers.
            own = "".join(pem.partition(ssl.PEM_FOOTER)[:2])
            expected = ssl.PEM_cert_to_DER_cert(own[own.find(ssl.PEM_HEADER) :])
            if secured.getpeercert(binary_form=True) != expected:
                raise NotRunning(_NOT_SYNCTHING)
        return self._connection

    def _close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def _time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def _local_address(address: str) -> tuple[int, str | tuple[str, int]]:
    """The family and address of a socket on this machine. No name is ever looked up."""
    if address.startswith("/") and (family := getattr(socket, "AF_UNIX", None)):
        return family, address
    elsewhere = NoAnswer(f"{address} is not a loopback address")
    host, _, port = address.rpartition(":")
    if host.lower() in ("", "localhost", "0.0.0.0"):
        host = "127.0.0.1"
    try:
        ip = ipaddress.ip_address("::1" if host == "[::]" else host.strip("[]"))
        number = int(port)
    except ValueError:
        raise elsewhere from None
    if not ip.is_loopback or not 0 < number < 1 << 16:
        raise elsewhere
    return socket.AF_INET if ip.version == 4 else socket.AF_INET6, (str(ip), number)

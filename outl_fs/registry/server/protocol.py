"""uvicorn's quick HTTP parser, with the bounds that it lacks."""

import asyncio

import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from outl_fs.registry.messages import Refusal
from outl_fs.registry.transport import unavailable

MOST_CLIENTS = 900  # Within the 1,024 descriptors that a process usually gets.
# Well above the limits of the gate, which answers precisely but sees only a finished head.
_LARGEST_UNFINISHED = 512 << 10


def _too_many_clients() -> bytes:
    error = unavailable("the registry has too many clients")
    body = msgspec.json.encode(Refusal(error.code, error.message, error.hint))
    return (
        b"HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/json\r\n"
        b"content-length: %d\r\nretry-after: 1\r\nconnection: close\r\n\r\n%b" % (len(body), body)
    )


_TOO_MANY_CLIENTS = _too_many_clients()


class BoundedProtocol(HttpToolsProtocol):
    _unfinished = 0
    _is_one_too_many = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # uvicorn's own limit would refuse the earlier clients too, and log a line for each.
        self._is_one_too_many = len(self.connections) > MOST_CLIENTS

    def data_received(self, data: bytes) -> None:
        self._unfinished += len(data)
        if self._is_one_too_many:
            self.transport.write(_TOO_MANY_CLIENTS)
            self.transport.close()
        elif self._unfinished > _LARGEST_UNFINISHED:
            self.send_400_response("The request is too large.")
        else:
            super().data_received(data)

    def on_message_complete(self) -> None:
        self._unfinished = 0
        super().on_message_complete()

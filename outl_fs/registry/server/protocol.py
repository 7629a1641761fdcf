"""uvicorn's quick HTTP parser, with the bound that it lacks."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# Well above the limits of the gate, which answers precisely but sees only a finished head.
_LARGEST_UNFINISHED = 512 << 10


class BoundedProtocol(HttpToolsProtocol):
    _unfinished = 0

    def data_received(self, data: bytes) -> None:
        self._unfinished += len(data)
        if self._unfinished > _LARGEST_UNFINISHED:
            self.send_400_response("The request is too large.")
        else:
            super().data_received(data)

    def on_message_complete(self) -> None:
        self._unfinished = 0
        super().on_message_complete()

"""Taking new connections, slowly while the server is full.

A client that is turned away can reconnect at once, and at full speed a crowd of them would use up
the process. They cost nothing while they wait in the kernel's queue.
"""

import asyncio
import socket
from contextlib import suppress

import uvicorn

from outl_fs.registry.server.protocol import MOST_CLIENTS, BoundedProtocol

_PAUSE_SECONDS = 0.005


class PacedServer(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        super().__init__(config)
        self._listener = listener
        self._opening: set[asyncio.Task[None]] = set()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])  # With no socket of its own, uvicorn accepts nothing.
        self._listener.setblocking(False)
        self._listener.listen(self.config.backlog)
        self._accepting = asyncio.create_task(self._accept())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._accepting.cancel()
        await asyncio.wait([self._accepting])
        await super().shutdown([self._listener])

    async def _accept(self) -> None:
        while True:
            if len(self.server_state.connections) + len(self._opening) >= MOST_CLIENTS:
                await asyncio.sleep(_PAUSE_SECONDS)
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(self._listener)
            except OSError:  # The client has left, or there is no descriptor for it yet.
                await asyncio.sleep(_PAUSE_SECONDS)
                continue
            task = asyncio.create_task(self._open(client))
            self._opening.add(task)
            task.add_done_callback(self._opening.discard)

    async def _open(self, client: socket.socket) -> None:
        def protocol() -> BoundedProtocol:
            return BoundedProtocol(self.config, self.server_state, app_state={})

        with suppress(OSError):  # A TLS handshake that fails is the client's concern.
            loop = asyncio.get_running_loop()
            await loop.connect_accepted_socket(protocol, client, ssl=self.config.ssl)

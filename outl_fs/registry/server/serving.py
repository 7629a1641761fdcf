"""Running one replica."""

import asyncio
import logging
import re
import socket
import ssl
from collections.abc import Callable
from typing import NamedTuple

import uvicorn

from outl_fs.errors import OutlError, cause_of
from outl_fs.registry.address import host_of, is_loopback, parse_origin
from outl_fs.registry.server.accepting import PacedServer
from outl_fs.registry.server.app import create_app
from outl_fs.registry.server.database import Database
from outl_fs.registry.server.peers import Peers
from outl_fs.registry.server.protocol import BoundedProtocol


class Settings(NamedTuple):
    dsn: str
    listen: str
    origin: str | None
    pool_size: int
    certificate: str | None
    certificate_key: str | None


def _listen(text: str) -> tuple[socket.socket, str]:
    """The socket, and its HOST:PORT with the port that it got."""
    match = re.fullmatch(r"(\[[0-9a-f:]+\]|[\w.-]+):([0-9]{1,5})", text)
    if not match or int(match[2]) > 65535:
        raise OutlError("INVALID_ARG", f"`{text}` is not HOST:PORT", "Try 127.0.0.1:8750.")
    family = socket.AF_INET6 if text.startswith("[") else socket.AF_INET
    try:
        listener = socket.create_server((match[1].strip("[]"), int(match[2])), family=family)
    except OSError as error:
        message = f"cannot listen on {text}: {cause_of(error)}"
        raise OutlError("IO_ERROR", message, "Choose another address or port.") from error
    # asyncio leaves this off for a socket that it did not make, which delays each answer 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"{match[1]}:{listener.getsockname()[1]}"


def serve(settings: Settings, on_listening: Callable[[str], None]) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    origin = parse_origin(settings.origin) if settings.origin else None
    listener, place = _listen(settings.listen)
    scheme = "https" if settings.certificate else "http"
    url = f"{scheme}://{place}"
    own_origin = parse_origin(url) if is_loopback(host_of(url)) else None
    database = Database(settings.dsn, settings.pool_size, origin, own_origin)
    peers = Peers(database)
    config = uvicorn.Config(
        create_app(database, peers, own_origin),
        http=BoundedProtocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=10,
        ssl_certfile=settings.certificate,
        ssl_keyfile=settings.certificate_key,
    )
    try:
        config.load()
    except ssl.SSLError as error:
        message = f"{settings.certificate} and its key cannot be used ({error.reason or error})"
        raise OutlError("INVALID_ARG", message, "Give both in PEM.") from error

    async def run() -> None:
        await database.open()
        try:
            on_listening(url)
            await PacedServer(config, listener).serve()
        finally:
            await peers.close()
            await database.close()

    with listener, asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
        runner.run(run())

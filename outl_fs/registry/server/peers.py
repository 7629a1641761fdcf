"""Asking other registries, and only those that the operator has allowed."""

from collections import Counter
from collections.abc import Sequence

import httpx

from outl_fs.errors import OutlError
from outl_fs.registry import transport
from outl_fs.registry.address import host_of
from outl_fs.registry.routes import VIA_HEADER, Answer, Route
from outl_fs.registry.server.database import Database

_PATIENCE_SECONDS = 5
_MOST_AT_ONCE = 32  # For each peer, so that one that hangs holds up no other.


class Peers:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._connections: dict[str, httpx.AsyncClient] = {}
        self._asking: Counter[str] = Counter()

    async def close(self) -> None:
        for http in self._connections.values():
            await http.aclose()

    async def _not_allowed(self, origin: str) -> OutlError:
        return OutlError(
            "ORIGIN_NOT_ALLOWED",
            f"{await self._database.origin()} may not contact {origin}",
            f"Ask its operator to run `outl registry allow {origin}`.",
        )

    async def require_allowed(self, origin: str) -> None:
        if await self._database.read("SELECT 1 FROM peers WHERE origin = %s", origin) is None:
            raise await self._not_allowed(origin)

    async def answering_for(self, namespace: str) -> str:
        """The origin whose host is the namespace. A grant says that its DNS name leads here."""
        ours = await self._database.origin()
        query = """SELECT EXISTS (SELECT FROM grants WHERE namespace = %s) AS is_ours,
            ARRAY(SELECT origin FROM peers WHERE host = %s) AS origins"""
        found = await self._database.read(query, namespace, namespace)
        if found.is_ours or namespace == host_of(ours):
            return ours
        usual = f"https://{namespace}"
        if usual in found.origins:
            return usual
        if len(found.origins) == 1:
            return str(found.origins[0])
        raise await self._not_allowed(usual)

    async def ask(
        self, origin: str, route: Route[Answer], rest: object, trail: Sequence[str] = ()
    ) -> Answer:
        await self.require_allowed(origin)
        if self._asking[origin] >= _MOST_AT_ONCE:
            raise transport.unavailable(f"too many requests are waiting for {origin}")
        if origin not in self._connections:
            self._connections[origin] = transport.connect(origin)
        headers = {VIA_HEADER: " ".join(trail)} if trail else {}
        self._asking[origin] += 1
        try:
            return await transport.exchange(
                self._connections[origin],
                route,
                f"{route.prefix}{rest}",
                _PATIENCE_SECONDS,
                headers,
            )
        finally:
            self._asking[origin] -= 1

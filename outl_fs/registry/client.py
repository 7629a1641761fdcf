"""A member's side of one registry."""

import asyncio

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from outl_fs.errors import OutlError
from outl_fs.registry import routes, signatures, transport
from outl_fs.registry.address import Address, parse_url
from outl_fs.registry.messages import Change, Name, Registration, Resolution
from outl_fs.registry.routes import Answer, Route

PATIENCE_SECONDS = 15


class Client:
    def __init__(
        self, origin: str, key: Ed25519PrivateKey | None = None, seconds: float = PATIENCE_SECONDS
    ) -> None:
        self.origin = origin
        self._key, self._seconds = key, seconds
        self.user = signatures.user_of(key) if key else None

    def get(self, route: Route[Answer], rest: object = "") -> Answer:
        return asyncio.run(self._ask(route, f"{route.prefix}{rest}", b""))

    def send(self, route: Route[Answer], change: Change) -> Answer:
        return asyncio.run(self._ask(route, route.path, msgspec.json.encode(change)))

    async def _ask(self, route: Route[Answer], path: str, body: bytes) -> Answer:
        headers = {"Content-Type": "application/json"} if body else {}
        if self._key and route.signature != "none":
            request = signatures.Request(route.method, path, body)
            headers["Authorization"] = signatures.sign(self._key, self.origin, request)
        async with transport.connect(self.origin) as http:
            return await transport.exchange(http, route, path, self._seconds, headers, body)

    def resolve(self, address: Address) -> Resolution:
        return self.get(routes.RESOLVE, address)

    def names(self, *, with_offers: bool = False) -> list[Name]:
        query = f"?offers={str(with_offers).lower()}"
        page = self.get(routes.NAMES, query)
        found = page.names
        while page.after is not None and page.names:
            page = self.get(routes.NAMES, f"{query}&after={page.after}")
            found += page.names
        return found

    def registration(self, workspace_id: str) -> Registration | None:
        try:
            return self.get(routes.REGISTRATION, workspace_id)
        except OutlError as error:
            if error.code != "REF_NOT_FOUND":
                raise
        return None

    def best_url(self, workspace: Address) -> str:
        """The server's choice, unless that does not lead to the workspace right now."""
        choice = self.get(routes.CHOICE, workspace)
        if choice.url == choice.id_url:
            return choice.url
        try:
            if self.resolve(parse_url(choice.url).address).workspace_id == workspace.subject:
                return choice.url
        except OutlError:
            if choice.id_url is None:
                raise
        if choice.id_url is None:
            message = f"{choice.url} has just been pointed at another workspace"
            raise OutlError("TARGET_CHANGED", message, "Run the command again.")
        return choice.id_url

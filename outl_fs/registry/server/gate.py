"""The checks that come before any work on a request: its size, its signature, and no replay."""

import asyncio
from typing import Any, NamedTuple

import msgspec
from starlette.requests import ClientDisconnect, Request

from outl_fs.errors import OutlError
from outl_fs.registry import routes, signatures
from outl_fs.registry.address import host_of, is_loopback
from outl_fs.registry.server.database import Database

LARGEST_BODY = 16 << 10
LARGEST_HEAD = 16 << 10
_BODY_SECONDS = 5
# Nonces outlive their signatures by a day, so that no replica's wrong clock lets one through.
_SPEND_NONCE = """
    WITH expired AS (
        DELETE FROM nonces WHERE (member, nonce) IN (
            SELECT member, nonce FROM nonces WHERE signed_at < now() - interval '1 day'
            LIMIT 100 FOR UPDATE SKIP LOCKED
        )
    )
    INSERT INTO nonces VALUES (%s, %s, to_timestamp(%s)) ON CONFLICT DO NOTHING RETURNING nonce"""


class Call(NamedTuple):
    request: Request
    rest: str  # The route's parameter, still percent-encoded.
    change: Any
    user: str  # Empty if the request is not signed.


def _require_small_head(request: Request) -> None:
    size = len(request.scope["raw_path"]) + len(request.scope["query_string"])
    if size + sum(len(name) + len(value) for name, value in request.headers.raw) > LARGEST_HEAD:
        message = f"the request's headers are larger than {LARGEST_HEAD:,} bytes"
        raise OutlError("INVALID_ARG", message)


async def _body(request: Request) -> bytes:
    too_large = OutlError("LIMIT_EXCEEDED", f"the request is larger than {LARGEST_BODY:,} bytes")
    if int(request.headers.get("content-length", 0)) > LARGEST_BODY:
        raise too_large
    body = b""
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for piece in request.stream():
                body += piece
                if len(body) > LARGEST_BODY:
                    raise too_large
    except (TimeoutError, ClientDisconnect) as error:
        raise OutlError("INVALID_ARG", "the request's body did not arrive") from error
    return body


class Gate:
    def __init__(self, database: Database, listening_at: str | None) -> None:
        self._database, self._listening_at = database, listening_at

    async def admit(self, route: routes.Route[object], request: Request) -> Call:
        _require_small_head(request)
        path = request.scope["raw_path"].decode("latin-1")
        if not path.startswith(route.prefix):  # The router has decoded it.
            raise OutlError("INVALID_ARG", "that path is malformed", "Do not escape a route.")
        rest = path.removeprefix(route.prefix)
        query = request.scope["query_string"].decode("latin-1")
        if query and route is routes.RESOLVE:
            raise OutlError("INVALID_ARG", "an address has no query", "Remove all from the `?` on.")
        body = await _body(request) if route.change else b""
        header = request.headers.get("authorization", "")
        # Any other scheme is a proxy's business.
        is_offered = route.signature == "optional" and header.startswith(signatures.SCHEME)
        is_home = route is routes.RESOLVE and not rest
        if not (route.signature == "required" or is_offered or is_home):
            return Call(request, rest, None, "")
        signed = signatures.Request(route.method, f"{path}?{query}" if query else path, body)
        signer = signatures.verify(header, await self._origins(), signed)
        if route.change is None:
            return Call(request, rest, None, signer.user)
        # Record the nonce in its own transaction, so that a refused request cannot be replayed.
        spent = await self._database.read(_SPEND_NONCE, signer.user, signer.nonce, signer.seconds)
        if spent is None:
            raise OutlError("REPLAYED", "this request was received before", "Sign it afresh.")
        try:
            return Call(request, rest, msgspec.json.decode(body, type=route.change), signer.user)
        except (msgspec.MsgspecError, ValueError, RecursionError) as error:
            hint = f"{routes.OPENAPI_PATH} describes it."
            raise OutlError("INVALID_ARG", f"the request is malformed: {error}", hint) from error

    async def _origins(self) -> list[str]:
        origin = await self._database.origin()
        # Replicas of a registry on loopback have no balancer, and so are addressed by their ports.
        if self._listening_at and is_loopback(host_of(origin)):
            return [origin, self._listening_at]
        return [origin]

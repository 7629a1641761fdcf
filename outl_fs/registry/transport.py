"""One request to a registry, for clients and peers alike: bounded, and never redirected."""

import asyncio
import ssl
from collections.abc import Mapping

import httpx
import msgspec

from outl_fs.errors import OutlError
from outl_fs.registry.address import host_of, is_loopback
from outl_fs.registry.messages import Refusal
from outl_fs.registry.routes import STATUSES, Answer, Route

_LARGEST_ANSWER = 1 << 20
_HEADERS = {"Accept": "application/json", "Accept-Encoding": "identity"}


def unavailable(what: str, hint: str = "Try again shortly.") -> OutlError:
    return OutlError("UNAVAILABLE", f"temporarily unavailable: {what}", hint)


def connect(origin: str) -> httpx.AsyncClient:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if origin.startswith("https:"):
        tls.load_default_certs()  # The system's, where a team puts its own authority.
    return httpx.AsyncClient(
        base_url=origin,
        headers=_HEADERS,
        verify=tls,
        trust_env=not is_loopback(host_of(origin)),
        timeout=None,
        # Well before the server would close it, so that no request meets a closing connection.
        limits=httpx.Limits(keepalive_expiry=2),
    )


async def exchange(
    http: httpx.AsyncClient,
    route: Route[Answer],
    path: str,
    seconds: float,
    headers: Mapping[str, str],
    body: bytes = b"",
) -> Answer:
    """The answer, or the server's refusal raised as our own."""
    origin, content = str(http.base_url).rstrip("/"), bytearray()
    try:
        async with (
            asyncio.timeout(seconds),
            http.stream(route.method, path, headers=headers, content=body) as response,
        ):
            async for piece in response.aiter_raw():
                content += piece
                if len(content) > _LARGEST_ANSWER:
                    raise not_a_registry(origin, "its answer is too large")
    except (httpx.HTTPError, TimeoutError) as error:
        cause = str(error)
        if not cause:
            cause = "timed out" if isinstance(error, TimeoutError) else "disconnected"
        hint = "Check the address and the network, then run the command again."
        raise unavailable(f"{origin} did not answer ({cause})", hint) from error
    return _decode_answer(origin, route, response.status_code, content)


def _decode_answer(origin: str, route: Route[Answer], status: int, content: bytearray) -> Answer:
    try:
        if status == httpx.codes.OK:
            return msgspec.json.decode(content, type=route.answer)
        refusal = msgspec.json.decode(content, type=Refusal)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        if httpx.codes.is_server_error(status):
            raise unavailable(f"{origin} answered with status {status}") from error
        raise not_a_registry(origin, f"status {status}, and {error}") from error
    code = refusal.code if refusal.code in STATUSES else "BAD_ANSWER"
    raise OutlError(code, refusal.message, refusal.hint)


def not_a_registry(origin: str, why: str) -> OutlError:
    message = f"{origin} did not answer as a registry does ({why})"
    return OutlError("BAD_ANSWER", message, "Check the address.")

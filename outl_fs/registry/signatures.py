"""Signing a request, and checking one. A signature holds for one server, path, body and moment."""

import hashlib
import re
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from outl_fs.errors import OutlError

SCHEME = "Outl-Ed25519"
WINDOW_SECONDS = 300
_PREFIX = "ed25519:"
_HEADER = rf"{SCHEME} ({_PREFIX}[0-9a-f]{{64}}) ([0-9]{{1,12}}) ([0-9a-f]{{32}}) ([0-9a-f]{{128}})"


class Request(NamedTuple):
    method: str
    path: str  # As sent, with its query.
    body: bytes


class Signer(NamedTuple):
    user: str
    seconds: int
    nonce: str


def user_of(key: Ed25519PrivateKey) -> str:
    return _PREFIX + key.public_key().public_bytes_raw().hex()


def require_user(text: str) -> str:
    if not re.fullmatch(f"{_PREFIX}[0-9a-f]{{64}}", text):
        hint = "Use what `outl registry whoami` prints for that person."
        raise OutlError("INVALID_ARG", f"`{text}` is not a user's key", hint)
    return text


def _signed_bytes(origin: str, request: Request, signer: Signer) -> bytes:
    digest = hashlib.sha256(request.body).hexdigest()
    fields = ("outl-registry-1", origin, request.method, request.path, digest, *signer)
    return "\n".join(map(str, fields)).encode()


def sign(key: Ed25519PrivateKey, origin: str, request: Request) -> str:
    """The Authorization header."""
    signer = Signer(user_of(key), int(time.time()), secrets.token_hex(16))
    signature = key.sign(_signed_bytes(origin, request, signer))
    return " ".join(map(str, (SCHEME, *signer, signature.hex())))


def verify(header: str, origins: Iterable[str], request: Request) -> Signer:
    """Who signed this request for one of `origins`. The caller must check that its nonce is new."""
    match = re.fullmatch(_HEADER, header)
    if not match:
        hint = "Use the `outl registry` commands, which sign with your key."
        raise OutlError("BAD_SIGNATURE", "this request needs a signature", hint)
    signer = Signer(match[1], int(match[2]), match[3])
    if abs(time.time() - signer.seconds) > WINDOW_SECONDS:
        message = f"the request was not signed within {WINDOW_SECONDS} seconds of the server's time"
        raise OutlError("BAD_SIGNATURE", message, "Check this device's clock.")
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(signer.user.removeprefix(_PREFIX)))
    ours = list(origins)
    for origin in ours:
        with suppress(InvalidSignature):
            key.verify(bytes.fromhex(match[4]), _signed_bytes(origin, request, signer))
            return signer
    message = "the signature does not fit this request and this server"
    raise OutlError("BAD_SIGNATURE", message, f"Address the server as {ours[0]}.")

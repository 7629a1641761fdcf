"""The one parser and formatter of origins, targets and `/[@namespace/]name-or-id[/block-id]`.

Whatever is malformed is refused, never corrected, so one spelling has one meaning.
"""

import re
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import unquote

from outl_fs.catalog.settings import require_name
from outl_fs.errors import OutlError
from outl_fs.system import ulid

_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_LONGEST_HOSTNAME = 253
_LONGEST_PATH = 1200  # The longest address, with every character escaped.
_ORIGIN = r"(https?)://(\[[0-9a-f:]+\]|[a-z0-9.-]+)(?::([1-9][0-9]{0,4}))?/?"
_DEFAULT_PORTS = {"http": "80", "https": "443"}


class Address(NamedTuple):
    """With no `subject`, it is the empty path: the signed caller's home workspace."""

    subject: str = ""  # A name or a workspace id.
    namespace: str = ""
    block_id: str | None = None

    @property
    def is_id(self) -> bool:
        return is_id(self.subject)

    def __str__(self) -> str:
        parts = [self.subject, self.block_id]
        if self.namespace:
            parts.insert(0, f"@{self.namespace}")
        return "/".join(filter(None, parts))


class Url(NamedTuple):
    """A target may have no `origin`: it is then an id on the same server, or in a namespace."""

    origin: str
    address: Address

    def __str__(self) -> str:
        return f"{self.origin}/{self.address}" if self.origin else str(self.address)


def _malformed(text: str, problem: str, hint: str) -> OutlError:
    return OutlError("INVALID_ARG", f"`{text[:200]}` {problem}", hint)


def is_id(text: str) -> bool:
    return ulid.parse(text) == text


def require_id(text: str) -> str:
    if not is_id(text):
        raise _malformed(text, "is not an id", "An id is 26 digits and capital letters: a ULID.")
    return text


def _is_hostname(text: str) -> bool:
    # Resolvers read a host that ends in a number as an IP address.
    ends_in_a_number = re.search(r"(^|\.)([0-9]+|0x[0-9a-f]*)\Z", text)
    fits = len(text) <= _LONGEST_HOSTNAME and re.fullmatch(rf"{_LABEL}(\.{_LABEL})*", text)
    return bool(fits) and not ends_in_a_number


def require_namespace(text: str) -> str:
    if not _is_hostname(text):
        hint = "A namespace is a lowercase DNS hostname, such as notes.example."
        raise _malformed(text, "is not a namespace", hint)
    return text


def parse_address(text: str) -> Address:
    """A path without its first slash, still percent-encoded."""
    shape = "Write /[@namespace/]name-or-workspace-id[/block-id]."
    if len(text) > _LONGEST_PATH:
        raise _malformed(text, "is too long", shape)
    if not text:
        return Address()
    # Split first, so that an escaped slash separates nothing.
    parts = [unquote(part) for part in text.split("/")]
    namespace = ""
    if parts[0].startswith("@"):
        namespace = require_namespace(parts.pop(0).removeprefix("@"))
    if len(parts) not in (1, 2) or not all(parts):
        raise _malformed(text, "is not an address", shape)
    subject = parts[0]
    if not is_id(subject):
        if ulid.parse(subject):
            raise _malformed(subject, "could be taken for an id", "Write an id in capitals.")
        require_name(subject)
    if len(parts) == 1:
        return Address(subject, namespace)
    return Address(subject, namespace, require_id(parts[1]))


def parse_name(text: str) -> Address:
    """`name` or `@namespace/name`."""
    address = parse_address(text)
    if not address.subject or address.is_id or address.block_id:
        raise _malformed(text, "is not a name", "Write NAME or @namespace/NAME.")
    return address


def host_of(origin: str) -> str:
    return re.sub(r"^\w+://|:[0-9]+$|[][]", "", origin)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _is_host(host: str) -> bool:
    with suppress(ValueError):
        address = ip_address(host.strip("[]"))
        if address.version == 6:
            return host == f"[{address}]"
        return host == str(address)
    return _is_hostname(host)


def parse_origin(text: str) -> str:
    match = re.fullmatch(_ORIGIN, text)
    if not match or not _is_host(match[2]) or int(match[3] or 0) > 65535:
        hint = "Write https://HOST or https://HOST:PORT, in lowercase."
        raise _malformed(text, "is not a registry's address", hint)
    scheme, host, port = match.groups()
    if scheme == "http" and not is_loopback(host.strip("[]")):
        raise _malformed(text, "is not HTTPS", "Only loopback may use http://.")
    if port in (None, _DEFAULT_PORTS[scheme]):
        return f"{scheme}://{host}"
    return f"{scheme}://{host}:{port}"


def parse_url(text: str) -> Url:
    scheme, separator, rest = text.partition("://")
    authority, _, path = rest.partition("/")
    return Url(parse_origin(scheme + separator + authority), parse_address(path))


def parse_target(text: str) -> Url:
    target = parse_url(text) if "://" in text else Url("", parse_address(text))
    origin, address = target
    is_placed = origin or address.is_id or address.namespace
    if not address.subject or address.block_id or not is_placed:
        hint = "Give a workspace id, a URL on another server, or @namespace/name."
        raise _malformed(text, "is not a target", hint)
    return target

"""A sidecar's JSON as types. It is a module apart because msgspec is slow to import."""

from typing import Annotated

import msgspec


class SidecarBlock(msgspec.Struct, gc=False):
    id: str
    depth: Annotated[int, msgspec.Meta(ge=0)] = msgspec.field(name="indent")
    content_hash: str
    text: str | None = None  # Old sidecars have only the hash.


class Versioned(msgspec.Struct, gc=False):
    version: Annotated[int, msgspec.Meta(ge=1)]


class Document(Versioned):
    page_id: str
    last_synced_hash: str
    blocks: list[SidecarBlock]
    pipeline_version: int = 0


_decode_version = msgspec.json.Decoder(Versioned).decode
_decode = msgspec.json.Decoder(Document).decode


def decode(content: bytes, newest_known: int) -> Document | Versioned:
    """Decode a sidecar, or only its version if that is newer than ours. Raises ValueError."""
    try:
        try:
            document = _decode(content)
        except msgspec.ValidationError:
            if (versioned := _decode_version(content)).version > newest_known:
                return versioned
            raise
    except (msgspec.MsgspecError, RecursionError) as error:
        raise ValueError(str(error)) from error
    if document.version > newest_known:
        return Versioned(document.version)
    return document

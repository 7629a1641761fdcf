"""The `.outl` file beside a page, which says what the page held when it was last rendered."""

import hashlib
import json
import re
from typing import TYPE_CHECKING, NamedTuple

from outl_fs.outline.model import Rows
from outl_fs.system import ulid
from outl_fs.system.text import WHITESPACE, decode_saved_text

if TYPE_CHECKING:
    from outl_fs.outline.sidecar_schema import SidecarBlock

VERSION = 2
PIPELINE_VERSION = 5


class SidecarError(ValueError):
    """The message completes "the sidecar ..."."""


class NewerSidecarError(SidecarError):
    pass


class Sidecar(NamedTuple):
    page_id: str
    markdown_hash: str  # Empty if outl could not import every line.
    entries: "list[SidecarBlock]"
    pipeline: int = PIPELINE_VERSION  # Lower if outl 0.12 or our release 0.1 wrote it.


def file_hash(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def content_hash(text: str) -> str:
    return file_hash(re.sub(f"[{WHITESPACE}]+", " ", text).strip(" ").encode())


def ref_handle(node_id: str) -> str:
    return "blk-" + node_id[-6:].lower()


def write_sidecar(page_id: str, markdown: bytes, rows: Rows, written_at: str) -> bytes:
    blocks = [
        {
            "id": node.id,
            "line": number,
            "indent": depth,
            "content_hash": content_hash(node.text),
            "ref_handle": ref_handle(node.id),
            "text": node.text,
        }
        for number, (depth, node) in enumerate(rows, 1)
    ]
    document = {
        "version": VERSION,
        "page_id": page_id,
        "last_synced_hash": file_hash(markdown),
        "last_synced_at": written_at,
        "blocks": blocks,
        "pipeline_version": PIPELINE_VERSION,
    }
    return json.dumps(document, indent=2, ensure_ascii=False).encode()


def _as_plain_utf8(content: bytes) -> bytes:
    text = decode_saved_text(content)
    # Encoding the text again would take a fifth of the time to read a sidecar.
    return content if content.startswith(b"{") else text.encode()


def read_sidecar(content: bytes) -> Sidecar:
    # Imported late: msgspec would add an eighth to `page get`.
    from outl_fs.outline.sidecar_schema import Document, decode

    try:
        document = decode(_as_plain_utf8(content), VERSION)
    except ValueError as error:
        raise SidecarError(f"is not valid ({error})") from error
    if not isinstance(document, Document):
        raise NewerSidecarError(f"has version {document.version}, which is newer than ours")
    if (pipeline := document.pipeline_version) > PIPELINE_VERSION:
        raise NewerSidecarError(f"has pipeline {pipeline}, which is newer than ours")
    page_id, entries = ulid.parse(document.page_id), document.blocks
    deepest = len(entries) + 1000
    for entry in entries:
        entry.id = ulid.parse(entry.id) or ""
    if not page_id or not all(entry.id and entry.depth <= deepest for entry in entries):
        raise SidecarError("has a field of the wrong kind")
    return Sidecar(page_id, document.last_synced_hash, entries, pipeline)

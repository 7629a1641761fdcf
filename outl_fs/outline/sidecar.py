"""The `.outl` file beside a page, which says what the page held when it was last rendered."""

import hashlib
import json
import re
from typing import NamedTuple

from outl_fs.outline.model import Rows
from outl_fs.system import ulid
from outl_fs.system.text import WHITESPACE, decode_saved_text

VERSION = 2
PIPELINE_VERSION = 4


class SidecarError(ValueError):
    """The message completes "the sidecar ..."."""


class NewerSidecarError(SidecarError):
    pass


class Entry(NamedTuple):
    id: str
    depth: int
    content_hash: str
    text: str | None  # Old sidecars have only the hash.


class Sidecar(NamedTuple):
    page_id: str
    markdown_hash: str  # Empty if outl could not import every line.
    entries: list[Entry]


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


def read_sidecar(content: bytes) -> Sidecar:
    try:
        document = json.loads(decode_saved_text(content))
        if document["version"] > VERSION:
            raise NewerSidecarError(f"has version {document['version']}, which is newer than ours")
        page_id, markdown_hash = ulid.parse(document["page_id"]), document["last_synced_hash"]
        entries = [
            Entry(
                ulid.parse(each["id"]) or "", each["indent"], each["content_hash"], each.get("text")
            )
            for each in document["blocks"]
        ]
    except SidecarError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise SidecarError(f"is not valid ({type(error).__name__}: {error})") from error
    is_sound = document["version"] >= 1 and _is_text(markdown_hash)
    if not page_id or not is_sound or not all(_is_sound(each, len(entries)) for each in entries):
        raise SidecarError("has a field of the wrong kind")
    return Sidecar(page_id, markdown_hash, entries)


def _is_sound(entry: Entry, count: int) -> bool:
    return (
        bool(entry.id)
        and type(entry.depth) is int
        and 0 <= entry.depth <= count + 1000
        and _is_text(entry.content_hash)
        and (entry.text is None or _is_text(entry.text))
    )


def _is_text(value: object) -> bool:
    """JSON can spell half a surrogate pair, which can be neither hashed nor stored."""
    return isinstance(value, str) and (value.isascii() or not re.search("[\ud800-\udfff]", value))

"""Decoding the snapshots that outl (Rust) starts from. We never write one."""

import hashlib
from collections import defaultdict
from typing import NamedTuple

from outl_fs.oplog.ops import make_stamp
from outl_fs.outline.model import Value
from outl_fs.outline.varints import Reader

VERSION = 4
_HASH_BYTES = 32
_TAGS = ("Text", "PageRef", "Tag", "List")


class SnapshotError(ValueError):
    """The message completes "the snapshot ..."."""


class Snapshot(NamedTuple):
    cutoffs: dict[str, str]  # For each actor, the stamp up to which outl reads no op.
    places: dict[str, tuple[str, str]]  # A node's parent and position.
    properties: dict[str, dict[str, Value]]
    collapsed: set[str]
    snoozed: dict[str, int]
    texts: dict[str, str]


class _Postcard(Reader):
    """Reads postcard, the binary format of Rust's serde in which outl writes snapshots."""

    def value(self) -> Value:
        tag = _TAGS[self.number()]
        if tag == "List":
            return {tag: [self.value() for _ in self.items()]}
        return {tag: self.string()}


def decode_snapshot(content: bytes) -> Snapshot:
    checksum = hashlib.sha256(memoryview(content)[:-_HASH_BYTES])
    checksum.update(bytes(_HASH_BYTES))
    if checksum.digest() != content[-_HASH_BYTES:]:
        raise SnapshotError("does not match its checksum")
    reader = _Postcard(content)
    try:
        version = reader.number()
        snapshot = _read_body(reader) if version == VERSION else None
    except (IndexError, ValueError, RecursionError) as error:
        raise SnapshotError("cannot be decoded") from error
    if snapshot is None:
        raise SnapshotError(f"has version {version}, not {VERSION}")
    if reader.at != len(content) - _HASH_BYTES:
        raise SnapshotError("cannot be decoded")
    return snapshot


def _read_body(reader: _Postcard) -> Snapshot:
    string, number, items = reader.string, reader.number, reader.items
    string()  # The actor that wrote it.
    cutoffs = {string(): make_stamp(number(), number(), string()) for _ in items()}
    places = {string(): (string(), string()) for _ in items()}
    properties: dict[str, dict[str, Value]] = defaultdict(dict)
    for _ in items():
        node, key = string(), string()
        properties[node][key] = reader.value()
    collapsed = {string() for _ in items()}
    snoozed = {string(): number() for _ in items()}
    texts = {string(): string() for _ in items()}
    return Snapshot(cutoffs, places, dict(properties), collapsed, snoozed, texts)

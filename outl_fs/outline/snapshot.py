"""Decoding the snapshots that outl (Rust) starts from. We never write one."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from outl_fs.oplog.ops import make_stamp
from outl_fs.outline.model import Value
from outl_fs.outline.varints import Reader

VERSION = 4
_HASH_BYTES = 32
_TAGS = ("Text", "PageRef", "Tag", "List")


class SnapshotError(ValueError):
    """The message completes "the snapshot ..."."""


class NewerSnapshotError(SnapshotError):
    pass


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
    with _reading(content) as reader:
        snapshot = _read_body(reader)
    if reader.at != len(content) - _HASH_BYTES:
        raise SnapshotError("cannot be decoded")
    return snapshot


def decode_cutoffs(content: bytes) -> dict[str, str]:
    """Only the snapshot's `cutoffs`, which is much quicker."""
    with _reading(content) as reader:
        return _read_cutoffs(reader)


def may_be_newer_snapshot(start: bytes) -> bool:
    """From the first byte, which is the version."""
    return start[:1] > bytes([VERSION])


def is_newer_snapshot(content: bytes) -> bool:
    if not may_be_newer_snapshot(content):
        return False
    if _matches_checksum(content):
        return True
    # A later version may have another checksum. Damage to the version alone still has ours.
    names_its_actor = re.match(rb"(?s).\x1a[0-9A-Z]{26}", content) is not None
    return names_its_actor and not _matches_checksum(bytes([VERSION]) + content[1:])


def _matches_checksum(content: bytes) -> bool:
    checksum = hashlib.sha256(memoryview(content)[:-_HASH_BYTES])
    checksum.update(bytes(_HASH_BYTES))
    return checksum.digest() == content[-_HASH_BYTES:]


@contextmanager
def _reading(content: bytes) -> Iterator[_Postcard]:
    """A reader that is past the version, once that and the checksum are found right."""
    if is_newer_snapshot(content):
        raise NewerSnapshotError("is from a newer outl")
    if not _matches_checksum(content):
        raise SnapshotError("does not match its checksum")
    reader = _Postcard(content)
    try:
        version = reader.number()
        if version == VERSION:
            yield reader
    except (IndexError, ValueError, RecursionError) as error:
        raise SnapshotError("cannot be decoded") from error
    if version != VERSION:
        raise SnapshotError(f"has version {version}, not {VERSION}")


def _read_cutoffs(reader: _Postcard) -> dict[str, str]:
    string, number = reader.string, reader.number
    string()  # The actor that wrote it.
    return {string(): make_stamp(number(), number(), string()) for _ in reader.items()}


def _read_body(reader: _Postcard) -> Snapshot:
    string, number, items = reader.string, reader.number, reader.items
    cutoffs = _read_cutoffs(reader)
    places = {string(): (string(), string()) for _ in items()}
    properties: dict[str, dict[str, Value]] = defaultdict(dict)
    for _ in items():
        node, key = string(), string()
        properties[node][key] = reader.value()
    collapsed = {string() for _ in items()}
    snoozed = {string(): number() for _ in items()}
    texts = {string(): string() for _ in items()}
    return Snapshot(cutoffs, places, dict(properties), collapsed, snoozed, texts)

"""The parts of a Yjs update: what it types, next to what, and what it deletes."""

from collections.abc import Iterable
from typing import NamedTuple

from outl_fs.outline.varints import Reader, varint

_COLLECTED, _DELETED, _SKIPPED = 0, 1, 10
_NAMED_PARENT = 1
# How many strings follow for binary data, text, an embed and a format. Other kinds can nest.
_STRINGS = {3: 1, 4: 1, 5: 1, 6: 2}
_HAS_LEFT, _HAS_RIGHT, _HAS_KEY, _KIND = 0x80, 0x40, 0x20, 0x1F


class Span(NamedTuple):
    """The text that one Yjs client typed between two values of its clock."""

    client: int
    start: int
    end: int


class Character(NamedTuple):
    client: int
    clock: int


class Parts(NamedTuple):
    starts: list[Character]  # The first that each client types.
    neighbours: list[Character]  # Those that it types next to.
    deleted: list[Span]  # All that its writer knew to be deleted, by this update or before.
    items: bytes  # The update up to its deletions.


def parts_of(update: bytes) -> Parts | None:
    """None unless the update is whole, and has only the kinds of item that a text holds.

    Other kinds can nest, and deep nesting crashes the whole process inside pycrdt.
    """
    reader = Reader(update)
    starts: list[Character] = []
    neighbours: list[Character] = []
    deleted = []
    try:
        for _ in reader.items():
            items = reader.items()
            starts.append(Character(reader.number(), reader.number()))
            for _ in items:
                neighbours += _read_item(reader)
        items_end = reader.at
        for _ in reader.items():
            client = reader.number()
            for _ in reader.items():
                start = reader.number()
                deleted.append(Span(client, start, start + reader.number()))
    except (LookupError, ValueError):
        return None
    return Parts(starts, neighbours, deleted, update[:items_end])


def is_safe_to_apply(update: bytes) -> bool:
    """Like `parts_of`, but faster: the deletions, which can be long, are left to pycrdt."""
    reader = Reader(update)
    try:
        for _ in reader.items():
            items = reader.items()
            reader.number()  # The client.
            reader.number()  # Its clock.
            for _ in items:
                _read_item(reader)
    except (LookupError, ValueError):
        return False
    return True


def encode_deletions(spans: Iterable[Span]) -> bytes:
    """The end of an update. The same characters give the same bytes, however they are split."""
    by_client: dict[int, list[Span]] = {}
    for span in sorted(spans):
        joined = by_client.setdefault(span.client, [])
        if joined and span.start <= joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end))
        else:
            joined.append(span)
    numbers = [len(by_client)]
    for client in sorted(by_client, reverse=True):
        numbers += [client, len(by_client[client])]
        for span in by_client[client]:
            numbers += [span.start, span.end - span.start]
    return b"".join(map(varint, numbers))


def _skip_length(reader: Reader) -> None:
    # pycrdt accepts an empty item, and afterwards cannot read the text.
    if not 0 < reader.number() < 1 << 31:
        raise ValueError("not a length")


def _read_item(reader: Reader) -> list[Character]:
    """Pass over one item, and return its neighbours."""
    info = reader.byte()
    if info in (_COLLECTED, _SKIPPED):
        _skip_length(reader)
        return []
    neighbours = []
    for side in (_HAS_LEFT, _HAS_RIGHT):
        if info & side:
            neighbours.append(Character(reader.number(), reader.number()))
    if not neighbours:
        # An id here would name another item as parent, which fails only once that item arrives.
        if reader.number() != _NAMED_PARENT:
            raise ValueError("not in a root")
        reader.chunk()
        if info & _HAS_KEY:
            reader.chunk()
    if info & _KIND == _DELETED:
        _skip_length(reader)
    else:
        for _ in range(_STRINGS[info & _KIND]):
            reader.chunk()
    return neighbours

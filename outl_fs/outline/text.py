"""A block's text: one Yjs document, which each Edit extends by a delta.

pycrdt takes longer to import than a whole `daily append` may. So the commonest update, the one
that gives a new block its first text, is read and written here; all else goes through pycrdt.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from outl_fs.outline.varints import Reader, numbers_in, varint

_ROOT_NAME = "content"
_CLIENT_BITS = 53
_VARINT = rb"[\x80-\xff]{0,7}[\x00-\x7f]"
# One client, one item, at clock 0: a string in the root text.
_FIRST_ITEM = b"\x00\x04\x01\x07content"
_match_first_update = re.compile(b"\x01\x01%s%s(%s)" % (_VARINT, _FIRST_ITEM, _VARINT)).match

# The parts of an item in a Yjs update.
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


def _fresh_client() -> int:
    return int.from_bytes(os.urandom(8)) >> (64 - _CLIENT_BITS)


def _text_of_first_update(update: bytes) -> str | None:
    """The text, if all that the update does is give a new block its first text."""
    # The last byte is the empty list of deletions, and must not be read as the text's length.
    match = _match_first_update(update, 0, len(update) - 1)
    if match and update[-1] == 0 and match[1] == varint(len(update) - match.end() - 1):
        try:
            return update[match.end() : -1].decode()
        except UnicodeDecodeError:
            return None
    return None


class Document:
    def __init__(self, updates: Sequence[bytes] = ()) -> None:
        from pycrdt import Doc, Text

        self._doc: Doc[Any] = Doc(client_id=_fresh_client())
        self._text: Text = self._doc.get(_ROOT_NAME, type=Text)
        self._applied: list[bytes] = []
        for update in updates:
            self.apply(update)

    def apply(self, update: bytes) -> bool:
        """False for an update that cannot be decoded, which outl skips too."""
        if not _is_safe_to_apply(update):
            return False
        try:
            self._doc.apply_update(update)
        except BaseException as error:
            # A panic in the Rust library arrives as a BaseException that cannot be imported.
            is_panic = type(error).__name__ == "PanicException"
            if not (is_panic or isinstance(error, ValueError | RuntimeError)):
                raise
            return False
        self._applied.append(update)
        return True

    @property
    def text(self) -> str:
        return str(self._text)

    @property
    def is_incomplete(self) -> bool:
        """Whether some update is still waiting for one that it builds on."""
        state = self._doc.get_state()
        have = _clocks(state)
        dependent = (update for update in self._applied if not _text_of_first_update(update))
        return any(_needs_more_than(update, state, have) for update in dependent)

    @property
    def clocks(self) -> dict[int, int]:
        """How much of each client's typing the document holds."""
        return _clocks(self._doc.get_state())

    def awaits(self, update: bytes) -> bool:
        """Whether this update builds on one that the document lacks."""
        return _is_safe_to_apply(update) and _needs_more_than(
            update, self._doc.get_state(), self.clocks
        )

    def replace(self, text: str) -> bytes:
        """The update that turns the present text into `text`."""
        before = self._doc.get_state()
        with self._doc.transaction():
            self._text.clear()
            if text:
                self._text.insert(0, text)
        return self._doc.get_update(before)


def _clocks(state: bytes) -> dict[int, int]:
    numbers = numbers_in(state)
    return dict(zip(numbers[1::2], numbers[2::2], strict=False))


def _needs_more_than(update: bytes, state: bytes, clocks: dict[int, int]) -> bool:
    from pycrdt import get_update

    # What the update holds beyond the state: any waiting items, then all that it deletes.
    rest = b"\0\0"
    with suppress(ValueError):
        rest = get_update(update, state)
    if rest[0] != 0:
        return True
    numbers = iter(numbers_in(rest[1:]))
    for _ in range(next(numbers)):
        client, ranges = next(numbers), next(numbers)
        ends = [next(numbers) + next(numbers) for _ in range(ranges)]
        if max(ends, default=0) > clocks.get(client, 0):
            return True
    return False


def merge_updates(updates: Sequence[bytes]) -> tuple[str, bool, bool]:
    """The text, whether it is incomplete, and whether an update could not be decoded."""
    if not updates:
        return "", False, False
    if len(updates) == 1 and (text := _text_of_first_update(updates[0])) is not None:
        return text, False, False
    document = Document()
    decoded = [document.apply(update) for update in updates]
    return document.text, document.is_incomplete, not all(decoded)


def read_text(updates: Sequence[bytes]) -> tuple[str, bool]:
    """The text, and whether it is incomplete."""
    return merge_updates(updates)[:2]


def write_text(earlier: Sequence[bytes], text: str) -> bytes:
    """The update that replaces the text. It needs every earlier update, or the texts would join."""
    if earlier or not text:
        return Document(earlier).replace(text)
    encoded = text.encode()
    header = b"\x01\x01" + varint(_fresh_client()) + _FIRST_ITEM
    return header + varint(len(encoded)) + encoded + b"\0"


def deletion_of(spans: Sequence[Span]) -> bytes:
    """An update that deletes these spans and inserts nothing."""
    by_client: dict[int, list[Span]] = {}
    for span in sorted(spans):
        by_client.setdefault(span.client, []).append(span)
    numbers = [0, len(by_client)]
    for client in sorted(by_client, reverse=True):
        numbers += [client, len(by_client[client])]
        for span in by_client[client]:
            numbers += [span.start, span.end - span.start]
    return b"".join(map(varint, numbers))


def _is_safe_to_apply(update: bytes) -> bool:
    """Whether the update is whole, and has only the kinds of item that a text holds.

    Other kinds can nest, and deep nesting crashes the whole process inside pycrdt.
    """
    reader = Reader(update)
    try:
        for _ in reader.items():
            items = reader.items()
            reader.number()  # The client.
            reader.number()  # Its clock.
            for _ in items:
                _skip_item(reader)
    except (LookupError, ValueError):
        return False
    return True


def _skip_length(reader: Reader) -> None:
    # pycrdt accepts an empty item, and afterwards cannot read the text.
    if not 0 < reader.number() < 1 << 31:
        raise ValueError("not a length")


def _skip_item(reader: Reader) -> None:
    info = reader.byte()
    if info in (_COLLECTED, _SKIPPED):
        _skip_length(reader)
        return
    for neighbour in (_HAS_LEFT, _HAS_RIGHT):
        if info & neighbour:
            reader.number()  # Its client.
            reader.number()  # Its clock.
    if not info & (_HAS_LEFT | _HAS_RIGHT):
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

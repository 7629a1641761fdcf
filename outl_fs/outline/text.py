"""A block's text: one Yjs document, which each Edit extends by a delta.

pycrdt takes longer to import than a whole `daily append` may. So the update that gives a new block
its first text is written here, and `whole_texts` reads the commonest. All else goes through pycrdt.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

from outl_fs.outline.updates import Parts, Span, encode_deletions, is_safe_to_apply, parts_of
from outl_fs.outline.varints import numbers_in, varint
from outl_fs.outline.whole_texts import FIRST_ITEM, first_text, last_text

_ROOT_NAME = "content"
_CLIENT_BITS = 53
CLIENT_MASK = (1 << _CLIENT_BITS) - 1
# Finding each place takes a pass over the text, so past this many it is replaced whole.
_MOST_SPLICES = 200
# Each update of ours types a tag and deletes it. Every later update repeats that deletion, which
# shows that it builds on this one. The tag's length tells a settlement from a person's edit.
_EDIT_TAG, SETTLEMENT_TAG = " ", "  "


class Splice(NamedTuple):
    """The text between two offsets, in UTF-8 bytes as pycrdt counts them, becomes `new`."""

    start: int
    end: int
    new: str


def _client_from(eight_bytes: bytes) -> int:
    return int.from_bytes(eight_bytes) >> (64 - _CLIENT_BITS)


def client_for(change: bytes) -> int:
    """The Yjs client under which every device writes this change."""
    return _client_from(hashlib.sha256(change).digest()[:8])


class Document:
    def __init__(self, updates: Sequence[bytes] = (), client: int | None = None) -> None:
        from pycrdt import Doc, Text

        self._doc: Doc[Any] = Doc(client_id=client or _client_from(os.urandom(8)))
        self._text: Text = self._doc.get(_ROOT_NAME, type=Text)
        self._applied: list[bytes] = []
        for update in updates:
            self.apply(update)

    def apply(self, update: bytes) -> bool:
        """False for an update that cannot be decoded, which outl skips too."""
        if not is_safe_to_apply(update):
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
        dependent = (update for update in self._applied if not first_text(update))
        return any(_needs_more_than(update, state, have) for update in dependent)

    @property
    def clocks(self) -> dict[int, int]:
        """How much of each client's typing the document holds."""
        return _clocks(self._doc.get_state())

    def awaits(self, update: bytes) -> bool:
        """Whether this update builds on one that the document lacks."""
        return is_safe_to_apply(update) and _needs_more_than(
            update, self._doc.get_state(), self.clocks
        )

    @property
    def state_key(self) -> bytes:
        """Equal for documents that hold the same typing and deletions, however those came."""
        deleted = self._parts_since(self._doc.get_state()).deleted
        return repr(sorted(self.clocks.items())).encode() + encode_deletions(deleted)

    @property
    def can_be_spliced(self) -> bool:
        """Whether an update of a few words would show all that its writer had seen."""
        text = self.text
        if len(self._text) != len(text.encode()) or self.is_incomplete:
            return False
        unnamed = self.clocks
        for span in self._parts_since(self._doc.get_state()).deleted:
            unnamed.pop(span.client, None)
        for update in self._applied:
            if unnamed and (parts := parts_of(update)):
                for neighbour in parts.neighbours:
                    unnamed.pop(neighbour.client, None)
        # A text that no update names yet is sure to be named only if it is all there is.
        return list(unnamed.values()) in ([], [len(text.encode("utf-16-le")) // 2])

    def change(self, splices: Sequence[Splice] | str, tag: str = _EDIT_TAG) -> bytes:
        """Apply splices, given in order, or a whole new text. Returns the update."""
        before = self._doc.get_state()
        with self._doc.transaction():
            if isinstance(splices, str):
                self._text.clear()
                splices = [Splice(0, 0, splices)]
            for start, end, new in reversed(splices):
                del self._text[start:end]
                if new:
                    self._text.insert(start, new)
            self._text.insert(0, tag)
            del self._text[0 : len(tag)]
        parts = self._parts_since(before)
        return parts.items + encode_deletions(parts.deleted)

    def _parts_since(self, state: bytes) -> Parts:
        parts = parts_of(self._doc.get_update(state))
        assert parts is not None
        return parts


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
    if (text := last_text(updates)) is not None:
        return text, False, False
    document = Document()
    decoded = [document.apply(update) for update in updates]
    return document.text, document.is_incomplete, not all(decoded)


def read_text(updates: Sequence[bytes]) -> tuple[str, bool]:
    """The text, and whether it is incomplete."""
    return merge_updates(updates)[:2]


def write_text(earlier: Sequence[bytes], text: str) -> bytes:
    """The update that gives this text. It needs every earlier update, or the texts would join.

    The same change to the same state gives the same bytes on any device, so it applies once. Only
    the words that changed are written, unless most did.
    """
    if text and not earlier:
        encoded = text.encode()
        header = b"\x01\x01" + varint(client_for(encoded)) + FIRST_ITEM
        return header + varint(len(encoded)) + encoded + b"\0"
    document = Document(earlier)
    change: Sequence[Splice] | str = text
    if document.can_be_spliced:
        change = _changed_words(document.text, text) or text
    return _write(earlier, document.state_key, change, _EDIT_TAG)


def write_settlement(earlier: Sequence[bytes], text: str | None) -> bytes:
    """An update that settles concurrent edits. With no text it only repeats earlier deletions."""
    change: Sequence[Splice] | str = [] if text is None else text
    return _write(earlier, Document(earlier).state_key, change, SETTLEMENT_TAG)


def _write(
    earlier: Sequence[bytes], state_key: bytes, change: Sequence[Splice] | str, tag: str
) -> bytes:
    # The splices are hashed, not their result: a client id must never stand for two updates.
    client = client_for(b"\xff" + state_key + json.dumps([change, tag]).encode())
    return Document(earlier, client).change(change, tag)


def _changed_words(old: str, new: str) -> list[Splice]:
    """Empty if too little stays for the new text to be an edit of the old."""
    from outl_fs.merge.edits import edits_between
    from outl_fs.merge.words import tokens_in

    tokens = tokens_in(old)
    offsets = [0, *accumulate(len(token.encode()) for token in tokens)]
    splices: list[Splice] = []
    kept, done = "", 0
    for edit in edits_between(tokens, tokens_in(new)):
        between = "".join(tokens[done : edit.start])
        splice = Splice(offsets[edit.start], offsets[edit.end], "".join(edit.new))
        if splices and not between.strip(" "):
            last = splices.pop()
            splice = Splice(last.start, splice.end, last.new + between + splice.new)
        splices.append(splice)
        kept += between
        done = edit.end
    kept += "".join(tokens[done:])
    kept_size, old_size, new_size = (len("".join(each.split())) for each in (kept, old, new))
    if kept_size * 2 <= min(old_size, new_size) or len(splices) > _MOST_SPLICES:
        return []
    return splices


def deletion_of(spans: Sequence[Span]) -> bytes:
    """An update that deletes these spans and inserts nothing."""
    return b"\0" + encode_deletions(spans)

"""Reading the commonest Yjs updates without pycrdt, which is slow to import and to set up.

Those are a block's first text, and the updates by which outl (Rust) replaces all of a text.
"""

import re
from collections.abc import Sequence

from outl_fs.outline.varints import numbers_in, varint

# After the client of an update that has one item: clock 0, and a string in the root text.
FIRST_ITEM = b"\x00\x04\x01\x07content"
# Likewise: clock 0, and a string to the right of the character that is named next.
_NEXT_ITEM = b"\x00\x84"
_NUMBER = rb"[\x80-\xff]{0,7}[\x00-\x7f]"
# Up to 53 bits in their shortest form, so that two clients are equal only if their bytes are.
_CLIENT = rb"[\x80-\xff]{0,6}[\x01-\x7f]|[\x80-\xff]{7}[\x01-\x0f]"
# After a client, in a list of deletions: one span, from clock 0. Its length follows.
_FROM_START = b"\x01\x00"

_match_first = re.compile(b"\x01\x01%s%s(%s)" % (_NUMBER, FIRST_ITEM, _NUMBER)).match
_match_client = re.compile(b"\x01\x01(%s)" % _CLIENT).match
_match_length = re.compile(rb"[\x80-\xff]{0,3}[\x01-\x7f]").match
_find_spans = re.compile(_NUMBER + _FROM_START + _NUMBER).findall


def first_text(update: bytes) -> str | None:
    """The text, if all that the update does is give a new block its first text."""
    # The last byte is the empty list of deletions, and must not be read as the text's length.
    end = len(update) - 1
    match = _match_first(update, 0, end)
    if match and update[end] == 0 and match[1] == varint(end - match.end()):
        try:
            return update[match.end() : end].decode()
        except UnicodeDecodeError:
            return None
    return None


def last_text(updates: Sequence[bytes]) -> str | None:
    """The last update's text, if each is by a new client and replaces all that came before."""
    if len(updates) == 1:
        return first_text(updates[0])
    text = None
    item = FIRST_ITEM
    typed: dict[bytes, bytes] = {}  # By client, the span that deletes all of its text.
    for update in updates:
        match = _match_client(update)
        if not match or match[1] in typed or not update.startswith(item, match.end()):
            return None
        client = match[1]
        text, deletions = _string_at(update, match.end() + len(item))
        if not text or not _deletes_exactly(deletions, list(typed.values())):
            return None
        length = len(text.encode("utf-16-le")) // 2
        typed[client] = client + _FROM_START + varint(length)
        item = _NEXT_ITEM + client + varint(length - 1)
    return text


def _string_at(update: bytes, start: int) -> tuple[str | None, bytes]:
    """A string that follows its length, and the bytes after it."""
    match = _match_length(update, start)
    if not match:
        return None, b""
    end = match.end() + numbers_in(match[0])[0]
    try:
        return update[match.end() : end].decode(), update[end:]
    except UnicodeDecodeError:
        return None, b""


def _deletes_exactly(deletions: bytes, spans: list[bytes]) -> bool:
    """Yjs lists the clients in any order."""
    count = varint(len(spans))
    listed = _find_spans(deletions, len(count))
    return deletions == count + b"".join(listed) and sorted(listed) == sorted(spans)

"""Vetting a Yjs update before pycrdt sees it: deep nesting there kills the whole process."""

from outl_fs.outline.varints import Reader

_COLLECTED, _DELETED, _SKIPPED = 0, 1, 10
_NAMED_PARENT = 1
# How many strings follow for binary data, text, an embed and a format. Other kinds can nest.
_STRINGS = {3: 1, 4: 1, 5: 1, 6: 2}
_HAS_LEFT, _HAS_RIGHT, _HAS_KEY, _KIND = 0x80, 0x40, 0x20, 0x1F


def is_flat(update: bytes) -> bool:
    """Whether its items are all there, and of kinds that a text holds."""
    reader = Reader(update)
    try:
        for _ in reader.items():
            items = reader.items()
            reader.number(), reader.number()  # The client and its clock.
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
    neighbours = bool(info & _HAS_LEFT) + bool(info & _HAS_RIGHT)
    for _ in range(2 * neighbours):
        reader.number()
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

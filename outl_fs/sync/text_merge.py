"""Merging two versions of a note: by line, then by word. There is no I/O here.

Where the two contradict each other there is no result, and the caller keeps both. A result has
every word that either side typed, and no markers.
"""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from rapidfuzz import fuzz, process
from rapidfuzz.distance import LCSseq, Levenshtein

from outl_fs.sync.content import extension, is_prose_name
from outl_fs.system.text import UNSPACED_LETTERS

Value = TypeVar("Value")

_ALSO_BY_LINE = ("rst", "tex", "taskpaper", "ledger")
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_TOKEN = re.compile(rf"[{UNSPACED_LETTERS}]|\n|[ \t\r]+|[^ \t\r\n{UNSPACED_LETTERS}]+")
_STAMP = re.compile(
    r"(?i)((?:date[ _-]?)?(?:updated|modified)(?:[ _-]at)?::? *)\d{4}-[\d:T. -]+Z?\s*"
)
_MOST_COMPARED_PAIRS = 400_000_000
_MOST_ALIGNED_PAIRS = 100_000
_ALIKE_PERCENT = 70


class _Contradiction(Exception):
    """The two sides cannot both be followed."""


class _Edit(NamedTuple):
    """The base's lines or words from `start` to `end` become `new`."""

    start: int
    end: int
    new: list[str]
    is_ours: bool = False


class _Note(NamedTuple):
    """A file taken apart, so that a change of encoding or line ends is no change of text."""

    text: str
    mark: bytes
    encoding: str
    line_end: str | None  # None if it has only one line.
    is_closed: bool | None  # Whether its last line has an end. None if it is empty.


def is_mergeable(name: str) -> bool:
    """Merging the lines of JSON, a canvas or a drawing could leave it unreadable."""
    is_lines = is_prose_name(name) or extension(name) in _ALSO_BY_LINE
    return is_lines and ".excalidraw" not in name


def merge(name: str, base: bytes | None, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sides' changes to `base`, or None. Where both inserted lines, ours come first.

    With no `base` nothing counts as deleted, and two wordings of a line contradict each other.
    """
    if ours == theirs or theirs == base:
        return ours
    if ours == base:
        return theirs
    if not is_mergeable(name):
        return None
    try:
        old, left, right = _take_apart([base or b"", ours, theirs])
        if base is None:
            lines = _without_base(_lines(left.text), _lines(right.text))
        else:
            lines = _merge_lines(_lines(old.text), _lines(left.text), _lines(right.text))
        text = "".join(lines)
        if _repeated_keys(text) - _repeated_keys(left.text) - _repeated_keys(right.text):
            return None
        return _put_together(text, old, left, right)
    except (_Contradiction, UnicodeError):
        return None


def _take_apart(contents: Sequence[bytes]) -> list[_Note]:
    notes = [_decode(content) for content in contents]
    is_legacy = {note.encoding == "latin-1" for note in notes if not note.text.isascii()}
    if len(is_legacy) > 1 or any("\0" in note.text for note in notes):
        raise _Contradiction
    return notes


def _decode(content: bytes) -> _Note:
    mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
    encoding = _MARKS.get(mark, "utf-8")
    try:
        text = content[len(mark) :].decode(encoding)
    except UnicodeDecodeError:
        if mark:
            raise
        # Whichever old encoding it is in, Latin-1 gives the same bytes back.
        encoding, text = "latin-1", content.decode("latin-1")
    line_end = None
    if "\n" in text:
        # Where the ends are mixed, each CR stays with its line.
        line_end = "\r\n" if text.count("\r\n") == text.count("\n") else "\n"
    elif "\r" in text:
        line_end = "\r"
    text = text.replace(line_end or "\n", "\n")
    is_closed = text.endswith("\n") if text else None
    if is_closed is False:
        text += "\n"
    return _Note(text, mark, encoding, line_end, is_closed)


def _put_together(text: str, base: _Note, ours: _Note, theirs: _Note) -> bytes:
    mark = _changed(base.mark, ours.mark, theirs.mark) or b""
    encoding = _MARKS.get(mark, "utf-8")
    if not mark and "latin-1" in (ours.encoding, theirs.encoding):
        encoding = "latin-1"
    if not _changed(base.is_closed, ours.is_closed, theirs.is_closed):
        text = text.removesuffix("\n")
    line_end = _changed(base.line_end, ours.line_end, theirs.line_end) or "\n"
    if line_end != "\n":
        text = text.replace("\r\n", "\n").replace("\n", line_end)
    return mark + text.encode(encoding)


def _changed(base: Value | None, ours: Value | None, theirs: Value | None) -> Value | None:
    """The value of the side that changed it."""
    if ours is None or (ours == base and theirs is not None):
        return theirs
    return ours


def _lines(text: str) -> list[str]:
    return [f"{line}\n" for line in text.split("\n")[:-1]]


def _repeated_keys(text: str) -> set[str]:
    """The keys that the front matter has twice, as when both sides gave one a value."""
    front = re.match(r"(?s)---\n(.*?\n)---\n", text)
    keys = Counter(re.findall(r"(?m)^(\w[^:\n]*):(?:\s|$)", front[1] if front else ""))
    return {key for key, count in keys.items() if count > 1}


def _edits(base: Sequence[str], side: Sequence[str]) -> list[_Edit]:
    # Numbered, since rapidfuzz would take two strings with one hash for the same.
    numbers: dict[str, int] = {}
    old, new = ([numbers.setdefault(each, len(numbers)) for each in one] for one in (base, side))
    if len(old) * len(new) <= _MOST_COMPARED_PAIRS:
        steps = LCSseq.opcodes(old, new)
    else:
        steps = Levenshtein.opcodes(old, new)  # Aligns less well, but in little memory.
    edits: list[_Edit] = []
    for step in steps:
        if step.tag != "equal":
            edit = _Edit(step.src_start, step.src_end, list(side[step.dest_start : step.dest_end]))
            if edits and edits[-1].end == edit.start:
                earlier = edits.pop()
                edit = _Edit(earlier.start, edit.end, earlier.new + edit.new)
            edits.append(edit)
    return edits


def _line_edits(base: Sequence[str], side: Sequence[str]) -> Iterator[_Edit]:
    """Lines that were added next to changed ones are told apart from those."""
    for edit in _edits(base, side):
        old, new = base[edit.start : edit.end], edit.new
        if not old or len(new) <= len(old) or len(old) * len(new) > _MOST_ALIGNED_PAIRS:
            yield edit
            continue
        scores = [
            sum(map(fuzz.ratio, old, new[offset:])) for offset in range(len(new) - len(old) + 1)
        ]
        first = scores.index(max(scores))
        last = first + len(old)
        if new[:first]:
            yield _Edit(edit.start, edit.start, new[:first])
        yield _Edit(edit.start, edit.end, new[first:last])
        if new[last:]:
            yield _Edit(edit.end, edit.end, new[last:])


def _combine(
    base: list[str],
    ours: Sequence[_Edit],
    theirs: Sequence[_Edit],
    collides: Callable[[int, int, _Edit], bool],
    settle: Callable[[list[str], list[str], list[str]], list[str]],
) -> list[str]:
    """Apply both sides' edits. `settle` gets each stretch of the base in which they collide."""
    edits = [*(edit._replace(is_ours=True) for edit in ours), *theirs]
    edits.sort(key=lambda edit: (edit.start, edit.end))
    merged, done, number = [], 0, 0
    while number < len(edits):
        start, end = edits[number].start, edits[number].end
        group = [edits[number]]
        number += 1
        while number < len(edits) and collides(start, end, edits[number]):
            group.append(edits[number])
            end = max(end, edits[number].end)
            number += 1
        old = base[start:end]
        left = _applied(base, start, end, [edit for edit in group if edit.is_ours])
        right = _applied(base, start, end, [edit for edit in group if not edit.is_ours])
        merged += base[done:start]
        if right in (old, left):
            merged += left
        elif left == old:
            merged += right
        else:
            merged += settle(old, left, right)
        done = end
    return merged + base[done:]


def _applied(base: list[str], start: int, end: int, edits: Sequence[_Edit]) -> list[str]:
    result = []
    for edit in edits:
        result += base[start : edit.start] + edit.new
        start = edit.end
    return result + base[start:end]


def _merge_lines(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    def collides(start: int, end: int, edit: _Edit) -> bool:
        return edit.start < end or start == edit.end

    left, right = list(_line_edits(base, ours)), list(_line_edits(base, theirs))
    return _combine(base, left, right, collides, _settle_lines)


def _settle_lines(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    if not base:
        return _both_insertions(ours, theirs)
    if len(base) == len(ours) == len(theirs) > 1:
        merged = []
        for old, left, right in zip(base, ours, theirs, strict=True):
            merged += _merge_lines([old], [left], [right])
        return merged
    stamps = [_STAMP.fullmatch("".join(side)) for side in (base, ours, theirs)]
    if all(stamps) and len({stamp[1] for stamp in stamps if stamp}) == 1:
        return max(ours, theirs)
    return _merge_words(*(_TOKEN.findall("".join(side)) for side in (base, ours, theirs)))


def _both_insertions(ours: list[str], theirs: list[str]) -> list[str]:
    """Each side's lines stay together. Those that both start or end with are there once."""
    edits = _edits(ours, theirs)
    if all(edit.start == edit.end for edit in edits):
        return theirs
    if not any(edit.new for edit in edits):
        return ours
    start, end = edits[0].start, edits[-1].end
    return ours[:end] + theirs[start:]


def _merge_words(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    def collides(start: int, end: int, edit: _Edit) -> bool:
        # With no unchanged word between them, two edits would make a phrase that nobody wrote.
        return not "".join(base[end : edit.start]).strip(" \t")

    def refuse(*sides: list[str]) -> list[str]:
        raise _Contradiction

    return _combine(base, _edits(base, ours), _edits(base, theirs), collides, refuse)


def _without_base(ours: list[str], theirs: list[str]) -> list[str]:
    merged, done = [], 0
    for edit in _edits(ours, theirs):
        own = ours[edit.start : edit.end]
        if len(own) * len(edit.new) > _MOST_COMPARED_PAIRS // 100:
            raise _Contradiction
        for line in filter(str.strip, edit.new):
            if process.extractOne(line, own, scorer=fuzz.ratio, score_cutoff=_ALIKE_PERCENT):
                raise _Contradiction
        merged += ours[done : edit.end] + edit.new
        done = edit.end
    return merged + ours[done:]

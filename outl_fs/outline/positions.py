"""Positions: strings of `a` to `z` that order siblings, with room to put others between.

Each position that we choose ends in letters derived from its node's id. So two devices that put
different nodes in one gap do not tie, and two that put the same node there agree.
"""

import re
import zlib
from collections.abc import Sequence

from outl_fs.outline.model import Node

_BEFORE_A, _AFTER_Z = 96, 123
_LONGEST_BETWEEN = 48
# Shorter, so that siblings which were shifted leave room for many more.
_LONGEST_SHIFTED = 32
_COUNTER_DIGITS = "bcdefghijklmnopqrstuvwxy"
_WIDEST_COUNTER = 6
_OWN_LETTERS = 5


def is_valid(position: str) -> bool:
    return re.fullmatch("[a-z]+", position) is not None


def between(left: str | None, right: str | None) -> str | None:
    """A short position between two that is no prefix of `right`. None if the gap is empty."""
    if left is None and right is None:
        return "a"
    lower, upper = left or "", right or ""
    chosen = ""
    for place in range(len(lower) + len(upper) + 1):
        low = ord(lower[place]) if place < len(lower) else _BEFORE_A
        high = ord(upper[place]) if place < len(upper) else _AFTER_Z
        if high > low + 1:
            chosen += chr((low + high) // 2)
            break
        chosen += chr(max(low, _BEFORE_A + 1))
        if ord(chosen[-1]) < high:
            upper = ""  # Whatever follows is below it.
    fits = (left is None or left < chosen) and (right is None or chosen < right)
    return chosen if fits and is_valid(chosen) else None


def after(last: str | None) -> str | None:
    """A position for appending. None if `last` is so malformed that nothing valid follows it.

    outl halves the gap, which adds a letter every five appends. From `zz` on we count instead,
    with one more digit for each further `z`, so a million siblings take ten letters.
    """
    if last is None or not last.startswith("zz") or not is_valid(last):
        return between(last, None)
    rest = last.lstrip("z")
    prefix = last.removesuffix(rest)
    width = min(len(prefix), _WIDEST_COUNTER)
    digits = rest[:width]
    if len(digits) < width:
        return prefix + digits.ljust(width, _COUNTER_DIGITS[0])
    for place in reversed(range(width)):
        if digits[place] < _COUNTER_DIGITS[-1]:
            raised = digits[:place] + chr(ord(digits[place]) + 1)
            return prefix + raised.ljust(width, _COUNTER_DIGITS[0])
    return prefix + "z"


def _own_letters(node_id: str) -> str:
    number, letters = zlib.crc32(node_id.encode()), ""
    for _ in range(_OWN_LETTERS):
        number, digit = divmod(number, len(_COUNTER_DIGITS))
        letters += _COUNTER_DIGITS[digit]
    return letters


def choose(
    node_id: str, left: str | None, right: str | None, longest: int = _LONGEST_BETWEEN
) -> str | None:
    """The node's position between two, or None if there is no room."""
    if right is None:
        start = after(left)
    else:
        start = between(left, right)
        if start is not None and len(start) > longest:
            return None
    return None if start is None else start + _own_letters(node_id)


def continue_run(node_id: str, first: str, left: str, right: str) -> str | None:
    """The node's position in a run of siblings that began at `first` and has reached `left`.

    Halving the gap for each would soon use it up, so the run counts upwards behind `first`.
    That also keeps it in one piece when another device fills the same gap.
    """
    if not left.startswith(first):
        return None
    ending = choose(node_id, left.removeprefix(first) or "a", None)
    if ending is None or first + ending >= right:
        return None
    return first + ending


def spread(left: str | None, right: str | None, ids: Sequence[str]) -> list[str] | None:
    """Ascending positions for these nodes between two, or None if they do not fit."""
    if not ids:
        return []
    if right is None:
        positions = []
        for node_id in ids:
            left = choose(node_id, left, None)
            if left is None:
                return None
            positions.append(left)
        return positions
    half = len(ids) // 2
    middle = choose(ids[half], left, right, _LONGEST_SHIFTED)
    if middle is None:
        return None
    lower = spread(left, middle, ids[:half])
    upper = spread(middle, right, ids[half + 1 :])
    if lower is None or upper is None:
        return None
    return [*lower, middle, *upper]


def make_room(node_id: str, siblings: Sequence[Node], index: int) -> tuple[str, dict[int, str]]:
    """The node's position before sibling `index`, and new ones for the siblings that must shift."""
    ids = [sibling.id for sibling in siblings]
    old = [sibling.position for sibling in siblings]
    start, shifted = index, 0
    while True:
        end = min(index + shifted, len(siblings))
        left = old[start - 1] if start else None
        right = old[end] if end < len(siblings) else None
        if positions := spread(left, right, [*ids[start:index], node_id, *ids[index:end]]):
            ours = positions.pop(index - start)
            moves = zip(range(start, end), positions, strict=True)
            return ours, {number: new for number, new in moves if new != old[number]}
        if right is None:
            start -= 1
        shifted = shifted * 2 + 1

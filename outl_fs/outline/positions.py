"""Positions: strings of `a` to `z` that order siblings, with room to put others between."""

import re
from collections.abc import Sequence

_BEFORE_A, _AFTER_Z = 96, 123
_LONGEST_BETWEEN = 48
_COUNTER_DIGITS = "bcdefghijklmnopqrstuvwxy"
_WIDEST_COUNTER = 6


def is_valid(position: str) -> bool:
    return re.fullmatch("[a-z]+", position) is not None


def between(left: str | None, right: str | None) -> str | None:
    """The position that outl would choose between two, or None if that falls outside the gap."""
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


def _spread(left: str | None, right: str | None, count: int) -> list[str] | None:
    """`count` ascending positions between two, or None if they do not fit."""
    if count == 0:
        return []
    if right is None:
        positions: list[str] = []
        while len(positions) < count and (left := after(left)):
            positions.append(left)
        return positions if len(positions) == count else None
    middle = between(left, right)
    if middle is None or len(middle) > _LONGEST_BETWEEN:
        return None
    lower = _spread(left, middle, count // 2)
    upper = _spread(middle, right, count - count // 2 - 1)
    if lower is None or upper is None:
        return None
    return [*lower, middle, *upper]


def make_room(siblings: Sequence[str], index: int) -> tuple[str, dict[int, str]]:
    """A position before sibling `index`, and new ones for the siblings that must shift for it."""
    start, shifted = index, 0
    while True:
        end = min(index + shifted, len(siblings))
        left = siblings[start - 1] if start else None
        right = siblings[end] if end < len(siblings) else None
        if positions := _spread(left, right, end - start + 1):
            ours = positions.pop(index - start)
            moves = zip(range(start, end), positions, strict=True)
            return ours, {number: new for number, new in moves if new != siblings[number]}
        if right is None:
            start -= 1
        shifted = shifted * 2 + 1

"""Recognising a line as an edit of another by its words alone, wherever it stands."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from outl_fs.merge.edits import is_within
from outl_fs.merge.words import words_in
from outl_fs.outline.match import LONGEST_COMPARED, SIMILAR_ABOVE

_TASK_MARKER = re.compile(r"(?:TODO|DOING|DONE|\[[ /xX]\]) ")
_MOST_COMPARED_PAIRS = 250_000
_LONG_LINE_WORDS = 6
_TYPO_ABOVE = 0.6


class Rewording(NamedTuple):
    likeness: float
    old: int
    new: int
    keeps_words: bool  # If not, one word was corrected or replaced.


def find_rewordings(old: Sequence[str], new: Mapping[int, str]) -> list[Rewording]:
    """The pairs in which the new text is an edit of the old, the closest first."""
    old_words = {number: _words(text) for number, text in enumerate(old)}
    new_words = {number: _words(text) for number, text in new.items()}
    found = []
    for before, after in _worth_comparing(old_words, new_words):
        was, now = old_words[before], new_words[after]
        keeps_words = _keeps_words(was, now)
        if keeps_words or _differs_in_one_word(was, now):
            texts = old[before][:LONGEST_COMPARED], new[after][:LONGEST_COMPARED]
            likeness = Levenshtein.normalized_similarity(*texts)
            if keeps_words or likeness > SIMILAR_ABOVE:
                found.append(Rewording(likeness, before, after, keeps_words))
    return sorted(found, key=lambda each: (-each.likeness, each.old, each.new))


def _words(text: str) -> list[str]:
    marker = _TASK_MARKER.match(text)
    return words_in(text[marker.end() if marker else 0 :].casefold())


def _worth_comparing(
    old: Mapping[int, list[str]], new: Mapping[int, list[str]]
) -> Iterator[tuple[int, int]]:
    """Every pair; or, if those are too many, each text with the next that has the same words."""
    if len(old) * len(new) <= _MOST_COMPARED_PAIRS:
        yield from ((before, after) for before in old if old[before] for after in new)
        return
    waiting = defaultdict(list)
    for before in reversed([*old]):
        waiting[tuple(old[before])].append(before)
    for after, words in new.items():
        if words and waiting[tuple(words)]:
            yield waiting[tuple(words)].pop(), after


def _keeps_words(old: list[str], new: list[str]) -> bool:
    if len(new) > 2 * len(old):
        return new[: len(old)] == old
    return len(new) >= len(old) and is_within(old, new)


def _differs_in_one_word(old: list[str], new: list[str]) -> bool:
    if len(old) != len(new):
        return False
    changed = [pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]]
    if len(changed) != 1:
        return False
    if len(old) >= _LONG_LINE_WORDS:
        return True
    [(was, now)] = changed
    is_alike = (
        sorted(was) == sorted(now) or Levenshtein.normalized_similarity(was, now) > _TYPO_ABOVE
    )
    return is_alike and (was + now).isalpha()

"""Recognising a line as an edit of another by its words alone, wherever it stands."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import islice, starmap
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from outl_fs.merge.edits import is_within
from outl_fs.merge.words import words_in
from outl_fs.outline.dialect import TASK_PREFIXES
from outl_fs.outline.match import LONGEST_COMPARED

_MOST_COMPARED_PAIRS = 250_000
_TELLING_WORDS = 4
_MOST_CORRECTED = 2
_TYPO_ABOVE = 0.6


class Kind(IntEnum):
    """How a new text relates to an old one, from the weakest sign of an edit to the strongest."""

    ALIKE = 1  # One word was replaced, or a task was opened again. Two entries can differ so too.
    CORRECTED = 2  # Only spellings differ.
    EXTENDED = 3  # A short text with more words.
    TELLING = 4  # It has all the words, and nobody would write them by chance.


class Rewording(NamedTuple):
    likeness: float
    old: int
    new: int
    kind: Kind


def find_rewordings(old: Sequence[str], new: Mapping[int, str]) -> list[Rewording]:
    """The pairs in which the new text may be an edit of the old, the closest first."""
    old_words = {number: _words(text) for number, text in enumerate(old)}
    new_words = {number: _words(text) for number, text in new.items()}
    found = []
    for before, after in _worth_comparing(old_words, new_words):
        kind = _kind_of(old_words[before], new_words[after])
        if kind is None:
            continue
        texts = old[before][:LONGEST_COMPARED], new[after][:LONGEST_COMPARED]
        if _is_done(texts[0]) and not _is_done(texts[1]):
            kind = Kind.ALIKE
        found.append(Rewording(Levenshtein.normalized_similarity(*texts), before, after, kind))
    return sorted(found, key=lambda each: (-each.likeness, each.old, each.new))


def _task_prefix(text: str) -> str:
    return next(filter(text.startswith, TASK_PREFIXES), "")


def _is_done(text: str) -> bool:
    return TASK_PREFIXES.get(_task_prefix(text)) == "DONE"


def _words(text: str) -> list[str]:
    return words_in(text.removeprefix(_task_prefix(text)).casefold())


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


def _kind_of(old: list[str], new: list[str]) -> Kind | None:
    if old == new:
        return Kind.TELLING
    if len(old) < len(new):
        is_kept = new[: len(old)] == old or (len(new) <= 2 * len(old) and is_within(old, new))
        if not is_kept:
            return None
        return Kind.TELLING if len(old) >= _TELLING_WORDS else Kind.EXTENDED
    if len(old) > len(new):
        return None
    changed = ((was, now) for was, now in zip(old, new, strict=True) if was != now)
    first_few = list(islice(changed, _MOST_CORRECTED + 1))
    if len(first_few) <= _MOST_CORRECTED and all(starmap(_is_misspelling, first_few)):
        return Kind.CORRECTED
    return Kind.ALIKE if len(first_few) == 1 and len(old) >= _TELLING_WORDS else None


def _is_misspelling(was: str, now: str) -> bool:
    if not (was + now).isalpha():
        return False
    return sorted(was) == sorted(now) or Levenshtein.normalized_similarity(was, now) > _TYPO_ABOVE

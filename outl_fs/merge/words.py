"""Merging edits within lines, and telling whether two lines are wordings of one."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel

from outl_fs.merge.edits import Edit, edits_between, is_within, numbered, stretches, undisputed
from outl_fs.system.text import UNSPACED_LETTERS

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_NUMERAL = "[\\d一二三四五六七八九十百千万两零\u3007]"
# These are edited whole or not at all, although they have spaces or unspaced letters inside.
_WHOLE = "|".join(
    [
        r"\[\[[^\[\]\n]+\]\]",
        r"\[[^\[\]\n]*\]\([^()\n]*\)",
        r"https?://[^ \t\r\n]+",
        rf"(?:\d\d?(?:st|nd|rd|th|\.)? (?:of )?)?{_MONTH},? (?=\d)",
        rf"{_NUMERAL}+[年月日号時时点分秒]?(?:,? (?=\d))?",
    ]
)
_TOKEN = re.compile(rf"(?:{_WHOLE}|[^ \t\r\n{UNSPACED_LETTERS}])+|[{UNSPACED_LETTERS}]|\n|[ \t\r]+")
_WEEKDAY = r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6}\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = rf"(?:(?:the )?{_DAY} (?:of )?{_MONTH}|{_MONTH} (?:the )?{_DAY}|\d{{1,4}}[-./]\d[-./\d]*)"
_RATE = r"(?:per|an?|every|each|once|twice|times|x|/|\d+)"
# The parts of each depend on one another, so that only one side may edit it.
_PHRASES = [
    re.compile(rf"\d[^\s\d]{{0,8}}(?<![.,:;)]) +\S+(?: +{_RATE}(?!\S))*(?: +\S+)?"),  # 10 mg daily
    re.compile(rf"\d[{UNSPACED_LETTERS}]{{1,4}}"),
    re.compile(rf"(?i)(?:{_WEEKDAY},? +)?{_DATE}(?:,? \d{{4}})?(?:,? +\(?{_WEEKDAY})?"),
    re.compile(r"\b[^\W\d]+, +\d\d?\.? +\S+"),  # Montag, 3. März
]
_TIME = re.compile(r"(?i)[\s*+\[(-]*(\d\d?:\d\d(?: ?[ap]m\b)?)")
_WORD = re.compile(rf"[{UNSPACED_LETTERS}]|(?:[^\W_{UNSPACED_LETTERS}]+|[\udc80-\udcff])+")
_BULLET = re.compile(r"(?m)^[ \t]*(?:[-*+]|\d+[.)])[ \t]+(?:\[.\](?=\s))?")
_LABEL = re.compile(r"[\s*+-]*([^\W\d][\w -]{0,30})::?\**\s")
_WORD_BREAK = re.compile(rf"\s|[.,;:!?]+(?:\s|$)|[{UNSPACED_LETTERS}\u3001\u3002\uff0c]")
_DECISIVE = re.compile(
    r"\d.*|(?:mon|tues|wednes|thurs|fri|satur|sun|to|yester)day|tomorrow|yes|no|not|never|always"
    r"|january|february|march|april|may|june|july|august|(?:septem|octo|novem|decem)ber"
    rf"|true|false|todo|doing|done|now|later|[ap]m|{_NUMERAL}"
)
_LONG_LINE_WORDS = 5
_SAME_LINE_PERCENT = 55
_TYPO_PERCENT = 75
_MOST_COMPARED_LINES = 40_000


def words_in(text: str) -> list[str]:
    return _WORD.findall(text)


def tokens_in(text: str) -> list[str]:
    """The pieces that are edited whole, such as words, links and spaces. They add up to it."""
    return _TOKEN.findall(text)


def word_counts(lines: Iterable[str]) -> Counter[str]:
    return Counter(words_in("".join(lines)))


def has_words(line: str) -> bool:
    return _WORD.search(line) is not None


def merge_words(base: str, ours: str, theirs: str) -> str | None:
    """Both sides' edits, or None if they touch the same or neighbouring words, or one phrase."""
    old, left, right = (_TOKEN.findall(text) for text in (base, ours, theirs))
    offsets = [0, *accumulate(map(len, old))]
    phrases = [found.span() for pattern in _PHRASES for found in pattern.finditer(base)]

    def collides(start: int, end: int, edit: Edit) -> bool:
        # With no unchanged word between them, two edits would make a phrase that nobody wrote.
        if not "".join(old[end : edit.start]).strip(" \t"):
            return True
        return any(low <= offsets[end] and offsets[edit.start] <= high for low, high in phrases)

    merged, done = [], 0
    for stretch in stretches(old, edits_between(old, left), edits_between(old, right), collides):
        new = undisputed(old[stretch.start : stretch.end], stretch.ours, stretch.theirs)
        if new is None:
            return None
        merged += old[done : stretch.start] + new
        done = stretch.end
    return "".join(merged + old[done:])


def edit_likeness(old: str, new: str) -> float:
    """In percent, how much `new` looks like an edit of the line `old`. 0 if it does not."""
    if percent := fuzz.ratio(old, new, score_cutoff=_SAME_LINE_PERCENT):
        return percent
    return _SAME_LINE_PERCENT if continues(old, new) else 0


def rewords_any(old: list[str], new: list[str]) -> bool:
    """Whether one of the `new` lines may be an edit of one of the `old`."""
    if len(old) * len(new) > _MOST_COMPARED_LINES:
        return True  # Too many to rule it out.
    before, after = ([set(_plain_words(line)) for line in lines] for lines in (old, new))
    return any(
        len(was & now) * 2 >= len(was)
        or (was & now and edit_likeness(line, other))
        or fuzz.ratio(line, other) >= _TYPO_PERCENT
        for line, was in zip(old, before, strict=True)
        if was
        for other, now in zip(new, after, strict=True)
        if now
    )


def includes_edits(base: str, earlier: str, later: str) -> bool:
    """Whether `later` made all the edits of `earlier`, which typed something, and went on."""
    old, middle, new = numbered(
        *(
            [token for token in _TOKEN.findall(text) if token.strip()]
            for text in (base, earlier, later)
        )
    )
    first, second = Indel.distance(old, middle), Indel.distance(middle, new)
    has_typed = first > len(old) - len(middle)
    return has_typed and second > 0 and first + second == Indel.distance(old, new)


def continues(short: str, long: str) -> bool:
    """Whether `long` is the line `short` with more words after it."""
    start = short.rstrip()
    if not start or not long.startswith(start) or len(long) <= len(short):
        return False
    return _WORD_BREAK.match(long, len(start)) is not None


def is_labelled(line: str) -> bool:
    return _LABEL.match(line) is not None


def start_with_different_times(one: str, other: str) -> bool:
    """Whether two lines are entries of a log, each with its own time of day."""
    first, second = _TIME.match(one), _TIME.match(other)
    return first is not None and second is not None and first[1] != second[1]


def are_rivals(one: str, other: str) -> bool:
    """Whether two lines read as wordings of one line, rather than as two additions."""
    labels = [_LABEL.match(line) for line in (one, other)]
    if labels[0] and labels[1] and labels[0][1] == labels[1][1]:
        return True
    short, long = sorted((_plain_words(one), _plain_words(other)), key=len)
    if not short:
        return False
    if short == long or (is_within(short, long) and len(short) * 2 >= len(long)):
        return True
    if share_most_words(one, other):
        return True
    edits = edits_between(short, long)
    removed = [word for edit in edits for word in short[edit.start : edit.end]]
    added = [word for edit in edits for word in edit.new]
    if len(removed) < len(short) and all(map(_DECISIVE.fullmatch, removed + added)):
        return True
    before, after = " ".join(removed), " ".join(added)
    is_typo = min(len(before), len(after)) > 2 and (
        fuzz.ratio(before, after) >= _TYPO_PERCENT or sorted(before) == sorted(after)
    )
    is_cut_short = len(removed) < len(short) and len(before) > 1 and after.startswith(before)
    return is_typo or is_cut_short


def share_most_words(one: str, other: str) -> bool:
    """Whether two texts have too many words in common to have been written apart."""
    left, right = numbered(_plain_words(one), _plain_words(other))
    common = (len(left) + len(right) - Indel.distance(left, right)) // 2
    return common >= _LONG_LINE_WORDS and common >= 0.6 * min(len(left), len(right))


def share_half_their_words(one: str, other: str) -> bool:
    left, right = set(_plain_words(one)), set(_plain_words(other))
    return len(left & right) * 2 >= max(len(left), len(right), 1)


def _plain_words(text: str) -> list[str]:
    return words_in(_BULLET.sub("", text).lower())

"""Telling conflict copies, unfinished transfers and placeholders from ordinary names."""

import functools
import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from outl_fs.sync.placeholders import STAND_INS
from outl_fs.sync.provider_model import Pattern, Provider
from outl_fs.sync.providers import MONTHS, PROVIDERS, THIS_HOST, UNATTRIBUTED
from outl_fs.system import ulid
from outl_fs.system.text import folded

NameKind = Literal["conflict", "ambiguous", "temp", "placeholder"]

_EXTENSION = r"(?P<extension>(?:\.tar)?\.[^.]*)?\Z"
_LOG_CLUE = f"ops-{ulid.PATTERN}"


class WeakName(NamedTuple):
    """What is needed to tell whether a name that people also choose is that of a copy."""

    beside: str  # The file that it would be a copy of, even if the name is ambiguous.
    made_by: tuple[str, ...]  # The providers that make such names.
    is_everyday: bool


class Recognised(NamedTuple):
    kind: NameKind
    provider: str | None = None
    original: str | None = None
    is_probable: bool = False  # Only a weak pattern fits.
    date: str | None = None  # YYYY-MM-DD, if the name has one.
    sibling: str | None = None  # The original as this directory spells it, if it is here.
    device: str | None = None  # The device or person in the name. See `Provider.names_winner`.
    weak: WeakName | None = None  # For each probable or ambiguous copy.


class _Rule:
    def __init__(self, kind: NameKind, provider: str | None, pattern: Pattern, host: str) -> None:
        self.kind = kind
        self.provider = provider
        self.pattern = pattern
        host = f"(?i:{re.escape(host)})" if host else "(?!)"
        self.clue = pattern.clue.replace(THIS_HOST, host)
        self._source = pattern.regex.replace(THIS_HOST, host)

    @functools.cached_property
    def regex(self) -> re.Pattern[str]:
        if self.kind == "conflict":
            return re.compile(self._source + _EXTENSION, re.DOTALL)
        return re.compile(self._source, re.DOTALL)

    def tags_in(self, name: str) -> list[re.Match[str]]:
        """Where the tag could begin, rightmost first."""
        tags, start = [], 0
        while tag := self.regex.search(name, start):
            if _without(tag) not in ("", ".", ".."):
                tags.append(tag)
            start = tag.start() + 1
        tags.reverse()
        return tags if self.pattern.runs_into_stem else tags[:1]


def _any_of(clues: list[str]) -> re.Pattern[str]:
    """Clues that start with one character share a branch, since `re` tries each branch in turn."""
    rests: dict[str, list[str]] = {}
    for clue in clues:
        length = 2 if clue.startswith("\\") else 1
        rests.setdefault(clue[:length], []).append(clue[length:])
    return re.compile("|".join(f"{first}(?:{'|'.join(rests[first])})" for first in rests))


class _Rules:
    def __init__(self, host: str) -> None:
        self._by_clue: dict[str, list[_Rule]] = {}
        for provider in (*PROVIDERS.values(), UNATTRIBUTED):
            groups: dict[NameKind, tuple[Pattern, ...]] = {
                "placeholder": _placeholders_of(provider),
                "temp": provider.temporaries,
                "conflict": provider.conflicts,
            }
            for kind, patterns in groups.items():
                for pattern in patterns:
                    rule = _Rule(kind, provider.id or None, pattern, host)
                    self._by_clue.setdefault(rule.clue, []).append(rule)
        self.any_clue = _any_of([*self._by_clue, _LOG_CLUE])

    @functools.cached_property
    def _clues(self) -> list[tuple[re.Pattern[str], list[_Rule]]]:
        return [(re.compile(clue), rules) for clue, rules in self._by_clue.items()]

    def suggested_by(self, name: str) -> list[_Rule]:
        return [rule for clue, rules in self._clues if clue.search(name) for rule in rules]


_rules_for = functools.cache(_Rules)


class _Directory:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self.not_downloaded: set[str] = set()

    @functools.cached_property
    def _exact(self) -> frozenset[str]:
        return frozenset(self._names)

    @functools.cached_property
    def _by_folded(self) -> dict[str, str]:
        spellings: dict[str, str] = {}
        for name in self._names:
            key = folded(name)
            # The least, so that the answer does not depend on the order of the listing.
            if spellings.setdefault(key, name) > name:
                spellings[key] = name
        return spellings

    def spelling_of(self, name: str) -> str | None:
        return name if name in self._exact else self._by_folded.get(folded(name))

    def has(self, name: str) -> bool:
        return self.spelling_of(name) is not None or folded(name) in self.not_downloaded


def classify_directory(names: Sequence[str], host: str | None = None) -> dict[str, Recognised]:
    """The names of one directory that are not ordinary. `host` defaults to this machine's name."""
    rules = _rules_for(_host_name() if host is None else host)
    suspects = list(filter(rules.any_clue.search, names))
    if not suspects:
        return {}
    directory = _Directory(names)
    found: dict[str, Recognised] = {}
    rest = []
    # Placeholders come first, because each can be the original of a copy.
    for name in suspects:
        suggested = rules.suggested_by(name)
        if stand_in := _as_stand_in(name, suggested, directory):
            found[name] = stand_in
            if stand_in.kind == "placeholder" and stand_in.original:
                directory.not_downloaded.add(folded(stand_in.original))
        else:
            rest.append((name, [rule for rule in suggested if rule.kind == "conflict"]))
    for name, suggested in rest:
        if copy := _as_copy(name, suggested, directory):
            found[name] = copy
    return found


@functools.cache
def _host_name() -> str:
    if sys.platform == "win32":
        return os.environ.get("COMPUTERNAME", "")
    return os.uname().nodename.partition(".")[0]


def _as_stand_in(name: str, rules: list[_Rule], directory: _Directory) -> Recognised | None:
    for rule in rules:
        if rule.kind != "conflict" and (match := rule.regex.fullmatch(name)):
            groups = match.groupdict("")
            original = groups.get("stem", "") + groups.get("extension", "")
            return _recognised(rule, match, original or None, directory)
    return None


def _as_copy(name: str, rules: list[_Rule], directory: _Directory) -> Recognised | None:
    if name.startswith("._"):
        return None  # macOS keeps a file's attributes under its name with this in front.
    readings = list(_readings(name, rules, directory))
    if strong := [(rule, tag) for rule, tag in readings if not rule.pattern.is_weak]:
        rule, tag = max(strong, key=lambda reading: reading[1].start())
        return _recognised(rule, tag, _without(tag), directory)
    if name.startswith("ops-") and (log := re.fullmatch(rf"(?s)({_LOG_CLUE}).+\.jsonl", name)):
        # Nobody names a log by hand, so any suffix is certain.
        original = f"{log[1]}.jsonl"
        provider = next(
            (rule.provider for rule, tag in readings if _without(tag) == original), None
        )
        return Recognised("conflict", provider, original, sibling=directory.spelling_of(original))
    for rule, tag in readings:
        first = rule.pattern.first_number
        if (first is not None and int(tag["number"]) < first) or not directory.has(_without(tag)):
            continue
        beside = directory.spelling_of(_without(tag)) or _without(tag)
        made_by = (rule.provider,) if rule.provider else rule.pattern.made_by
        weak = WeakName(beside, made_by, rule.pattern.is_everyday)
        if first is not None and not _is_next_in_line(tag, first, directory):
            return Recognised("ambiguous", is_probable=True, weak=weak)
        return _recognised(rule, tag, _without(tag), directory)._replace(weak=weak)
    return None


def _readings(
    name: str, rules: list[_Rule], directory: _Directory
) -> Iterator[tuple[_Rule, re.Match[str]]]:
    for rule in rules:
        if tags := rule.tags_in(name):
            fitting = (tag for tag in tags if len(tags) == 1 or directory.has(_without(tag)))
            yield rule, next(fitting, tags[0])


def _is_next_in_line(tag: re.Match[str], first: int, directory: _Directory) -> bool:
    """Whether the number fits a tool's series of copies, which starts at `first` with no gap."""
    start, end = tag.span("number")

    def has_number(number: int) -> bool:
        return directory.has(f"{tag.string[:start]}{number}{tag.string[end:]}")

    number = int(tag["number"])
    return not any(map(has_number, range(1, first))) and (number == first or has_number(number - 1))


def _without(tag: re.Match[str]) -> str:
    """The name with its conflict tag taken out: that of the original."""
    return tag.string[: tag.start()] + (tag["extension"] or "")


def _recognised(
    rule: _Rule, match: re.Match[str], original: str | None, directory: _Directory
) -> Recognised:
    groups, date = match.groupdict(), None
    if month := groups.get("month"):
        number = MONTHS.index(month) + 1 if month in MONTHS else int(month)
        date = f"{groups['year']}-{number:02}-{groups['day']}"
    sibling = directory.spelling_of(original) if original else None
    device = groups.get("device")
    if rule.pattern.runs_into_stem and sibling is None:
        device = None  # Nothing shows where it begins.
    is_probable = rule.pattern.is_weak
    return Recognised(rule.kind, rule.provider, original, is_probable, date, sibling, device)


def _placeholders_of(provider: Provider) -> tuple[Pattern, ...]:
    return tuple(
        Pattern(re.escape(after), f"{re.escape(before)}(?P<stem>.+){re.escape(after)}")
        for owner, before, after in STAND_INS
        if owner == provider.id
    )

"""The rules that outl's apps take in a `remind::` property."""

import re
from datetime import date
from typing import NamedTuple

KEY = "remind"
_MOST_REPEATS = 10
_EXAMPLE_TIME = "9am"
# What each keyword takes. outl reads the clauses in any order, and the last of a kind counts.
_CLAUSES = {
    "every": "an interval from 1 to 999, such as 30min, 2h or 1d",
    "until": "DONE, a time, or a date such as 2026-12-20",
    "max": "a number from 1 to 999",
}


class RuleProblem(NamedTuple):
    reason: str
    still_fires: bool  # outl uses the rule without the faulty part.
    corrected: str  # A sound rule, with all that could be kept of this one.


def rule_problem(rule: str) -> RuleProblem | None:
    """The first fault that outl finds in a rule, or None if it is sound."""
    words = rule.lower().split()
    faults = []
    if not words or words[0] in _CLAUSES:
        faults.append("it does not start with a time")
        words.insert(0, _EXAMPLE_TIME)
    elif words[0] != "now" and _time(words[0]) is None:
        faults.append("its first word is no time, such as now, 9am, 4:15pm or 16:15")
        words[0] = _EXAMPLE_TIME
    start, *rest = words

    clauses: dict[str, str] = {}
    ignored = []
    while rest:
        keyword = rest.pop(0)
        if keyword not in _CLAUSES:
            faults.append("only every, until and max may follow the time")
            continue
        value = rest.pop(0) if rest else ""
        if not _fits(keyword, value):
            faults.append(f"{keyword} takes {_CLAUSES[keyword]}")
            continue
        if keyword == "max" and (_number(value) or 0) > _MOST_REPEATS:
            ignored.append(f"max is at most {_MOST_REPEATS}")
            value = str(_MOST_REPEATS)
        clauses[keyword] = value

    first, last = _time(start), _time(clauses.get("until", ""))
    if first and last and last <= first:
        ignored.append("until is not after the first time")
        del clauses["until"]
    if not faults and not ignored:
        return None
    kept = [f"{keyword} {clauses[keyword]}" for keyword in _CLAUSES if keyword in clauses]
    return RuleProblem([*faults, *ignored][0], not faults, " ".join([start, *kept]))


def _fits(keyword: str, value: str) -> bool:
    if keyword == "every":
        interval = re.fullmatch(r"([0-9]+)(min|m|h|d)", value)
        return bool(interval and _number(interval[1]))
    if keyword == "until":
        return value == "done" or _time(value) is not None or _is_date(value)
    return bool(_number(value))


def _number(word: str) -> int | None:
    """From 0 to 999. Rust reads a plus sign and any leading zeros."""
    match = re.fullmatch(r"\+?0*([0-9]{1,3})", word)
    return int(match[1]) if match else None


def _time(word: str) -> tuple[int, int] | None:
    """The hour and minute. Without am or pm, the minute is required."""
    half = word[-2:] if word.endswith(("am", "pm")) else ""
    hours, colon, minutes = word.removesuffix(half).partition(":")
    if half and not colon:
        minutes = "0"
    hour, minute = _number(hours), _number(minutes)
    if hour is None or minute is None or minute > 59:
        return None
    if not half:
        return (hour, minute) if hour < 24 else None
    if not 1 <= hour <= 12:
        return None
    return hour % 12 + (12 if half == "pm" else 0), minute


def _is_date(word: str) -> bool:
    match = re.fullmatch(r"([0-9]{1,4})-([0-9]{1,2})-([0-9]{1,2})", word)
    if match is None:
        return False
    try:
        date(*map(int, match.groups()))
    except ValueError:
        return False
    return True

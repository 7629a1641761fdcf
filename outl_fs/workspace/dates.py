"""Parsing the ways to name a day or a time. Month names are English in every locale."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from outl_fs.errors import OutlError

_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_YEAR, _MONTH, _DAY = "(?P<year>[0-9]{4})", "(?P<month>[0-9]{1,2})", "(?P<day>[0-9]{1,2})"
_MONTH_NAME, _ORDINAL = "(?P<month>[a-z]+)", f"{_DAY}(?:st|nd|rd|th)?"
_FORMS = (
    f"{_YEAR}-{_MONTH}-{_DAY}",
    f"{_YEAR}/{_MONTH}/{_DAY}",
    f"{_DAY}/{_MONTH}/{_YEAR}",
    f"{_MONTH_NAME} {_ORDINAL},? {_YEAR}",
    f"{_ORDINAL} {_MONTH_NAME},? {_YEAR}",
)
_HINT = (
    "Use today, yesterday, tomorrow, 2026-04-22, 2026/04/22, 22/04/2026 (day first), "
    "`April 22nd, 2026` or `22 April 2026`."
)
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400}
_AGO = r"([0-9]{1,9}(?:\.[0-9]+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?)"
_DAY_AND_TIME = (
    r"(?:(?P<day>.+?)(?:,? |t))??(?P<hour>[0-9]{1,2})(?P<rest>:[0-9]{2}(?P<seconds>:[0-9]{2})?)"
    r"(?P<fraction>\.[0-9]+)? ?(?P<zone>z|[+-][0-9]{2}(?::?[0-9]{2})?)?"
)
_TIME_HINT = "Use 30m, 2h, 3d, 1w, yesterday, 14:30, 2026-04-22 or '2026-04-22 14:30'."


class Period(NamedTuple):
    """The whole day, minute or second that was named, in seconds since 1970."""

    start: float
    end: float


def parse_period(text: str, now: float) -> Period:
    """A time in the past. It is local, unless it ends in Z or an offset."""
    try:
        period = _period(" ".join(text.lower().split()), now)
    except (OutlError, ValueError, OverflowError, OSError) as error:
        raise OutlError("INVALID_DATE", f"`{text}` is no known time", _TIME_HINT) from error
    if period.start > now:
        raise OutlError("INVALID_DATE", f"`{text}` is in the future", _TIME_HINT)
    return Period(max(period.start, 0), max(period.end, 0))


def _period(words: str, now: float) -> Period:
    if words == "now":
        # A command records what has changed before it answers, and that counts too.
        return Period(now, now + 3600)
    if match := re.fullmatch(f"{_AGO}(?: ago)?", words):
        [unit] = [seconds for name, seconds in _UNITS.items() if name[0] == match[2][0]]
        moment = now - float(match[1]) * unit
        return Period(moment, moment)
    today = date.fromtimestamp(now)
    if match := re.fullmatch(_DAY_AND_TIME, words):
        day = parse_date(match["day"] or "today", today)
        clock = f"{match['hour']:0>2}{match['rest']}{match['fraction'] or ''}{match['zone'] or ''}"
        start = datetime.combine(day, time.fromisoformat(clock.upper())).timestamp()
        if match["fraction"]:
            return Period(start, start)
        return Period(start, start + (1 if match["seconds"] else 60) - 1e-6)
    day = parse_date(words, today)
    first, last = datetime.combine(day, time.min), datetime.combine(day, time.max)
    return Period(first.timestamp(), last.timestamp())


def parse_date(text: str, today: date) -> date:
    words = " ".join(text.lower().split())
    if words in _DAYS_FROM_TODAY:
        return today + timedelta(days=_DAYS_FROM_TODAY[words])
    for form in _FORMS:
        if match := re.fullmatch(form, words):
            try:
                return date(int(match["year"]), _month_number(match["month"]), int(match["day"]))
            except ValueError as error:
                raise OutlError("INVALID_DATE", f"`{text}` is no date: {error}", _HINT) from error
    raise OutlError("INVALID_DATE", f"`{text}` is in no known form of date", _HINT)


def _month_number(month: str) -> int:
    for number, name in enumerate(_MONTHS, 1):
        if month in (name, name[:3]):
            return number
    if not month.isdigit():
        raise ValueError(f"no month is called {month}")
    return int(month)

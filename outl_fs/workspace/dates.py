"""Parsing the ways to name a day. Month names are English in every locale."""

import re
from datetime import date, timedelta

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

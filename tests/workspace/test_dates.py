"""The forms that a DATE may take."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from outl_fs.errors import OutlError
from outl_fs.workspace.dates import parse_date

TODAY = date(2024, 3, 1)


@pytest.mark.parametrize(
    "text",
    [
        "2026-04-22",
        "2026/04/22",
        "22/04/2026",
        "22/4/2026",
        "April 22nd, 2026",
        "apr 22 2026",
        "22 April 2026",
        " 22nd  APR 2026\r\n",
    ],
)
def test_every_form_names_the_same_day(text):
    assert parse_date(text, TODAY) == date(2026, 4, 22)


def test_relative_days_cross_a_leap_day():
    days = [parse_date(word, TODAY) for word in ("yesterday", "Today", "tomorrow")]
    assert days == [date(2024, 2, 29), TODAY, date(2024, 3, 2)]


@given(st.dates())
def test_the_day_comes_first_unless_the_year_does(day):
    assert parse_date(day.isoformat(), TODAY) == day
    assert parse_date(f"{day.day}/{day.month}/{day.year:04}", TODAY) == day


@pytest.mark.parametrize(
    "text",
    ["", "soon", "2026-02-29", "04/22/2026", "22 avril 2026", "22/04/26", "0000-01-01", "20260422"],
)
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(OutlError, match="22 April 2026") as caught:
        parse_date(text, TODAY)
    assert caught.value.code == "INVALID_DATE"

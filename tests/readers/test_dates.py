from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_files import utc

from indexer.text.dates import find_time, parse_time


@pytest.mark.parametrize(
    "value",
    [
        "2026-04-18T15:40:00Z",
        "2026-04-18T15:40Z",
        " 2026-04-18 15:40 ",
        "2026-04-18 15:40 UTC",
        "2026-04-18t15:40:00z",
        "2026-04-18T15:40:00.000000000+00:00",
        "2026-04-18T17:40:00+02:00[Europe/Oslo]",
        "2026-04-18T17:40[Europe/Oslo]",
        "2026-04-18 11:40 EDT",
        "Sat, 18 Apr 2026 15:40:00 GMT",
        "Sat Apr 18 2026 17:40:00 GMT+0200 (Central European Summer Time)",
        "April 18th, 2026 at 3:40 pm",
        "18/04/2026 15:40",
        "4/18/26 15:40",
        "18.04.2026 15:40",
        "2026/04/18 15:40",
        "2026年4月18日 15:40",
        "20260418154000",
        1776526800,
        "1776526800000",
        1776526800e6,
    ],
)
def test_spellings_of_one_time(value):
    assert parse_time(value) == (utc(2026, 4, 18, 15, 40), False)


@pytest.mark.parametrize("value", ["18 April 2026", "2026-4-18", 20260418, date(2026, 4, 18)])
def test_a_day_starts_at_midnight_utc(value):
    assert parse_time(value) == (utc(2026, 4, 18), False)


@pytest.mark.parametrize(
    ("value", "month", "day", "ambiguous"),
    [
        ("04/05/2026", 4, 5, True),
        ("04.05.2026", 5, 4, True),
        ("05/05/2026", 5, 5, False),
        ("2026/04/05", 4, 5, False),
    ],
)
def test_day_and_month_that_could_be_swapped(value, month, day, ambiguous):
    assert parse_time(value) == (utc(2026, month, day), ambiguous)


@pytest.mark.parametrize(
    "value",
    [None, True, [], "", "soon", "15:40", "18 April", "Monday", 7, 2026, "2026-02-30", float("inf"), 10**400],
)
def test_what_is_not_a_time(value):
    assert parse_time(value) is None


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2026-04-18_15-40_topic.md", utc(2026, 4, 18, 15, 40)),
        ("2026-04-18_1540_topic.md", utc(2026, 4, 18, 15, 40)),
        ("2026-04-18_03_topic.md", utc(2026, 4, 18)),
        ("20260418-topic.md", utc(2026, 4, 18)),
        ("log/2026/04/18.md", utc(2026, 4, 18)),
        ("2026-04-18_12345678.md", utc(2026, 4, 18)),
        ("build-120260418.md", None),
        ("2026-13-01.md", None),
    ],
)
def test_dates_within_names(text, time):
    assert find_time(text) == time


@given(st.datetimes(timezones=st.just(UTC)))
def test_iso_round_trip(time):
    assert parse_time(time.isoformat()) == (time, False)


@given(
    st.dates(date(1900, 1, 1), date(2200, 1, 1)),
    st.sampled_from(["%d %B %Y", "%b %d, %Y", "%d.%m.%Y", "%m/%d/%Y"]),
)
def test_spelled_round_trip(day, spelling):
    assert parse_time(day.strftime(spelling)).time.date() == day


@given(st.text() | st.text("0123456789-/.:+TZ []()UTCapm", max_size=40) | st.integers() | st.floats())
def test_anything_gives_a_utc_time_or_none(value):
    parsed = parse_time(value)
    assert parsed is None or (isinstance(parsed.time, datetime) and parsed.time.tzinfo is UTC)

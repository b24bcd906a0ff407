"""Finds the periods of time that an English question names."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

DAY = timedelta(days=1)


class Period(NamedTuple):
    start: datetime
    end: datetime


_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_AMOUNTS = {"a": 1, "an": 1, "a couple of": 2, "couple of": 2, "a few": 3, "few": 3} | {
    word: value for value, word in enumerate(_NUMBERS, 1)
}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_CUES = frozenset(
    {*_MONTHS, *(name[:3] for name in _MONTHS), *_WEEKDAYS, *_SEASON_STARTS}
    | {"sept", "ago", "past", "last", "week", "weekend", "month", "year", "yesterday", "today"}
)

_MONTH = "(?P<month>" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + r"|sept)\b\.?"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_AMOUNT = r"(?P<amount>\d{1,3}|" + "|".join(sorted(_AMOUNTS, key=len, reverse=True)) + ")"
_UNIT = "(?P<unit>day|week|month|year)s?"
_LEAD = r"(?:in|during|of|since|before|after|until|from|last|this|early|late|mid)[ -]"

Parts = dict[str, str]


def find_periods(text: str, now: datetime) -> list[Period]:
    """Where two patterns overlap, the one listed first, which is the more exact, takes the words."""
    text, periods = " ".join(text.lower().split()), []
    # Compiling the patterns takes longer than the rest of a search, and most questions name no time.
    if _CUES.isdisjoint(re.findall("[a-z]+", text)) and not re.search(r"(?:19|20)\d\d", text):
        return []
    for pattern, resolve in _PATTERNS:
        for found in re.finditer(rf"\b{pattern}\b", text):
            try:
                period = resolve({key: value for key, value in found.groupdict().items() if value}, now)
            except (ValueError, OverflowError):
                continue  # 31 February.
            periods.append(period)
            text = text[: found.start()] + "_" * len(found[0]) + text[found.end() :]
    return periods


def _calendar(parts: Parts, now: datetime) -> Period:
    """A day, a month, a season or a year. Without a year, the latest that has begun."""
    if "month" in parts or "season" in parts:
        name = parts.get("month", "")
        month = _SEASON_STARTS.get(parts.get("season", "")) or (
            int(name) if name.isdigit() else [each[:3] for each in _MONTHS].index(name[:3]) + 1
        )
        months = 3 if "season" in parts else 1
    else:
        month, months = 1, 12
    start = datetime(int(parts.get("year", now.year)), month, int(parts.get("day", 1)), tzinfo=UTC)
    if "year" not in parts and start > now:
        start = start.replace(year=start.year - 1)
    return Period(start, start + DAY if "day" in parts else _add_months(start, months))


def _ago(parts: Parts, now: datetime) -> Period:
    """People round: "three weeks ago" is good to half a week."""
    unit = _UNIT_DAYS[parts["unit"]] * DAY
    middle = now - _amount(parts) * unit
    return Period(middle - unit / 2, middle + unit / 2)


def _trailing(parts: Parts, now: datetime) -> Period:
    return Period(now - _amount(parts) * _UNIT_DAYS[parts["unit"]] * DAY, now)


def _relative(parts: Parts, now: datetime) -> Period:
    """This, or the last, day, week, month or year of the calendar."""
    today, unit = _midnight(now), parts.get("unit", "day")
    back = 0 if parts["which"] in ("this", "today") else 1
    if unit in ("day", "week"):
        length = _UNIT_DAYS[unit] * DAY
        start = today - (today.weekday() * DAY if unit == "week" else timedelta()) - back * length
        return Period(start, start + length)
    months = 1 if unit == "month" else 12
    start = _add_months(today.replace(day=1, month=today.month if unit == "month" else 1), -back * months)
    return Period(start, _add_months(start, months))


def _weekday(parts: Parts, now: datetime) -> Period:
    name = parts["weekday"]
    days_back = (now.weekday() - (5 if name == "weekend" else _WEEKDAYS.index(name))) % 7 or 7
    start = _midnight(now) - days_back * DAY
    return Period(start, start + (2 if name == "weekend" else 1) * DAY)


def _amount(parts: Parts) -> int:
    amount = parts.get("amount", "1")
    return _AMOUNTS.get(amount) or int(amount)


def _midnight(time: datetime) -> datetime:
    return time.replace(hour=0, minute=0, second=0, microsecond=0)


def _add_months(first: datetime, months: int) -> datetime:
    years, month = divmod(first.month - 1 + months, 12)
    return first.replace(year=first.year + years, month=month + 1)


_SEASON = "(?P<season>" + "|".join(_SEASON_STARTS) + ")"
_PATTERNS: list[tuple[str, Callable[[Parts, datetime], Period]]] = [
    (rf"(?<![-/.]){_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?(?![-/])", _calendar),
    (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _calendar),
    (rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?", _calendar),
    (rf"(?:{_MONTH}|{_SEASON}),? (?:of )?{_YEAR}", _calendar),
    (rf"{_LEAD}(?:the )?(?:{_MONTH}|{_SEASON})", _calendar),
    (rf"{_LEAD}{_YEAR}(?![-.]\d)", _calendar),
    (rf"{_AMOUNT} {_UNIT} ago", _ago),
    (
        rf"(?:past|the last|last(?= \w+ {_UNIT.replace('?P<unit>', '?:')})) (?:{_AMOUNT} )?{_UNIT}(?! of)",
        _trailing,
    ),
    (r"(?<!the )(?P<which>last|this) (?P<unit>week|month|year)", _relative),
    (r"(?P<which>yesterday|today|last night)", _relative),
    (
        r"(?:last|past|on) (?P<weekday>weekend|"
        + "|".join(_WEEKDAYS)
        + ")(?! of| (?:morning|afternoon|evening|night)s)",
        _weekday,
    ),
]

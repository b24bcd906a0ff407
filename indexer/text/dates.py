"""Times as people and tools spell them."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from indexer.memory import as_utc
from indexer.text import lazy_regex

MAX_LENGTH = 100  # No spelling of a time is longer, and prose must not reach the lenient parser.
MIN_EPOCH = 1e8  # 1973. A smaller number is a count or a year.
MAX_EPOCH = 1e11  # The year 5138 in seconds, so a larger number is in a finer unit.
EPOCH_UNITS = (1, 10**3, 10**6, 10**9)
ZONE_HOURS = (
    {"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3}
    | {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
    | {"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}
)

_NUMBER = lazy_regex(r"[0-9]+(?:\.[0-9]+)?")
_COMPACT = lazy_regex(r"((?:19|20)[0-9]{6})([0-9]{6})?")
_ZONE_NAME = lazy_regex(r"\s*[\[(]([^\])]*)[\])]$")
_OFFSET_PREFIX = lazy_regex(r"(?:UTC|GMT)(?=[+-]\d)")
_CJK_DATE = lazy_regex(r"(\d{4})\s*[年년]\s*(\d\d?)\s*[月월]\s*(\d\d?)\s*[日일]")
_YEAR_LAST = lazy_regex(r"(?<![\d/.:-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?!\d)")
_STAMP = lazy_regex(
    r"(?<![0-9])((?:19|20)\d\d)([-_./]?)([01]\d)\2([0-3]\d)"
    r"(?:[T_ -]([01]\d|2[0-3])[-:.]?([0-5]\d)(?:[-:.]?([0-5]\d))?(?![0-9A-Ya-z])|(?![0-9]))",
    re.ASCII,
)


class ParsedTime(NamedTuple):
    time: datetime
    ambiguous: bool = False
    """Day and month could be swapped. With dots the day was taken first, otherwise the month."""


def parse_time(value: object, place: Callable[[datetime], datetime] = as_utc) -> ParsedTime | None:
    """Return the time that the whole value spells, or None. `place` settles its zone, by default as UTC."""
    with suppress(ValueError, ArithmeticError):
        if isinstance(value, datetime):
            return ParsedTime(place(value))
        if isinstance(value, str | int | float | date) and len(text := str(value).strip()) <= MAX_LENGTH:
            return (_from_number if _NUMBER.fullmatch(text) else _from_text)(text, place)
    return None


def find_time(text: str) -> datetime | None:
    """Return the first year-first date within a heading or a file name, with the time of day that follows it."""
    for match in _STAMP.finditer(text):
        year, month, day, hour, minute, second = (int(part or 0) for part in match.group(1, 3, 4, 5, 6, 7))
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    return None


def _from_number(text: str, place: Callable[[datetime], datetime]) -> ParsedTime | None:
    if compact := _COMPACT.fullmatch(text):
        return ParsedTime(place(datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")))
    for unit in EPOCH_UNITS:
        if MIN_EPOCH <= (seconds := float(text) / unit) < MAX_EPOCH:
            return ParsedTime(datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds))
    return None


def _from_text(text: str, place: Callable[[datetime], datetime]) -> ParsedTime:
    zone = _ZONE_NAME.search(text)
    text = text[: zone.start()] if zone else text
    try:
        time, ambiguous = datetime.fromisoformat(text), False
    except ValueError:
        time, ambiguous = _from_other_spelling(text)
    return ParsedTime(place(_in_zone(time, zone[1]) if zone and not time.tzinfo else time), ambiguous)


def _in_zone(time: datetime, name: str) -> datetime:
    from zoneinfo import ZoneInfo

    try:
        return time.replace(tzinfo=ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        return time


def _from_other_spelling(text: str) -> tuple[datetime, bool]:
    from dateutil import parser  # type: ignore[import-untyped, unused-ignore]

    # dateutil reads "GMT+2" the POSIX way, as two hours behind.
    text = _OFFSET_PREFIX.sub(" ", _CJK_DATE.sub(r"\1-\2-\3 ", text))
    numeric = _YEAR_LAST.search(text)
    day_first = bool(numeric and numeric[2] == ".")
    # Parsing against two defaults shows whether the text itself gave the year and the month.
    first, second = (
        parser.parse(text, default=datetime(year, month, 1), dayfirst=day_first, tzinfos=_zone_offset)  # noqa: DTZ001
        for year, month in ((2000, 1), (2004, 3))
    )
    if first != second:
        raise ValueError("it lacks a year or a month")
    return first, bool(numeric and first.day != first.month and first.day <= 12)


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    return ZONE_HOURS[name] * 3600 if offset is None and name in ZONE_HOURS else offset

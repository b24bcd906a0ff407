"""Arithmetic on days, weeks and months. All of it goes by the wall clock, so a day always begins at midnight."""

from datetime import datetime, timedelta
from typing import NamedTuple

DAY = timedelta(days=1)


class TimeSpan(NamedTuple):
    start: datetime
    end: datetime


class Date(NamedTuple):
    """A day, some months or a year, as far as the text gave it. What it left out is 0."""

    year: int = 0
    month: int = 0
    day: int = 0
    months: int = 1

    def within(self, other: "Date") -> "Date":
        """Return this date, with the year and the month that it lacks taken from `other`."""
        return self._replace(year=self.year or other.year, month=self.month or (other.month if self.day else 0))

    def span(self, now: datetime) -> TimeSpan:
        """Return the time that it covers; without a year, the latest that has begun."""
        for year in [self.year] if self.year else range(now.year, now.year - 9, -1):
            try:
                start = datetime(year, self.month or 1, self.day or 1, tzinfo=now.tzinfo)
            except ValueError:
                continue  # Not a leap year.
            if self.year or start <= now:
                return TimeSpan(
                    start, start + DAY if self.day else add_months(start, self.months if self.month else 12)
                )
        raise ValueError(f"There is no such date: {self}")


def midnight(time: datetime) -> datetime:
    return time.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)


def add_months(first: datetime, months: int) -> datetime:
    years, month = divmod(first.month - 1 + months, 12)
    return first.replace(year=first.year + years, month=month + 1)


def days(start: datetime, count: int) -> TimeSpan:
    return TimeSpan(start, start + count * DAY)


def week(now: datetime, back: int) -> TimeSpan:
    """Return the week, from Monday, that is `back` weeks before this one."""
    return days(midnight(now) - (now.weekday() + 7 * back) * DAY, 7)


def weekday_from(start: datetime, weekday: int, length: int) -> TimeSpan:
    """Return the first such weekday, or weekend, on or after `start`."""
    return days(start + (weekday - start.weekday()) % 7 * DAY, length)


def weekday_before(end: datetime, weekday: int, length: int) -> TimeSpan:
    """Return the last such weekday, or weekend, that is over by `end`."""
    return weekday_from(end - (6 + length) * DAY, weekday, length)


def third(span: TimeSpan, which: int) -> TimeSpan:
    """Return the early, middle or late part of a span. A month's parts begin on its 1st, 11th and 21st."""
    length = (span.end - span.start).days
    if length < 3:
        return span  # "Late yesterday."
    step = 10 if 28 <= length <= 31 else length // 3
    start = span.start + which * step * DAY
    return TimeSpan(start, span.end if which == 2 else start + step * DAY)

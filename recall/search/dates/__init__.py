"""Finds the periods of time that a question names, in nine languages.

`tokens` turns a text's words into tokens with the tables of `languages`, and `grammar` joins those into periods.
"""

from datetime import datetime
from typing import NamedTuple

from recall.search.dates.tokens import Token, readings


class Period(NamedTuple):
    """From `start` up to, but without, `end`. None is an open end."""

    start: datetime | None
    end: datetime | None


class Dates(NamedTuple):
    periods: list[Period]
    rest: str
    """The text without the words that named the periods."""


def find_dates(text: str, now: datetime) -> Dates:
    """Return the periods that `text` names, in its order. Days begin at midnight in the time zone of `now`."""
    found: list[Token] = []
    for language, tokens in readings(text):
        # Most questions name no time, and need not pay for the grammar's patterns.
        from recall.search.dates.grammar import parse

        found += parse(tokens, language, now)
    dates: list[Token] = []
    for date in sorted(found, key=lambda date: date.start - date.end):  # Of two languages, the longer reading wins.
        if all(date.end <= other.start or other.end <= date.start for other in dates):
            dates.append(date)
    if not dates:
        return Dates([], text)
    dates.sort(key=lambda date: date.start)
    starts, ends = [0, *(date.end for date in dates)], [*(date.start for date in dates), len(text)]
    rest = " ".join(filter(None, (text[start:end].strip(" ") for start, end in zip(starts, ends, strict=True))))
    return Dates(list(dict.fromkeys(Period(*date.value) for date in dates)), rest)

"""Sums the timeline for charts and lists of counts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Literal, NamedTuple

from recall.results import Learned

_MOST_BARS, _FEWEST_BARS = 90, 30


class Bar(NamedTuple):
    first: date
    last: date
    memories: int


def bars(rows: Sequence[Learned]) -> list[Bar]:
    """Return equal spans of days, oldest first, that end with the last day on which anything was learned."""
    if not rows:
        return []
    days = [date.fromisoformat(row.day) for row in rows]
    end, span = max(days), (max(days) - min(days)).days + 1
    step = -(-span // _MOST_BARS)
    counts: Counter[int] = Counter()
    for day, row in zip(days, rows, strict=True):
        counts[(end - day).days // step] += row.memories
    return [
        Bar(_before(end, (back + 1) * step - 1), _before(end, back * step), counts[back])
        for back in reversed(range(max(max(counts) + 1, _FEWEST_BARS)))
    ]


def totals(rows: Iterable[Learned], by: Literal["day", "category", "source", "status"]) -> dict[str, int]:
    """Return the number of memories for each value, the commonest first."""
    counts: Counter[str] = Counter()
    for row in rows:
        counts[getattr(row, by)] += row.memories
    return dict(counts.most_common())


def _before(day: date, days: int) -> date:
    return day - timedelta(min(days, day.toordinal() - 1))

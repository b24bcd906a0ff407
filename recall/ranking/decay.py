"""What time says of a passage: its age, and whether it is from a period that the question names."""

import numpy as np

from recall.ranking.pool import Column, Pool
from recall.search.query import Question

DAY = 86_400
HALF_LIFE_DAYS = 30.0
# How much age counts, by what the question asks for.
_CARE = {"current": 1.0, "present": 0.6, "any": 0.4, "past": 0.0}
EVERGREEN = frozenset({"rule", "entity", "evergreen"})
# Closeness halves in this many days outside a period. People write of things after they happen.
_DAYS_BEFORE, _DAYS_AFTER = 1.0, 4.0
# A date says half as much when its period is this long.
_WIDE_DAYS = 7


def is_ageless(pool: Pool) -> Column:
    return np.array([facts.pinned or facts.category in EVERGREEN for facts in pool.facts], np.float64)


def refreshed(question: Question, pool: Pool) -> Column:
    """Return when each passage was last known to be true. A date in the future is a mistake, and gives NaN."""
    times = np.array([facts.refreshed for facts in pool.facts], np.float64)
    return np.where(times > question.now.timestamp() + DAY, np.nan, times)


def freshness(question: Question, pool: Pool, half_life: float | None) -> Column:
    """Return a value that halves with each half-life, as far as the question cares.

    A note that has no date but the day on which Recall first saw it may be of any age, and gains nothing.
    """
    days = (question.now.timestamp() - refreshed(question, pool)).clip(0) / DAY
    fresh: Column = np.nan_to_num(0.5 ** (days / (half_life or HALF_LIFE_DAYS))) * _is_dated(pool)
    return _CARE[question.tense] * np.maximum(fresh, is_ageless(pool))


def in_periods(question: Question, pool: Pool) -> tuple[Column, Column]:
    """Return whether each passage is from a named period, and how close it is to a short one."""
    inside, close = np.zeros((2, len(pool.facts)))
    if not question.periods:
        return inside, close
    # A date without a zone, such as a daily note's, is a day on the asker's own calendar.
    offset = (question.now.utcoffset() or question.now - question.now).total_seconds()
    is_local = [facts.date_source in ("heading", "file name") or not facts.created % DAY for facts in pool.facts]
    times = np.array([facts.created for facts in pool.facts]) - offset * np.array(is_local)
    for period in question.periods:
        start = period.start.timestamp() if period.start else -np.inf
        end = period.end.timestamp() if period.end else np.inf
        inside = np.maximum(inside, (start <= times) & (times < end))
        halvings = ((start - times).clip(0) / _DAYS_BEFORE + (times - end).clip(0) / _DAYS_AFTER) / DAY
        close = np.maximum(close, 0.5**halvings / (1 + (end - start) / DAY / _WIDE_DAYS))
    return inside * _is_dated(pool), close * _is_dated(pool)


def _is_dated(pool: Pool) -> Column:
    return np.array([facts.date_source != "first seen" for facts in pool.facts], np.float64)

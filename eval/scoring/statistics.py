"""How sure a figure is. Resampling is seeded, so the same scores always give the same answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

ALPHA = 0.05
# Enough to fix an interval's ends, and a p-value near ALPHA, to about the second decimal place.
_RESAMPLES = 5000
# Bounds the memory that a large set takes.
_BATCH = 250
# Differences smaller than this are rounding.
_EPSILON = 1e-9


class Interval(NamedTuple):
    """A mean with its 95% percentile bootstrap interval."""

    mean: float
    low: float
    high: float
    queries: int


@dataclass(frozen=True, slots=True)
class Difference:
    """One metric in two runs, over the queries that both have."""

    before: float
    after: float
    change: Interval
    p: float
    won: dict[str, float]
    lost: dict[str, float]
    """The change of each query that got worse, the largest first."""

    def is_regression(self, alpha: float = ALPHA, tolerance: float = 0) -> bool:
        return self.change.mean < -tolerance - _EPSILON and self.p <= alpha


def estimate(values: Sequence[float]) -> Interval:
    sample, random = np.asarray(values), np.random.default_rng(0)
    means = [random.choice(sample, (_BATCH, len(sample))).mean(axis=1) for _ in range(_RESAMPLES // _BATCH)]
    low, high = np.quantile(means, [ALPHA / 2, 1 - ALPHA / 2])
    return Interval(float(sample.mean()), float(low), float(high), len(sample))


def difference(before: Mapping[str, float], after: Mapping[str, float]) -> Difference:
    """Compare two runs' values by query id. They must have a query in common."""
    changes = {query: after[query] - before[query] for query in before if query in after}
    moved = sorted((item for item in changes.items() if abs(item[1]) > _EPSILON), key=lambda x: -abs(x[1]))
    return Difference(
        before=float(np.mean([before[query] for query in changes])),
        after=float(np.mean([after[query] for query in changes])),
        change=estimate(list(changes.values())),
        p=_p_value([change for _, change in moved]),
        won={query: change for query, change in moved if change > 0},
        lost={query: change for query, change in moved if change < 0},
    )


def _p_value(changes: list[float]) -> float:
    """A two-sided paired randomisation test: how often random signs give a total as far from zero."""
    if len(changes) < 2:
        return 1.0
    test = stats.permutation_test(
        (changes,),
        np.sum,
        permutation_type="samples",
        n_resamples=_RESAMPLES,
        batch=_BATCH,
        random_state=np.random.default_rng(0),
    )
    return float(test.pvalue)

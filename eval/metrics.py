"""Scores each query's ranking, and says how sure a figure is. Resampling is seeded."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eval.datasets import Query

ALPHA = 0.05
# Enough to fix an interval's ends, and a p-value near ALPHA, to about the second decimal place.
_RESAMPLES = 5000
# Bounds the memory that a large set takes.
_BATCH = 250
# Differences smaller than this are rounding.
_EPSILON = 1e-9

Rankings = Mapping[str, Sequence[str]]
"""For each query's id, the ids of its hits, best first."""
Scores = dict[str, dict[str, float]]
"""For each query's id, the value of each metric that applies to it."""

NEWEST_FIRST = "newest_first"
ABSTAINED = "abstained"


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
    from scipy import stats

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


def recall_at(k: int) -> str:
    return f"recall@{k}"


def ndcg_at(k: int) -> str:
    return f"ndcg@{k}"


def metric_names(k: int) -> list[str]:
    return [*_measures(k), NEWEST_FIRST, ABSTAINED]


def score(queries: Sequence[Query], rankings: Rankings, k: int, doubted: Collection[str] = ()) -> Scores:
    scores = _measure(_measures(k), queries, rankings)
    for query in queries:
        ranking = rankings[query.id]
        if not query.relevant:
            scores[query.id][ABSTAINED] = float(not ranking or query.id in doubted)
        if query.newest and query.older:
            first = next((hit for hit in ranking if hit in query.newest or hit in query.older), None)
            scores[query.id][NEWEST_FIRST] = float(first in query.newest)
    return dict(scores)


def recall_curve(queries: Sequence[Query], rankings: Rankings, cutoffs: Sequence[int]) -> list[float]:
    """Return the mean recall at each cutoff, or nothing if no query has an answer."""
    scores = _measure({recall_at(k): f"R@{k}" for k in cutoffs}, queries, rankings).values()
    return [sum(each[recall_at(k)] for each in scores) / len(scores) for k in cutoffs if scores]


def _measures(k: int) -> dict[str, str]:
    """Return the name that ir-measures has for each metric."""
    return {recall_at(k): f"R@{k}", ndcg_at(k): f"nDCG@{k}", "mrr": "RR", f"hit@{k}": f"Success@{k}"}


def _measure(measures: Mapping[str, str], queries: Sequence[Query], rankings: Rankings) -> Scores:
    import ir_measures

    qrels = {query.id: dict(query.relevant) for query in queries if query.relevant}
    # Scores come from ranks, as trec_eval would reorder a system's ties by document id.
    run = {name: {hit: -float(rank) for rank, hit in enumerate(rankings[name])} for name in qrels}
    names = {ir_measures.parse_measure(theirs): name for name, theirs in measures.items()}
    scores: Scores = defaultdict(dict, {name: dict.fromkeys(measures, 0.0) for name in qrels})
    for result in ir_measures.iter_calc(list(names), qrels, run) if qrels else ():
        scores[result.query_id][names[result.measure]] = float(result.value)
    return scores

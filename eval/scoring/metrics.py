"""Scores each query's ranking."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import ir_measures

from eval.data.model import Query

Rankings = Mapping[str, Sequence[str]]
"""For each query's id, the ids of its hits, best first."""
Scores = dict[str, dict[str, float]]
"""For each query's id, the value of each metric that applies to it."""

NEWEST_FIRST = "newest_first"
ABSTAINED = "abstained"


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
    """The mean recall at each cutoff, or nothing if no query has an answer."""
    scores = _measure({recall_at(k): ir_measures.R @ k for k in cutoffs}, queries, rankings).values()
    return [sum(each[recall_at(k)] for each in scores) / len(scores) for k in cutoffs if scores]


def _measures(k: int) -> dict[str, object]:
    return {
        recall_at(k): ir_measures.R @ k,
        ndcg_at(k): ir_measures.nDCG @ k,
        "mrr": ir_measures.RR,
        f"hit@{k}": ir_measures.Success @ k,
    }


def _measure(measures: Mapping[str, object], queries: Sequence[Query], rankings: Rankings) -> Scores:
    qrels = {query.id: dict(query.relevant) for query in queries if query.relevant}
    # Scores come from ranks, as trec_eval would reorder a system's ties by document id.
    run = {name: {hit: -float(rank) for rank, hit in enumerate(rankings[name])} for name in qrels}
    names = {measure: name for name, measure in measures.items()}
    scores: Scores = defaultdict(dict, {name: dict.fromkeys(measures, 0.0) for name in qrels})
    for result in ir_measures.iter_calc(list(names), qrels, run) if qrels else ():
        scores[result.query_id][names[result.measure]] = float(result.value)
    return scores

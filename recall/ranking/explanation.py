"""Says why a passage ranks where it does."""

from typing import Any

import numpy as np

from recall.ranking.features import PASSAGE_FEATURES, QUESTION_FEATURES
from recall.ranking.fusion import ranks
from recall.ranking.relevance import Ranking

_REASONS = {each.name: each.reason for each in PASSAGE_FEATURES} | {
    "stage": "the stage of the work favours its category",
    "rerank": "the cross-encoder finds the answer in it",
    "newer first": "it is newer than another that matches about as well",
}
_MOST_REASONS = 3
_LEAST_SHARE = 0.005


def explain(ranking: Ranking, at: int) -> dict[str, Any]:
    """Return each leg's rank, and each feature's share of the log-odds against the pool's median passage."""
    legs = {
        name: {} if np.isnan(scores[at]) else {"rank": int(ranks(scores)[at]), "score": round(float(scores[at]), 3)}
        for name, scores in ranking.evidence.legs.items()
    }
    shares = _largest_first({name: float(column[at] - np.median(column)) for name, column in ranking.shares.items()})
    why = [_REASONS[name] for name, share in shares.items() if share > 0 and name in _REASONS][:_MOST_REASONS]
    figures = {"shares": shares, "why": why, "chance": round(ranking.chance, 3)}
    figures["chance shares"] = _largest_first(ranking.doubts)
    return legs | figures | ({"weak because": _weakness(ranking)} if ranking.weak[at] else {})


def _weakness(ranking: Ranking) -> str:
    if not ranking.weak.all():
        return "other passages are far likelier to hold the answer"
    shares = ranking.doubts
    reasons = {each.name: each.reason for each in QUESTION_FEATURES}
    worst = [reasons[name] for name in sorted(shares, key=shares.__getitem__)[:2] if shares[name] < 0]
    return "; ".join([f"the chance that the store has an answer is {ranking.chance:.0%}", *worst])


def _largest_first(shares: dict[str, float]) -> dict[str, float]:
    names = sorted(shares, key=lambda name: -abs(shares[name]))
    return {name: round(shares[name], 2) for name in names if abs(shares[name]) >= _LEAST_SHARE}

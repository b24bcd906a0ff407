"""The relevance model: for each passage, the probability that it holds the answer.

It is the product of three: that the question needs a memory, that the store has that memory, and that this passage
is the one. The first two are logistic regressions on the question's features, and together make the chance of an
answer. The third is a softmax over the passages' features.
"""

import math
from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from recall.arguments import DEFAULT_THRESHOLD
from recall.ranking.duplicates import repeats
from recall.ranking.evidence import Evidence
from recall.ranking.features import PASSAGE_FEATURES, QUESTION_FEATURES, Feature
from recall.ranking.pool import Column
from recall.ranking.succession import find_updates, newer_first
from recall.ranking.weights import Regression, Weights, weights_for
from recall.search.query import Request

# A passage is weak if its share of the chance of an answer is under half of an even share, or among a few, under this.
_LEAST_SHARE = 0.05
# The cross-encoder's verdicts are log-odds too. Alone, it does worse than the model does.
_RERANK_WEIGHT = 0.35
# What each better passage that says nearly the same takes from a passage's log-odds.
_REPEAT_PENALTY = 2.0
_COMPARED = 30
# Hits keep their order however small the chance is.
_LEAST_CHANCE = 1e-9


@dataclass(frozen=True, kw_only=True)
class Ranking:
    evidence: Evidence
    probabilities: Column
    chance: float
    """That the store has an answer."""
    weak: NDArray[np.bool_]
    shares: dict[str, Column]
    """What each feature, and each later adjustment, adds to each passage's log-odds."""
    doubts: dict[str, float]
    """What each of the question's features adds to the lower factor of the chance, beyond what is usual."""
    updates: dict[int, int]
    """For a passage that may be outdated, the place in the pool of the newer one."""

    def order(self) -> list[int]:
        indices: list[int] = np.argsort(-self.probabilities, kind="stable").tolist()
        return indices


def rank(evidence: Evidence, request: Request, verdicts: Column | None = None) -> Ranking:
    """`verdicts` are a cross-encoder's."""
    weights, pool = weights_for(evidence.mode), evidence.pool
    columns = _read(PASSAGE_FEATURES, weights.passage, evidence, request.without)
    shares = {name: weights.passage[name] * column for name, column in columns.items()}
    chance, doubts = _chance(evidence, weights, softmax(sum(shares.values(), np.zeros(len(pool.passages)))))
    if request.favour:
        shares["stage"] = np.array([request.favour.get(facts.category, 0.0) for facts in pool.facts])
    if verdicts is not None:
        shares["rerank"] = _RERANK_WEIGHT * verdicts
    odds, updates = _adjusted(evidence, shares, request.without)
    probabilities = max(chance, _LEAST_CHANCE) * softmax(odds)
    threshold = DEFAULT_THRESHOLD if request.threshold is None else request.threshold
    ranking = Ranking(
        evidence=evidence,
        probabilities=probabilities,
        chance=chance,
        weak=(softmax(odds) < min(0.5 / len(odds), _LEAST_SHARE)) | (chance < threshold),
        shares=shares,
        doubts=doubts,
        updates=updates,
    )
    if evidence.mode != "hybrid" or evidence.meaning.embedded.all():
        return ranking
    return _with_pending(ranking, rank(Evidence(evidence.question, pool, "keyword", evidence.half_life), request))


def softmax(odds: Column) -> Column:
    shares: Column = np.exp(odds - odds.max())
    return shares / float(shares.sum())


def _read(
    features: list[Feature], names: Container[str], evidence: Evidence, without: Container[str] = ()
) -> dict[str, Column]:
    zeros = np.zeros(len(evidence.pool.passages))
    return {
        each.name: zeros + each.read(evidence) for each in features if each.name in names and each.signal not in without
    }


def _chance(evidence: Evidence, weights: Weights, likely: Column) -> tuple[float, dict[str, float]]:
    """Return the chance of an answer, and the doubts about it."""
    columns = _read(QUESTION_FEATURES, weights.needed.weights | weights.known.weights, evidence)
    values = {name: float(column @ likely) for name, column in columns.items()}

    def factor(regression: Regression) -> float:
        odds = regression.bias + sum(weight * values[name] for name, weight in regression.weights.items())
        return (1 + math.tanh(odds / 2)) / 2

    lower = min(weights.needed, weights.known, key=factor)
    doubts = {name: weight * (values[name] - lower.usual.get(name, 0.0)) for name, weight in lower.weights.items()}
    return factor(weights.needed) * factor(weights.known), doubts


def _adjusted(evidence: Evidence, shares: dict[str, Column], without: frozenset[str]) -> tuple[Column, dict[int, int]]:
    """Return the log-odds after the steps that compare passages with each other, which are added to `shares`."""
    odds = sum(shares.values(), np.zeros(len(evidence.pool.passages)))
    updates = find_updates(evidence, odds)
    if "decay" not in without:
        shares["newer first"] = newer_first(evidence, odds, updates) - odds
        odds = odds + shares["newer first"]
    if "duplicates" not in without:
        leading = np.argsort(-odds, kind="stable")[:_COMPARED]
        shares["repeat"] = np.zeros(len(odds))
        shares["repeat"][leading] = -_REPEAT_PENALTY * np.array(
            repeats(evidence.pool.passages[at].text for at in leading)
        )
        odds = odds + shares["repeat"]
    return odds, updates


def _with_pending(hybrid: Ranking, keyword: Ranking) -> Ranking:
    """A passage is not ranked down for lacking its vector: the model for keywords alone judges it."""
    embedded = hybrid.evidence.meaning.embedded
    probabilities = np.where(embedded, hybrid.probabilities, keyword.probabilities)
    names = hybrid.shares | keyword.shares
    return replace(
        hybrid if embedded[probabilities.argmax()] else replace(keyword, evidence=hybrid.evidence),
        probabilities=probabilities,
        weak=np.where(embedded, hybrid.weak, keyword.weak),
        shares={name: np.where(embedded, hybrid.shares.get(name, 0), keyword.shares.get(name, 0)) for name in names},
    )

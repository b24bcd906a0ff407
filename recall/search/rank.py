"""The relevance model: for each passage, the probability that it holds the answer.

It is the product of three: that the question needs a memory, that the store has that memory, and that this passage
is the one. The first two are logistic regressions on the question's features, and together make the chance of an
answer. The third is a softmax over the passages' features.
"""

import json
import math
from collections.abc import Container, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from recall.arguments import DEFAULT_THRESHOLD
from recall.examples import DATA
from recall.results import Mode
from recall.search.evidence import Evidence
from recall.search.features import PASSAGE_FEATURES, QUESTION_FEATURES, Feature, ranks
from recall.search.likeness import repeats
from recall.search.passages import Column, Pool
from recall.search.query import Request
from recall.search.updates import newer_first

# A passage is weak if its share of the chance of an answer is under half of an even share, or among a few, under this.
_LEAST_SHARE = 0.05
# The cross-encoder's verdicts are log-odds too. Alone, it does worse than the model does.
_RERANK_WEIGHT = 0.35
# What each better passage that says nearly the same takes from a passage's log-odds.
_REPEAT_PENALTY = 2.0
_COMPARED = 30
# Hits keep their order however small the chance is.
_LEAST_CHANCE = 1e-9

WEIGHTS_FILE = DATA / "weights.json"

_file = ContextVar("weights", default=WEIGHTS_FILE)

_REASONS = {each.name: each.reason for each in PASSAGE_FEATURES} | {
    "stage": "the stage of the work favours its category",
    "queries": "the other wordings of the question find it",
    "rerank": "the cross-encoder finds the answer in it",
    "newer first": "it is newer than another that matches about as well",
}
_MOST_REASONS = 3
_LEAST_EXPLAINED = 0.005


class Regression(NamedTuple):
    """A logistic regression on the question's features."""

    weights: dict[str, float]
    bias: float
    usual: dict[str, float]
    """Each feature's mean where there is an answer. It only serves to explain."""


class Weights(NamedTuple):
    """Those of one mode, by feature. A feature that is not listed has earned none."""

    passage: dict[str, float]
    needed: Regression
    """Does the question need a memory?"""
    known: Regression
    """If it does, has the store got that memory?"""


def weights_for(mode: Mode) -> Weights:
    return _read_weights(_file.get())[mode]


@contextmanager
def using_weights(path: Path) -> Iterator[None]:
    """Rank with another file's weights, as an evaluation does with those that were fitted without its data."""
    token = _file.set(path)
    try:
        yield
    finally:
        _file.reset(token)


@cache
def _read_weights(path: Path) -> dict[str, Weights]:
    return {
        mode: Weights(each["passage"], Regression(**each["needed"]), Regression(**each["known"]))
        for mode, each in json.loads(path.read_bytes()).items()
    }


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
    terms: dict[str, float]
    """The weight of each term of the request."""

    def order(self) -> list[int]:
        indices: list[int] = np.argsort(-self.probabilities, kind="stable").tolist()
        return indices


def rank(pool: Pool, request: Request, verdicts: Column | None = None) -> Ranking:
    """Rank a pool that is not empty. `verdicts` are a cross-encoder's."""
    weights = weights_for(request.mode)
    evidences = [Evidence(pool, wording, request.mode, request.half_life) for wording in pool.wordings]
    each_shares = [_shares(evidence, weights, request.without) for evidence in evidences]
    likely = [softmax(sum(each.values(), np.zeros(len(pool.passages)))) for each in each_shares]
    chances = [_chance(evidence, weights, each) for evidence, each in zip(evidences, likely, strict=True)]
    (chance, doubts), shares = max(chances, key=lambda each: each[0]), each_shares[0]
    if len(evidences) > 1:
        fused = sum(each * odds for each, (odds, _) in zip(likely, chances, strict=True))
        shares["queries"] = np.log(fused + 1e-30) - np.log(likely[0] + 1e-30)
    if request.favour:
        shares["stage"] = np.array([request.favour.get(facts.category, 0.0) for facts in pool.facts])
    if verdicts is not None:
        shares["rerank"] = _RERANK_WEIGHT * verdicts
    odds = _adjusted(evidences[0], shares, request.without)
    threshold = DEFAULT_THRESHOLD if request.threshold is None else request.threshold
    ranking = Ranking(
        evidence=evidences[0],
        probabilities=max(chance, _LEAST_CHANCE) * softmax(odds),
        chance=chance,
        weak=(softmax(odds) < min(0.5 / len(odds), _LEAST_SHARE)) | (chance < threshold),
        shares=shares,
        doubts=doubts,
        terms={term: weight for each in reversed(evidences) for term, weight in each.words.telling().items()},
    )
    if request.mode != "hybrid" or ranking.evidence.meaning.embedded.all():
        return ranking
    return _with_pending(ranking, rank(pool, replace(request, mode="keyword")))


def _shares(evidence: Evidence, weights: Weights, without: Container[str]) -> dict[str, Column]:
    columns = _read(PASSAGE_FEATURES, weights.passage, evidence, without)
    return {name: weights.passage[name] * column for name, column in columns.items()}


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


def _adjusted(evidence: Evidence, shares: dict[str, Column], without: frozenset[str]) -> Column:
    """Return the log-odds after the steps that compare passages with each other, which are added to `shares`."""
    odds = sum(shares.values(), np.zeros(len(evidence.pool.passages)))
    if "decay" not in without:
        shares["newer first"] = newer_first(evidence, odds) - odds
        odds = odds + shares["newer first"]
    if "duplicates" not in without:
        leading = np.argsort(-odds, kind="stable")[:_COMPARED]
        shares["repeat"] = np.zeros(len(odds))
        shares["repeat"][leading] = -_REPEAT_PENALTY * np.array(
            repeats(evidence.pool.passages[at].text for at in leading)
        )
        odds = odds + shares["repeat"]
    return odds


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
    return {name: round(shares[name], 2) for name in names if abs(shares[name]) >= _LEAST_EXPLAINED}

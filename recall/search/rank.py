"""The relevance model: for each passage, the probability that it holds the answer.

It is the product of three: that the question needs a memory, that the store has that memory, and that this passage
is the one. The first two are logistic regressions on the question's features, and together make the chance of an
answer. The third is a softmax over the passages' features.

A task does not ask for the rule that governs it, so a further regression judges each rule and short note by itself.
"""

import json
import math
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.text.analysis import count_terms
from recall.arguments import DEFAULT_THRESHOLD
from recall.examples import DATA, key_words
from recall.results import Mode
from recall.search.evidence import Evidence
from recall.search.features import PASSAGE_FEATURES, QUESTION_FEATURES, RULE_FEATURES, Feature, Regression, ranks
from recall.search.likeness import repeats
from recall.search.newest import newer_first
from recall.search.passages import Column, Pool
from recall.search.query import Request

# A passage is weak if its share of the chance of an answer is under this part of an even share.
_LEAST_PART = 0.25
# Keywords alone find only the passages that match. Their shares are judged as if the others were in the pool too.
_USUAL_POOL = 60
# The cross-encoder's verdicts are log-odds too. Alone, it does worse than the model does.
_RERANK_WEIGHT = 0.35
# What each better passage that says nearly the same takes from a passage's log-odds.
_REPEAT_PENALTY = 2.0
_COMPARED = 30
# Where the chance is this high, an agent that searches in its own words may well find something.
_PROMISING = 0.13
_FEW_NOTES = 10
# So many rules may govern one task. Each ranks like an answer with this share of its probability.
_MOST_RULES, _RULE_SHARE = 3, 0.3
# Wordings are fused by the sum of this power of their odds, so that a passage which several find gains.
_FUSION_POWER = 0.5
# Hits keep their order however small the chance is.
_LEAST_CHANCE = 1e-9

WEIGHTS_FILE = DATA / "weights.json"

_file = ContextVar("weights", default=WEIGHTS_FILE)

_REASONS = {each.name: each.reason for each in PASSAGE_FEATURES} | {
    "stage": "the stage of the work favours its category",
    "queries": "the other wordings of the question find it",
    "rerank": "the cross-encoder finds the answer in it",
    "newer first": "it seems to update an earlier memory that matches",
    "repeat": "no better passage says nearly the same",
}
_DRAWBACKS = {
    "decay": "it is older than most",
    "closeness": "it is further in meaning than most",
    "coverage": "it has little of what the question says",
    "shared words": "it has few of the question's telling words",
    "focus": "it is one of very many passages of its memory",
    "substance": "it is a turn of only a few words",
    "speaker": "it is the other side's turn",
    "asked again": "it only asks the same question",
    "newer first": "a later memory seems to update it",
    "repeat": "a better passage says nearly the same",
}
# These only say that a passage ranks high, and not why.
_CIRCULAR = frozenset({"rrf", "either leg"})
_BY_WORDS = {each.name for each in PASSAGE_FEATURES if each.signal in ("words", "phrases")}
_MOST_REASONS = 3
_LEAST_EXPLAINED, _NOTICEABLE = 0.005, 0.5


class Weights(NamedTuple):
    """Those of one mode, by feature. A feature that is not listed has earned none."""

    passage: dict[str, float]
    needed: Regression
    """Does the question need a memory?"""
    known: Regression
    """If it does, has the store got that memory?"""
    governs: Regression
    """Does this rule bear on the task?"""
    replaces: Regression
    """Does this later passage give the answer's fact a new value?"""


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
        mode: Weights(each["passage"], *(Regression(**each[part]) for part in Weights._fields[1:]))
        for mode, each in json.loads(path.read_bytes()).items()
    }


@dataclass(frozen=True, kw_only=True)
class Ranking:
    evidence: Evidence
    probabilities: Column
    chance: float
    """That the store has an answer, or a rule for the task."""
    is_promising: bool
    """Whether a search in other words may well find an answer."""
    likely: Column
    """The probability that each passage holds the answer, if any does."""
    governs: NDArray[np.bool_]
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
    each_odds = np.array([sum(each.values(), np.zeros(len(pool.passages))) for each in each_shares])
    chances = [_chance(evidence, weights, softmax(odds)) for evidence, odds in zip(evidences, each_odds, strict=True)]
    (needed, known, promise, doubts), shares = max(chances, key=lambda each: each.needed * each.known), each_shares[0]
    if len(evidences) > 1:
        shares["queries"] = np.logaddexp.reduce(_FUSION_POWER * each_odds) / _FUSION_POWER - each_odds[0]
    if request.favour:
        shares["stage"] = np.array([request.favour.get(facts.category, 0.0) for facts in pool.facts])
    if verdicts is not None:
        shares["rerank"] = _RERANK_WEIGHT * verdicts
    chance, likely = needed * known, softmax(_adjusted(evidences[0], shares, weights.replaces, request.without))
    threshold = DEFAULT_THRESHOLD if request.threshold is None else request.threshold
    governing = _governing(evidences, weights.governs) if request.by_passage else np.zeros(len(likely))
    governs = governing >= max(threshold, _LEAST_CHANCE)
    among = max(len(likely), min(evidences[0].words.store_size, _USUAL_POOL))
    is_likely = likely >= _LEAST_PART / among
    if evidences[0].question.periods:
        # All that is on a day answers a question by date alone, and a plan for another day answers none.
        is_likely = (is_likely | (evidences[0].date_alone > 0.5)) & ~evidences[0].is_of_another_time
        governs &= pool.is_rule | ~evidences[0].is_of_another_time
    is_weak = ~is_likely | (chance < threshold)
    ranking = Ranking(
        evidence=evidences[0],
        probabilities=np.maximum(max(chance, _LEAST_CHANCE) * likely, _RULE_SHARE * governing * governs),
        chance=max(chance, float(governing.max())),
        is_promising=promise >= _PROMISING * threshold / DEFAULT_THRESHOLD,
        likely=likely,
        governs=governs & (pool.is_rule | is_weak),
        weak=is_weak & ~governs,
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


class _Chance(NamedTuple):
    needed: float
    known: float
    promise: float
    doubts: dict[str, float]


def _chance(evidence: Evidence, weights: Weights, likely: Column) -> _Chance:
    """Return the two factors of the chance of an answer, the promise of a further search, and the doubts."""
    columns = _read(QUESTION_FEATURES, weights.needed.weights | weights.known.weights, evidence)
    values = {name: float(column @ likely) for name, column in columns.items()}
    needed, known = (float(_probability(each, values)) for each in (weights.needed, weights.known))
    lower = weights.needed if needed < known else weights.known
    doubts = {name: weight * (values[name] - lower.usual.get(name, 0.0)) for name, weight in lower.weights.items()}
    # Among a first few notes a match is seldom by chance, but that is no reason to search them again.
    sober = values | {"first notes": min(values.get("first notes", 0.0), -math.log(_FEW_NOTES))}
    promise = _probability(weights.needed, sober) * np.sqrt(_probability(weights.known, sober))
    return _Chance(needed, known, float(promise), doubts)


def _governing(evidences: list[Evidence], regression: Regression) -> Column:
    """Return the probability that each of the few likeliest rules governs the task, and 0 for other passages."""
    pool = evidences[0].pool
    governing = np.zeros(len(pool.passages))
    for evidence in evidences if len(pool.standing) else ():
        probabilities = _probability(regression, _read(RULE_FEATURES, regression.weights, evidence)) + 0 * governing
        governing[pool.standing] = np.maximum(governing, probabilities)[pool.standing]
    governing[np.argsort(-governing, kind="stable")[_MOST_RULES:]] = 0
    return governing


def _probability(regression: Regression, values: Mapping[str, Column | float]) -> Column:
    return np.asarray((1 + np.tanh(regression.odds(values) / 2)) / 2)


def _adjusted(evidence: Evidence, shares: dict[str, Column], replaces: Regression, without: frozenset[str]) -> Column:
    """Return the log-odds after the steps that compare passages with each other, which are added to `shares`."""
    odds = sum(shares.values(), np.zeros(len(evidence.pool.passages)))
    if "decay" not in without:
        shares["newer first"] = newer_first(evidence, odds, replaces) - odds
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
        likely=np.where(embedded, hybrid.likely, keyword.likely),
        governs=np.where(embedded, hybrid.governs, keyword.governs),
        weak=np.where(embedded, hybrid.weak, keyword.weak),
        shares={name: np.where(embedded, hybrid.shares.get(name, 0), keyword.shares.get(name, 0)) for name in names},
    )


def explain(ranking: Ranking, at: int, below: int | None) -> dict[str, Any]:
    """Return each leg's rank, each feature's share of the log-odds, and what puts a passage above the one `below`.

    Shares are measured against the pool's median passage.
    """
    legs = {
        name: {} if np.isnan(scores[at]) else {"rank": int(ranks(scores)[at]), "score": round(float(scores[at]), 3)}
        for name, scores in ranking.evidence.legs.items()
    }
    shares = _largest_first({name: float(column[at] - np.median(column)) for name, column in ranking.shares.items()})
    why = [_REASONS[name] for name, share in shares.items() if share > 0 and name not in _CIRCULAR]
    lowered = [_DRAWBACKS[name] for name in shares if shares[name] < -_NOTICEABLE and name in _DRAWBACKS]
    figures: dict[str, Any] = {"shares": shares, "why": why[:_MOST_REASONS], "lowered by": lowered[:_MOST_REASONS]}
    figures |= {"above the next": _lead(ranking, at, below)} if below is not None else {}
    figures |= {"chance": round(ranking.chance, 3), "chance shares": _largest_first(ranking.doubts)}
    return legs | figures | ({"weak because": _weakness(ranking)} if ranking.weak[at] else {})


def _lead(ranking: Ranking, at: int, below: int) -> str:
    """Say in a sentence what counts most for one passage against another. Words are named where they decide."""
    leads = {name: float(column[at] - column[below]) for name, column in ranking.shares.items()}
    name = max(leads.keys() - _CIRCULAR or leads, key=leads.__getitem__)
    if leads[name] < _LEAST_EXPLAINED:
        return "It matches as well as the next hit, and nothing sets them apart."
    words = ranking.evidence.words
    only_here = {
        term for term, here, there in zip(words.terms, *words.holds[:, [at, below]].T, strict=True) if here > there
    }
    named = [word for word in key_words(ranking.evidence.question.text) if not only_here.isdisjoint(count_terms(word))]
    if named and name in _BY_WORDS:
        return f"It has {' and '.join(f'“{word}”' for word in named[:_MOST_REASONS])}, which the next hit lacks."
    return f"It ranks above the next hit because {_REASONS[name]}."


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

"""Runs the legs over every store, and gathers what they find into one pool for ranking."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from indexer.catalog import lookup, turns
from indexer.catalog.filters import Filter
from indexer.embedding.base import Vectors
from recall.query.question import Question
from recall.query.request import Request
from recall.ranking.context import REACH
from recall.ranking.pool import Leg, Pool
from recall.search.approximate import nearest
from recall.search.keywords import Bm25
from recall.search.legs import Match, Retriever
from recall.search.vectors import VectorLeg, centred
from recall.workspace.stores import OpenStore

T = TypeVar("T")
Key = tuple[int, int]
"""A store's place among those searched, and a memory's number there."""

# How many memories each leg passes on. Twice as many cost time, and raised no figure.
DEPTH = 100
# And how many more from a period that the question names, where the answer may match only weakly.
_PERIOD_DEPTH = 10
# Only the best turns lend enough to lift a neighbour that neither leg has found.
_LENDING_TURNS = 30


@dataclass
class Retrievers:
    open_stores: list[OpenStore]
    bm25: Bm25
    vectors: list[VectorLeg]
    """One for each store, or none at all."""
    query_vector: Vectors | None
    model: str | None = None
    use_keywords: bool = True


@dataclass
class Gathered:
    keys: list[Key]
    pool: Pool
    matches: dict[str, dict[Key, Match]]
    """By leg, best first."""


def gather(retrievers: Retrievers, question: Question, request: Request) -> Gathered:
    open_stores, where, depth = retrievers.open_stores, request.where, max(DEPTH, request.limit)
    matches, floors = {}, {}
    for name, scans in _scans(retrievers, centre="centring" not in request.without).items():
        matches[name] = best = _best(scans, where, depth + 1)
        # Scores are scaled from the first that is left out. With none left out, no term in common scores zero.
        is_cut = len(best) > depth or name == "vector"
        floors[name] = min((match.score for match in best.values()), default=0.0) if is_cut else 0.0
        if question.periods and len(best) > depth and "dates" not in request.without:
            best |= _best(scans, _within_periods(where, question), _PERIOD_DEPTH)
    facts = {key: match.facts for found in matches.values() for key, match in found.items()}
    if "neighbours" not in request.without:
        lenders = [key for found in matches.values() for key in list(found)[:_LENDING_TURNS] if facts[key].thread]
        facts |= by_store(
            lenders, lambda at, numbers: _neighbours(open_stores[at], [facts[at, n] for n in numbers], where)
        )
    keys = list(facts)
    shapes = by_store(
        (key for key in keys if facts[key].thread), lambda at, ns: turns.shapes(open_stores[at].catalog, ns)
    )
    legs = {
        name: Leg(
            np.array([found[key].score if key in found else np.nan for key in keys]),
            floors[name],
            _embedded(retrievers, keys) if name == "vector" else np.ones(len(keys), np.bool_),
        )
        for name, found in matches.items()
    }
    pool = Pool.of(list(facts.values()), [at for at, _ in keys], [shapes.get(key) for key in keys], legs)
    return Gathered(keys, pool, matches)


def _scans(retrievers: Retrievers, *, centre: bool) -> dict[str, list[Retriever]]:
    scans: dict[str, list[Retriever]] = {}
    if retrievers.use_keywords:
        scans["keyword"] = [retrievers.bm25.scan(open_store) for open_store in retrievers.open_stores]
    if (query := retrievers.query_vector) is not None:
        query = centred(query, retrievers.vectors) if centre else query
        scans["vector"] = [nearest(leg, query) for leg in retrievers.vectors]
    return scans


def _best(scans: list[Retriever], where: Filter, depth: int) -> dict[Key, Match]:
    keyed = [((at, match.facts.number), match) for at, scan in enumerate(scans) for match in scan.best(where, depth)]
    return dict(sorted(keyed, key=lambda pair: -pair[1].score)[:depth])


def _within_periods(where: Filter, question: Question) -> Filter:
    since, before = min(start for start, _ in question.periods), max(end for _, end in question.periods)
    return replace(where, since=max(since, where.since or since), before=min(before, where.before or before))


def _neighbours(open_store: OpenStore, lenders: list[lookup.Facts], where: Filter) -> dict[int, lookup.Facts]:
    places = {(facts.thread, facts.position) for facts in lenders if facts.thread}
    numbers = sorted(lookup.near(open_store.catalog, places, REACH))
    return {facts.number: facts for facts in lookup.admitted(open_store.catalog, where, numbers)}


def _embedded(retrievers: Retrievers, keys: list[Key]) -> NDArray[np.bool_]:
    embedded = by_store(keys, lambda at, numbers: dict.fromkeys(retrievers.vectors[at].view.embedded(numbers)))
    return np.array([key in embedded for key in keys], np.bool_)


def by_store(keys: Iterable[Key], ask: Callable[[int, list[int]], dict[int, T]]) -> dict[Key, T]:
    """Ask each store once, about those of the memories that are its own."""
    numbers: dict[int, list[int]] = {}
    for at, number in keys:
        numbers.setdefault(at, []).append(number)
    return {(at, number): value for at, own in numbers.items() for number, value in ask(at, own).items()}

"""Runs the legs over every store, and gathers the passages that they find into one pool for ranking."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Facts
from indexer.embedding.base import Vectors
from recall.examples.vectors import Examples
from recall.ranking.places import REACH
from recall.ranking.pool import Meaning, Pool
from recall.ranking.words import earlier_weights, term_weights
from recall.search.keywords import Bm25
from recall.search.legs import NARROW, Depth, Retriever
from recall.search.query import Question, Request
from recall.search.vectors import VectorLeg
from recall.stores.workspace import OpenStore

Key = tuple[int, int]
"""A store's place among those searched, and a passage's number there."""

# How many passages each leg passes on.
_DEPTH = 60
# It passes on more where the answer may match only weakly: for a follow-up, in a period that the question names,
# and among what Recall was told, which a large document would crowd out.
_FOLLOW_UP, _IN_PERIOD, _OWN = Depth(30), Depth(40), Depth(8)
# Beyond the limit, for memories that turn out to be copies or deleted.
_SPARE_MEMORIES = 10
# Only the best turns lend enough to lift a neighbour that neither leg has found.
_LENDING_TURNS = 15
# Of a memory that is taken for its place or its date, and not for what it says, so many passages are.
_OPENING_PASSAGES = 3
_MOST_PERIODS, _ENTRIES = 3, 30
# A note's day may be one of another zone, and people write of things after they happen.
_BEFORE_PERIOD, _AFTER_PERIOD = timedelta(days=1), timedelta(days=2)


@dataclass(frozen=True)
class EmbeddedQuestion:
    """The vector leg of each store, and what the model has made of the question."""

    legs: list[VectorLeg]
    query: Vectors
    in_context: Vectors
    examples: Examples


def gather(
    open_stores: list[OpenStore], question: Question, embedded: EmbeddedQuestion | None, request: Request
) -> Pool:
    bm25, where = Bm25(open_stores, question), request.where
    question = replace(question, periods=[]) if "dates" in request.without else question
    found: dict[Key, Facts] = {}
    lenders: dict[Key, Facts] = {}
    for alone, in_context in _legs(len(open_stores), question, bm25, embedded, request):
        best = _best(alone, where, Depth(_DEPTH, request.limit + _SPARE_MEMORIES))
        lenders |= {key: facts for key, facts in list(best.items())[:_LENDING_TURNS] if facts.thread}
        found |= best | _best(in_context, where, _FOLLOW_UP)
        if len(best) >= _DEPTH:
            are_few = sum(facts.own for facts in best.values()) * NARROW < len(best)
            found |= _best(in_context or alone, replace(where, own=True), _OWN._replace(is_narrow=are_few))
            for period in _periods(where, question, _BEFORE_PERIOD, _AFTER_PERIOD):
                found |= _best(alone, period, _IN_PERIOD)
    for at, open_store in enumerate(open_stores):
        turns = [facts for key, facts in lenders.items() if key[0] == at and "neighbours" not in request.without]
        others = _neighbours(open_store, turns, where) + _entries(open_store, where, question)
        found |= {(at, each.number + n): each for each in others for n in range(min(each.chunks, _OPENING_PASSAGES))}
    stores, chunks = np.array(list(found), np.intp).reshape(-1, 2).T
    texts = [lookup.chunks(each.catalog, chunks[stores == at].tolist()) for at, each in enumerate(open_stores)]
    facts = list(found.values())
    return Pool(
        stores=stores,
        chunks=chunks,
        facts=facts,
        passages=[texts[at][chunk] for at, chunk in found],
        words=bm25.evidence(stores, chunks, facts),
        meaning=_meaning(embedded, list(found)) if embedded else None,
    )


def _legs(
    stores: int, question: Question, bm25: Bm25, embedded: EmbeddedQuestion | None, request: Request
) -> Iterator[tuple[list[Retriever], list[Retriever]]]:
    """Yield each leg's scans of the stores: for the question alone, and after the prompts before it, if any."""

    def by_words(terms: dict[str, float]) -> list[Retriever]:
        return [bm25.scan(at, terms) for at in range(stores)]

    if request.mode != "vector" or not embedded:
        terms = term_weights(question)
        yield by_words(terms), by_words(terms | earlier_weights(question)) if question.earlier else []
    if embedded:
        alone: list[Retriever] = [leg.scan(embedded.query) for leg in embedded.legs]
        yield alone, [leg.scan(embedded.in_context) for leg in embedded.legs if question.earlier]


def _best(scans: list[Retriever], where: Filter, depth: Depth) -> dict[Key, Facts]:
    """Return the best passages of each store, best first."""
    matches = [(at, match) for at, scan in enumerate(scans) for match in scan.best(where, depth)]
    return {(at, match.chunk): match.facts for at, match in sorted(matches, key=lambda pair: -pair[1].score)}


def _periods(where: Filter, question: Question, earlier: timedelta, later: timedelta) -> Iterator[Filter]:
    """Yield the filter narrowed to each period that the question names, with these margins."""
    for start, end in question.periods[:_MOST_PERIODS]:
        since = max(filter(None, (where.since, start and start - earlier)), default=None)
        before = min(filter(None, (where.before, end and end + later)), default=None)
        yield replace(where, since=since, before=before)


def _entries(open_store: OpenStore, where: Filter, question: Question) -> list[Facts]:
    """Return the latest of what was written in the periods, since a question by date alone has no word to match."""
    offset, zero = question.now.utcoffset() or timedelta(), timedelta()
    periods = _periods(where, question, max(-offset, zero), max(offset, zero))
    numbers = {number for period in periods for number in lookup.newest(open_store.catalog, period, _ENTRIES)}
    return lookup.admitted(open_store.catalog, where, sorted(numbers)) if numbers else []


def _neighbours(open_store: OpenStore, lenders: list[Facts], where: Filter) -> list[Facts]:
    places = {(facts.thread, facts.position) for facts in lenders if facts.thread}
    return lookup.admitted(open_store.catalog, where, sorted(lookup.near(open_store.catalog, places, REACH)))


def _meaning(embedded: EmbeddedQuestion, keys: list[Key]) -> Meaning:
    legs, query = embedded.legs, embedded.query
    known = [leg.vectors_of([chunk for store, chunk in keys if store == at], query) for at, leg in enumerate(legs)]
    pending = np.zeros_like(query)
    samples = [leg.sample for leg in legs if leg.size] or [embedded.examples.notes]
    return Meaning(
        query=query,
        in_context=embedded.in_context,
        passages=np.array([known[at].get(chunk, pending) for at, chunk in keys], np.float32).reshape(-1, len(query)),
        embedded=np.array([chunk in known[at] for at, chunk in keys], np.bool_),
        sample=np.concatenate(samples) if len(samples) > 1 else samples[0],
        examples=embedded.examples,
    )

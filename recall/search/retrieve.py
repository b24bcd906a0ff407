"""Runs the legs over every store, and gathers the passages that they find into one pool for ranking."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Facts
from indexer.embedding.base import Vectors
from indexer.text.analysis import count_terms
from recall.examples import Examples
from recall.search.evidence import earlier_weights, likely_rule, term_weights
from recall.search.legs import NARROW, Bm25, Depth, Scan, VectorLeg
from recall.search.passages import REACH, STANDING_CATEGORIES, Passage, Pool, Space, Wording, read_passages
from recall.search.query import Question, Request
from recall.stores.workspace import OpenStore

Key = tuple[int, int]
"""A store's place among those searched, and a passage's number there."""

# How many passages each leg passes on.
_DEPTH = 60
# And for each further wording.
_OTHER_WORDING = Depth(15)
# It passes on more where the answer may match only weakly: for a follow-up, in a period that the question names,
# and among what Recall was told, which a large document would crowd out.
_FOLLOW_UP, _IN_PERIOD, _OWN = Depth(30), Depth(40), Depth(8)
# A rule seldom has a word of the task that it governs, so for a pack the rules are searched apart.
_RULES = Depth(24, is_narrow=True)
# Beyond the limit, for memories that turn out to be copies or deleted.
_SPARE_MEMORIES = 10
# Only the best turns lend enough to lift a neighbour that neither leg has found.
_LENDING_TURNS = 15
# Of a memory that is taken for its place or its date, and not for what it says, so many passages are.
_OPENING_PASSAGES = 3
_MOST_PERIODS, _MOST_DAYS, _ENTRIES = 3, 14, 30
# A note's day may be one of another zone, and people write of things after they happen.
_BEFORE_PERIOD, _AFTER_PERIOD = timedelta(days=1), timedelta(days=2)


class Embedding(NamedTuple):
    """The vector leg of each store, and what the model has made of the request."""

    legs: list[VectorLeg]
    wordings: Vectors
    in_context: Vectors | None
    """Of the first wording after the prompts before it, if there are any."""
    examples: Examples


def retrieve(stores: list[OpenStore], questions: list[Question], embedding: Embedding | None, request: Request) -> Pool:
    """`questions` are the request's wordings, of which its own comes first."""
    keywords = [Bm25(stores, question) for question in questions]
    found: dict[Key, Facts] = {}
    for wording, (question, bm25) in enumerate(zip(questions, keywords, strict=True)):
        legs = list(_scans(len(stores), question, bm25, embedding, wording, request))
        if wording:
            found |= {
                key: facts for alone, _ in legs for key, facts in _best(alone, request.where, _OTHER_WORDING).items()
            }
        else:
            found |= _candidates(stores, question, legs, request)
    found |= _rules(stores, questions[0], keywords[0], embedding, request.where) if request.by_passage else {}
    passages = [
        passage
        for at, store in enumerate(stores)
        for passage in read_passages(store, {chunk: facts for (home, chunk), facts in found.items() if home == at})
    ]
    wordings = [Wording(question, bm25.evidence(passages)) for question, bm25 in zip(questions, keywords, strict=True)]
    if not embedding:
        return Pool(passages, wordings, None)
    wordings = [each._replace(vector=vector) for each, vector in zip(wordings, embedding.wordings, strict=True)]
    wordings[0] = wordings[0]._replace(in_context=embedding.in_context)
    return Pool(passages, wordings, _space(stores, passages, embedding))


def _scans(
    stores: int, question: Question, bm25: Bm25, embedding: Embedding | None, wording: int, request: Request
) -> Iterator[tuple[list[Scan], list[Scan]]]:
    """Yield each leg's scans of the stores: for the question alone, and after the prompts before it, if any."""

    def by_words(terms: dict[str, float]) -> list[Scan]:
        return [bm25.scan(at, terms) for at in range(stores)]

    if request.mode != "vector" or not embedding:
        terms = term_weights(question)
        yield by_words(terms), by_words(terms | earlier_weights(question)) if question.earlier else []
    if embedding:
        legs, in_context = embedding.legs, embedding.in_context
        after = [] if wording or in_context is None else [leg.scan(in_context) for leg in legs]
        yield [leg.scan(embedding.wordings[wording]) for leg in legs], after


def _candidates(
    stores: list[OpenStore], question: Question, legs: list[tuple[list[Scan], list[Scan]]], request: Request
) -> dict[Key, Facts]:
    """Return the best of each leg, with the turns beside them and the entries of the question's periods."""
    where = request.where
    found: dict[Key, Facts] = {}
    lenders: dict[Key, Facts] = {}
    for alone, in_context in legs:
        best = _best(alone, where, Depth(_DEPTH, request.limit + _SPARE_MEMORIES))
        lenders |= {key: facts for key, facts in list(best.items())[:_LENDING_TURNS] if facts.thread}
        found |= best | _best(in_context, where, _FOLLOW_UP)
        if len(best) >= _DEPTH // 2:
            are_few = sum(facts.own for facts in best.values()) * NARROW < len(best)
            found |= _best(in_context or alone, replace(where, own=True), _OWN._replace(is_narrow=are_few))
            for period in _periods(where, question, _BEFORE_PERIOD, _AFTER_PERIOD):
                found |= _best(alone, period, _IN_PERIOD)
    for at, store in enumerate(stores):
        turns = [facts for key, facts in lenders.items() if key[0] == at and "neighbours" not in request.without]
        others = _neighbours(store, turns, where) + _entries(store, where, question)
        found |= {(at, each.number + n): each for each in others for n in range(min(each.chunks, _OPENING_PASSAGES))}
    return found | _plans(stores, question, where)


def _rules(
    stores: list[OpenStore], question: Question, bm25: Bm25, embedding: Embedding | None, where: Filter
) -> dict[Key, Facts]:
    """Return the rules and standing wishes that are closest to a task, and to what its situation calls for."""
    if embedding:
        scans = [leg.scan(likely_rule(embedding.wordings[0], embedding.examples)) for leg in embedding.legs]
    else:
        scans = [bm25.scan(at, term_weights(question)) for at in range(len(stores))]
    return _best(scans, replace(where, categories=STANDING_CATEGORIES), _RULES)


def _plans(stores: list[OpenStore], question: Question, where: Filter) -> dict[Key, Facts]:
    """Return what may speak of days that are still to come: it has their numbers, or it was written lately."""
    ahead = [
        (max(start or question.now, question.now), end) for start, end in question.periods if end and end > question.now
    ]
    days = [
        start + timedelta(days) for start, end in ahead for days in range(_MOST_DAYS) if start + timedelta(days) < end
    ]
    if not days:
        return {}
    terms = dict.fromkeys(count_terms(" ".join(map(_spellings, days))), 1.0)
    bm25 = Bm25(stores, Question(text="", now=question.now, terms=terms))
    found = _best([bm25.scan(at, terms) for at in range(len(stores))], where, _IN_PERIOD)
    for at, store in enumerate(stores):
        lately = lookup.newest(store.catalog, replace(where, before=where.before or question.now), _ENTRIES)
        found |= {(at, facts.number): facts for facts in lookup.admitted(store.catalog, where, lately)}
    return found


def _spellings(day: datetime) -> str:
    return f"{day:%Y-%m-%d %B} {day.day} {day.day}st {day.day}nd {day.day}rd {day.day}th"


def _best(scans: Sequence[Scan], where: Filter, depth: Depth) -> dict[Key, Facts]:
    """Return the best passages of each store, best first. A cue stands for its memory's first passage."""
    matches = [(at, match) for at, scan in enumerate(scans) for match in scan.best(where, depth)]
    return {
        (at, facts.number if chunk in facts.cue_chunks else chunk): facts
        for at, (facts, _, chunk) in sorted(matches, key=lambda pair: -pair[1].score)
    }


def _periods(where: Filter, question: Question, earlier: timedelta, later: timedelta) -> Iterator[Filter]:
    """Yield the filter narrowed to each period that the question names, with these margins."""
    for start, end in question.periods[:_MOST_PERIODS]:
        since = max(filter(None, (where.since, start and start - earlier)), default=None)
        before = min(filter(None, (where.before, end and end + later)), default=None)
        yield replace(where, since=since, before=before)


def _entries(store: OpenStore, where: Filter, question: Question) -> list[Facts]:
    """Return the latest of what was written in the periods, since a question by date alone has no word to match."""
    offset, zero = question.now.utcoffset() or timedelta(), timedelta()
    periods = _periods(where, question, max(-offset, zero), max(offset, zero))
    numbers = {number for period in periods for number in lookup.newest(store.catalog, period, _ENTRIES)}
    return lookup.admitted(store.catalog, where, sorted(numbers)) if numbers else []


def _neighbours(store: OpenStore, lenders: list[Facts], where: Filter) -> list[Facts]:
    places = {(facts.thread, facts.position) for facts in lenders if facts.thread}
    return lookup.admitted(store.catalog, where, sorted(lookup.near(store.catalog, places, REACH)))


def _space(stores: list[OpenStore], passages: list[Passage], embedding: Embedding) -> Space:
    closest, gists = np.zeros((2, len(passages), embedding.wordings.shape[1]), np.float32)
    for store, leg in zip(stores, embedding.legs, strict=True):
        places = {each.number: at for at, each in enumerate(passages) if each.store is store}
        with_cues = [facts for at in places.values() if (facts := passages[at].facts).cues and facts.number in places]
        places |= {cue: places[facts.number] for facts in with_cues for cue in facts.cue_chunks}
        chunks, vectors = leg.read(places)
        if chunks:
            owners = np.array([places[chunk] for chunk in chunks])
            closest_last = np.vecdot(vectors, embedding.wordings.sum(axis=0)).argsort()
            closest[owners[closest_last]] = gists[owners[closest_last]] = vectors[closest_last]
            for at in np.flatnonzero(np.bincount(owners) > 1):
                gists[at] = vectors[owners == at].mean(axis=0)
    samples = [leg.sample for leg in embedding.legs if leg.size] or [closest[:0]]
    sample = np.concatenate(samples) if len(samples) > 1 else samples[0]
    return Space(closest, gists, sample, embedding.examples)

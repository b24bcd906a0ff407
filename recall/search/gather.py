"""Runs the legs over every store, and gathers what they find into one pool for ranking."""

from dataclasses import dataclass

import numpy as np

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.embedding.base import Vectors
from recall.ranking.context import REACH
from recall.ranking.pool import Leg, Pool
from recall.search.keywords import Bm25
from recall.search.legs import Match
from recall.search.question import Question
from recall.search.vectors import VectorLeg
from recall.workspace import Shelf

Key = tuple[int, int]
"""A store's place among those searched, and a memory's number there."""

# Only the best turns lend enough to lift a neighbour that neither leg has found.
_LENDING_TURNS = 30


@dataclass
class Retrievers:
    shelves: list[Shelf]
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


def gather(retrievers: Retrievers, question: Question, where: Filter, depth: int, *, neighbours: bool) -> Gathered:
    ranked = _retrieve(retrievers, where, depth + 1)
    matches = {name: dict(found) for name, found in ranked.items()}
    facts = {key: match.facts for found in matches.values() for key, match in found.items()}
    if neighbours:
        lenders = [(key, match) for found in ranked.values() for key, match in found[:_LENDING_TURNS]]
        facts |= _neighbours(retrievers.shelves, lenders, where, facts)
    keys = list(facts)
    legs = {}
    for name, found in ranked.items():
        scores = np.array([matches[name][key].score if key in matches[name] else np.nan for key in keys])
        # Scores are scaled from the first that is left out. With none left out, no term in common scores zero.
        floor = found[-1][1].score if found and (len(found) > depth or name == "vector") else 0.0
        legs[name] = Leg(scores, floor, np.ones(len(keys), np.bool_))
    if "vector" in legs:
        legs["vector"] = legs["vector"]._replace(covers=_embedded(retrievers, keys))
    return Gathered(keys, Pool.of(list(facts.values()), [shelf for shelf, _ in keys], legs), matches)


def _retrieve(retrievers: Retrievers, where: Filter, depth: int) -> dict[str, list[tuple[Key, Match]]]:
    found: dict[str, list[list[Match]]] = {}
    if retrievers.use_keywords:
        found["keyword"] = [retrievers.bm25.search(shelf, where, depth) for shelf in retrievers.shelves]
    if retrievers.query_vector is not None:
        found["vector"] = [leg.search(retrievers.query_vector, where, depth) for leg in retrievers.vectors]
    return {name: _merge(by_shelf)[:depth] for name, by_shelf in found.items()}


def _merge(by_shelf: list[list[Match]]) -> list[tuple[Key, Match]]:
    keyed = [((shelf, match.facts.number), match) for shelf, matches in enumerate(by_shelf) for match in matches]
    return sorted(keyed, key=lambda pair: -pair[1].score)


def _neighbours(
    shelves: list[Shelf], lenders: list[tuple[Key, Match]], where: Filter, known: dict[Key, lookup.Facts]
) -> dict[Key, lookup.Facts]:
    found: dict[Key, lookup.Facts] = {}
    for at, shelf in enumerate(shelves):
        turns = {(m.facts.thread, m.facts.position) for key, m in lenders if key[0] == at and m.facts.thread}
        if turns:
            numbers = sorted(number for number in lookup.near(shelf.catalog, turns, REACH) if (at, number) not in known)
            found |= {(at, facts.number): facts for facts in lookup.admitted(shelf.catalog, where, numbers)}
    return found


def _embedded(retrievers: Retrievers, keys: list[Key]) -> np.ndarray:
    embedded = [
        leg.view.embedded(number for shelf, number in keys if shelf == at) for at, leg in enumerate(retrievers.vectors)
    ]
    return np.array([number in embedded[shelf] for shelf, number in keys], np.bool_)

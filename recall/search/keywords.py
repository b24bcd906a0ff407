"""The keyword leg: BM25, with statistics pooled over the stores that are searched together."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from indexer.catalog import lookup
from indexer.catalog.bm25 import KeywordIndex, saturate
from indexer.catalog.database import Database
from indexer.catalog.filters import Filter
from indexer.scores import Indices, Scores, highest
from recall.ranking.pool import Words
from recall.search.legs import Match, Scan, derived
from recall.search.query import Question
from recall.stores.workspace import OpenStore

# Of a long query, only the terms that weigh most are looked up.
MAX_TERMS = 40
_MAX_EARLIER_TERMS = 20


class Bm25:
    """The terms of one question, and of the prompts before it, in the stores that are searched."""

    def __init__(self, open_stores: Sequence[OpenStore], question: Question) -> None:
        self._catalogs = [open_store.catalog for open_store in open_stores]
        self._indexes = [_index(open_store) for open_store in open_stores]
        self.chunks = sum(each.chunks for each in self._indexes)
        total = sum(each.total_length for each in self._indexes) or 1.0
        self._chunk_mean = total / max(1, self.chunks)
        self._memory_mean = total / max(1, sum(each.memories for each in self._indexes))
        self._question, self._holders = question, Counter[str]()
        for index in self._indexes:
            self._holders.update(index.holders(question.terms | question.earlier_terms))
        weightiest = self._weightiest(question.terms, MAX_TERMS)
        self._terms = list(dict.fromkeys(weightiest + self._weightiest(question.earlier_terms, _MAX_EARLIER_TERMS)))

    def scan(self, at: int, terms: Mapping[str, float]) -> Scan:
        """Score every passage of one store by these weights of the question's terms."""
        weights = {term: terms[term] * self._idf(term) for term in self._terms if terms.get(term)}
        return _KeywordScan(self._catalogs[at], self._indexes[at], self._indexes[at].scores(weights, self._chunk_mean))

    def evidence(self, stores: Indices, chunks: Indices, facts: Sequence[lookup.Facts]) -> Words:
        """Return how well these passages, and their whole memories, hold each term."""
        passage, whole = np.zeros((2, len(self._terms), len(chunks)), np.float32)
        starts, sizes = np.array([each[:2] for each in facts], np.intp).reshape(-1, 2).T
        for at, index in enumerate(self._indexes):
            here = stores == at
            own, first = chunks[here], starts[here]
            ranges = np.concatenate([own, first]), np.concatenate([own + 1, first + sizes[here]])
            counts, lengths = index.counts(self._terms, *ranges, self._chunk_mean), index.lengths(*ranges)
            passage[:, here] = saturate(counts[:, : len(own)], lengths[: len(own)], self._chunk_mean)
            whole[:, here] = saturate(counts[:, len(own) :], lengths[len(own) :], self._memory_mean)
        unknown = [term for term in self._question.terms if term not in self._holders]
        idf = np.array(list(map(self._idf, self._terms)))
        return Words(self._terms, idf, passage, whole, unknown, self.chunks)

    def _idf(self, term: str) -> float:
        """This form stays positive, so that a store of one or two memories works."""
        return math.log(1 + (self.chunks - self._holders[term] + 0.5) / (self._holders[term] + 0.5))

    def _weightiest(self, terms: Mapping[str, float], count: int) -> list[str]:
        known = sorted(term for term in terms if term in self._holders)
        return sorted(known, key=lambda term: -terms[term] * self._idf(term))[:count]


class _KeywordScan(Scan):
    """Its keys are chunk numbers."""

    def __init__(self, catalog: Database, index: KeywordIndex, scores: Scores) -> None:
        self._catalog, self._index, self._scores = catalog, index, scores

    def highest(self, count: int, among: Indices | None) -> tuple[Indices, Scores]:
        chunks = highest(self._scores, count, 0) if among is None else among[highest(self._scores[among], count, 0)]
        return chunks, self._scores[chunks]

    def admit(self, keys: Indices, scores: Scores, where: Filter) -> list[Match]:
        owners = self._index.memories_of(keys).tolist()
        facts = {each.number: each for each in lookup.admitted(self._catalog, where, dict.fromkeys(owners))}
        rows = zip(owners, scores.tolist(), keys.tolist(), strict=True)
        return [Match(facts[owner], score, chunk) for owner, score, chunk in rows if owner in facts]

    def passing(self, where: Filter) -> Indices:
        return self._index.chunks_of(np.sort(np.array(lookup.all_admitted(self._catalog, where), np.intp)))


def _index(open_store: OpenStore) -> KeywordIndex:
    catalog = open_store.catalog
    version = (catalog, catalog.next_chunk, catalog.removed_chunks)
    return derived(open_store, "keywords", version, lambda: KeywordIndex(catalog))

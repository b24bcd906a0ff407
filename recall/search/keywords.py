"""The keyword leg: BM25, with statistics pooled over the stores that are searched together."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from indexer.catalog import lookup
from indexer.catalog.database import Database
from indexer.catalog.filters import Filter
from indexer.catalog.postings import LENGTHS, OPENINGS, Postings, count_postings, read_postings
from recall.query.question import Question
from recall.ranking.pool import Words
from recall.search.legs import Indices, Match, Scan, Scores, derived
from recall.workspace.stores import OpenStore

K1 = 1.2
B = 0.75
# Of a long query, only the terms that weigh most are looked up.
MAX_TERMS = 40
_MAX_EARLIER_TERMS = 20


class _Lengths:
    """Arrays by chunk number. A memory's entry is at its first chunk."""

    def __init__(self, catalog: Database) -> None:
        numbers, lengths = read_postings(catalog, LENGTHS)
        openings = read_postings(catalog, OPENINGS).chunks
        size = catalog.get("next", 1)
        self.chunks, self.memories, self.total = len(numbers), len(openings), float(lengths.sum(dtype=np.float64))
        self.of_chunk = np.zeros(size, np.float32)
        self.of_chunk[numbers] = lengths
        self.memory = np.zeros(size, np.int32)
        self.memory[openings] = openings
        np.maximum.accumulate(self.memory, out=self.memory)
        self.of_memory = np.zeros(size, np.float32)
        if len(openings):
            self.of_memory[openings] = np.add.reduceat(self.of_chunk, openings)


class Bm25:
    """The terms of one question, and of the prompts before it, in the stores that are searched."""

    def __init__(self, open_stores: Sequence[OpenStore], question: Question) -> None:
        self._catalogs = [open_store.catalog for open_store in open_stores]
        self._lengths = [_lengths(open_store) for open_store in open_stores]
        self.chunks = sum(each.chunks for each in self._lengths)
        total = sum(each.total for each in self._lengths) or 1.0
        self._chunk_mean = total / max(1, self.chunks)
        self._memory_mean = total / max(1, sum(each.memories for each in self._lengths))
        self._question, self._holders = question, Counter[str]()
        for catalog in self._catalogs:
            self._holders.update(count_postings(catalog, question.terms | question.earlier_terms))
        weightiest = self._weightiest(question.terms, MAX_TERMS)
        self._terms = list(dict.fromkeys(weightiest + self._weightiest(question.earlier_terms, _MAX_EARLIER_TERMS)))
        self._postings = [[read_postings(catalog, term) for term in self._terms] for catalog in self._catalogs]

    def scan(self, at: int, terms: Mapping[str, float]) -> Scan:
        """Score every passage of one store by these weights of the question's terms."""
        lengths = self._lengths[at]
        scores = np.zeros(len(lengths.of_chunk), np.float32)
        for term, (chunks, counts) in zip(self._terms, self._postings[at], strict=True):
            if weight := terms.get(term, 0.0) * self._idf(term):
                scores[chunks] += weight * _saturate(counts, lengths.of_chunk[chunks], self._chunk_mean)
        return _KeywordScan(self._catalogs[at], scores, lengths.memory)

    def evidence(self, stores: Indices, chunks: Indices, facts: Sequence[lookup.Facts]) -> Words:
        """Return how well these passages, and their whole memories, hold each term."""
        passage, whole = np.zeros((2, len(self._terms), len(chunks)), np.float32)
        starts, sizes = np.array([each[:2] for each in facts], np.intp).reshape(-1, 2).T
        for at, (lengths, postings) in enumerate(zip(self._lengths, self._postings, strict=True)):
            here = stores == at
            own, first = chunks[here], starts[here]
            counts = _counts(postings, np.concatenate([own, first]), np.concatenate([own + 1, first + sizes[here]]))
            passage[:, here] = _saturate(counts[:, : len(own)], lengths.of_chunk[own], self._chunk_mean)
            whole[:, here] = _saturate(counts[:, len(own) :], lengths.of_memory[first], self._memory_mean)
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
    no_match = 0.0

    def __init__(self, catalog: Database, scores: Scores, memories: NDArray[np.int32]) -> None:
        self._catalog, self.scores, self._memories = catalog, scores, memories

    def admit(self, indices: Indices, where: Filter) -> list[Match]:
        owners = self._memories[indices].tolist()
        facts = {each.number: each for each in lookup.admitted(self._catalog, where, dict.fromkeys(owners))}
        rows = zip(owners, self.scores[indices].tolist(), indices.tolist(), strict=True)
        return [Match(facts[owner], score, chunk) for owner, score, chunk in rows if owner in facts]

    def passing(self, where: Filter) -> Indices:
        passes = np.zeros(len(self.scores), np.bool_)
        passes[lookup.all_admitted(self._catalog, where)] = True
        return np.flatnonzero(passes[self._memories])


def _counts(postings: Sequence[Postings], starts: Indices, ends: Indices) -> Scores:
    """Return how often each term occurs in each range of chunks."""
    counts = np.zeros((len(postings), len(starts)), np.float32)
    for row, (chunks, each) in zip(counts, postings, strict=True):
        totals = np.concatenate([[0], each.cumsum(dtype=np.float64)])
        row[:] = totals[chunks.searchsorted(ends)] - totals[chunks.searchsorted(starts)]
    return counts


def _saturate(counts: Scores, lengths: Scores, mean_length: float) -> Scores:
    weights: Scores = counts * (K1 + 1) / (counts + K1 * (1 - B) + K1 * B / mean_length * lengths)
    return weights


def _lengths(open_store: OpenStore) -> _Lengths:
    catalog = open_store.catalog
    version = (catalog, catalog.get("next"), catalog.get("removed"))
    return derived(open_store, "lengths", version, lambda: _Lengths(catalog))

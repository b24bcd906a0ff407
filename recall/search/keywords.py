"""The keyword leg: BM25, with statistics pooled over the stores that are searched together."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from indexer.catalog import lookup
from indexer.catalog.database import Database
from indexer.catalog.filters import Filter
from indexer.catalog.postings import LENGTHS, OPENINGS, count_postings, read_postings
from recall.search.legs import Indices, Match, Scan, Scores, derived
from recall.workspace.stores import OpenStore

K1 = 1.2
B = 0.75
# A memory scores partly as a whole, so that terms which are spread over its passages still add up.
WHOLE_SHARE = 0.5
# Of a long query, only the terms that weigh most are looked up.
MAX_TERMS = 40


class _Lengths:
    """Arrays by chunk number. A memory's entry is at its first chunk."""

    def __init__(self, catalog: Database) -> None:
        numbers, lengths = read_postings(catalog, LENGTHS)
        openings = read_postings(catalog, OPENINGS).chunks
        size = catalog.get("next", 1)
        self.chunks, self.memories, self.total = (
            len(numbers),
            len(openings),
            float(lengths.sum(dtype=np.float64)),
        )
        self.of_chunk = np.zeros(size, np.float32)
        self.of_chunk[numbers] = lengths
        self.openings = openings
        self.memory = np.zeros(size, np.int32)
        self.memory[openings] = openings
        np.maximum.accumulate(self.memory, out=self.memory)
        self.of_memory = np.zeros(size, np.float32)
        if len(openings):
            self.of_memory[openings] = np.add.reduceat(self.of_chunk, openings)


class Bm25:
    def __init__(self, open_stores: Sequence[OpenStore], terms: Mapping[str, float], *, whole: bool = True) -> None:
        lengths = [_lengths(open_store) for open_store in open_stores]
        self.chunks = sum(each.chunks for each in lengths)
        total = sum(each.total for each in lengths) or 1.0
        self._chunk_mean = total / max(1, self.chunks)
        self._memory_mean = total / max(1, sum(each.memories for each in lengths))
        self._whole_share = WHOLE_SHARE if whole else 0.0
        holders: Counter[str] = Counter()
        for open_store in open_stores:
            holders.update(count_postings(open_store.catalog, terms))
        # This form of IDF stays positive, so that a store of one or two memories works.
        self.idf = {term: math.log(1 + (self.chunks - holders[term] + 0.5) / (holders[term] + 0.5)) for term in terms}
        weights = Counter({term: terms[term] * self.idf[term] for term in sorted(holders)})
        self._weights = dict(weights.most_common(MAX_TERMS))

    def scan(self, open_store: OpenStore) -> Scan:
        return _KeywordScan(open_store.catalog, *self._score(open_store))

    def _score(self, open_store: OpenStore) -> tuple[Scores, Scores]:
        """Of every chunk, and of every memory."""
        lengths = _lengths(open_store)
        by_chunk, as_whole = np.zeros((2, len(lengths.of_chunk)), np.float32)
        is_split = lengths.chunks > lengths.memories
        for term, weight in self._weights.items():
            chunks, counts = read_postings(open_store.catalog, term)
            by_chunk[chunks] += weight * _saturate(counts, lengths.of_chunk[chunks], self._chunk_mean)
            if is_split and len(chunks):
                owners = lengths.memory[chunks]
                firsts = np.flatnonzero(np.diff(owners, prepend=-1))
                owners, counts = owners[firsts], np.add.reduceat(counts, firsts)
                as_whole[owners] += weight * _saturate(counts, lengths.of_memory[owners], self._memory_mean)
        if not is_split:
            return by_chunk, by_chunk
        scores = self._whole_share * as_whole
        matched = np.flatnonzero(by_chunk)
        best = np.zeros_like(by_chunk)
        np.maximum.at(best, lengths.memory[matched], by_chunk[matched])
        return by_chunk, scores + (1 - self._whole_share) * best


class _KeywordScan(Scan):
    no_match = 0.0

    def __init__(self, catalog: Database, by_chunk: Scores, by_memory: Scores) -> None:
        self._catalog, self._by_chunk, self.scores = catalog, by_chunk, by_memory

    def admit(self, indices: Indices, where: Filter) -> list[Match]:
        admitted = lookup.admitted(self._catalog, where, indices.tolist())
        return [Match(facts, float(self.scores[facts.number]), self._best_chunk(facts)) for facts in admitted]

    def passing(self, where: Filter) -> Indices:
        return np.array(lookup.all_admitted(self._catalog, where), np.intp)

    def _best_chunk(self, facts: lookup.Facts) -> int:
        if facts.chunks == 1:
            return facts.number
        return facts.number + int(self._by_chunk[facts.number : facts.number + facts.chunks].argmax())


def _saturate(counts: Scores, lengths: Scores, mean_length: float) -> Scores:
    weights: Scores = counts * (K1 + 1) / (counts + K1 * (1 - B) + K1 * B / mean_length * lengths)
    return weights


def _lengths(open_store: OpenStore) -> _Lengths:
    catalog = open_store.catalog
    return derived(
        open_store, "lengths", (catalog, catalog.get("next"), catalog.get("removed")), lambda: _Lengths(catalog)
    )

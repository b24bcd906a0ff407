"""BM25 over one state of one catalog, given the terms' weights and the mean length of a passage.

A term's scores are worked out once and kept. Common terms have the most postings and recur most, so a
query costs little more than adding arrays up, which measures quicker than pruning for the best few.
"""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.catalog.database import Database
from indexer.catalog.postings import LENGTHS, OPENINGS, count_postings, read_postings
from indexer.scores import Indices, Scores

K1 = 1.2
B = 0.75
# About 50 MB. A term counts for at least a few postings, so that rare ones cannot pile up either.
_KEPT_POSTINGS, _POSTINGS_PER_TERM = 3_000_000, 40


class _Term(NamedTuple):
    chunks: Indices
    totals: NDArray[np.uint32]
    """How often it occurs before each of those chunks, and in all."""
    scores: Scores
    mean_length: float


class KeywordIndex:
    """It serves for as long as the catalog's chunks stay the same."""

    def __init__(self, catalog: Database) -> None:
        self._catalog = catalog
        chunks, lengths = read_postings(catalog, LENGTHS)
        self._lengths = np.zeros(catalog.next_chunk, np.uint16)
        self._lengths[chunks] = lengths
        self.chunks, self.total_length = len(chunks), int(self._lengths.sum(dtype=np.int64))
        self.memories = count_postings(catalog, [OPENINGS]).get(OPENINGS, 0)
        self._terms: dict[str, _Term] = {}
        self._kept = 0

    def holders(self, terms: Collection[str]) -> dict[str, int]:
        """Return how many passages hold each of those terms that any does."""
        known = {term: len(self._terms[term].chunks) for term in terms if term in self._terms}
        counted = count_postings(self._catalog, (term for term in terms if term not in known))
        return {term: count for term, count in known.items() if count} | counted

    def scores(self, weights: Mapping[str, float], mean_length: float) -> Scores:
        """Return a score for each chunk number."""
        scores = np.zeros(len(self._lengths), np.float32)
        for name, weight in weights.items():
            term = self._term(name, mean_length)
            np.add.at(scores, term.chunks, np.float32(weight) * term.scores)
        return scores

    def counts(self, names: Collection[str], starts: Indices, ends: Indices, mean_length: float) -> Scores:
        """Return how often each term occurs in each range of chunks."""
        counts = np.zeros((len(names), len(starts)), np.float32)
        for row, name in zip(counts, names, strict=True):
            term = self._term(name, mean_length)
            row[:] = term.totals[term.chunks.searchsorted(ends)] - term.totals[term.chunks.searchsorted(starts)]
        return counts

    def lengths(self, starts: Indices, ends: Indices) -> Scores:
        """Return the number of terms in each range of chunks."""
        lengths: Scores = self._lengths[starts].astype(np.float32)
        for at in np.flatnonzero(ends - starts > 1):
            lengths[at] = self._lengths[starts[at] : ends[at]].sum()
        return lengths

    def memories_of(self, chunks: Indices) -> Indices:
        """A memory's number is that of its first chunk."""
        if self.memories == self.chunks:
            return chunks
        return self._openings[self._openings.searchsorted(chunks, "right") - 1]

    def chunks_of(self, memories: Indices) -> Indices:
        """Return the numbers from each memory up to the next. Those of deleted chunks score nothing."""
        if self.memories == self.chunks:
            return memories
        sizes = self._openings[self._openings.searchsorted(memories, "right")] - memories
        chunks: Indices = np.repeat(memories - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        return chunks

    @cached_property
    def _openings(self) -> Indices:
        return np.append(read_postings(self._catalog, OPENINGS).chunks, len(self._lengths))

    def _term(self, name: str, mean_length: float) -> _Term:
        """The terms are kept in the order of their last use."""
        if term := self._terms.pop(name, None):
            self._kept -= len(term.chunks) + _POSTINGS_PER_TERM
        if term is None or term.mean_length != mean_length:
            chunks, counts = read_postings(self._catalog, name)
            totals = np.zeros(len(chunks) + 1, np.uint32)
            np.cumsum(counts, out=totals[1:])
            scores = saturate(counts.astype(np.float32), self._lengths.take(chunks).astype(np.float32), mean_length)
            term = _Term(chunks, totals, scores, mean_length)
        while self._kept > _KEPT_POSTINGS:
            self._kept -= len(self._terms.pop(next(iter(self._terms))).chunks) + _POSTINGS_PER_TERM
        self._terms[name] = term
        self._kept += len(term.chunks) + _POSTINGS_PER_TERM
        return term


def saturate(counts: Scores, lengths: Scores, mean_length: float) -> Scores:
    weights: Scores = counts * (K1 + 1) / (counts + K1 * (1 - B) + K1 * B / mean_length * lengths)
    return weights

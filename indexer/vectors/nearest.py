"""Finds the vectors of a view that are nearest to a query."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from indexer.catalog.slots import Segment
from indexer.embedding.base import Vectors
from indexer.scores import Indices, Scores, highest
from indexer.vectors.packed import Packed, estimate
from indexer.vectors.segments import OpenSegment

Slots = NDArray[np.int64]

_SAMPLE_ROWS = 512
# How many of the best estimates get their true score: these, and some for each result that is wanted.
_SHORTLIST, _SHORTLIST_PER_RESULT = 600, 4


class OpenView:
    """A view's files, for one thread. A row is a vector's place among all of them, in the order of their slots."""

    def __init__(self, folder: Path, segments: Sequence[Segment]) -> None:
        self.parts = [OpenSegment(folder, each) for each in segments]
        self.is_exact = not any(isinstance(part.arrays, Packed) for part in self.parts)
        self.size = sum(each.rows for each in segments)
        self._firsts = np.array([each.first for each in segments], np.int64)
        self._starts = np.cumsum([0, *(each.rows for each in segments)])[:-1]
        self._width = segments[0].width if segments else 0

    @cached_property
    def sample(self) -> Vectors:
        """An even sample of the vectors."""
        step = max(1, self.size // _SAMPLE_ROWS)
        taken = (part.vectors_at(np.arange(0, len(part.slots), step)) for part in self.parts)
        return np.concatenate([np.zeros((0, self._width), np.float32), *taken])

    def vectors_of(self, slots: Sequence[int]) -> Vectors:
        """Return the vector of each slot, in their order."""
        distinct = np.array(sorted(set(slots)), np.int64)
        return self.vectors_at(self.rows_of(distinct))[distinct.searchsorted(slots)]

    def rows_of(self, slots: Slots) -> Indices:
        """The slots are in ascending order."""
        found = (self._starts[at] + self.parts[at].slots.searchsorted(some) for at, some in _split(slots, self._firsts))
        return np.concatenate([np.zeros(0, np.intp), *found])

    def slots_at(self, rows: Indices) -> Slots:
        """The rows are in ascending order."""
        return np.concatenate([np.zeros(0, np.int64), *(part.slots[places] for part, places in self._places(rows))])

    def vectors_at(self, rows: Indices) -> Vectors:
        """The rows are in ascending order."""
        taken = (part.vectors_at(places) for part, places in self._places(rows))
        return np.concatenate([np.zeros((0, self._width), np.float32), *taken])

    def scores(self, query: Vectors) -> Scores:
        """Return each row's dot product with the query, which for a packed row is an estimate."""
        scores = np.empty(self.size, np.float32)
        packed: list[tuple[Packed, Scores]] = []
        for part, start in zip(self.parts, self._starts.tolist(), strict=True):
            own = scores[start : start + len(part.slots)]
            if isinstance(part.arrays, Packed):
                packed.append((part.arrays, own))
            else:
                # Not a matrix product: BLAS's threads spin after one, which halves the model's speed.
                np.vecdot(part.arrays.vectors, query, out=own)
        if packed:
            estimate(packed, query)
        return scores

    def _places(self, rows: Indices) -> Iterator[tuple[OpenSegment, Indices]]:
        return ((self.parts[at], some - self._starts[at]) for at, some in _split(rows, self._starts))


class Nearest:
    """One query against one view."""

    def __init__(self, view: OpenView, query: Vectors) -> None:
        self._view, self._query = view, query

    def best(self, count: int, among: Slots | None = None) -> tuple[Slots, Scores]:
        """Return the slots with the highest dot products, best first. `among` is in ascending order."""
        view = self._view
        wanted = count if view.is_exact else _SHORTLIST + _SHORTLIST_PER_RESULT * count
        if among is None:
            rows = np.sort(highest(self._scores, wanted))
        elif len(rows := view.rows_of(among)) > wanted:
            rows = np.sort(rows[highest(self._scores[rows], wanted)])
        scores = np.vecdot(view.vectors_at(rows), self._query) if len(rows) else np.zeros(0, np.float32)
        order = highest(scores, count)
        return view.slots_at(rows)[order], scores[order]

    @cached_property
    def _scores(self) -> Scores:
        return self._view.scores(self._query)


def _split(values: NDArray[np.int64], starts: NDArray[np.int64]) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """Yield each part that holds any of the ascending values, with those that it holds."""
    bounds = [*values.searchsorted(starts).tolist(), len(values)]
    return ((at, values[bounds[at] : bounds[at + 1]]) for at in range(len(starts)) if bounds[at] < bounds[at + 1])

"""One model's vectors as searches read them, without importing LanceDB. Writers hold the store's lock."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from indexer.catalog.database import Database
from indexer.catalog.slots import Segment, SlotTable, segment_names
from indexer.durable import delete
from indexer.embedding.base import Vectors
from indexer.scores import Indices, Scores, highest
from indexer.vectors.segments import (
    OpenSegment,
    Packed,
    Rows,
    UnusableSegmentError,
    estimate,
    is_packed,
    pack,
    write_segment,
)

EXACT_ROWS = 50_000
"""Up to this size a view keeps float32, and a search scores every vector exactly."""
# Merging stops here, which bounds the memory and the time under the lock that one merge takes.
_MAX_SEGMENT_ROWS = 20_000

Slots = NDArray[np.int64]

_SAMPLE_ROWS = 512
_MOST_STAYING_BYTES = 500e6
# How many of the best estimates get their true score, at least, and for each result that is wanted. Beyond a million
# vectors the first number grows as their root.
_SHORTLIST, _SHORTLIST_PER_RESULT = 850, 4


class VectorView(SlotTable):
    """The catalog's slots, with the files that hold their vectors."""

    def __init__(self, catalog: Database, index: Path, model: str) -> None:
        super().__init__(catalog, model)
        self.folder = index / "vectors"

    def batches(self) -> Iterator[tuple[list[str], Vectors]]:
        """Yield every vector with its hash."""
        for segment in self.segments():
            opened = OpenSegment(self.folder, segment)
            yield self.hashes_between(int(opened.slots[0]), int(opened.slots[-1])), opened.vectors_at()

    def add(self, hashes: Sequence[str], vectors: Vectors) -> None:
        """Add a segment. Small ones at the end are merged in, so that there are only logarithmically many."""
        parts, size = [Rows(np.array(self.add_slots(hashes), np.int64), vectors)], len(hashes)
        for segment in reversed(self.segments()):
            if is_packed(segment) or segment.rows > 2 * size or segment.rows + size > _MAX_SEGMENT_ROWS:
                break
            opened = OpenSegment(self.folder, segment)
            parts.insert(0, Rows(opened.slots, opened.vectors_at()))
            size += segment.rows
            self.remove_segment(segment)
        self._write(Rows(*map(np.concatenate, zip(*parts, strict=True))))

    def next_to_pack(self) -> Segment | None:
        """Return a plain segment of a large view that no merge can reach any more, if there is one."""
        segments = self.segments()
        if (from_here := sum(segment.rows for segment in segments)) > EXACT_ROWS:
            for segment in segments:
                # A merge joins a segment with all after it, and only once those are half its size.
                if not is_packed(segment) and max(from_here, 1.5 * segment.rows) > _MAX_SEGMENT_ROWS:
                    return segment
                from_here -= segment.rows
        return None

    def pack(self, segment: Segment) -> None:
        opened = OpenSegment(self.folder, segment)
        self.remove_segment(segment)
        self._write(pack(opened.slots, opened.vectors_at()))

    def remove(self, slots: Sequence[int]) -> None:
        self.remove_slots(slots)
        for segment in self.segments():
            arrays = OpenSegment(self.folder, segment).arrays
            if not (kept := ~np.isin(arrays.slots, slots)).all():
                self.remove_segment(segment)
                if kept.any():
                    self._write(arrays.only(kept))

    def is_sound(self, *, verify: bool = False) -> bool:
        try:
            for segment in self.segments():
                OpenSegment(self.folder, segment, verify=verify)
        except UnusableSegmentError:
            return False
        return True

    def sweep(self, *, strictly: bool = False) -> None:
        """Delete the files that the catalog no longer lists. Call it after the commit.

        Windows keeps a file that a search has mapped. That is an error only if its bytes must go.
        """
        listed = segment_names(self.catalog)
        for file in (each for each in self.folder.glob("*.vec*") if each.name not in listed):
            if strictly:
                delete(file)
            else:
                with suppress(OSError):
                    file.unlink()

    def _write(self, arrays: Rows | Packed) -> None:
        self.add_segment(write_segment(self.folder, self.model, arrays))


class OpenView:
    """A view's files, for one thread. A row is a vector's place among all of them, in the order of their slots."""

    def __init__(self, folder: Path, segments: Sequence[Segment]) -> None:
        may_stay = sum(each.rows * each.width for each in segments) <= _MOST_STAYING_BYTES
        self.parts = [OpenSegment(folder, each, may_stay=may_stay) for each in segments]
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
        """Return the rows of slots that are in ascending order."""
        found = (self._starts[at] + self.parts[at].slots.searchsorted(some) for at, some in _split(slots, self._firsts))
        return np.concatenate([np.zeros(0, np.intp), *found])

    def slots_at(self, rows: Indices) -> Slots:
        """Return the slots of rows that are in ascending order."""
        return np.concatenate([np.zeros(0, np.int64), *(part.slots[places] for part, places in self._places(rows))])

    def vectors_at(self, rows: Indices) -> Vectors:
        """Return the vectors of rows that are in ascending order."""
        taken = (part.vectors_at(places) for part, places in self._places(rows))
        return np.concatenate([np.zeros((0, self._width), np.float32), *taken])

    def products_at(self, rows: Indices, query: Vectors) -> Scores:
        """Return the true scores of rows that are in ascending order."""
        taken = (part.products_at(places, query) for part, places in self._places(rows))
        return np.concatenate([np.zeros(0, np.float32), *taken])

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
        shortlist = max(int(_SHORTLIST * max(1.0, view.size / 1e6) ** 0.5), _SHORTLIST_PER_RESULT * count)
        wanted = count if view.is_exact else shortlist
        if among is None:
            rows = np.sort(highest(self._scores, wanted))
        elif len(rows := view.rows_of(among)) > wanted:
            rows = np.sort(rows[highest(self._scores[rows], wanted)])
        scores = view.products_at(rows, self._query)
        order = highest(scores, count)
        return view.slots_at(rows)[order], scores[order]

    @cached_property
    def _scores(self) -> Scores:
        return self._view.scores(self._query)


def _split(values: NDArray[np.int64], starts: NDArray[np.int64]) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """Yield each part that holds any of the ascending values, with those that it holds."""
    bounds = [*values.searchsorted(starts).tolist(), len(values)]
    return ((at, values[bounds[at] : bounds[at + 1]]) for at in range(len(starts)) if bounds[at] < bounds[at + 1])

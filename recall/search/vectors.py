"""The vector leg: cosines against the memory-mapped view."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.durable import stamp
from indexer.embedding.base import Vectors
from indexer.native import usable_cores
from indexer.vectors.segments import Rows, Segment, map_segment
from indexer.vectors.view import VectorView
from recall.search.legs import Indices, Match, Scan, Scores, derived
from recall.workspace.stores import OpenStore

Slots = NDArray[np.int64]

_SAMPLE_ROWS = 512
_THREADED_ROWS = 32_768


class _Mapped:
    """A view's files, which a long-lived process keeps mapped for as long as they are the same."""

    def __init__(self, view: VectorView, segments: list[Segment]) -> None:
        self.parts: list[Rows] = [map_segment(view.folder, each) for each in segments]
        self.slots: Slots = np.concatenate([np.zeros(0, np.int64), *(rows.slots for rows in self.parts)])
        step = max(1, len(self.slots) // _SAMPLE_ROWS)
        self.sample = np.concatenate([rows.vectors[::step] for rows in self.parts] or [np.zeros((0, 0), np.float32)])


class VectorLeg:
    def __init__(self, open_store: OpenStore, model: str) -> None:
        self.open_store = open_store
        self.view = VectorView(open_store.catalog, open_store.store.layout.index, model)
        segments = self.view.segments()
        # A mapped file that has been cut short would crash its reader, so each is checked again.
        version = [(each, stamp(self.view.folder / each.name)) for each in segments]
        self._mapped = derived(open_store, "vectors", version, lambda: _Mapped(self.view, segments))
        self.size = len(self._mapped.slots)
        self.sample = self._mapped.sample
        """An even sample of the vectors."""

    def scan(self, query: Vectors) -> Scan:
        return _VectorScan(self.view, self._mapped.slots, dots([rows.vectors for rows in self._mapped.parts], query))

    def scan_of(self, query: Vectors, slots: Slots) -> Scan:
        """As if these slots, in ascending order, were all that there is."""
        return _VectorScan(self.view, slots, dots(self._rows(slots), query))

    def vectors_of(self, chunks: Sequence[int], query: Vectors) -> dict[int, Vectors]:
        """Return the vector of each of these passages that has one. Of several, it is the closest to `query`."""
        owned = self.view.slots_of_chunks(chunks)
        slots = np.array(sorted({slot for slot, _ in owned}), np.int64)
        vectors = np.concatenate([np.zeros((0, len(query)), np.float32), *self._rows(slots)])
        places = slots.searchsorted([slot for slot, _ in owned])
        ascending = np.argsort(np.vecdot(vectors, query)[places], kind="stable").tolist()
        return {owned[at][1]: vectors[places[at]] for at in ascending}

    def _rows(self, slots: Slots) -> list[Vectors]:
        return [
            rows.vectors[rows.slots.searchsorted(here)]
            for rows in self._mapped.parts
            if len(here := slots[slots.searchsorted(rows.slots[0]) : slots.searchsorted(rows.slots[-1], "right")])
        ]


def passing_slots(view: VectorView, where: Filter) -> Slots:
    return _slots(view.slots_of(lookup.all_admitted(view.catalog, where)))


def dots(parts: Sequence[Vectors], query: Vectors) -> Scores:
    """Row by row, and not as a matrix product: BLAS's threads spin after one, which halves the model's speed."""
    scores: Iterable[Scores]
    if sum(map(len, parts)) < _THREADED_ROWS:
        scores = [np.vecdot(part, query) for part in parts]
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(usable_cores()) as pool:
            scores = pool.map(lambda part: np.vecdot(part, query), parts)
    return np.concatenate([np.zeros(0, np.float32), *scores])


class _VectorScan(Scan):
    no_match = -np.inf

    def __init__(self, view: VectorView, slots: Slots, scores: Scores) -> None:
        self._view, self._slots, self.scores = view, slots, scores

    def admit(self, indices: Indices, where: Filter) -> list[Match]:
        scores = dict(zip(self._slots[indices].tolist(), self.scores[indices].tolist(), strict=True))
        owned = sorted(self._view.owners(scores), key=lambda row: scores[row[0]])
        best = {chunk: (memory, scores[slot]) for slot, chunk, memory in owned}
        admitted = lookup.admitted(self._view.catalog, where, {memory for memory, _ in best.values()})
        facts = {each.number: each for each in admitted}
        return [Match(facts[memory], score, chunk) for chunk, (memory, score) in best.items() if memory in facts]

    def passing(self, where: Filter) -> Indices:
        return self._slots.searchsorted(passing_slots(self._view, where))


def _slots(owned: list[tuple[int, int, int]]) -> Slots:
    return np.array(sorted({slot for slot, _, _ in owned}), np.int64)

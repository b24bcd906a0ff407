"""The vector leg: cosines against the memory-mapped view. A memory scores as its best passage."""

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
# Some passages are close to every query. Taking this much of the store's mean from the query marks them down.
CENTRING = 0.3


class _Mapped:
    """A view's files, which a long-lived process keeps mapped for as long as they are the same."""

    def __init__(self, view: VectorView, segments: list[Segment]) -> None:
        self.parts: list[Rows] = [map_segment(view.folder, each) for each in segments]
        self.slots: Slots = np.concatenate([np.zeros(0, np.int64), *(rows.slots for rows in self.parts)])
        step = max(1, len(self.slots) // _SAMPLE_ROWS)
        self.sample = np.concatenate([rows.vectors[::step] for rows in self.parts]) if self.parts else None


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
        """An even sample of the vectors, if there are any."""

    def scan(self, query: Vectors) -> Scan:
        return _VectorScan(self.view, self._mapped.slots, dots([rows.vectors for rows in self._mapped.parts], query))

    def scan_of(self, query: Vectors, slots: Slots) -> Scan:
        """As if these slots, in ascending order, were all that there is."""
        scores = [np.zeros(0, np.float32)]
        for rows in self._mapped.parts:
            here = slots[slots.searchsorted(rows.slots[0]) : slots.searchsorted(rows.slots[-1], "right")]
            if len(here):
                scores.append(dots([rows.vectors[rows.slots.searchsorted(here)]], query))
        return _VectorScan(self.view, slots, np.concatenate(scores))

    def cosines(self, query: Vectors, memories: Iterable[int]) -> dict[int, float]:
        """The best cosine of each of these memories that has a vector."""
        owned = self.view.slots_of(memories)
        slots = _slots(owned)
        best = _best_passages(owned, dict(zip(slots.tolist(), self.scan_of(query, slots).scores.tolist(), strict=True)))
        return {memory: cosine for memory, (cosine, _) in best.items()}


def passing_slots(view: VectorView, where: Filter) -> Slots:
    return _slots(view.slots_of(lookup.all_admitted(view.catalog, where)))


def centred(query: Vectors, legs: Sequence[VectorLeg]) -> Vectors:
    means = [leg.size * leg.sample.mean(axis=0) for leg in legs if leg.sample is not None]
    if not means:
        return query
    moved: Vectors = (query - CENTRING * sum(means) / sum(leg.size for leg in legs)).astype(np.float32)
    return moved


def background(query: Vectors, legs: Sequence[VectorLeg]) -> Scores:
    """The cosines of a sample of the stores, against which a match can be judged."""
    return dots([leg.sample for leg in legs if leg.sample is not None], query)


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
        passages = _best_passages(self._view.owners(scores), scores)
        return [Match(facts, *passages[facts.number]) for facts in lookup.admitted(self._view.catalog, where, passages)]

    def passing(self, where: Filter) -> Indices:
        return self._slots.searchsorted(passing_slots(self._view, where))


def _slots(owned: list[tuple[int, int, int]]) -> Slots:
    return np.array(sorted({slot for slot, _, _ in owned}), np.int64)


def _best_passages(owned: list[tuple[int, int, int]], scores: dict[int, float]) -> dict[int, tuple[float, int]]:
    ascending = sorted(owned, key=lambda row: scores[row[0]])
    return {memory: (scores[slot], chunk) for slot, chunk, memory in ascending}

"""The vector leg: cosines against the memory-mapped view."""

from collections.abc import Sequence

import numpy as np

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.durable import stamp
from indexer.embedding.base import Vectors
from indexer.scores import Indices, Scores
from indexer.vectors.view import Nearest, OpenView, VectorView
from recall.search.legs import Match, Scan, derived
from recall.stores.workspace import OpenStore


class VectorLeg:
    def __init__(self, open_store: OpenStore, model: str) -> None:
        self._view = view = VectorView(open_store.catalog, open_store.store.layout.index, model)
        segments = view.segments()
        # A mapped file that has been cut short would crash its reader, so each is checked again.
        version = [(each, stamp(view.folder / each.name)) for each in segments]
        self._files = derived(open_store, "vectors", version, lambda: OpenView(view.folder, segments))
        self.size = self._files.size

    @property
    def sample(self) -> Vectors:
        """An even sample of the vectors."""
        return self._files.sample

    def scan(self, query: Vectors) -> Scan:
        return _VectorScan(self._view, Nearest(self._files, query))

    def vectors_of(self, chunks: Sequence[int], query: Vectors) -> dict[int, Vectors]:
        """Return the vector of each of these passages that has one. Of several, it is the closest to `query`."""
        if not (owned := self._view.slots_of_chunks(chunks)):
            return {}
        vectors = self._files.vectors_of([slot for slot, _ in owned])
        ascending = np.argsort(np.vecdot(vectors, query), kind="stable").tolist()
        return {owned[at][1]: vectors[at] for at in ascending}


class _VectorScan(Scan):
    """Its keys are slots."""

    def __init__(self, view: VectorView, nearest: Nearest) -> None:
        self._view, self._nearest = view, nearest

    def highest(self, count: int, among: Indices | None) -> tuple[Indices, Scores]:
        return self._nearest.best(count, among)

    def admit(self, keys: Indices, scores: Scores, where: Filter) -> list[Match]:
        by_slot = dict(zip(keys.tolist(), scores.tolist(), strict=True))
        owned = sorted(self._view.owners(by_slot), key=lambda row: by_slot[row[0]])
        best = {chunk: (memory, by_slot[slot]) for slot, chunk, memory in owned}
        admitted = lookup.admitted(self._view.catalog, where, {memory for memory, _ in best.values()})
        facts = {each.number: each for each in admitted}
        return [Match(facts[memory], score, chunk) for chunk, (memory, score) in best.items() if memory in facts]

    def passing(self, where: Filter) -> Indices:
        owned = self._view.slots_of(lookup.all_admitted(self._view.catalog, where))
        return np.array(sorted({slot for slot, _, _ in owned}), np.intp)

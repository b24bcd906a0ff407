"""The vector leg: cosines against the memory-mapped view. A memory scores as its best passage."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.embedding.base import Vectors
from indexer.vectors.segments import Rows, map_segment
from indexer.vectors.view import VectorView
from recall.search.legs import Match, Scores, best_admitted, best_indices
from recall.workspace import Shelf

_BACKGROUND_SAMPLE = 512


class VectorLeg:
    def __init__(self, shelf: Shelf, model: str) -> None:
        self._shelf = shelf
        self.view = VectorView(shelf.catalog, shelf.store.layout.index, model)
        self._segments: list[Rows] = [map_segment(self.view.folder, each) for each in self.view.segments()]
        self.size = sum(len(rows.slots) for rows in self._segments)

    def search(self, query: Vectors, where: Filter, depth: int) -> list[Match]:
        if not self.size:
            return []
        slots, scores = self._scan(query)

        def fetch(width: int) -> tuple[list[Match], bool]:
            best = best_indices(scores, width, above=-2.0)
            cosines = dict(zip(slots[best].tolist(), scores[best].tolist(), strict=True))
            passages = _best_passages(self.view.owners(cosines), cosines)
            admitted = lookup.admitted(self._shelf.catalog, where, passages)
            return [Match(facts, *passages[facts.number]) for facts in admitted], len(best) < width

        def narrow() -> None:
            nonlocal slots, scores
            owned = self.view.slots_of(lookup.all_admitted(self._shelf.catalog, where))
            kept = np.searchsorted(slots, np.unique(np.array([slot for slot, _, _ in owned], np.int64)))
            slots, scores = slots[kept], scores[kept]

        return best_admitted(depth, fetch, narrow)

    def cosines(self, query: Vectors, memories: Iterable[int]) -> dict[int, tuple[float, int]]:
        """The best cosine of each of these memories that has a vector, and its chunk."""
        owned = self.view.slots_of(memories)
        slots = np.unique(np.array([slot for slot, _, _ in owned], np.int64))
        return _best_passages(owned, dict(zip(slots.tolist(), self._score(query, slots).tolist(), strict=True)))

    def background(self, query: Vectors) -> Scores:
        """The cosines of an even sample of the store, against which a match can be judged."""
        step = max(1, self.size // _BACKGROUND_SAMPLE)
        return np.concatenate([np.zeros(0, np.float32), *(rows.vectors[::step] @ query for rows in self._segments)])

    def _scan(self, query: Vectors) -> tuple[NDArray[np.int64], Scores]:
        slots = np.concatenate([rows.slots for rows in self._segments])
        return slots, np.concatenate([rows.vectors @ query for rows in self._segments])

    def _score(self, query: Vectors, slots: NDArray[np.int64]) -> Scores:
        """Of some slots, which are in ascending order."""
        parts = [np.zeros(0, np.float32)]
        for rows in self._segments:
            here = slots[(slots >= rows.slots[0]) & (slots <= rows.slots[-1])]
            parts.append(rows.vectors[np.searchsorted(rows.slots, here)] @ query)
        return np.concatenate(parts)


def _best_passages(owned: list[tuple[int, int, int]], cosines: dict[int, float]) -> dict[int, tuple[float, int]]:
    ascending = sorted(owned, key=lambda row: cosines[row[0]])
    return {memory: (cosines[slot], chunk) for slot, chunk, memory in ascending}

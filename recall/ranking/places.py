"""Where passages stand: the turn that answers often shares no word with the question, but those around it do."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from recall.ranking.pool import Column, Numbers, Pool

REACH = 2
"""How many turns, or passages of a document, on each side count as near."""
_GROUP_BITS = 32


class Places:
    def __init__(self, pool: Pool) -> None:
        keys = list(zip(pool.stores.tolist(), pool.facts, strict=True))
        self.memories = _numbered([(store, facts.number) for store, facts in keys])
        """The same number for passages of the same memory."""
        self.is_turn = np.array([bool(facts.thread) for facts in pool.facts], np.bool_)
        self._groups = _numbered([(store, facts.thread or facts.number) for store, facts in keys])
        positions = np.array([facts.position for facts in pool.facts], np.intp)
        self._places = (self._groups << _GROUP_BITS) + np.where(self.is_turn, positions, pool.chunks)

    def at(self, offset: int, values: Column) -> Column:
        """Return the best value at `offset` turns or passages from each, or 0 if the pool has none there.

        The last axis of `values` is the pool's.
        """
        places, inverse = self._distinct
        best = np.zeros((*values.shape[:-1], len(places) + 1))
        np.maximum.at(best.T, inverse, values.T)
        found = places.searchsorted(self._places + offset).clip(max=len(places) - 1)
        return best[..., np.where(places[found] == self._places + offset, found, len(places))]

    def near(self, values: Column, reach: int = REACH) -> Column:
        """Return the best value within `reach` of each passage, its own place aside."""
        near: Column = np.max([self.at(offset, values) for offset in range(-reach, reach + 1) if offset], axis=0)
        return near

    def best_around(self, values: Column) -> Column:
        """Return the best value in each passage's thread or document."""
        best = np.full(len(values), -np.inf)
        np.maximum.at(best, self._groups, values)
        return best[self._groups]

    @cached_property
    def _distinct(self) -> tuple[Numbers, NDArray[np.intp]]:
        return np.unique(self._places, return_inverse=True)


def _numbered(keys: list[tuple[int, object]]) -> Numbers:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)

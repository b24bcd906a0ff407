"""What the two retrievers have in common: from a score for everything, the best memories that pass a filter."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Facts
from recall.workspace.stores import OpenStore

T = TypeVar("T")
Scores = NDArray[np.float32]
Indices = NDArray[np.intp]

# When fewer than one in this many of the best pass a filter, it is quicker to ask the catalog which do.
NARROW = 16
_SAMPLE_STEP = 32


class Match(NamedTuple):
    facts: Facts
    score: float
    chunk: int
    """The number of the memory's best chunk."""


class Retriever(Protocol):
    def best(self, where: Filter, depth: int) -> list[Match]:
        """The best `depth` memories that pass the filter, best first."""


class Scan(ABC):
    """One query's scores in one store."""

    scores: Scores
    no_match: float
    """Only a higher score is a match."""

    @abstractmethod
    def admit(self, indices: Indices, where: Filter) -> list[Match]:
        """The memories behind these scores that pass the filter."""

    @abstractmethod
    def passing(self, where: Filter) -> Indices:
        """The scores of all that passes the filter."""

    def best(self, where: Filter, depth: int) -> list[Match]:
        """Widens the search until `depth` memories have passed the filter, or there are no more."""
        width, among = depth + depth // 2, None
        while True:
            indices = _highest(self.scores if among is None else self.scores[among], width, self.no_match)
            matches = self.admit(indices if among is None else among[indices], where)
            if len(indices) < width or len(matches) >= depth:
                return best_first(matches, depth)
            if among is None and len(matches) * NARROW < width:
                among = self.passing(where)
            else:
                width *= 4


def best_first(matches: list[Match], depth: int) -> list[Match]:
    return sorted(matches, key=lambda match: -match.score)[:depth]


def derived(open_store: OpenStore, name: str, version: object, make: Callable[[], T]) -> T:
    """Something worked out from a whole store, kept until its version changes."""
    if name not in open_store.cache or open_store.cache[name][0] != version:
        open_store.cache[name] = (version, make())
    value: T = open_store.cache[name][1]
    return value


def _highest(scores: Scores, count: int, above: float) -> Indices:
    """Best first."""
    if len(scores) > 2 * _SAMPLE_STEP * count:
        # The best of a sample bound the best of all from below, which spares partitioning them all.
        bound = np.partition(scores[::_SAMPLE_STEP], -count)[-count]
        above = max(above, float(np.nextafter(bound, np.float32(-np.inf))))
    indices = np.flatnonzero(scores > above)
    if len(indices) > count:
        indices = np.sort(indices[np.argpartition(scores[indices], -count)[-count:]])
    return indices[np.argsort(-scores[indices], kind="stable")]

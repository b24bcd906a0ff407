"""What the two retrievers have in common: from a score for everything, the best passages that pass a filter."""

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
# One huge file may hold all of the best passages. The look for other memories ends after this many for each.
_PASSAGES_PER_MEMORY = 200


class Match(NamedTuple):
    facts: Facts
    score: float
    chunk: int


class Depth(NamedTuple):
    """How much a leg passes on: its best passages, and beyond them the best passage of further memories."""

    passages: int
    memories: int = 0

    def is_met(self, matches: list[Match]) -> bool:
        if len(matches) < self.passages:
            return False
        distinct = len({match.facts.number for match in matches})
        return distinct >= self.memories or len(matches) >= _PASSAGES_PER_MEMORY * self.memories

    def cut(self, matches: list[Match]) -> list[Match]:
        """Return those that it takes, best first."""
        taken: list[Match] = []
        memories: set[int] = set()
        for match in sorted(matches, key=lambda match: -match.score):
            is_new = match.facts.number not in memories
            if len(taken) < self.passages or (is_new and len(memories) < self.memories):
                taken.append(match)
                memories.add(match.facts.number)
        return taken


class Retriever(Protocol):
    def best(self, where: Filter, depth: Depth) -> list[Match]:
        """Return the best passages that pass the filter, best first."""


class Scan(ABC):
    """One query's scores in one store."""

    scores: Scores
    no_match: float
    """Only a higher score is a match."""

    @abstractmethod
    def admit(self, indices: Indices, where: Filter) -> list[Match]:
        """Return the passages behind these scores that pass the filter."""

    @abstractmethod
    def passing(self, where: Filter) -> Indices:
        """Return the places of the scores of all that passes the filter."""

    def best(self, where: Filter, depth: Depth) -> list[Match]:
        """Widen the search until enough has passed the filter, or there is no more."""
        width = max(depth) + max(depth) // 4
        among = self.passing(where) if where.own else None  # Few memories are Recall's own, and often none.
        while True:
            indices = _highest(self.scores if among is None else self.scores[among], width, self.no_match)
            matches = self.admit(indices if among is None else among[indices], where) if len(indices) else []
            if len(indices) < width or depth.is_met(matches):
                return depth.cut(matches)
            if among is None and len(matches) * NARROW < width:
                among = self.passing(where)
            else:
                width *= 4


def derived(open_store: OpenStore, name: str, version: object, make: Callable[[], T]) -> T:
    """Return something that is worked out from a whole store, and kept until its version changes."""
    if name not in open_store.cache or open_store.cache[name][0] != version:
        open_store.cache[name] = (version, make())
    value: T = open_store.cache[name][1]
    return value


def _highest(scores: Scores, count: int, above: float) -> Indices:
    """Return the places of the highest scores, best first."""
    if len(scores) > 2 * _SAMPLE_STEP * count:
        # The best of a sample bound the best of all from below, which spares partitioning them all.
        bound = np.partition(scores[::_SAMPLE_STEP], -count)[-count]
        above = max(above, float(np.nextafter(bound, np.float32(-np.inf))))
    indices = np.flatnonzero(scores > above)
    if len(indices) > count:
        indices = np.sort(indices[np.argpartition(scores[indices], -count)[-count:]])
    return indices[np.argsort(-scores[indices], kind="stable")]

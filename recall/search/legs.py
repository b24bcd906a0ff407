"""What the two retrievers have in common: from the highest scores, the best passages that pass a filter."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Facts
from indexer.scores import Indices, Scores
from recall.stores.workspace import OpenStore

T = TypeVar("T")

# When fewer than one in this many of the best pass a filter, it is quicker to ask the catalog which do.
NARROW = 16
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
    is_narrow: bool = False
    """Few passages are expected to pass the filter."""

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
    """One query's scores in one store. A key is whatever the leg scores: a passage, or one of its vectors."""

    @abstractmethod
    def highest(self, count: int, among: Indices | None) -> tuple[Indices, Scores]:
        """Return the keys that match best, with their scores."""

    @abstractmethod
    def admit(self, keys: Indices, scores: Scores, where: Filter) -> list[Match]:
        """Return the passages behind these keys that pass the filter."""

    @abstractmethod
    def passing(self, where: Filter) -> Indices:
        """Return the keys of all that passes the filter, in ascending order."""

    def best(self, where: Filter, depth: Depth) -> list[Match]:
        """Widen the search until enough has passed the filter, or there is no more."""
        width = max(depth.passages, depth.memories) * 5 // 4
        among = self.passing(where) if depth.is_narrow else None
        while True:
            keys, scores = self.highest(width, among)
            matches = self.admit(keys, scores, where) if len(keys) else []
            if len(keys) < width or depth.is_met(matches):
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

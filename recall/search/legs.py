"""The two retrievers, BM25 and vectors. Each gives the best passages that pass a filter."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from indexer.catalog import lookup
from indexer.catalog.bm25 import KeywordIndex, saturate
from indexer.catalog.database import Database
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Facts
from indexer.durable import stamp
from indexer.embedding.base import Vectors
from indexer.scores import Indices, Scores, highest
from indexer.vectors.view import Nearest, OpenView, VectorView
from recall.search.passages import Passage, Words
from recall.search.query import Question
from recall.stores.workspace import OpenStore

T = TypeVar("T")

# When fewer than one in this many of the best pass a filter, it is quicker to ask the catalog which do.
NARROW = 16
# Unless they are still many: to list so many memories costs about as much as one more place among the best.
_LISTED_PER_PLACE = 16
# One huge file may hold all of the best passages. The look for other memories ends after this many for each.
_PASSAGES_PER_MEMORY = 200

# Of a long query, only the terms that weigh most are looked up.
MAX_TERMS = 40
_MAX_EARLIER_TERMS = 20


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


class Scan(ABC):
    """One query's scores in one store. A key is whatever the leg scores: a passage, or one of its vectors."""

    _catalog: Database

    @abstractmethod
    def highest(self, count: int, among: Indices | None) -> tuple[Indices, Scores]:
        """Return the keys that match best, with their scores."""

    @abstractmethod
    def admit(self, keys: Indices, scores: Scores, where: Filter) -> list[Match]:
        """Return the passages behind these keys that pass the filter."""

    @abstractmethod
    def keys_of(self, memories: list[int]) -> Indices:
        """Return the keys of these memories, in ascending order."""

    def best(self, where: Filter, depth: Depth) -> list[Match]:
        """Widen the search until enough has passed the filter, or there is no more."""
        width = max(depth.passages, depth.memories) * 9 // 8
        among = self._passing(where, width) if depth.is_narrow else None
        while True:
            keys, scores = self.highest(width, among)
            matches = self.admit(keys, scores, where) if len(keys) else []
            if len(keys) < width or depth.is_met(matches):
                return depth.cut(matches)
            is_narrow = among is None and len(matches) * NARROW < width
            if not is_narrow or (among := self._passing(where, width)) is None:
                width *= 4

    def _passing(self, where: Filter, width: int) -> Indices | None:
        """Return the keys of all that passes the filter, unless it is quicker to look further down."""
        memories = lookup.all_admitted(self._catalog, where, most := _LISTED_PER_PLACE * width)
        return self.keys_of(memories) if len(memories) < most else None


def derived(open_store: OpenStore, name: str, version: object, make: Callable[[], T]) -> T:
    """Return something that is worked out from a whole store, and kept until its version changes."""
    if name not in open_store.cache or open_store.cache[name][0] != version:
        open_store.cache[name] = (version, make())
    value: T = open_store.cache[name][1]
    return value


class Bm25:
    """The terms of one question, and of the prompts before it, in the stores that are searched."""

    def __init__(self, open_stores: Sequence[OpenStore], question: Question) -> None:
        self._stores = open_stores
        self._indexes = [keyword_index(open_store) for open_store in open_stores]
        self.chunks = sum(each.chunks for each in self._indexes)
        total = sum(each.total_length for each in self._indexes) or 1.0
        self._chunk_mean = total / max(1, self.chunks)
        self._memory_mean = total / max(1, sum(each.memories for each in self._indexes))
        self._question, self._holders = question, Counter[str]()
        for index in self._indexes:
            self._holders.update(index.holders(question.terms | question.earlier_terms))
        weightiest = self._weightiest(question.terms, MAX_TERMS)
        self._terms = list(dict.fromkeys(weightiest + self._weightiest(question.earlier_terms, _MAX_EARLIER_TERMS)))

    def scan(self, at: int, terms: Mapping[str, float]) -> Scan:
        """Score every passage of one store by these weights of the question's terms."""
        weights = {term: terms[term] * self._idf(term) for term in self._terms if terms.get(term)}
        return _KeywordScan(
            self._stores[at].catalog, self._indexes[at], self._indexes[at].scores(weights, self._chunk_mean)
        )

    def evidence(self, passages: Sequence[Passage]) -> Words:
        """Return how well these passages, and their whole memories, hold each term. Cues count for the first."""
        passage, whole = np.zeros((2, len(self._terms), len(passages)), np.float32)
        for store, index in zip(self._stores, self._indexes, strict=True):
            here = [at for at, each in enumerate(passages) if each.store is store]
            rows = [(passages[at].number, *passages[at].facts[:3]) for at in here]
            own, first, size, cue_count = np.array(rows, np.intp).reshape(-1, 4).T
            starts = np.concatenate([own, first, first + size])
            ends = np.concatenate([own + 1, first + size, first + size + cue_count * (own == first)])
            counts = np.split(index.counts(self._terms, starts, ends), 3, axis=1)
            lengths = np.split(index.lengths(starts[: 2 * len(own)], ends[: 2 * len(own)]), 2)
            passage[:, here] = saturate(counts[0] + counts[2].clip(max=1), lengths[0], self._chunk_mean)
            whole[:, here] = saturate(counts[1] + counts[2].clip(max=1), lengths[1], self._memory_mean)
        unknown = [term for term in self._question.terms if term not in self._holders]
        idf = np.array(list(map(self._idf, self._terms)))
        return Words(self._terms, idf, passage, whole, unknown, self.chunks)

    def _idf(self, term: str) -> float:
        """This form stays positive, so that a store of one or two memories works."""
        return math.log(1 + (self.chunks - self._holders[term] + 0.5) / (self._holders[term] + 0.5))

    def _weightiest(self, terms: Mapping[str, float], count: int) -> list[str]:
        known = sorted(term for term in terms if term in self._holders)
        return sorted(known, key=lambda term: -terms[term] * self._idf(term))[:count]


class _KeywordScan(Scan):
    """Its keys are chunk numbers."""

    def __init__(self, catalog: Database, index: KeywordIndex, scores: Scores) -> None:
        self._catalog, self._index, self._scores = catalog, index, scores

    def highest(self, count: int, among: Indices | None) -> tuple[Indices, Scores]:
        chunks = highest(self._scores, count, 0) if among is None else among[highest(self._scores[among], count, 0)]
        return chunks, self._scores[chunks]

    def admit(self, keys: Indices, scores: Scores, where: Filter) -> list[Match]:
        owners = self._index.memories_of(keys).tolist()
        facts = {each.number: each for each in lookup.admitted(self._catalog, where, dict.fromkeys(owners))}
        rows = zip(owners, scores.tolist(), keys.tolist(), strict=True)
        return [Match(facts[owner], score, chunk) for owner, score, chunk in rows if owner in facts]

    def keys_of(self, memories: list[int]) -> Indices:
        return self._index.chunks_of(np.sort(np.array(memories, np.intp)))


def keyword_index(open_store: OpenStore) -> KeywordIndex:
    catalog = open_store.catalog
    version = (catalog, catalog.next_chunk, catalog.removed_chunks)
    return derived(open_store, "keywords", version, lambda: KeywordIndex(catalog))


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

    def read(self, chunks: Iterable[int]) -> tuple[list[int], Vectors]:
        """Return every vector of these chunks, and the chunk of each. A long one has one for each of its windows."""
        owned = self._view.slots_of_chunks(chunks)
        return [chunk for _, chunk in owned], self._files.vectors_of([slot for slot, _ in owned])


class _VectorScan(Scan):
    """Its keys are slots."""

    def __init__(self, view: VectorView, nearest: Nearest) -> None:
        self._catalog, self._view, self._nearest = view.catalog, view, nearest

    def highest(self, count: int, among: Indices | None) -> tuple[Indices, Scores]:
        return self._nearest.best(count, among)

    def admit(self, keys: Indices, scores: Scores, where: Filter) -> list[Match]:
        by_slot = dict(zip(keys.tolist(), scores.tolist(), strict=True))
        owned = sorted(self._view.owners(by_slot), key=lambda row: by_slot[row[0]])
        best = {chunk: (memory, by_slot[slot]) for slot, chunk, memory in owned}
        admitted = lookup.admitted(self._catalog, where, {memory for memory, _ in best.values()})
        facts = {each.number: each for each in admitted}
        return [Match(facts[memory], score, chunk) for chunk, (memory, score) in best.items() if memory in facts]

    def keys_of(self, memories: list[int]) -> Indices:
        return np.array(sorted({slot for slot, _, _ in self._view.slots_of(memories)}), np.intp)

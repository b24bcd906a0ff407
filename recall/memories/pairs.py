"""Finds the pairs of memories that are worth judging, without looking at every pair."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.embedding.base import Vectors
from indexer.memory import Memory
from indexer.text.dates import find_time
from indexer.vectors.nearest import OpenView
from indexer.vectors.segments import UnusableSegmentError
from indexer.vectors.view import VectorView
from recall.memories.details import related
from recall.memories.likeness import Claim, Kind, judge, overlap
from recall.results import Related
from recall.workspace.stores import OpenStore, Workspace

# Alike texts share at least half of their terms, so nearly always one of the rarest few.
_RAREST_TERMS = 6
_NEIGHBOURS = 8
# In a store made from one template every term is common. Only the latest holders of a term are then counted.
_MAX_HOLDERS = 200
_MAX_QUERY_CHARS = 2000


class Pair(NamedTuple):
    kind: Kind
    first: int
    second: int


def alike(memories: Sequence[Memory], vectors: Sequence[Vectors | None]) -> list[Pair]:
    """Return the pairs that share the most words first. Each has two places in `memories`, the earlier first."""
    claims = list(map(_claim, memories))
    pairs = [
        Pair(kind, first, second)
        for first, second in _candidates(claims)
        if (kind := judge(claims[first], claims[second], _cosine(vectors[first], vectors[second])))
    ]
    return sorted(pairs, key=lambda pair: (-overlap(claims[pair.first], claims[pair.second]), pair.first))


def similar_to(workspace: Workspace, open_store: OpenStore, stored: Stored) -> list[Related]:
    """Return the active memories of its store that one memory may repeat or contradict."""
    from recall.query.request import Request
    from recall.search.pipeline import search

    layouts, text = {"project": open_store.store.layout}, stored.memory.text
    where = Filter(valid_at=datetime.now(UTC))
    request = Request(query=text[:_MAX_QUERY_CHARS], where=where, limit=_NEIGHBOURS + 1, mode="keyword")
    others = [each.stored for each in search(workspace, layouts, request).found if each.stored.ref != stored.ref]
    if not others:
        return []
    own, *vectors = vectors_of(open_store, workspace.models.fingerprint(open_store.store), [stored, *others])
    claim = _claim(stored.memory)
    kinds = (judge(claim, _claim(each.memory), _cosine(own, it)) for each, it in zip(others, vectors, strict=True))
    return [related(each.memory, kind) for each, kind in zip(others, kinds, strict=True) if kind]


def vectors_of(open_store: OpenStore, model: str | None, memories: Iterable[Stored]) -> list[Vectors | None]:
    """Return the stored vector of each memory's first passage. No model is loaded."""
    numbers, found = [each.number for each in memories], dict[int, Vectors]()
    if model:
        view = VectorView(open_store.catalog, open_store.store.layout.index, model)
        with suppress(UnusableSegmentError), open_store.catalog.transaction():
            slots = {memory: slot for slot, chunk, memory in view.slots_of(numbers) if chunk == memory}
            if slots:
                vectors = OpenView(view.folder, view.segments()).vectors_of(list(slots.values()))
                found = dict(zip(slots, vectors, strict=True))
    return [found.get(number) for number in numbers]


def _claim(memory: Memory) -> Claim:
    """A file that is named for a day is a log. An entry with a category, such as `[fact]`, says what it is."""
    is_log = memory.category == "note" and find_time(posixpath.basename(memory.path)[: len("YYYY-MM-DD")])
    return Claim.of(memory.text, logged=bool(is_log))


def _cosine(one: Vectors | None, other: Vectors | None) -> float | None:
    return None if one is None or other is None else float(one @ other)


def _candidates(claims: Sequence[Claim]) -> Iterator[tuple[int, int]]:
    """Each claim with the few earlier ones that share the most of its rarest terms."""
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for at, claim in enumerate(claims):
        terms = sorted(claim.terms) or [claim.text.casefold()]
        rarest = sorted((holders[term] for term in terms if term in holders), key=len)[:_RAREST_TERMS]
        votes: Counter[int] = Counter()
        for earlier in rarest:
            votes.update(reversed(earlier[-_MAX_HOLDERS:]))
        yield from ((earlier, at) for earlier, _ in votes.most_common(_NEIGHBOURS))
        for term in terms:
            holders[term].append(at)

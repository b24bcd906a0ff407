"""Turns the leading passages into hits."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from indexer.catalog import lookup
from indexer.catalog.lookup import Stored
from indexer.text.analysis import count_terms
from indexer.text.chunking import Chunk
from indexer.text.structure import blocks
from recall.ranking.relevance import Ranking
from recall.results import Hit
from recall.search.hits import make_hit
from recall.search.query import Request
from recall.stores.workspace import OpenStore


@dataclass
class Found:
    hit: Hit
    stored: Stored
    at: int
    """The place of its passage in the pool."""


def shortlist(open_stores: list[OpenStore], ranking: Ranking, request: Request) -> list[Found]:
    """Return the best passages, and unless the request says otherwise only one of each memory."""
    pool, found = ranking.evidence.pool, list[Found]()
    seen: set[object] = set()
    for at, stored in _loaded(open_stores, ranking, request):
        open_store, passage = open_stores[pool.stores[at]], pool.passages[at]
        # Each catalog has set its own copies aside, but two stores may hold the same memory.
        identity = (stored.memory.id, stored.memory.text, request.by_passage and passage.text)
        if identity in seen or (open_store.behind and _is_deleted(open_store, stored)):
            continue
        seen.add(identity)
        passage = passage if request.by_passage else _best_section(passage, stored, ranking)
        explanation = None
        if request.explain:
            from recall.ranking.explanation import explain

            explanation = explain(ranking, at)
        hit = make_hit(open_store, stored, passage, ranking.probabilities[at], bool(ranking.weak[at]), explanation)
        found.append(Found(hit, stored, at))
        if len(found) == request.limit:
            break
    return found


def _loaded(open_stores: list[OpenStore], ranking: Ranking, request: Request) -> Iterator[tuple[int, Stored]]:
    """Yield the passages in their order with their memories, which are read a limit's worth at a time."""
    pool, order = ranking.evidence.pool, ranking.order()
    if not request.by_passage:
        memories = ranking.evidence.places.memories.tolist()
        best = {memories[at]: at for at in reversed(order)}
        order = [at for at in order if best[memories[at]] == at]
    for start in range(0, len(order), request.limit):
        keys = {at: (int(pool.stores[at]), pool.facts[at].number) for at in order[start : start + request.limit]}
        loaded = {
            (store, stored.number): stored
            for store, open_store in enumerate(open_stores)
            for stored in lookup.load(open_store.catalog, {number for each, number in keys.values() if each == store})
        }
        yield from ((at, loaded[key]) for at, key in keys.items())


def _best_section(passage: Chunk, stored: Stored, ranking: Ranking) -> Chunk:
    """Of a passage that joins small sections, return the one that has the question's words, if only one has."""
    if "\n#" not in passage.text or not stored.memory.verbatim:
        return passage
    weights, text = ranking.evidence.words.telling(), passage.text
    starts = sorted({0, *(unit.start for unit in blocks(text) if unit.kind == "heading")})
    sections = [(start, text[start:end].rstrip()) for start, end in pairwise([*starts, len(text)])]
    matching = [(start, each) for start, each in sections if any(map(weights.get, count_terms(each)))]
    if len(matching) != 1 or "\n" not in matching[0][1]:
        return passage
    start, section = matching[0]
    return passage._replace(text=section, line=passage.line + text.count("\n", 0, start))


def _is_deleted(open_store: OpenStore, stored: Stored) -> bool:
    path = open_store.store.layout.path_of(stored.memory.path)
    return "[REDACTED" not in path.name and path.parent.is_dir() and not path.exists()

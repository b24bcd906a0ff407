"""`search --expand`: adds what the hits link to, and what links to them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from indexer.catalog import lookup
from indexer.redaction import Redactor
from indexer.store.layout import Layout
from recall.memories.details import latest, linking_to
from recall.memories.resolve import Located, candidates
from recall.query.request import Request
from recall.results import Hit
from recall.search.hits import make_hit
from recall.search.pipeline import Outcome
from recall.workspace.stores import OpenStore, Workspace

Neighbour = tuple[Hit, lookup.Stored]


def neighbours(
    workspace: Workspace, layouts: Mapping[str, Layout], request: Request, outcome: Outcome, *, foreign: bool
) -> list[Neighbour]:
    """Follow one hop of links, through the search's own filters and up to its limit."""

    def work(open_stores: list[OpenStore]) -> list[Neighbour]:
        by_scope = {open_store.scope: open_store for open_store in open_stores}
        seen = {(each.hit.scope, each.stored.ref) for each in outcome.found}
        # Scores go on falling down the list.
        score = min((each.hit.score for each in outcome.found), default=0.0) / 2
        added: list[Neighbour] = []
        for origin in outcome.found:
            if foreign and not Redactor.admits(origin.stored.memory.sensitivity, "cross-project"):
                continue  # Its links are as private as its text.
            for open_store, stored in _linked(open_stores, Located(by_scope[origin.hit.scope], origin.stored)):
                if (open_store.scope, stored.ref) not in seen and lookup.admitted(
                    open_store.catalog, request.where, [stored.number]
                ):
                    seen.add((open_store.scope, stored.ref))
                    passage = lookup.chunks(open_store.catalog, [stored.number])[stored.number]
                    hit = make_hit(open_store, stored, passage, score, origin.hit.weak)
                    added.append((replace(hit, linked_from=origin.hit.id), stored))
        return added[: request.limit]

    return workspace.read(layouts, [], work)


def _linked(open_stores: list[OpenStore], origin: Located) -> Iterator[Located]:
    """A link to what has been superseded leads to its successor."""
    for link in origin.stored.memory.links:
        yield from map(latest, candidates(open_stores, link.to))
    yield from (each for each, _ in linking_to(open_stores, origin))

"""A search as the library gives it: filtered, with a hop along links, and through the gate between projects."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace

from indexer.catalog import lookup
from indexer.catalog.conditions import conditions_in
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.errors import UsageError
from indexer.memory import Memory
from indexer.redaction import Redactor
from indexer.store.config import config_of
from indexer.store.layout import Layout
from recall.arguments import Metadata, json_object
from recall.memories.details import latest, linking_to
from recall.memories.fields import checked
from recall.memories.resolve import Located, candidates
from recall.memories.succession import is_approved, is_rule
from recall.results import Hit, SearchResult
from recall.search.hits import make_hit
from recall.search.pipeline import Outcome, search
from recall.search.query import Request
from recall.stores.workspace import OpenStore, Scope, Workspace

Neighbour = tuple[Hit, lookup.Stored]


def narrowed(
    workspace: Workspace, base: Filter, where: Metadata | None, thread: str | None, author: str | None
) -> Filter:
    """Add conditions to a filter. Names are put as they were stored, so that a masked author is still found."""
    config = config_of(workspace.layout)
    redactor = Redactor(config.patterns, config.allow)
    conditions = list(conditions_in(json_object({} if where is None else where, "where")))
    for name, _, operand in conditions:
        # Masks look alike, so one user's address would match another's.
        if redactor.memory(Memory(id="", text="", extra={name: operand})).extra != {name: operand}:
            raise UsageError(
                f"the value for {redactor.text(name)!r} is masked when it is stored, so `where` cannot match it; "
                "use an id in its place, or a namespace"
            )
    stored = redactor.memory(Memory(id="", text="", **checked({"thread": thread, "author": author})))
    return replace(
        base,
        thread=stored.thread or thread,
        author=stored.author or author,
        conditions=json.dumps(conditions) if conditions else "",
    )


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


def find(workspace: Workspace, request: Request, scope: Scope, *, expand: bool, project: str | None) -> SearchResult:
    if project is None:
        layouts = workspace.layouts(scope)
    else:
        from recall.stores.projects import granting

        layouts = granting(workspace, project)
    outcome = search(workspace, layouts, request)
    result, found = outcome.result, [(each.hit, each.stored) for each in outcome.found]
    if expand:
        found += neighbours(workspace, layouts, request, outcome, foreign=project is not None)
    if project is None:
        return replace(result, hits=[_marked(workspace, layouts, *each, request.where.shareable) for each in found])
    from recall.stores.projects import gated

    redactor = workspace.open_store(*layouts.values()).store.redactor
    warnings = [redactor.text(warning, "cross-project") for warning in result.warnings]
    return replace(result, hits=[gated(hit, stored, redactor) for hit, stored in found], warnings=warnings)


def _marked(workspace: Workspace, layouts: Mapping[str, Layout], hit: Hit, stored: Stored, whole: bool) -> Hit:
    """Mark an approved rule. An approval binds its whole text and not its title, so an agent gets just that."""
    memory = stored.memory
    if not (is_rule(memory) and is_approved(workspace.open_store(layouts[hit.scope]).store, memory)):
        return hit
    return (
        replace(hit, approved=True, title="", text=memory.text, line=memory.line)
        if whole
        else replace(hit, approved=True)
    )

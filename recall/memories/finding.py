"""A search as the library gives it: filtered, with a hop along links, and through the gate between projects."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace

from indexer.catalog.conditions import conditions_in
from indexer.catalog.filters import Filter
from indexer.errors import UsageError
from indexer.memory import Memory
from indexer.redaction import Redactor
from indexer.store.config import config_of
from indexer.store.layout import Layout
from recall.arguments import Metadata, json_object
from recall.memories.details import latest, linking_to
from recall.memories.fields import checked
from recall.memories.resolve import Located, candidates
from recall.memories.rules import is_approved
from recall.results import Hit, SearchResult
from recall.search.passages import Passage, openings
from recall.search.pipeline import search
from recall.search.query import Request
from recall.stores.workspace import OpenStore, Scope, Workspace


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


def _neighbours(
    workspace: Workspace, layouts: Mapping[str, Layout], request: Request, found: list[Passage], *, foreign: bool
) -> dict[Passage, str]:
    """Follow one hop of links, through the search's own filters and up to its limit. Each has its origin's id."""

    def work(open_stores: list[OpenStore]) -> dict[Passage, str]:
        seen = {(each.store.scope, each.stored.ref) for each in found}
        score = min((each.probability for each in found), default=0.0) / 2  # Scores go on falling down the list.
        added: dict[Passage, str] = {}
        for origin in found:
            if foreign and not Redactor.admits(origin.memory.sensitivity, "cross-project"):
                continue  # Its links are as private as its text.
            for open_store, stored in _linked(open_stores, Located(origin.store, origin.stored)):
                if (open_store.scope, stored.ref) not in seen:
                    seen.add((open_store.scope, stored.ref))
                    for passage in openings(open_store, [stored.number], request.where):
                        passage.stored, passage.probability, passage.weak = stored, score, origin.weak
                        added[passage] = origin.memory.id
        return dict(list(added.items())[: request.limit])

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
    found = search(workspace, layouts, request)
    linked = _neighbours(workspace, layouts, request, found.passages, foreign=project is not None) if expand else {}
    hits = {each: replace(each.hit(), linked_from=linked.get(each)) for each in (*found.passages, *linked)}
    if project is None:
        return found.result([_marked(hit, passage, request.where.shareable) for passage, hit in hits.items()])
    from recall.stores.projects import gated

    redactor = workspace.open_store(*layouts.values()).store.redactor
    found.warnings = [redactor.text(warning, "cross-project") for warning in found.warnings]
    return found.result([gated(hit, passage.stored, redactor) for passage, hit in hits.items()])


def _marked(hit: Hit, passage: Passage, whole: bool) -> Hit:
    """Mark an approved rule. An approval binds its whole text and not its title, so an agent gets just that."""
    memory = passage.memory
    if not is_approved(passage.store.store, memory):
        return hit
    hit = replace(hit, approved=True)
    return replace(hit, title="", text=memory.text, line=memory.line) if whole else hit

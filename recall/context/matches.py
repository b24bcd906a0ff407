"""The parts of a pack that are searched for."""

import posixpath
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from indexer.catalog.filters import Filter
from indexer.store.layout import Layout
from recall.context.excerpts import Focus
from recall.context.items import Item, Section, to_item
from recall.ranking.relevance import Ranking
from recall.results import SearchResult
from recall.search.pipeline import search
from recall.search.query import Request
from recall.search.shortlist import Found
from recall.stores.projects import granted_dependencies
from recall.stores.workspace import Workspace

_MENTIONS = 5


class Relevant(NamedTuple):
    result: SearchResult
    items: list[Item]
    focus: Focus | None
    chance: float
    """That the store has an answer."""
    missed: list[str]
    """The ids of the weak hits, best first."""


def shareable_hits(
    workspace: Workspace, request: Request, conversation: str | None = None
) -> tuple[SearchResult, list[Found]]:
    """The best hits that an agent may see. It has no need of its own conversation's turns."""
    where = replace(request.where, shareable=True, outside_thread=conversation)
    outcome = search(workspace, workspace.layouts("all"), replace(request, where=where))
    return outcome.result, outcome.found


def relevant(workspace: Workspace, request: Request, conversation: str | None) -> Relevant:
    """Search for the passages that bear on a task, here and in the dependencies that have granted it."""
    where = replace(request.where, shareable=True, outside_thread=conversation)
    others = granted_dependencies(workspace)
    outcome = search(workspace, workspace.layouts("all") | others, replace(request, where=where, by_passage=True))
    for layout in others.values():
        clean = workspace.open_store(layout).store.redactor.text
        outcome.result.warnings[:] = [clean(warning, "cross-project") for warning in outcome.result.warnings]
    if not (ranking := outcome.ranking):
        return Relevant(outcome.result, [], None, 0.0, [])
    found = [each for each in outcome.found if not each.hit.weak]
    ids = {each.at: each.hit.id for each in outcome.found}
    # A note whose update is not among the hits would be told alone.
    found = [each for each in found if ranking.updates.get(each.at, each.at) in ids]
    items = [
        item
        if item.section == "rule"
        else replace(item, heading=_heading(each, ranking), newer=ids.get(ranking.updates.get(each.at, -1)))
        for each, item in zip(found, as_items(workspace, found, "relevant", others), strict=True)
    ]
    items = [_gated(workspace, item, others[item.scope]) if item.scope in others else item for item in items]
    likelihoods = {
        item.mark: ranking.probabilities[each.at] for each, item in zip(found[::-1], items[::-1], strict=True)
    }
    missed = [each.hit.id for each in outcome.found if each.hit.weak]
    return Relevant(outcome.result, items, Focus(likelihoods, ranking.evidence.words.telling()), ranking.chance, missed)


def _gated(workspace: Workspace, item: Item, home: Layout) -> Item:
    """Return another project's item as this one may see it. What was approved there is no rule here."""
    clean = workspace.open_store(home).store.redactor.text
    texts = {name: getattr(item, name) for name in ("id", "title", "text", "category", "path", "heading", "newer")}
    masked: dict[str, Any] = {name: text and clean(text, "cross-project") for name, text in texts.items()}
    return replace(item, section="relevant", **masked)


def _heading(found: Found, ranking: Ranking) -> str:
    """Return the innermost heading above a passage, unless it opens with one. Its path tells the rest."""
    passage = ranking.evidence.pool.passages[found.at]
    return found.hit.author or ("" if passage.text.startswith("#") else passage.heading.rpartition(" > ")[2])


def as_items(
    workspace: Workspace, found: list[Found], section: Section, others: Mapping[str, Layout] | None = None
) -> list[Item]:
    layouts = {**workspace.layouts("all"), **(others or {})}
    open_stores = {scope: workspace.open_store(layout) for scope, layout in layouts.items()}
    return [
        to_item(open_stores[each.hit.scope], each.stored.memory, section, (each.hit.text, each.hit.line))
        for each in found
    ]


def mentioning(workspace: Workspace, path: str, now: datetime, favour: Mapping[str, float], only: Filter) -> list[Item]:
    """Memories that name a file in their text alone. A bare word is too common to tell a folder by."""
    name = posixpath.basename(path)
    wanted = name if "." in name.strip(".") else path
    if wanted.isalnum() or not wanted.strip(". "):
        return []
    where = replace(only, valid_at=now)
    request = Request(query=path, where=where, limit=_MENTIONS, mode="keyword", now=now, favour=favour)
    _, found = shareable_hits(workspace, request)
    return as_items(workspace, [each for each in found if wanted in each.hit.text], "file")

"""The parts of a pack that are searched for."""

import posixpath
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from indexer.catalog.filters import Filter
from recall.context.items import Item, Section, to_item
from recall.query.request import Request
from recall.results import SearchResult
from recall.search.pipeline import search
from recall.search.shortlist import Found
from recall.workspace.stores import Workspace

_MENTIONS = 5


def shareable_hits(
    workspace: Workspace, request: Request, conversation: str | None = None
) -> tuple[SearchResult, list[Found]]:
    """The best hits that an agent may see. It has no need of its own conversation's turns."""
    where = replace(request.where, shareable=True, outside_thread=conversation)
    outcome = search(workspace, workspace.layouts("all"), replace(request, where=where))
    return outcome.result, outcome.found


def as_items(workspace: Workspace, found: list[Found], section: Section) -> list[Item]:
    open_stores = {scope: workspace.open_store(layout) for scope, layout in workspace.layouts("all").items()}
    return [
        to_item(open_stores[each.hit.scope], each.stored.memory, section, (each.hit.text, each.hit.line))
        for each in found
    ]


def mentioning(workspace: Workspace, path: str, now: datetime, favour: Mapping[str, float]) -> list[Item]:
    """Memories that name a file in their text alone. A bare word is too common to tell a folder by."""
    name = posixpath.basename(path)
    wanted = name if "." in name.strip(".") else path
    if wanted.isalnum() or not wanted.strip(". "):
        return []
    request = Request(query=path, where=Filter(valid_at=now), limit=_MENTIONS, mode="keyword", now=now, favour=favour)
    _, found = shareable_hits(workspace, request)
    return as_items(workspace, [each for each in found if wanted in each.hit.text], "file")

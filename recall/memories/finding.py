"""A search, and what may follow it: a hop along links, and the gate between projects."""

from collections.abc import Mapping
from dataclasses import replace

from indexer.catalog.lookup import Stored
from indexer.store.layout import Layout
from recall.memories.succession import is_approved, is_rule
from recall.query.request import Request
from recall.results import Hit, SearchResult
from recall.search.pipeline import search
from recall.workspace.stores import Scope, Workspace


def find(workspace: Workspace, request: Request, scope: Scope, *, expand: bool, project: str | None) -> SearchResult:
    if project is None:
        layouts = workspace.layouts(scope)
    else:
        from recall.search.projects import granting

        layouts = granting(workspace, project)
    outcome = search(workspace, layouts, request)
    result, found = outcome.result, [(each.hit, each.stored) for each in outcome.found]
    if expand:
        from recall.memories.links import neighbours

        found += neighbours(workspace, layouts, request, outcome, foreign=project is not None)
    if project is None:
        return replace(result, hits=[_marked(workspace, layouts, *each, request.where.shareable) for each in found])
    from recall.search.projects import gated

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

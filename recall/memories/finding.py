"""A search, and what may follow it: a hop along links, and the gate between projects."""

from dataclasses import replace

from recall.query.request import Request
from recall.results import SearchResult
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
        return replace(result, hits=[hit for hit, _ in found])
    from recall.search.projects import gated

    redactor = workspace.open_store(*layouts.values()).store.redactor
    warnings = [redactor.text(warning, "cross-project") for warning in result.warnings]
    return replace(result, hits=[gated(hit, stored, redactor) for hit, stored in found], warnings=warnings)

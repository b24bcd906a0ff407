"""`reindex` over a store and all of its namespaces."""

from dataclasses import replace

from indexer.errors import StoreError
from indexer.pipeline.progress import Progress
from indexer.store.namespaces import all_namespaces
from recall.indexing.runs import Embedding, reindex
from recall.results import IndexReport
from recall.workspace.stores import Workspace

_COUNTS = ("added", "updated", "removed", "memories", "chunks", "embedded", "pending")


def reindex_all(workspace: Workspace, embedding: Embedding, *, progress: Progress) -> IndexReport:
    """Return the sum of their reports. A namespace that fails is named in a warning, and the others go on."""
    total = reindex(workspace, embedding, progress=progress)
    layouts = list(all_namespaces(workspace.layout))
    for done, layout in enumerate(layouts, 1):
        try:
            report = reindex(workspace.inside(layout), embedding)
        except StoreError as error:
            report = IndexReport(warnings=[str(error)])
        total = replace(total, **{name: getattr(total, name) + getattr(report, name) for name in _COUNTS})
        total.degraded = total.degraded or report.degraded
        total.skipped += report.skipped
        total.warnings += [f"namespace {layout.name!r}: {warning}" for warning in report.warnings]
        progress("namespaces", done, len(layouts))
    return total

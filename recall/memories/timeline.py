"""What was learned when."""

from indexer.catalog.filters import Filter
from indexer.catalog.timeline import by_day
from recall.results import OWN_SOURCE, Learned
from recall.workspace.stores import OpenStore, Workspace


def timeline(workspace: Workspace, *, shareable: bool) -> list[Learned]:
    where = Filter(statuses=(), shareable=shareable)

    def work(open_stores: list[OpenStore]) -> list[Learned]:
        (open_store,) = open_stores
        catalog = open_store.catalog
        # Counting reads every memory, so it is kept until one of them, or its standing, changes.
        stamp = (catalog.path, catalog.next_chunk, catalog.removed_chunks, catalog.verdicts, where)
        if open_store.cache.get("timeline", (None,))[0] != stamp:
            rows = [
                Learned(day, category, source or OWN_SOURCE, status, memories)
                for day, category, source, status, memories in by_day(catalog, where)
            ]
            open_store.cache["timeline"] = (stamp, rows)
        return list(open_store.cache["timeline"][1])

    return workspace.read(workspace.layouts("project"), [], work)

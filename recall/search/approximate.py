"""In a long-lived process and a very large store, LanceDB's ANN index stands in for the exact scan."""

import numpy as np

from indexer.catalog.filters import Filter
from indexer.embedding.base import Vectors
from indexer.errors import VectorsUnavailableError
from indexer.vectors import table as tables
from recall.search.legs import NARROW, Match, Retriever, best_first, derived
from recall.search.vectors import VectorLeg, passing_slots

# Importing LanceDB and loading its index take as long as about this many exact scans.
SEARCHES_BEFORE_ANN = 20
# The index only proposes, this many for each that is wanted. The view gives the exact scores.
_PROPOSALS = 2


def nearest(leg: VectorLeg, query: Vectors) -> Retriever:
    if leg.size >= tables.ANN_MIN_ROWS:
        open_store, model = leg.open_store, leg.view.model
        open_store.cache["large searches"] = searches = open_store.cache.get("large searches", 0) + 1
        version = (model, open_store.catalog.get(f"table {model}"))
        table = derived(open_store, "table", version, lambda: tables.VectorTable(open_store.store.layout.index, model))
        if searches > SEARCHES_BEFORE_ANN and table.has_ann_index():
            return _Approximate(leg, table, query)
    return leg.scan(query)


class _Approximate:
    def __init__(self, leg: VectorLeg, table: tables.VectorTable, query: Vectors) -> None:
        self._leg, self._table, self._query = leg, table, query

    def best(self, where: Filter, depth: int) -> list[Match]:
        """Whatever the index cannot answer, as under a strict filter or when it is damaged, the view does."""
        leg, query = self._leg, self._query
        try:
            hashes = self._table.nearest(query, _PROPOSALS * depth)
        except VectorsUnavailableError:
            leg.open_store.cache["large searches"] = 0
            return leg.scan(query).best(where, depth)
        slots = np.array(sorted(leg.view.slots_with(hashes)), np.int64)
        matches = leg.scan_of(query, slots).admit(np.arange(len(slots)), where)
        if len(matches) >= depth:
            return best_first(matches, depth)
        if len(matches) * NARROW < len(slots) and len(passing := passing_slots(leg.view, where)) * NARROW < leg.size:
            return leg.scan_of(query, passing).best(where, depth)
        return leg.scan(query).best(where, depth)

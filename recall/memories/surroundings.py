"""Reads around a hit: the section that a line lies in, and the turns or entries beside a memory."""

import re
from dataclasses import replace

from indexer.catalog import lookup, positions
from indexer.catalog.filters import Filter
from indexer.pipeline.survey import file_key
from indexer.text.headings import section_at
from recall.memories.resolve import Located
from recall.workspace.stores import OpenStore

_PLACE = re.compile(r"(.+):([0-9]{1,9})", re.DOTALL)


def section(open_stores: list[OpenStore], reference: str) -> Located | None:
    """Return the memory at `PATH:LINE`, cut down to that section. A memory with that very id comes first."""
    place = _PLACE.fullmatch(str(reference))
    if not place or any(lookup.by_id(each.catalog, place[0]) for each in open_stores):
        return None
    for open_store in open_stores:
        file = file_key(open_store.store.layout.name_given(place[1]))
        if number := positions.at_line(open_store.catalog, file, int(place[2])):
            (stored,) = lookup.load(open_store.catalog, [number])
            text, line, _ = section_at(stored.memory, int(place[2]))
            return Located(open_store, stored._replace(memory=replace(stored.memory, text=text, line=line)))
    return None


def beside(found: Located, count: int, *, shareable: bool) -> tuple[list[Located], list[Located]]:
    """Return the active memories before and after one, each side in its order."""
    open_store = found.open_store
    sides = positions.beside(open_store.catalog, found.stored.number, Filter(shareable=shareable), count)
    before, after = ([Located(open_store, each) for each in lookup.load(open_store.catalog, side)] for side in sides)
    return before, after

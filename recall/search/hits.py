"""Turns a passage of a stored memory into a hit."""

from typing import Any

from indexer.catalog.lookup import Stored
from indexer.text.chunking import Chunk
from recall.results import Hit
from recall.stores.workspace import OpenStore


def make_hit(
    open_store: OpenStore,
    stored: Stored,
    passage: Chunk,
    score: float,
    weak: bool,
    explain: dict[str, Any] | None = None,
) -> Hit:
    memory = stored.memory
    assert memory.created, "the catalog dates every memory"
    return Hit(
        id=memory.id,
        score=float(f"{score:.6g}"),
        title=memory.title,
        text=passage.text,
        category=memory.category,
        tags=list(memory.tags),
        created=memory.created,
        path=open_store.path_of(memory.path),
        line=passage.line,
        status=memory.status,
        scope=open_store.scope,
        author=memory.author,
        thread=memory.thread,
        metadata=dict(memory.extra),
        weak=weak,
        explain=None if explain is None else explain | {"date from": memory.date_source},
    )

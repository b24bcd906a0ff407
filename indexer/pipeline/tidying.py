"""Removes what the index no longer needs. Run it only after a complete sync, when that is known."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.catalog.database import Database
from indexer.catalog.standing import Tombstones
from indexer.durable import unfinished_writes, write_atomically
from indexer.memory import digest
from indexer.pipeline.sync import sync, writing
from indexer.store.store import Store

if TYPE_CHECKING:
    from indexer.pipeline.vectorise import VectorStore

# Vectors of deleted text are kept for a while, as it often comes back with a branch or an undo.
_ORPHAN_SHARE = 0.25
_MIN_ORPHANS = 64


def purge_stamp(store: Store) -> str:
    """Changes when there may be bytes under the store that must not stay there."""
    return digest(store.redactor.stamp, *sorted(Tombstones(store.ledger).refs))


def needs_purge(store: Store) -> bool:
    file = store.layout.state / "purged"
    return not file.exists() or file.read_bytes() != purge_stamp(store).encode()


def record_purge(store: Store, stamp: str) -> None:
    write_atomically(store.layout.state / "purged", stamp)


def tidy(store: Store, catalog: Database) -> None:
    """Does nothing, and writes nothing, until there is enough to do."""
    if needs_purge(store):
        purge(store, catalog)
    if unfinished_writes(*_written_under_lock(store)):
        with store.lock():
            _remove(unfinished_writes(*_written_under_lock(store)))
    for vectors in vector_stores(store, catalog):
        removed = catalog.get("removed", 0) - catalog.get(f"pruned {vectors.view.model}", 0)
        if removed > max(_MIN_ORPHANS, _ORPHAN_SHARE * vectors.view.size()):
            vectors.prune()
        vectors.compact()


def purge(store: Store, catalog: Database) -> None:
    """Leave no trace of forgotten or newly masked text: in free pages, logs, drafts or old vectors."""
    stamp = purge_stamp(store)
    if catalog.get("verdicts") != store.verdict_stamp:
        sync(store, catalog)  # The ledger has grown since the last one, and the stamp covers all of it.
    with store.table_lock():
        for vectors in vector_stores(store, catalog):
            vectors.prune()
    with store.lock():
        with writing(store, catalog):
            store.catalogs.drop_draft()
            _remove(unfinished_writes(*_written_under_lock(store), store.layout.handoffs))
        shutil.rmtree(store.layout.logs, ignore_errors=True)
        catalog.scrub()
        record_purge(store, stamp)


def vector_stores(store: Store, catalog: Database) -> list[VectorStore]:
    """One for each model that has left vectors here."""
    tables = (path.stem.removeprefix("vectors_") for path in store.layout.index.glob("lance/vectors_*.lance"))
    models = sorted(filter(str.isalnum, {*tables, *catalog.column("SELECT model FROM segments")}))
    if not models:
        return []
    from indexer.pipeline.vectorise import VectorStore

    return [VectorStore(store, catalog, model) for model in models]


def _written_under_lock(store: Store) -> tuple[Path, ...]:
    layout = store.layout
    return layout.root, layout.memories, layout.private, layout.state, layout.index, layout.index / "vectors"


def _remove(files: list[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)

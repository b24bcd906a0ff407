"""Removes what the index no longer needs. Run it only after a complete sync, when that is known."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.catalog import files, lookup, totals
from indexer.catalog.database import Database
from indexer.catalog.tombstones import Tombstones
from indexer.durable import delete, delete_folder, unfinished_writes, write_atomically
from indexer.errors import VectorsUnavailableError
from indexer.memory import digest
from indexer.pipeline.survey import stamp_of
from indexer.pipeline.sync import FORGOTTEN, sync, writing
from indexer.store.changes import FileChanges
from indexer.store.store import Store

if TYPE_CHECKING:
    from indexer.pipeline.vectorise import VectorStore

# Vectors of deleted text are kept for a while, as it often comes back with a branch or an undo.
_ORPHAN_SHARE = 0.25
_MIN_ORPHANS = 64
_TABLE_PATIENCE_SECONDS = 300


def purge_stamp(store: Store) -> str:
    """Return a stamp that changes when there may be bytes under the store that must not stay there."""
    return digest(store.redactor.stamp, *sorted(Tombstones(store.ledger).refs))


def purge_file(store: Store) -> Path:
    """Return the file with the stamp of the last purge. A checkout has one from its first catalog on."""
    return store.layout.checkout_state / "purged"


def needs_purge(store: Store) -> bool:
    file = purge_file(store)
    return not file.exists() or file.read_bytes() != purge_stamp(store).encode()


def record_purge(store: Store, stamp: str) -> None:
    write_atomically(purge_file(store), stamp)


def tidy(store: Store, catalog: Database) -> None:
    """Purge, prune and compact. It writes nothing until there is enough to do."""
    if needs_purge(store):
        purge(store, catalog)
    _delete_forgotten_files(store, catalog)
    if unfinished_writes(*_written_under_lock(store)):
        with store.lock():
            _remove(unfinished_writes(*_written_under_lock(store)))
    for vectors in vector_stores(store, catalog):
        removed = totals.removed_since_pruning(catalog, vectors.view.model)
        if removed > max(_MIN_ORPHANS, _ORPHAN_SHARE * vectors.view.size()):
            vectors.prune()
        vectors.compact()


def purge(store: Store, catalog: Database) -> None:
    """Leave no trace of forgotten or newly masked text: in free pages, logs, drafts or old vectors."""
    stamp = purge_stamp(store)
    if catalog.verdicts != store.verdict_stamp:
        sync(store, catalog)  # The ledger has grown since the last one, and the stamp covers all of it.
    _delete_forgotten_files(store, catalog)
    with locked_tables(store):
        for vectors in vector_stores(store, catalog):
            vectors.prune()
    with store.lock():
        with writing(store, catalog):
            store.catalogs.drop_draft(surely=True)
            _remove(unfinished_writes(*_written_under_lock(store), store.layout.handoffs))
        delete_folder(store.layout.logs)
        catalog.scrub()
        record_purge(store, stamp)


@contextmanager
def locked_tables(store: Store) -> Iterator[None]:
    """Hold the lock of the vector tables, for work that must not give up because a rebuild is busy with them."""
    if any(store.layout.index.glob("lance/*")):
        from indexer.vectors.table import import_lancedb

        with suppress(VectorsUnavailableError):
            import_lancedb()  # On a busy machine that takes many seconds, for which nobody else should wait.
    with store.table_lock(_TABLE_PATIENCE_SECONDS):
        yield


def vector_stores(store: Store, catalog: Database) -> list[VectorStore]:
    """Return the vectors of each model that has left any here."""
    tables = (path.stem.removeprefix("vectors_") for path in store.layout.index.glob("lance/vectors_*.lance"))
    models = sorted(filter(str.isalnum, {*tables, *totals.models(catalog)}))
    if not models:
        return []
    from indexer.pipeline.vectorise import VectorStore

    return [VectorStore(store, catalog, model) for model in models]


def _delete_forgotten_files(store: Store, catalog: Database) -> None:
    """Complete a `forget` that was killed, or whose file a merge has kept. A file that holds more is left alone."""

    def doomed() -> Iterator[Path]:
        for file in files.own_with_warnings(catalog):
            warnings, path = file.all_warnings, store.layout.path_of(file.path)
            is_bare = file.path.endswith(".md") and all(warning.endswith(FORGOTTEN) for warning in warnings)
            if is_bare and not lookup.in_file(catalog, file.key) and stamp_of(path) == file.stamp:
                yield path

    if any(doomed()):
        with store.lock():
            changes = FileChanges(store.layout)
            for path in doomed():
                changes.delete(path)
            changes.commit()
        sync(store, catalog)


def _written_under_lock(store: Store) -> tuple[Path, ...]:
    layout = store.layout
    states = {layout.state, layout.checkout_state}
    return (
        layout.root,
        layout.memories,
        layout.private,
        layout.unmerged,
        *states,
        layout.index,
        layout.index / "vectors",
    )


def _remove(paths: list[Path]) -> None:
    for path in paths:
        delete(path)

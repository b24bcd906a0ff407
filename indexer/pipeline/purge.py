"""Removes what a store must no longer hold: forgotten and newly masked text, drafts and unused vectors."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from indexer.catalog import files, lookup, totals
from indexer.catalog.database import Database
from indexer.catalog.entries import own_ref
from indexer.catalog.overrides import Tombstones
from indexer.durable import delete, delete_folder, unfinished_writes, write_atomically
from indexer.errors import VectorsUnavailableError
from indexer.memory import Memory, digest
from indexer.pipeline.scan import stamp_of
from indexer.pipeline.sync import FORGOTTEN, sync, writing
from indexer.store.memory_file import FileChanges, has_conflict
from indexer.store.store import Store
from indexer.walk import walk

if TYPE_CHECKING:
    from indexer.pipeline.vectorise import VectorStore

# Vectors of deleted text are kept for a while, as it often comes back with a branch or an undo.
_ORPHAN_SHARE = 0.25
_MIN_ORPHANS = 64
_TABLE_PATIENCE_SECONDS = 300


def purge_stamp(store: Store) -> str:
    """Return a stamp that changes when there may be bytes under the store that must not stay there."""
    return digest(store.redactor.stamp, *sorted(Tombstones(store.ledger).refs))


def needs_purge(store: Store) -> bool:
    return not store.layout.purged.exists() or store.layout.purged.read_bytes() != purge_stamp(store).encode()


def tidy(store: Store, catalog: Database) -> None:
    """Purge, prune and compact, after a complete sync. It writes nothing until there is enough to do."""
    if needs_purge(store):
        purge(store, catalog, asked=False)
    _delete_forgotten_files(store, catalog, asked=False)
    if _drafts(store):
        with store.lock():
            delete(*_drafts(store))
    for vectors in vector_stores(store, catalog):
        removed = totals.removed_since_pruning(catalog, vectors.view.model)
        if removed > max(_MIN_ORPHANS, _ORPHAN_SHARE * vectors.view.size()):
            vectors.prune()
        vectors.compact()


def purge(store: Store, catalog: Database, *, asked: bool = True) -> None:
    """Leave no trace of forgotten or newly masked text: in free pages, logs, drafts or old vectors."""
    stamp = purge_stamp(store)
    if catalog.verdicts != store.verdict_stamp:
        sync(store, catalog)  # The ledger has grown since the last one, and the stamp covers all of it.
    _delete_forgotten_files(store, catalog, asked=asked)
    with locked_tables(store):
        for vectors in vector_stores(store, catalog):
            vectors.prune()
    with store.lock():
        with writing(store, catalog):
            store.catalogs.drop_draft(surely=True)
            delete(*_drafts(store), *unfinished_writes(store.layout.handoffs))
        delete_folder(store.layout.logs)
        catalog.scrub()
        write_atomically(store.layout.purged, stamp)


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


def _delete_forgotten_files(store: Store, catalog: Database, *, asked: bool) -> None:
    """Complete a `forget` that was killed, or whose file a merge has kept. A file that holds more is left alone.

    Git cannot give a private file back, so unless the user has `asked`, a pulled ledger does not decide on one.
    """

    def doomed() -> Iterator[Path]:
        for file in files.own_with_warnings(catalog):
            warnings, path = file.all_warnings, store.layout.path_of(file.path)
            is_bare = file.path.endswith(".md") and all(warning.endswith(FORGOTTEN) for warning in warnings)
            is_ours = asked or not path.is_relative_to(store.layout.private) or _is_forgotten_here(store, path)
            if is_bare and is_ours and not lookup.in_file(catalog, file.key) and stamp_of(path) == file.stamp:
                yield path

    if any(doomed()):
        with store.lock():
            changes = FileChanges(store.layout)
            for path in doomed():
                changes.delete(path)
            changes.commit()
        sync(store, catalog)


def _is_forgotten_here(store: Store, path: Path) -> bool:
    return not Tombstones(store.private_ledger).refs.isdisjoint(own_ref(each.id) for each in _memories_in(store, path))


def _drafts(store: Store) -> list[Path]:
    """Return the unfinished files in the folders that are written only under the lock."""
    at = store.layout
    own = (at.root, at.memories, at.private, at.unmerged)
    return unfinished_writes(*own, *{at.state, at.checkout_state}, at.index, at.index / "vectors")


class Remasked(NamedTuple):
    path: str
    masked: dict[str, int]
    """How many spans of each kind."""
    text: str
    """The text as it is once they are masked."""


def remask(store: Store, *, write: bool) -> list[Remasked]:
    """Return the store's own files that the present rules would change, and with `write` change them.

    Only the user asks for that, because it cannot be undone, and the rules may have come with someone else's commit.
    """
    redactor, changes, found = store.redactor, FileChanges(store.layout), []
    with store.lock() if write else nullcontext():
        for path in (Path(file) for source in store.own_sources for file in walk(source.path).files):
            if len(held := _memories_in(store, path)) == 1 and (masked := redactor.masked_in(held[0])):
                changes.write(path, clean := redactor.memory(held[0]))
                found.append(Remasked(redactor.text(str(path)), dict(masked), clean.text))
        for path in store.layout.quoting_files():
            if (scanned := redactor.scan(path.read_text("utf-8", "replace"))).masked:
                changes.then(write_atomically, path, scanned.text)
                found.append(Remasked(str(path), dict(scanned.masked), scanned.text))
        if write:
            changes.commit()
    return found


def _memories_in(store: Store, path: Path) -> list[Memory]:
    """Return the memories of a Markdown file, if all of it can be read."""
    from indexer.readers import UnreadableError, read

    with suppress(UnreadableError):
        if path.suffix == ".md" and not (store.layout.is_merged(path) or has_conflict(path.read_bytes())):
            memories = list(reading := read(path, store.layout.name_of(str(path))))
            return [] if reading.warnings else memories
    return []

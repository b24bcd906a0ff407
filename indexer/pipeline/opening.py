"""Opens a store's catalog, and replaces one that is missing, outdated or damaged."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from indexer.catalog.database import VERSION, Database, store_errors
from indexer.durable import write_atomically
from indexer.errors import DamagedIndexError, StoreError
from indexer.pipeline.sync import CatalogReplacedError
from indexer.pipeline.tidying import purge_stamp, record_purge
from indexer.readers import READERS_VERSION
from indexer.store.lock import PATIENCE_SECONDS
from indexer.store.sources import own_sources, registered
from indexer.store.store import Store

T = TypeVar("T")

DAMAGED = "the index was damaged"
_REPAIRS = 3
# Each restart means that another process has finished a rebuild or a purge, so there is progress.
_RESTARTS = 20


def version_for(store: Store) -> str:
    """A catalog is usable only if the same code and the same redaction rules made it."""
    return f"{VERSION} {READERS_VERSION} {store.redactor.stamp}"


def inspect(store: Store) -> Database | str:
    """The live catalog, or why there is no usable one. It writes nothing."""
    try:
        with store_errors():
            catalog = store.catalogs.open()
            version = catalog.get("version") if catalog else None
    except DamagedIndexError:
        return DAMAGED
    if catalog is None:
        return "the index was missing" if store.catalogs.is_empty() else DAMAGED
    if version != version_for(store):
        return "Recall or its redaction rules have changed" if version else DAMAGED
    return catalog


def open_catalog(store: Store, notes: list[str], wait: float = PATIENCE_SECONDS) -> Database:
    """The live catalog. If a new, empty one had to be made, `notes` gains the reason."""
    if isinstance(found := inspect(store), Database):
        return found
    with store.lock(wait):
        store.catalogs.reopen()
        if isinstance(found := inspect(store), Database):
            return found
        if _rules_file(store).exists() and (own_sources(store) or registered(store)):
            notes.append(f"{found}, so it is being rebuilt from the files")
        return _replace(store, keep_vectors=found != DAMAGED)


def discard(store: Store, damaged: Path | None, notes: list[str], wait: float = PATIENCE_SECONDS) -> None:
    """Replace the catalog at `damaged`, unless another process already has."""
    with store.lock(wait):
        store.catalogs.reopen()
        if not isinstance(found := inspect(store), Database) or found.path == damaged:
            _replace(store, keep_vectors=False)
            notes.append(f"{DAMAGED}, so it is being rebuilt from the files")


def healing(store: Store, notes: list[str], work: Callable[[Database], T]) -> T:
    """Run `work` on the live catalog, and again on its successor if it proves damaged or is replaced."""
    repairs = 0
    for _ in range(_RESTARTS):
        catalog = None
        try:
            with store_errors():
                catalog = open_catalog(store, notes)
                return work(catalog)
        except CatalogReplacedError:
            continue
        except DamagedIndexError:
            if (repairs := repairs + 1) > _REPAIRS:
                break
            with store_errors():
                discard(store, catalog.path if catalog else None, notes)
    raise StoreError(f"the index keeps failing; check the disk, or delete {store.layout.index} to have it rebuilt")


def new_catalog(store: Store) -> Database:
    """An empty catalog, to which nothing points yet. The caller holds the lock."""
    catalog = store.catalogs.create()
    catalog.set("version", version_for(store))
    return catalog


def _replace(store: Store, *, keep_vectors: bool) -> Database:
    store.restore_fixed_files()
    _follow_rules(store)
    catalog = new_catalog(store)
    if keep_vectors:
        with suppress(DamagedIndexError), store_errors(), catalog.transaction(write=True):
            old = store.catalogs.open()
            if old and old.get("version", "").startswith(f"{VERSION} "):
                from indexer.vectors.view import copy_views

                copy_views(old, catalog)
    store.catalogs.appoint("live", catalog)
    return catalog


def _rules_file(store: Store) -> Path:
    return store.layout.state / "redaction"


def _follow_rules(store: Store) -> None:
    """When the redaction rules have changed, pass all text that the store keeps through the new ones."""
    file, redactor = _rules_file(store), store.redactor
    previous = file.read_text("utf-8", "replace") if file.exists() else None
    if previous == redactor.stamp:
        return
    if previous is None:
        record_purge(store, purge_stamp(store))
    else:
        _redact_own_memories(store)
        shutil.rmtree(store.layout.logs, ignore_errors=True)
        for handoff in store.layout.handoffs.glob("*.md"):
            write_atomically(handoff, redactor.text(handoff.read_text("utf-8", "replace")))
    write_atomically(file, redactor.stamp)


def _redact_own_memories(store: Store) -> None:
    from indexer.readers import UnreadableError, read
    from indexer.sources.walk import walk
    from indexer.store.memory_file import write_memory

    for path in (Path(file) for source in own_sources(store) for file in walk(source.path).files):
        with suppress(UnreadableError):
            memories = list(read(path, store.layout.name_of(str(path))))
            if len(memories) == 1 and path.suffix == ".md" and store.redactor.masked_in(memories[0]):
                write_memory(path, store.redactor.memory(memories[0]))

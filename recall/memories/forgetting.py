"""Removes memories for good."""

from indexer.catalog.database import Database
from indexer.pipeline.opening import healing
from indexer.pipeline.sync import sync
from indexer.pipeline.upkeep import purge
from indexer.store.ledger import Entry, append_ledger
from recall.memories.resolve import resolve
from recall.workspace import Workspace


def forget(workspace: Workspace, memory_id: str) -> None:
    """The ledger comes first. From then on every sync, this one or a later one, completes the work."""
    shelf, stored = workspace.read(workspace.layouts("all"), [], lambda shelves: resolve(shelves, memory_id))
    store = shelf.store

    def erase(catalog: Database) -> None:
        with store.lock():
            append_ledger(store.layout.ledger, [Entry.now("forget", stored.ref, stored.memory.content_hash)])
        sync(store, catalog)
        purge(store, catalog)

    healing(store, [], erase)

"""Adds a memory to Recall's own files."""

import os
from datetime import UTC, datetime

from indexer.catalog.database import Database
from indexer.errors import UsageError
from indexer.memory import Memory, as_utc
from indexer.pipeline.opening import healing
from indexer.pipeline.sync import Budget, sync
from indexer.store.memory_file import memory_path, write_memory
from recall.indexing import embed_new
from recall.memories.resolve import resolve
from recall.workspace import CHECK, Workspace


def add(workspace: Workspace, text: str, category: str, created: datetime | None, *, embed: bool) -> Memory:
    if not text.strip():
        raise UsageError("the text is empty; say what to remember")
    store = workspace.store
    created = as_utc(created or datetime.now(UTC))
    memory_id = f"{created:%Y%m%d}-{os.urandom(4).hex()}"
    memory = store.redactor.memory(Memory(id=memory_id, text=text.strip(), category=category, created=created))

    def write(catalog: Database) -> None:
        with store.lock():
            write_memory(memory_path(store.layout, memory), memory)
        sync(store, catalog, Budget(reading=CHECK.reading, file_bytes=CHECK.file_bytes))

    healing(store, [], write)
    found = workspace.read(workspace.layouts("project"), [], lambda shelves: resolve(shelves, memory.id))
    if embed:
        embed_new(workspace, store, found.stored.number)
    return found.memory

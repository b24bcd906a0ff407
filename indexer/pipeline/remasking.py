"""Masks for good, in the store's own files, what the present redaction rules would mask.

The index and all that is shown follow new rules at once. The files change only when the user asks for just that,
because it cannot be undone, and the rules may have come with someone else's commit.
"""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from indexer.durable import write_atomically
from indexer.memory import Memory
from indexer.sources.walk import walk
from indexer.store.changes import FileChanges
from indexer.store.memory_file import has_conflict
from indexer.store.sources import own_sources
from indexer.store.store import Store


class Remasked(NamedTuple):
    path: str
    masked: dict[str, int]
    """How many spans of each kind."""
    text: str
    """The text as it is once they are masked."""


def remask(store: Store, *, write: bool) -> list[Remasked]:
    """Return the files that the present rules would change, and with `write` change them."""
    redactor, changes, found = store.redactor, FileChanges(store.layout), []
    with store.lock() if write else nullcontext():
        for path, memory in _single_memories(store):
            if masked := redactor.masked_in(memory):
                changes.write(path, clean := redactor.memory(memory))
                found.append(Remasked(redactor.text(str(path)), dict(masked), clean.text))
        for path in store.layout.quoting_files():
            if (scanned := redactor.scan(path.read_text("utf-8", "replace"))).masked:
                changes.then(write_atomically, path, scanned.text)
                found.append(Remasked(str(path), dict(scanned.masked), scanned.text))
        if write:
            changes.commit()
    return found


def _single_memories(store: Store) -> Iterator[tuple[Path, Memory]]:
    """Yield the files that can be written again without losing anything."""
    from indexer.readers import UnreadableError, read

    for path in (Path(file) for source in own_sources(store) for file in walk(source.path).files):
        if path.suffix == ".md" and not store.layout.is_merged(path):
            with suppress(UnreadableError):
                memories = list(reading := read(path, store.layout.name_of(str(path))))
                if len(memories) == 1 and not reading.warnings and not has_conflict(path.read_bytes()):
                    yield path, memories[0]

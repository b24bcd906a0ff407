"""Finds what merges, moves and wrong clocks leave behind, which Recall works around and a person should settle."""

from collections.abc import Iterator

from indexer.catalog import files, lookup
from indexer.catalog.database import Database
from indexer.catalog.standing import circles
from indexer.ledger import numbered_entries
from indexer.pipeline.dating import misdating
from indexer.pipeline.remasking import is_remasked
from indexer.store.store import Store
from indexer.store.trust import move_warning

_MOST_NAMED = 10


def oddities(store: Store, catalog: Database) -> Iterator[tuple[str, str]]:
    """Yield the name of a check, and a message in the form "cause; remedy"."""
    if moved := move_warning(store.layout):
        yield "store", moved
    if not is_remasked(store):
        yield "store", "its own files have not passed the present redaction rules; `recall reindex` masks them for good"
    for ledger in (store.layout.ledger, store.layout.private_ledger):
        misdated = [(line, entry) for line, entry in numbered_entries(ledger) if entry.is_misdated]
        for line, entry in misdated[:_MOST_NAMED]:
            place = f"{store.layout.name_of(str(ledger))}:{line}"
            cause = f"line {line} of the ledger ({place}, {entry.action}) is dated in the future, {entry.at[:19]}Z"
            yield "ledger", f"{cause}; correct its time, and the clock that wrote it"
    for kept, *others in circles(catalog):
        cause = f"{', '.join([kept, *others])} supersede one another in a cycle, so {kept} was kept"
        yield "memories", f"{cause}; choose one with `recall edit ID --restore`"
    for memory_id, paths in files.own_at_odds(catalog)[:_MOST_NAMED]:
        yield "memories", f"{paths} hold different versions of {memory_id}; keep one, and delete the other"
    for file in files.own_with_warnings(catalog):
        for warning in file.all_warnings[:_MOST_NAMED]:
            yield "memories", f"{file.path}: {warning}"
    for memory in (each.memory for each in lookup.misdated(catalog, _MOST_NAMED)):
        yield "memories", f"{memory.path}: {misdating(memory)}"

"""Check, then write, as one step among any number of processes."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from indexer.catalog import lookup
from indexer.catalog.database import Database, store_errors
from indexer.catalog.entries import own_ref
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.durable import write_atomically
from indexer.errors import BusyError, StoreError
from indexer.ledger import Action, LedgerEntry, append_ledger
from indexer.memory import Memory, Redacted
from indexer.pipeline.opening import healing
from indexer.pipeline.survey import file_key
from indexer.pipeline.sync import Budget, sync
from indexer.sources.walk import walk
from indexer.store.layout import Layout
from indexer.store.memory_file import folder_for, is_opaque, memory_path, render_memory
from indexer.store.sources import own_sources
from indexer.store.store import Store
from indexer.store.trust import editing_trust
from recall.workspace.stores import CHECK, OpenStore, Workspace

T = TypeVar("T")

# A sync reads Recall's own files first, so short ones reach those without waiting for a large source.
_BUDGETS = (Budget(reading=0.1, file_bytes=CHECK.file_bytes), *[Budget(reading=2.0)] * 10, Budget())


class Transaction:
    """A store as it stands under its lock, and the changes that a plan has asked for."""

    def __init__(self, store: Store, catalog: Database) -> None:
        self.store, self.catalog, self.open_store = store, catalog, OpenStore(store)
        self.open_store.catalog = catalog
        self._steps: list[Callable[[], object]] = []
        self._entries: list[LedgerEntry] = []
        self._approvals: dict[str, str | None] = {}
        self._split: set[str] = set()

    def written(self, stored: Stored) -> Memory:
        """As its file has it, whatever its standing."""
        return lookup.as_written(self.catalog, stored.number)

    def put(self, memory: Redacted, replacing: Stored | None = None) -> Stored:
        layout, content = self.store.layout, render_memory(memory)
        old = replacing and self.file_of(replacing)
        stays = old and old.suffix == ".md" and old.is_relative_to(folder_for(layout, memory))
        path = old if old and stays else memory_path(layout, memory)
        if old is None or old == path:
            self.then(write_atomically, path, content)
        elif path.is_relative_to(layout.private):
            # At every moment there is one file, and private text is never in the committed folder.
            self.then(_move, old, path)
            self.then(write_atomically, path, content)
        else:
            self.then(write_atomically, old, content)
            self.then(_move, old, path)
        return self.stand_in(memory)

    @staticmethod
    def stand_in(memory: Memory) -> Stored:
        """For an own memory that the catalog may not have yet."""
        return Stored(memory, 0, own_ref(memory.id), True, None)

    def file_of(self, stored: Stored) -> Path:
        """The file that holds this own memory alone. One that someone filled with several is split first."""
        layout, name = self.store.layout, stored.memory.path
        path = layout.project / name
        if path.suffix == ".md" and is_opaque(path.stem):
            return path
        holders = lookup.listing(self.catalog, Filter(statuses=(), own=True, files=(name,)))
        together = [Redacted(self.written(each)) for each in holders if each.memory.path == name]
        if len(together) <= 1 and path.suffix == ".md":
            return path
        if name not in self._split:
            self._split.add(name)
            for memory in together:
                self.put(memory)
            self.then(path.unlink)
        return memory_path(layout, Redacted(self.written(stored)))

    def record(self, action: Action, stored: Stored, by: str | None = None, marks: str = "") -> None:
        """In the ledger, which holds no text, and so no id that someone may have made of words."""
        content_hash = "" if stored.own and action != "forget" else stored.memory.content_hash
        entry = LedgerEntry.now(action, stored.ref, content_hash, by if by and is_opaque(by) else None)
        self._entries.append(entry._replace(marks=marks))

    def approve(self, rule: Memory) -> None:
        self._approvals[rule.id] = rule.content_hash

    def withdraw_approval(self, memory_id: str) -> None:
        if memory_id in self.store.trust.rules:
            self._approvals[memory_id] = None

    def then(self, step: Callable[..., object], *arguments: object) -> None:
        self._steps.append(partial(step, *arguments))

    def commit(self) -> None:
        for step in self._steps:
            step()
        append_ledger(self.store.layout.ledger, self._entries)
        if self._approvals:
            with editing_trust(self.store.layout) as trust:
                trust.rules = {name: text for name, text in (trust.rules | self._approvals).items() if text}


def change(workspace: Workspace, layout: Layout, plan: Callable[[Transaction], T]) -> T:
    """Run `plan` under the lock, on a catalog that has all of Recall's own files, and do what it asks.

    A plan may be run again, so it writes only through the transaction. The change does not depend on the index.
    """
    store = workspace.open_store(layout).store

    def planned(catalog: Database) -> tuple[Transaction, T]:
        _catch_up(store, catalog)
        transaction = Transaction(store, catalog)
        with catalog.transaction():
            return transaction, plan(transaction)

    with store_errors(), store.lock():
        try:
            transaction, result = healing(store, [], planned)
        except BusyError:
            raise
        except StoreError:
            transaction, result = planned(Database(None, new=True))
        transaction.commit()
    workspace.changed()
    refresh(store)
    return result


def refresh(store: Store) -> None:
    """Bring Recall's own files into the index. If that fails, the next reader does it, or says why not."""
    with suppress(StoreError):
        healing(store, [], partial(_catch_up, store))


def _catch_up(store: Store, catalog: Database) -> None:
    for budget in _BUDGETS:
        if _is_current(store, catalog):
            return
        sync(store, catalog, budget)


def _is_current(store: Store, catalog: Database) -> bool:
    stamps = {
        file_key(store.layout.name_of(path)): stamp
        for source in own_sources(store)
        for path, stamp in walk(source.path).files.items()
    }
    known = dict(catalog.execute("SELECT key, stamp FROM files WHERE own AND complete").fetchall())
    return bool(catalog.get("verdicts") == store.verdict_stamp and stamps == known)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)

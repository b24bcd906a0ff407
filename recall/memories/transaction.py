"""Checks and then writes, for one memory or many, as one step among any number of processes."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from indexer.catalog import files, lookup
from indexer.catalog.database import Database, store_errors
from indexer.catalog.entries import Entry, FileRow, own_ref, version_of
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.catalog.overrides import related, settle
from indexer.catalog.writer import Writer
from indexer.errors import BusyError, RecallError, StoreError
from indexer.ledger import Action, LedgerEntry
from indexer.memory import Memory, Redacted, is_rule
from indexer.pipeline.repair import with_catalog
from indexer.pipeline.scan import file_key, stamp_of
from indexer.pipeline.sync import FORGOTTEN, CatalogReplacedError, sync, sync_own, sync_written
from indexer.store.layout import Layout
from indexer.store.memory_file import FileChanges, file_name, is_opaque, render_memory, stays_local
from indexer.store.store import Store
from indexer.store.trust import patterns_of
from recall.stores.workspace import OpenStore, Workspace

T = TypeVar("T")
_CUSTOM_MASK = "[REDACTED:custom]"
_LIVE = ("active", "proposed")
undo_steps: ContextVar[list[Callable[[], None]] | None] = ContextVar("undo_steps", default=None)
"""Set it to a list, and each `change` adds the function that takes it back. Erasing cannot be taken back."""


class _StaleError(Exception):
    """A file that the plan relies on has changed since the catalog read it."""


class _Group:
    """The active and proposed memories that share a text or a key."""

    def __init__(self, found: Iterable[Stored]) -> None:
        self.members = {each.ref: each for each in found if each.memory.status in _LIVE}
        # For each trait that was asked about, who has or has had each value.
        self._indexes: dict[str, defaultdict[object, dict[str, None]]] = {}

    def update(self, stored: Stored) -> None:
        self.members.pop(stored.ref, None)
        if stored.memory.status in _LIVE:
            self.members[stored.ref] = stored
            for name, index in self._indexes.items():
                index[_traits(stored.memory).get(name)][stored.ref] = None

    def near(self, memory: Memory) -> list[Stored]:
        """Return the members, less those that differ from the memory in its most telling trait."""
        traits = _traits(memory)
        for name in traits.keys() - self._indexes.keys():
            index = self._indexes[name] = defaultdict[object, dict[str, None]](dict)
            for ref, member in self.members.items():
                index[_traits(member.memory).get(name)][ref] = None
        choices = ((self._indexes[name][value], self._indexes[name][None]) for name, value in traits.items())
        same, unstated = min(choices, key=lambda refs: sum(map(len, refs)))
        return [self.members[ref] for ref in same | unstated if ref in self.members]


def _traits(memory: Memory) -> dict[str, object]:
    """Return the fields in which a memory can differ from another with its text, and so be no repeat of it."""
    stated = {name: value for name in ("author", "title", "key") if (value := getattr(memory, name))}
    metadata = {f"extra.{name}": value for name, value in memory.extra.items() if isinstance(value, str | int | float)}
    return {"thread": memory.thread or "", **stated, **metadata}


class Transaction:
    """A store as it stands under its lock, and the changes that a plan has asked for."""

    def __init__(self, store: Store, catalog: Database, *, is_checked: bool) -> None:
        self.store, self.catalog, self.open_store = store, catalog, OpenStore(store)
        self.open_store.catalog = catalog
        self.changes = FileChanges(store.layout)
        self.first_chunk = catalog.next_chunk
        """What this transaction adds to the catalog is numbered from here on."""
        self.ids: set[str] | None = set()
        """The memories that it changes, or None once it has forgotten any."""
        self.private_entries = list(store.private_ledger)
        """The private ledger, with what this transaction adds to it."""
        self._is_checked = is_checked
        self._entries: list[LedgerEntry] = []
        self._repeats: list[tuple[str, datetime]] = []
        self._written: dict[str, tuple[Path, Redacted]] = {}
        self._former: dict[str, Memory] = {}
        self._unshown: dict[str, None] = {}
        self._split: dict[str, dict[str, Path]] = {}
        # What the catalog would say, if it had the changes so far. Updating it after each would make a batch quadratic.
        self._groups: dict[tuple[str, str], _Group] = {}
        self._hidden: set[str] = set()
        self._latest: dict[str, float | None] = {}

    @cached_property
    def history(self) -> defaultdict[str, list[LedgerEntry]]:
        """The ledger's entries by ref, and by content hash."""
        history = defaultdict(list)
        for entry in self.store.ledger:
            history[entry.ref].append(entry)
            history[entry.content_hash].append(entry)
        return history

    def values_of(self, key: str) -> list[Stored]:
        """Return Recall's own active and proposed memories with a key, as the plan has left them."""
        return list(self._group("key", key).members.values())

    def twins_of(self, draft: Memory) -> list[Stored]:
        """Return those of the active and proposed memories with a draft's text that it may be a repeat of."""
        return self._group("content_hash", draft.content_hash).near(draft)

    def latest_of_key(self, key: str, other_than: str) -> float | None:
        """Return the latest date among the values of a key, whatever their status."""
        if key not in self._latest:
            self._latest[key] = lookup.latest_of_key(self.catalog, key, other_than)
        return self._latest[key]

    def rely_on(self, stored: Stored) -> None:
        """Make sure that an own memory's file is as the catalog has it. If it is not, the plan starts again."""
        if self._is_checked or stored.ref in self._written:
            return
        file = files.holding(self.catalog, stored.number)
        if file.own and stamp_of(self.store.layout.path_of(file.path)) != file.stamp:
            raise _StaleError

    def written(self, stored: Stored) -> Memory:
        """Return the memory as its file has it, ignoring the ledger."""
        if stored.ref in self._written:
            return self._written[stored.ref][1]
        self.rely_on(stored)
        return lookup.as_written(self.catalog, stored.number)

    def is_private(self, stored: Stored) -> bool:
        """Return whether a memory's file is kept out of git."""
        if stored.ref in self._written:
            return self._written[stored.ref][0].is_relative_to(self.store.layout.private)
        if not stored.number:
            return stays_local(stored.memory)
        return stored.own and self.store.layout.path_of(stored.memory.path).is_relative_to(self.store.layout.private)

    def put(self, memory: Memory, replacing: Stored | None = None) -> Stored:
        """Write a memory, redacted, as a new file or in the place of one of Recall's own."""
        clean, layout = self.store.redactor.memory(memory), self.store.layout
        old = replacing and self._file_of(replacing)
        if replacing and replacing.ref not in self._written and undo_steps.get() is not None:
            self._former[replacing.ref] = self.written(replacing)
        if old and replacing and replacing.memory.text == clean.text and replacing.ref not in self._written:
            _require_unmasked(old, [clean])
        was_private = bool(old and old.is_relative_to(layout.private))
        # What someone has put among the private files by hand stays there.
        is_private = stays_local(clean) or bool(replacing and was_private and not stays_local(self.written(replacing)))
        path = old if old and was_private == is_private else self._new_path(clean, private=is_private)
        # At every moment there is one file, and private text is never in the committed folder.
        if old and old != path and is_private:
            self.changes.move(old, path)
        self.changes.write(old if old and not is_private else path, clean)
        if old and old != path and not is_private:
            self.changes.move(old, path)
            self._publish(clean.id)
        self._written[own_ref(clean.id)] = path, clean
        self._touch(clean.id)
        stored = self.stand_in(replace(clean, path=layout.name_of(str(path))))
        if clean.key and clean.created:
            self._latest[clean.key] = max(self.latest_of_key(clean.key, clean.id) or 0, clean.created.timestamp())
        waits = is_rule(clean) and not self.store.trust.approves(clean)
        self._track(stored, pinned=(replacing or stored).memory.pinned, status="proposed" if waits else clean.status)
        return stored

    def delete(self, stored: Stored) -> None:
        """Delete one of Recall's own memories, once the ledger has been written."""
        self.changes.delete(self._file_of(stored), last=True)
        self._touch(stored.memory.id)

    @staticmethod
    def stand_in(memory: Memory) -> Stored:
        """Return what stands for an own memory that the catalog does not have yet."""
        return Stored(memory, 0, own_ref(memory.id), True, None)

    def record(self, action: Action, stored: Stored, by: str = "", marks: str = "", private: bool = False) -> None:
        """Add a line to the ledger. It stays out of git if the memory does, or if its cause is `private`."""
        content_hash = "" if stored.own and action != "forget" else stored.memory.content_hash
        # The ledger holds no text, and so no id that someone may have made of words.
        entry = LedgerEntry.now(action, stored.ref, content_hash, by if by and is_opaque(by) else None)
        self._append(entry._replace(marks=marks), private=private or self.is_private(stored))
        self._touch(stored.memory.id, *filter(None, [by]))
        if action == "forget":
            self.ids = None
        elif action in ("supersede", "archive"):
            self._hidden.add(stored.ref)
            self._track(stored)
        elif action == "pin":
            self._track(stored, pinned=True)

    def count_repeat(self, stored: Stored, at: datetime) -> None:
        self._repeats.append((stored.ref, at))

    def approve(self, rule: Memory) -> None:
        self.changes.approve(rule.id, rule.content_hash, patterns_of(rule))
        self._touch(rule.id)

    def withdraw_approval(self, memory_id: str) -> None:
        if memory_id in self.store.trust.rules:
            self.changes.withdraw(memory_id)
            self._touch(memory_id)

    def show_changes(self) -> None:
        """Let the rest of the plan find, in the catalog, what it has asked for so far."""
        ids, self._unshown = self._unshown, {}
        if not ids:
            return
        around, writer = related(self.catalog, ids), Writer(self.catalog)
        for path, memory in filter(None, map(self._written.get, map(own_ref, ids))):
            writer.remove([each.number for each in lookup.by_refs(self.catalog, [own_ref(memory.id)])])
            name = self.store.layout.name_of(str(path))
            writer.put_file(file := FileRow(file_key(name), "", True, name, ""))
            memory = replace(memory, path=name, created=memory.created or datetime.now(UTC))
            writer.put(file, Entry.of(memory, file, version_of(memory, 0), 0))
        writer.finish()
        settle(self.catalog, [*self.store.ledger, *self._entries], self.store.trust.rules, around)
        self._hidden, self._latest = set(), {}
        for stored in (each for name in ids for each in lookup.by_id(self.catalog, name)):
            self._regroup(stored)

    def reversal(self) -> Callable[["Transaction"], None]:
        """Return the plan that takes this transaction back. Ask before `commit`, which changes the approvals."""
        written, former, trust, ids = self._written, self._former, self.store.trust, self.ids or set()
        entries = {entry: entry in self.private_entries for entry in self._entries}

        def plan(later: Transaction) -> None:
            for path, memory in written.values():
                if not path.is_file() or path.read_text("utf-8") != render_memory(memory):
                    raise RecallError(f"{memory.id} has changed since, so nothing was undone; edit it instead")
            for stored in lookup.by_refs(later.catalog, written):
                later.put(former[stored.ref], stored) if stored.ref in former else later.delete(stored)
            for entry, private in entries.items():
                later.changes.append(LedgerEntry.now("undo", entry.ref, "", entry.at), private=private)
            for name in ids:
                later.withdraw_approval(name)
                if name in trust.rules:
                    later.changes.approve(name, trust.rules[name], trust.patterns.get(name))
            later.ids = set(ids)

        return plan

    def commit(self) -> None:
        self.changes.then(self.store.seen.record_repeats, self._repeats)
        self.changes.commit()

    def _group(self, field: str, value: str) -> _Group:
        if (field, value) not in self._groups:
            by_key = Filter(statuses=_LIVE, key=value, own=True)
            found = lookup.listing(self.catalog, by_key) if field == "key" else lookup.by_content(self.catalog, value)
            self._groups[field, value] = _Group(found)
        return self._groups[field, value]

    def _track(self, stored: Stored, **state: Any) -> None:
        """Note the state that the plan has given a memory, which the catalog does not know yet."""
        state |= {"status": "archived"} if stored.ref in self._hidden else {}
        self._regroup(stored._replace(memory=replace(self._written.get(stored.ref, (None, stored.memory))[1], **state)))

    def _regroup(self, stored: Stored) -> None:
        self._group("content_hash", stored.memory.content_hash).update(stored)
        if stored.memory.key and stored.own:
            self._group("key", stored.memory.key).update(stored)

    def _touch(self, *ids: str) -> None:
        self._unshown |= dict.fromkeys(ids)
        if self.ids is not None:
            self.ids.update(ids)

    def _append(self, entry: LedgerEntry, *, private: bool) -> None:
        subjects = [self.history[name] for name in (entry.ref, entry.content_hash) if name]
        entry = entry.after(each for entries in subjects for each in entries)
        subjects[0].append(entry)
        self._entries.append(entry)
        self.private_entries += [entry] * private
        self.changes.append(entry, private=private)

    def _publish(self, memory_id: str) -> None:
        """Commit the private ledger's lines about a memory that enters git, and about what it replaced."""
        ref, private = own_ref(memory_id), self.store.private_ledger
        for entry in (each for each in private if each.ref == ref or each.by == memory_id):
            if entry.ref == ref or not any(map(self.is_private, lookup.by_refs(self.catalog, [entry.ref]))):
                hidden_by = lookup.by_id(self.catalog, entry.by) if entry.by and entry.ref == ref else []
                if not any(map(self.is_private, hidden_by)):
                    self.changes.append(entry, private=False, first=True)

    def _new_path(self, memory: Memory, *, private: bool) -> Path:
        """Return a path that no other file has."""
        first = (self.store.layout.private if private else self.store.layout.memories) / file_name(memory)
        path, number = first, 1
        while path in self.changes.paths or path.exists():
            path = first.with_stem(f"{first.stem}-{(number := number + 1)}")
        return path

    def _file_of(self, stored: Stored) -> Path:
        """Return the file that holds this own memory alone. One that someone filled with several is split first."""
        self.rely_on(stored)
        if not stored.number or not (file := files.holding(self.catalog, stored.number)).stamp:
            return self._written[stored.ref][0]
        path = self.store.layout.path_of(file.path)
        if file_key(self.store.layout.name_of(str(path))) != file.key:
            raise RecallError(f"the name of {file.path} is masked, so Recall cannot change it; rename the file")
        if file.key not in self._split:
            held = lookup.in_file(self.catalog, file.key)
            has_forgotten = any(each.endswith(FORGOTTEN) for each in file.all_warnings)
            if len(held) == 1 and path.suffix == ".md" and not has_forgotten:
                return path
            self._split[file.key] = self._split_up(path, file, held)
        return self._split[file.key][stored.ref]

    def _split_up(self, path: Path, file: FileRow, held: list[Stored]) -> dict[str, Path]:
        if unread := [warning for warning in file.all_warnings if not warning.endswith(FORGOTTEN)]:
            raise RecallError(f"{file.path} cannot be split without a loss ({unread[0]}); correct that first")
        _require_unmasked(path, [each.memory for each in held])
        was_private, paths = path.is_relative_to(self.store.layout.private), {}
        for stored in held:
            memory = self.store.redactor.memory(lookup.as_written(self.catalog, stored.number))
            paths[stored.ref] = self._new_path(memory, private=was_private or stays_local(memory))
            self.changes.write(paths[stored.ref], memory)
            self._touch(memory.id)
        self.changes.delete(path)
        return paths


def _require_unmasked(file: Path, memories: list[Memory]) -> None:
    """Refuse to write back a text that a pattern has masked only in the catalog, as the file's words would be lost."""
    masks = sum(each.text.count(_CUSTOM_MASK) for each in memories)
    if masks and file.exists() and masks > file.read_text("utf-8", "replace").count(_CUSTOM_MASK):
        raise RecallError(
            f"a [redaction] pattern would mask a part of {memories[0].id} for good; "
            "see it with `recall remask`, and apply it or remove the pattern first"
        )


def change(workspace: Workspace, layout: Layout, plan: Callable[[Transaction], T], *, thorough: bool = False) -> T:
    """Run `plan` under the lock, on a catalog that has all of Recall's own files, and do what it asks.

    A plan may be run again, so it writes only through the transaction. The change does not depend on the index.
    Its cost does not grow with the store, unless `thorough` has every own file checked for edits by hand.
    """
    store = workspace.open_store(layout).store

    def planned(catalog: Database, is_checked: bool = thorough) -> tuple[Transaction, T]:
        while True:  # A closure that called itself would keep the store open until the next garbage collection.
            sync_own(store, catalog, thorough=is_checked)
            transaction = Transaction(store, catalog, is_checked=is_checked)
            try:
                with catalog.trial():
                    return transaction, plan(transaction)
            except _StaleError:
                is_checked = True

    with workspace.unchecked():  # A new catalog is filled outside the lock, and from the sources too.
        workspace.read_one(lambda open_store: None, at=layout)
    with store_errors(), store.lock():
        try:
            transaction, result = with_catalog(store, [], planned)
        except BusyError:
            raise
        except StoreError:
            sync(store, stand_in := Database(None, new=True))
            transaction, result = planned(stand_in, is_checked=True)
        reversal = undo_steps.get() is not None and transaction.reversal()
        transaction.commit()
        if reversal and (steps := undo_steps.get()) is not None:
            steps.append(partial(change, workspace, layout, reversal))
        with suppress(StoreError, CatalogReplacedError), store_errors():
            if transaction.catalog.path:
                sync_written(store, transaction.catalog, transaction.changes.paths, transaction.ids)
                return result
    workspace.changed()  # The next reader brings what was written into the index, or says why it cannot.
    return result

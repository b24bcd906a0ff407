"""Brings a catalog up to date with the files. It needs neither a model nor LanceDB."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.catalog import files
from indexer.catalog.bm25 import merge_some, unmerged_block
from indexer.catalog.database import Database, store_errors
from indexer.catalog.entries import Entry, FileRow
from indexer.catalog.files import write_groups
from indexer.catalog.overrides import Tombstones, related, settle
from indexer.catalog.writer import Writer
from indexer.durable import PATIENCE_SECONDS, stamp
from indexer.errors import StoreError
from indexer.ledger import subjects
from indexer.native import collecting_seldom
from indexer.pipeline import Budget, Progress, silent
from indexer.pipeline.scan import Changed, Scan, scan, scan_own, scan_written
from indexer.readers.file_types import kind_of
from indexer.store.memory_file import drop_merged_copies, finish_killed_write
from indexer.store.store import Store

if TYPE_CHECKING:
    from indexer.pipeline.reading import Dating, Update

FORGOTTEN = "it was forgotten, so it is left out; delete it from this file"
_OWN_FORGOTTEN_ID = "its id was forgotten, so it is left out; give it another id or file name"

_COMMIT_CHUNKS = 2000
# A larger commit writes each term and page less often, but holds the lock for seconds.
_CLUSTER_COMMIT_CHUNKS = 16_000
_GIT_SECONDS = 60
_REREADING_SECONDS = 2
_MAX_PASSES = 5
# Less is read before a child process has started. A file costs about as much as this many bytes of its text.
_LONG_READING_BYTES, _FILE_BYTES = 3_000_000, 1000
# Making sure that a file has only grown is about this many times as quick as reading it.
_HASHING_SPEED = 500
# To start a document's parser takes as long as to read this much text, for which a hook has no time.
_DOCUMENT_BYTES = 200_000


UNLIMITED = Budget()
Meanwhile = Callable[[int], AbstractContextManager[object]]
"""What to do during a long reading, given the number of cores which that keeps busy."""
Reader = Callable[[Store, Database, list[Changed]], Iterator[Iterable["Update"]]]
"""Reads files in other processes, and yields the updates of each in order."""


class CatalogReplacedError(Exception):
    """Another process has switched to a new catalog. Start again with that one."""


@dataclass
class Synced:
    """Counts of memories."""

    scan: Scan = field(default_factory=Scan)
    added: int = 0
    updated: int = 0
    removed: int = 0
    complete: bool = True
    took_back: bool = False
    """Whether the ledger named a part of a memory, whose file therefore had to be read again."""


def sync(
    store: Store,
    catalog: Database,
    budget: Budget = UNLIMITED,
    progress: Progress = silent,
    meanwhile: Meanwhile = nullcontext,
    reader: Reader | None = None,
    found: Scan | None = None,
) -> Synced:
    """Read what has changed in any source. If nothing has, it takes no lock and writes nothing.

    `found` is a scan that has just been made, which stands for the first.
    """

    def compare() -> Scan:
        return scan(store, catalog, time.monotonic() + budget.listing if budget.listing < float("inf") else None)

    synced = _Sync(store, catalog, compare, budget, progress, meanwhile, reader).run(found)
    while budget == UNLIMITED and (block := unmerged_block(catalog)):
        with writing(store, catalog):
            merge_some(catalog, block)
    return synced


def sync_own(store: Store, catalog: Database, *, thorough: bool) -> None:
    """Read what has changed among Recall's own files, under the lock: if any has come or gone, or if `thorough`."""
    folders = _own_folders(store)
    if thorough or (catalog.own_folders, catalog.verdicts) != (folders, store.verdict_stamp):
        _Sync(store, catalog, lambda: scan_own(store, catalog)).run()
    if catalog.own_folders != folders:
        catalog.own_folders = folders


def sync_written(store: Store, catalog: Database, paths: Iterable[Path], ids: set[str] | None) -> None:
    """Read the files that a transaction has just written, under the lock that it has held since `sync_own`.

    `ids` are those of the memories that it has changed, or None if it has forgotten any.
    """
    around = None if ids is None else related(catalog, ids)
    if _Sync(store, catalog, lambda: scan_written(store, catalog, paths), around=around).run().took_back:
        sync(store, catalog, Budget(reading=_REREADING_SECONDS))
    catalog.own_folders = _own_folders(store)


def _own_folders(store: Store) -> str:
    return " ".join(map(stamp, (store.layout.memories, store.layout.private, store.layout.unmerged)))


@contextmanager
def writing(store: Store, catalog: Database, wait: float = PATIENCE_SECONDS) -> Iterator[None]:
    """Hold one transaction under the store's lock. A catalog in memory is private, and needs no lock."""
    with store.lock(wait) if catalog.path else nullcontext():
        if catalog.path and not store.catalogs.holds(catalog):
            raise CatalogReplacedError
        with catalog.transaction(write=True):
            yield


@dataclass
class _Sync:
    store: Store
    catalog: Database
    compare: Callable[[], Scan]
    budget: Budget = UNLIMITED
    progress: Progress = silent
    meanwhile: Meanwhile = nullcontext
    reader: Reader | None = None
    around: set[str] | None = None
    """The ids to which a write has confined its changes."""
    _result: Synced = field(default_factory=Synced)
    _again: bool = False
    _deadline: float = 0

    def run(self, first: Scan | None = None) -> Synced:
        for done in range(_MAX_PASSES):
            self._again = False
            self._result.scan = found = first if first and not done else self.compare()
            self._result.complete = found.complete
            if self.reader and found.changed:
                with self.meanwhile(1), collecting_seldom():
                    self._read(found, self.reader)
            elif self._is_long(found.changed):
                from indexer.pipeline import children

                readers = children.count_for(self.catalog, found.changed)
                with self.meanwhile(readers + 1):
                    self._read(found, partial(children.read, count=readers) if readers else None)
            elif found.changed:
                self._read(found)
            else:
                self._commit([], found.gone)
            if not self._again:
                self._record_groups(found)
                return self._result
        self._result.complete = False
        return self._result

    def _is_long(self, changes: list[Changed]) -> bool:
        return self.budget == UNLIMITED and sum(each.new_bytes + _FILE_BYTES for each in changes) > _LONG_READING_BYTES

    def _read(self, found: Scan, reader: Reader | None = None) -> None:
        from indexer.pipeline.reading import Dating

        dating = Dating(self.store.seen, min(self.budget.reading, _GIT_SECONDS))
        batch: list[Update] = []
        chunks = 0
        for update in self._updates(found.changed, reader):
            batch.append(update)
            chunks += sum(len(entry.chunks) for entry in update.entries)
            if chunks >= (_CLUSTER_COMMIT_CHUNKS if self.reader else _COMMIT_CHUNKS):
                self._commit(batch, {}, dating)
                batch, chunks = [], 0
        # Removals come with the last additions, so that a renamed note is never missing.
        self._commit(batch, found.gone, dating)

    def _updates(self, changes: list[Changed], reader: Reader | None) -> Iterator[Update]:
        for done, updates in enumerate((reader or self._read_here)(self.store, self.catalog, changes)):
            self.progress("reading", done, len(changes))
            for update in updates:
                yield update
                if self._is_late() and not (update.file.complete and done + 1 == len(changes)):
                    self._result.complete = False
                    return
        self.progress("reading", len(changes), len(changes))

    def _read_here(self, store: Store, catalog: Database, changes: list[Changed]) -> Iterator[Iterable[Update]]:
        from indexer.pipeline.reading import read_updates

        for changed in changes:
            is_affordable = self._is_affordable(changed)
            self._result.complete &= is_affordable
            yield read_updates(store, catalog, changed, self._is_late) if is_affordable else ()

    def _is_late(self) -> bool:
        # The clock starts after the first memory, since importing the parsers from a cold disk could take all the time.
        self._deadline = self._deadline or time.monotonic() + self.budget.reading
        return time.monotonic() > self._deadline

    def _is_affordable(self, changed: Changed) -> bool:
        if max(changed.size, _DOCUMENT_BYTES if kind_of(changed.path) == "document" else 0) <= self.budget.file_bytes:
            return True
        known = files.row(self.catalog, changed.key)
        can_resume = bool(known and known.complete and known.cursor)
        return can_resume and changed.new_bytes + changed.size / _HASHING_SPEED <= self.budget.file_bytes

    def _record_groups(self, found: Scan) -> None:
        """Spare later searches the listing of what is now known to be current. Nothing depends on it."""
        if not (found.groups or found.outdated_groups):
            return
        with suppress(StoreError), store_errors(), writing(self.store, self.catalog, self.budget.waiting):
            rows = files.known(self.catalog, (changed.key for changed in found.changed))
            behind = {each.key for each in found.changed if rows.get(each.key, ())[:2] != (each.stamp, True)}
            current = [group for group in found.groups if behind.isdisjoint(group.files.split())]
            write_groups(self.catalog, current, found.outdated_groups)

    def _commit(self, batch: list[Update], gone: Mapping[str, str], dating: Dating | None = None) -> None:
        store, catalog = self.store, self.catalog
        dates = dating.date(batch) if dating else []
        if not (batch or gone) and catalog.verdicts == store.verdict_stamp:
            return
        with writing(store, catalog, self.budget.waiting):
            if catalog.path:
                store.seen.record_first_seen(dates)
                finish_killed_write(store.layout)
                drop_merged_copies(store.layout)
            # The ledger is read under the lock, so that a slow reader cannot undo a `forget`.
            verdicts, ledger = store.verdict_stamp, store.ledger
            tombstones, writer = Tombstones(ledger), Writer(catalog)
            for key, last_stamp in gone.items():
                if (known := files.row(catalog, key)) and known.stamp == last_stamp:
                    self._result.removed += writer.remove_file(key)
            for update in batch:
                self._apply(update, writer, tombstones)
            if catalog.verdicts != verdicts and self.around is None:
                self._bury(writer, tombstones)
            if writer.take_back(subjects(ledger)):
                self._again = self._result.took_back = True
            writer.finish()
            around = None if self.around is None else self.around | writer.touched_ids
            settle(catalog, ledger, store.trust.rules, around)
            catalog.verdicts = verdicts

    def _apply(self, update: Update, writer: Writer, tombstones: Tombstones) -> None:
        file, known = update.file, files.row(self.catalog, update.file.key)
        if known and known.stamp == file.stamp and known.complete:
            return  # Another writer has read the same content meanwhile.
        if (known.stamp if known else None) not in (update.changed.known_stamp, file.stamp):
            self._again = True  # Another writer has read other content, and the disk must say whose is newer.
            return
        kept, forgotten = update.sort_out(tombstones)
        writer.put_file(_with_forgotten_ids(file, forgotten, tombstones))
        replaced = writer.put(file, *kept)
        self._result.updated += replaced
        self._result.added += len(kept) - replaced
        self._result.removed += writer.remove_earlier(file, (entry.ref for entry in forgotten)) if forgotten else 0
        if known and update.present is not None:
            self._result.removed += writer.keep_only(file.key, update.present)

    def _bury(self, writer: Writer, tombstones: Tombstones) -> None:
        """Remove what the ledger has forgotten. Files that it has emptied or readmitted are read again."""
        for number, key, own in tombstones.find(self.catalog):
            self._result.removed += writer.remove_file(key) if own else writer.remove([number])
            self._again |= bool(own)
        for file in files.warned_of(self.catalog, files.FORGOTTEN_ID) if tombstones.readmitted else ():
            writer.put_file(file._replace(complete=False))
            self._again = True


def _with_forgotten_ids(file: FileRow, forgotten: list[Entry], tombstones: Tombstones) -> FileRow:
    """Return the file's row, with a warning for what stays out and is not simply a source's forgotten text."""
    of_id = _OWN_FORGOTTEN_ID if file.own else files.FORGOTTEN_ID
    warnings = [
        f"line {entry.line}: {FORGOTTEN if entry.has_text_in(tombstones.hashes) else of_id}"
        for entry in forgotten
        if file.own or not entry.has_text_in(tombstones.hashes)
    ]
    return file._replace(warnings=json.dumps([*file.all_warnings, *warnings])) if warnings else file

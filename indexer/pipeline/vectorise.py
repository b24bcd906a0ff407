"""Embeds what is pending, and keeps the LanceDB table and its view equal."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import compress, takewhile

import numpy as np

from indexer.catalog.database import Database, store_errors
from indexer.embedding.base import Embedder, Passage, Vectors
from indexer.errors import RecallError, StoreError, VectorsUnavailableError
from indexer.pipeline import Progress, silent
from indexer.pipeline.sync import CatalogReplacedError, writing
from indexer.store.store import Store
from indexer.vectors.table import VectorTable, import_lancedb
from indexer.vectors.view import VectorView

Batch = dict[str, Passage]
"""Passages by content hash."""
HashedVectors = tuple[Sequence[str], Vectors]
"""A hash for each row. The rows of one hash are neighbours, and arrive together."""
Compute = Callable[[Iterator[Batch]], Iterable[HashedVectors]]

_BATCH_PASSAGES = 128
# Each kill loses the work since the last commit. A full one is too large for the table or the view to merge it again.
_COMMIT_ROWS = 16_384
_COMMIT_SECONDS = 15
# Wide enough for vectors that a GPU made in half precision.
_UNIT_TOLERANCE = 1e-2

_PAUSE_SECONDS = 1.0


def embed_batch(embedder: Embedder, batch: Batch) -> HashedVectors:
    hashes = list(batch)
    owners, vectors = embedder.embed_passages(list(batch.values()))
    return [hashes[owner] for owner in owners], vectors


def locally(embedder: Embedder) -> Compute:
    return lambda batches: (embed_batch(embedder, batch) for batch in batches)


class VectorStore:
    """One model's table and view. Either can be rebuilt from the other, and both from the text."""

    def __init__(self, store: Store, catalog: Database, model: str) -> None:
        self._store = store
        self._catalog = catalog
        self.view = VectorView(catalog, store.layout.index, model)
        self.table = VectorTable(store.layout.index, model)

    def fill(self, compute: Compute, progress: Progress = silent, start: int = 0) -> int:
        """Embed the pending chunks from number `start` on, outside any lock. Returns how many were."""
        self.reconcile()
        done, in_flight = 0, set[str]()
        if total := self.view.pending():
            import_lancedb()  # Find out that it is broken before the work, not after.
            progress("embedding", 0, total)
            results = compute(self._pending(start, in_flight))
            for parts in _in_commits(results, lambda count: progress("embedding", min(count, total), total)):
                self._commit(parts)
                self.compact()  # A little at a time, which bounds the memory that it takes.
                hashes = {each for rows, _ in parts for each in rows}
                in_flight -= hashes
                done += len(hashes)
            progress("embedding", total, total)
        if not self.view.is_advanced():
            with writing(self._store, self._catalog):
                self.view.advance()
        return done

    def table_is_as_recorded(self) -> bool:
        return self.view.table_stamp == self.table.stamp()

    def table_is_damaged(self) -> bool:
        """Return whether the table is damaged, for a search whose snapshot may be older than the table."""
        with suppress(OSError, StoreError):
            if not self.table_is_as_recorded():
                with self._store.table_lock(0):
                    current = Database(self._catalog.path)
                    return not VectorStore(self._store, current, self.view.model).table_is_as_recorded()
        return False

    def reconcile(self, *, verify: bool = False) -> None:
        """After damage or a kill, take from the table what the view lacks, then write the table anew.

        With `verify`, trust no time stamp: read every byte of both.
        """
        if not verify and self.view.is_sound() and self.table_is_as_recorded():
            return
        with self._locked():
            if not self.view.is_sound(verify=verify):
                with writing(self._store, self._catalog):
                    self.view.clear()
            if self.table_is_as_recorded() and not (verify and not self._table_is_whole()):
                return
            import_lancedb()
            with suppress(VectorsUnavailableError):
                # LanceDB is not made to read a damaged table unless there is something to gain.
                for hashes, vectors in whole_passages(self.table.batches()) if self.view.pending() else ():
                    if not are_units(vectors):
                        break
                    self._add_to_view(*self._still_wanted([(hashes, vectors)]))
            self._rewrite_table()

    def prune(self, *, verify: bool = False) -> None:
        """Drop the vectors of text that is gone, from every file and version."""
        with self._locked():
            try:
                self.reconcile(verify=verify)
            except VectorsUnavailableError:
                self.table.drop()
            with writing(self._store, self._catalog):
                if orphans := self.view.orphans():
                    self.view.remove(orphans)
                    self.view.table_stamp = "outdated"
                self.view.note_pruning()
            with self._store.lock():
                self.view.sweep(strictly=True)
            if orphans:
                with suppress(VectorsUnavailableError):
                    self._rewrite_table()

    def compact(self) -> None:
        """Pack the view's full segments once it is large, and merge the table's versions once they are many."""
        while self.view.next_to_pack():
            with self._locked():
                self.reconcile()
                with self._store.lock():
                    with writing(self._store, self._catalog):
                        if segment := self.view.next_to_pack():
                            self.view.pack(segment)
                    self.view.sweep()
        if self.table.needs_compacting():
            with self._locked():
                self.reconcile()
                try:
                    self.table.compact()
                except VectorsUnavailableError:
                    self.table.rewrite(self.view.batches())
                self._record_table()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The table follows the live catalog only. An earlier one may still list forgotten vectors."""
        if self.table.folder.exists():
            with suppress(VectorsUnavailableError):
                import_lancedb()  # On a busy machine that takes many seconds, for which nobody else should wait.
        with self._store.table_lock():
            if not self._store.catalogs.holds(self._catalog):
                raise CatalogReplacedError
            yield

    def _pending(self, start: int, in_flight: set[str]) -> Iterator[Batch]:
        """Text that stands in several places is handed out once."""
        while True:
            batch, start = self.view.next_pending(_BATCH_PASSAGES, start)
            if not batch:
                return
            if fresh := {each: Passage(*texts) for each, texts in batch.items() if each not in in_flight}:
                in_flight.update(fresh)
                yield fresh

    def _commit(self, parts: list[HashedVectors]) -> None:
        with self._locked():
            self.reconcile()
            # Checked under the lock that `prune` takes, so a slow embedder cannot undo a `forget`.
            hashes, vectors = self._still_wanted(parts)
            if hashes:
                self.table.append(hashes, vectors)
                self._add_to_view(hashes, vectors, table_stamp=self.table.stamp())

    def _still_wanted(self, parts: list[HashedVectors]) -> HashedVectors:
        wanted = self.view.wanted(each for hashes, _ in parts for each in hashes)
        kept: list[bool] = []
        for hashes, _ in parts:
            kept += [each in wanted for each in hashes]
            wanted.difference_update(hashes)  # A worker that is retried may deliver twice.
        all_hashes = (each for hashes, _ in parts for each in hashes)
        return list(compress(all_hashes, kept)), np.concatenate([vectors for _, vectors in parts])[kept]

    def _add_to_view(self, hashes: Sequence[str], vectors: Vectors, table_stamp: str | None = None) -> None:
        if not hashes:
            return
        with self._store.lock():
            with writing(self._store, self._catalog):
                self.view.add(hashes, vectors)
                self.view.advance()
                if table_stamp:
                    self.view.table_stamp = table_stamp
            self.view.sweep()

    def _table_is_whole(self) -> bool:
        try:
            batches = self.table.batches() if self.table.stamp() else ()
            return sum(len(vectors) for _, vectors in batches if are_units(vectors)) == self.view.size()
        except VectorsUnavailableError:
            return False

    def _rewrite_table(self) -> None:
        self.table.rewrite(self.view.batches())
        self._record_table()

    def _record_table(self) -> None:
        with writing(self._store, self._catalog):
            self.view.table_stamp = self.table.stamp()


def _in_commits(results: Iterable[HashedVectors], report: Callable[[int], None]) -> Iterator[list[HashedVectors]]:
    """Group results, and report how many passages have come. What came before a model failed is kept."""
    waiting: list[HashedVectors] = []
    count, since = 0, time.monotonic()
    try:
        for hashes, vectors in results:
            waiting.append((hashes, vectors))
            report(count := count + len(set(hashes)))
            if sum(len(rows) for rows, _ in waiting) >= _COMMIT_ROWS or time.monotonic() - since > _COMMIT_SECONDS:
                yield waiting
                waiting, since = [], time.monotonic()
    except VectorsUnavailableError:
        if waiting:
            yield waiting
        raise
    if waiting:
        yield waiting


def are_units(vectors: Vectors) -> bool:
    """Return whether each has length one. LanceDB keeps no checksums, and returns zeros for what a file has lost."""
    return bool(np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=_UNIT_TOLERANCE))


def whole_passages(batches: Iterable[tuple[list[str], Vectors]]) -> Iterator[HashedVectors]:
    """Regroup rows so that no passage's vectors straddle two batches."""
    held: tuple[list[str], Vectors] | None = None
    for hashes, vectors in batches:
        if held:
            hashes, vectors = held[0] + hashes, np.concatenate([held[1], vectors])
        last = hashes.index(hashes[-1])
        yield hashes[:last], vectors[:last]
        held = hashes[last:], vectors[last:]
    if held:
        yield held


@contextmanager
def embedding_in_a_thread(
    store: Store, live: Database, prepare: Callable[[], tuple[str, Compute]]
) -> Iterator[list[int]]:
    """Embed until the block ends, and yield a list that gains the count of each round.

    `prepare` loads the model, and returns its fingerprint and the way to its vectors.
    """
    ended, counts = threading.Event(), list[int]()

    def embed() -> None:
        # The embedding that follows the reading meets the same fault, and reports it.
        with suppress(RecallError, CatalogReplacedError), store_errors():
            fingerprint, compute = prepare()
            # It has a connection and locks of its own, as a process would.
            vectors = VectorStore(Store(store.layout), Database(live.path), fingerprint)
            while not ended.is_set():
                counts.append(vectors.fill(lambda batches: compute(takewhile(lambda _: not ended.is_set(), batches))))
                ended.wait(_PAUSE_SECONDS)

    (thread := threading.Thread(target=embed, daemon=True)).start()
    try:
        yield counts
    finally:
        ended.set()
    thread.join()  # Not after a failure: Ctrl-C does not wait for a download, or for a batch.

"""Embeds what a long reading has committed, while that reading goes on."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Self

from indexer.catalog.database import Database, store_errors
from indexer.errors import RecallError
from indexer.pipeline.sync import CatalogReplacedError
from indexer.pipeline.vectorise import Batch, Compute, HashedVectors, VectorStore
from indexer.store.store import Store

_PAUSE_SECONDS = 1.0


class Alongside:
    """A thread that embeds until the block ends. It has a connection and locks of its own, as a process would."""

    def __init__(self, store: Store, live: Database, prepare: Callable[[], tuple[str, Compute]]) -> None:
        """`prepare` loads the model, and returns its fingerprint and the way to its vectors."""
        self._layout, self._path, self._prepare = store.layout, live.path, prepare
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._embed, daemon=True)
        self.embedded = 0

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._ended.set()
        if not failure:  # Ctrl-C does not wait for a download, or for a batch.
            self._thread.join()

    def _embed(self) -> None:
        # The embedding that follows the reading meets the same fault, and reports it.
        with suppress(RecallError, CatalogReplacedError), store_errors():
            fingerprint, compute = self._prepare()

            def until_ended(batches: Iterator[Batch]) -> Iterator[HashedVectors]:
                for result in compute(batches):
                    yield result
                    if self._ended.is_set():
                        return

            vectors = VectorStore(Store(self._layout), Database(self._path), fingerprint)
            while not self._ended.is_set():
                self.embedded += vectors.fill(until_ended)
                self._ended.wait(_PAUSE_SECONDS)

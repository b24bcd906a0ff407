"""What a `reindex` would do. It reads every file, and leaves the store as it is."""

import random
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from indexer.catalog.database import Database, store_errors
from indexer.catalog.files import passages as passages_of
from indexer.catalog.tombstones import Tombstones
from indexer.embedding.base import Embedder, Passage
from indexer.errors import DamagedIndexError, VectorsUnavailableError
from indexer.pipeline.opening import inspect
from indexer.pipeline.progress import Progress, silent
from indexer.pipeline.survey import survey
from indexer.pipeline.updates import read_updates
from indexer.pipeline.vectorise import VectorStore
from indexer.store.store import Store
from indexer.vectors.segments import UnusableSegmentError
from indexer.vectors.table import VectorTable
from recall.stores.workspace import Workspace

# A second or two of work.
_SAMPLE_PASSAGES = 48
# The first few runs of a model are slower than the rest.
_WARM_UP_PASSAGES = 4


@dataclass(kw_only=True)
class Estimate:
    model: str
    files: int = 0
    chunks: int = 0
    reuse: int = 0
    """Chunks whose text has its vector already, or shares one with an earlier chunk."""
    embed: int = 0
    seconds: float | None = None
    """On this machine. None if there is text to embed and the model is not at hand."""
    degraded: str | None = None
    """Why the model could not be timed."""


def estimate(workspace: Workspace, *, device: str | None = None, progress: Progress = silent) -> Estimate:
    store, models = workspace.store, workspace.models
    result, sample = Estimate(model=models.name(store)), _Sample()
    started = time.perf_counter()
    with store_errors():
        known = _stored_hashes(store, models.fingerprint(store))
        for passages in _files(store, progress):
            result.files += 1
            for content_hash, passage in passages:
                result.chunks += 1
                if content_hash not in known:
                    known.add(content_hash)
                    sample.offer(passage)
    result.embed, result.reuse = sample.offered, result.chunks - sample.offered
    reading = time.perf_counter() - started
    try:
        embedding = sample.seconds(models.embedder(store, device=device)) if result.embed else 0
        result.seconds = round(reading + embedding, 1)
    except VectorsUnavailableError as error:
        result.degraded = store.redactor.text(str(error))
    return result


def _stored_hashes(store: Store, model: str | None) -> set[str]:
    """From the view where it is sound, as that needs no LanceDB, and else from the table."""
    if model is None:
        return set()
    hashes: set[str] = set()
    with suppress(DamagedIndexError, UnusableSegmentError), store_errors():
        if live := store.catalogs.open():
            vectors = VectorStore(store, live, model)
            hashes.update(each for batch, _ in vectors.view.batches() for each in batch)
            if vectors.table_is_as_recorded():
                return hashes
    if (table := VectorTable(store.layout.index, model)).stamp():
        with suppress(VectorsUnavailableError):
            hashes.update(each for batch, _ in table.batches() for each in batch)
    return hashes


def _files(store: Store, progress: Progress) -> Iterator[Iterator[tuple[str, Passage]]]:
    """The hashed passages of each file that the new catalog would hold."""
    empty, tombstones = Database(None, new=True), Tombstones(store.ledger)
    files = survey(store, empty).changed
    for done, file in enumerate(files):
        progress("reading", done, len(files))
        yield (
            (chunk.hash, Passage(chunk.heading, chunk.text))
            for update in read_updates(store, empty, file)
            for entry in update.entries
            if not tombstones.cover(entry.ref, entry.memory, own=update.file.own)
            for chunk in entry.chunks
        )
    progress("reading", len(files), len(files))
    # A source that is absent now keeps its memories.
    with suppress(DamagedIndexError), store_errors():
        if isinstance(live := inspect(store), Database):
            for key in survey(store, live).unreachable:
                yield iter([(row[0], Passage(*row[1:])) for row in passages_of(live, key)])


class _Sample:
    """An even sample of a stream of passages."""

    def __init__(self) -> None:
        self.offered = 0
        self._characters = 0
        self._kept: list[Passage] = []
        self._random = random.Random(0)

    def offer(self, passage: Passage) -> None:
        self.offered += 1
        self._characters += _length(passage)
        if len(self._kept) < _SAMPLE_PASSAGES:
            self._kept.append(passage)
        elif (place := self._random.randrange(self.offered)) < _SAMPLE_PASSAGES:
            self._kept[place] = passage

    def seconds(self, embedder: Embedder) -> float:
        """Estimate the time for the whole stream by its length, which predicts that better than the count."""
        embedder.embed_passages(self._kept[:_WARM_UP_PASSAGES])
        started = time.perf_counter()
        embedder.embed_passages(self._kept)
        return (time.perf_counter() - started) * self._characters / sum(map(_length, self._kept))


def _length(passage: Passage) -> int:
    return len(passage.heading) + len(passage.text) + 1

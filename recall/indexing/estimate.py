"""What a `reindex` would do. It reads every file, and leaves the store as it is."""

import time
from bisect import insort
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from indexer.catalog.database import Database, store_errors
from indexer.catalog.files import passages as passages_of
from indexer.catalog.overrides import Tombstones
from indexer.embedding.base import Embedder, Passage
from indexer.errors import DamagedIndexError, VectorsUnavailableError
from indexer.pipeline import Progress, silent
from indexer.pipeline.reading import read_updates
from indexer.pipeline.repair import inspect
from indexer.pipeline.scan import scan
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
    result, characters, sample = Estimate(model=models.name(store)), 0, list[tuple[str, Passage]]()
    started = time.perf_counter()
    with store_errors():
        known = _stored_hashes(store, models.fingerprint(store))
        for passages in _files(store, progress):
            result.files += 1
            for content_hash, passage in passages:
                result.chunks += 1
                if content_hash not in known:
                    known.add(content_hash)
                    result.embed, characters = result.embed + 1, characters + _length(passage)
                    insort(sample, (content_hash, passage))  # The smallest hashes are an even sample.
                    del sample[_SAMPLE_PASSAGES:]
    result.reuse, seconds = result.chunks - result.embed, time.perf_counter() - started
    if models.is_remote:  # The sample may be private, so a server is timed on other text of the same length.
        sample = [(name, Passage("", "word " * (_length(each) // 5 + 1))) for name, each in sample]
    try:
        if sample:
            embedder = models.embedder(store, device=device)
            seconds += characters * _seconds_per_character(embedder, [passage for _, passage in sample])
        result.seconds = round(seconds, 1)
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
    files = scan(store, empty).changed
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
            for key in scan(store, live).unreachable:
                yield iter([(row[0], Passage(*row[1:])) for row in passages_of(live, key)])


def _seconds_per_character(embedder: Embedder, sample: list[Passage]) -> float:
    """Time the model by the length of the text, which predicts its speed better than the count of passages."""
    embedder.embed_passages(sample[:_WARM_UP_PASSAGES])
    started = time.perf_counter()
    embedder.embed_passages(sample)
    return (time.perf_counter() - started) / sum(map(_length, sample))


def _length(passage: Passage) -> int:
    return len(passage.heading) + len(passage.text) + 1

"""Runs `init`, `index`, `reindex` and its dry run, and `sources`: keywords first, then vectors if they can be had."""

import os
import time
from bisect import insort
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from indexer.catalog import files, lookup, totals
from indexer.catalog.database import Database, store_errors
from indexer.catalog.overrides import Tombstones
from indexer.discover import discover
from indexer.embedding import NO_MODEL
from indexer.embedding.base import Embedder, Passage
from indexer.errors import DamagedIndexError, Notice, StoreError, UsageError, VectorsUnavailableError
from indexer.ledger import LedgerEntry
from indexer.native import usable_cores
from indexer.pipeline import Progress, sharing, silent
from indexer.pipeline.distributed import Cluster
from indexer.pipeline.purge import Remasked, remask, tidy, vector_stores
from indexer.pipeline.reading import read_updates
from indexer.pipeline.repair import inspect, rebuild, with_catalog
from indexer.pipeline.scan import scan
from indexer.pipeline.sync import Synced, sync
from indexer.pipeline.vectorise import Compute, VectorStore, embedding_in_a_thread, locally
from indexer.readers.file_types import GIT, UNKNOWN_TYPE, kind_of
from indexer.store.config import shared_vectors
from indexer.store.layout import Layout, existing
from indexer.store.memory_file import FileChanges
from indexer.store.migration import layout_warnings
from indexer.store.store import Store, all_namespaces
from indexer.store.trust import former_identity
from indexer.vectors.segments import UnusableSegmentError
from indexer.vectors.table import VectorTable
from recall.examples import are_cached, example_vectors
from recall.results import UNSUPPORTED, IndexReport, Initialised, Sources, SourceSummary
from recall.stores.workspace import OpenStore, Workspace

Paths = Sequence[str | os.PathLike[str]]

_MOST_MISDATED = 5
_SUMMED = ("added", "updated", "removed", "memories", "chunks", "embedded", "shared", "pending", "skipped")
# In the background, fewer vectors are made sooner than a server is asked for them.
_FEWEST_TO_FETCH = 64

# A second or two of work.
_SAMPLE_PASSAGES = 48
# The first few runs of a model are slower than the rest.
_WARM_UP_PASSAGES = 4


@dataclass
class Run:
    """One run of `index` or `reindex`. If vectors cannot be had, its report says why."""

    workspace: Workspace
    progress: Progress = silent
    download: bool = True
    device: str | None = None
    cluster: Cluster | None = None
    """Where the work is done, if not on this machine."""
    publish: bool = False

    def __post_init__(self) -> None:
        self._models, self._report = self.workspace.models, IndexReport()
        self._shared = "" if self.workspace.layout.owner else shared_vectors()
        if self.publish and not self._shared:
            raise UsageError("there is no shared table to publish to; name one in RECALL_SHARED_VECTORS")

    def index(self, paths: Paths = (), *, transcripts: bool = False, create: bool = False) -> IndexReport:
        """Bring the store up to date. With `create` it is made if it is not there."""
        roots = [_readable(self.workspace.layout, path) for path in paths]
        self._store = store = self.workspace.create() if create else self.workspace.store

        def steps(catalog: Database) -> IndexReport:
            for root in roots:
                store.add_source(root, transcripts=transcripts)
            meanwhile = partial(self._embedding_meanwhile, catalog)
            return self._finish(catalog, sync(store, catalog, progress=self.progress, meanwhile=meanwhile))

        return with_catalog(store, self._report.warnings, steps)

    def reindex(self, *, namespaces: bool = False) -> IndexReport:
        """Rebuild the index, trusting nothing derived except vectors that match their checksums."""
        self._store = store = self.workspace.store

        def steps(live: Database) -> IndexReport:
            if not live.is_sound():
                raise DamagedIndexError("the index is damaged")
            reader = self.cluster.read if self.cluster else None
            catalog, synced = rebuild(store, live, self.progress, partial(self._embedding_meanwhile, live), reader)
            for vectors in vector_stores(store, catalog):
                vectors.prune(verify=True)
            return self._finish(catalog, synced)

        total = with_catalog(store, self._report.warnings, steps)
        layouts = list(all_namespaces(store.layout)) if namespaces else []
        for done, layout in enumerate(layouts, 1):
            try:
                report = replace(self, workspace=self.workspace.inside(layout), progress=silent).reindex()
            except StoreError as error:  # One that fails is only named in a warning.
                report = IndexReport(warnings=[str(error)])
            total = replace(total, **{name: getattr(total, name) + getattr(report, name) for name in _SUMMED})
            total.degraded = total.degraded or report.degraded
            total.warnings += [f"namespace {layout.name!r}: {warning}" for warning in report.warnings]
            self.progress("namespaces", done, len(layouts))
        return total

    @contextmanager
    def _embedding_meanwhile(self, live: Database, busy_cores: int) -> Iterator[None]:
        """Embed during a long reading. On cores that the reading needs, that would only delay the keywords."""
        is_elsewhere = self.cluster or self.device not in (None, "cpu")
        has_room = is_elsewhere or usable_cores() > busy_cores
        if self._models.name(self._store) == NO_MODEL or self._shared or not has_room:
            yield
            return
        with embedding_in_a_thread(self._store, live, lambda: (self._load().fingerprint, self._compute())) as counts:
            yield
        self._report.embedded += sum(counts)

    def _finish(self, catalog: Database, synced: Synced) -> IndexReport:
        with self._degrading():
            self._embed(catalog)
        if synced.complete:
            with self._degrading():
                tidy(self._store, catalog)
        if self.publish:
            if self._report.degraded:
                raise VectorsUnavailableError(f"nothing was published, as {self._report.degraded}")
            vectors = VectorStore(self._store, catalog, self._load().fingerprint)
            self._report.published = sharing.publish(self._shared, self._store, vectors, self._load())
        return self._describe(catalog, synced)

    def _embed(self, catalog: Database) -> None:
        store, models = self._store, self._models
        if models.name(store) == NO_MODEL:
            raise VectorsUnavailableError("the model is set to 'none'; choose one with --model")
        # A run with nothing to embed does not load the model.
        fingerprint = models.fingerprint(store) or self._load().fingerprint
        if not are_cached(fingerprint):
            example_vectors(self._load())  # A hook has no time to make them.
        vectors = VectorStore(store, catalog, fingerprint)
        self._take_shared(vectors)
        self._report.embedded += vectors.fill(lambda batches: self._compute()(batches), self.progress)
        if models.explicit:
            # Only now, with every vector in place, do other processes' searches move to the new model.
            store.set_model(self._load().name if os.path.isdir(models.explicit) else models.name(store))

    def _describe(self, catalog: Database, synced: Synced) -> IndexReport:
        report, found, clean = self._report, synced.scan, self._store.redactor.text
        open_store = self.workspace.open_store(self._store.layout)
        report.added, report.updated, report.removed = synced.added, synced.updated, synced.removed
        report.memories, report.chunks = totals.memories(catalog), totals.chunks(catalog)
        report.pending = totals.pending(catalog, self._models.fingerprint(self._store))
        skipped = (*found.skipped, *files.skipped(catalog), *(Notice(path, UNSUPPORTED) for path in found.unsupported))
        report.skipped = [Notice(open_store.shown(path), reason) for path, reason in dict.fromkeys(skipped)]
        report.warnings += [clean(f"{path}: {reason}") for path, reason in found.problems]
        report.warnings += map(clean, layout_warnings(self._store.layout))
        misdated = lookup.misdated_notes(catalog, _MOST_MISDATED) if synced.added or synced.updated else []
        report.warnings += open_store.warnings([*dict.fromkeys(misdated), *files.warnings(catalog)])
        if (cluster := self.cluster) and cluster.unseen:
            report.warnings.append(
                f"this machine read {cluster.unseen:,} of the files itself; for Ray's workers to read them, "
                "give them the same files at the same paths, the same Recall and the same settings.toml"
            )
        return report

    def _take_shared(self, vectors: VectorStore) -> None:
        if not self._shared:
            return
        vectors.reconcile()
        if vectors.view.pending() >= (1 if self.download else _FEWEST_TO_FETCH):
            rows = sharing.take(self._shared, self._store, vectors, self._load())
            try:
                self._report.shared = vectors.fill(lambda _: rows, self.progress)
            except VectorsUnavailableError as error:
                if not self.publish:  # That makes the table, or says why it cannot.
                    self._report.warnings.append(self._store.redactor.text(f"embedding on this machine, as {error}"))

    def _load(self) -> Embedder:
        return self._models.embedder(self._store, download=self.download, device=self.device)

    def _compute(self) -> Compute:
        return (self.cluster.compute if self.cluster else locally)(self._load())

    @contextmanager
    def _degrading(self) -> Iterator[None]:
        try:
            yield
        except VectorsUnavailableError as error:
            self._report.degraded = self._report.degraded or self._store.redactor.text(str(error))


def initialise(workspace: Workspace) -> Initialised:
    existed, former = workspace.layout.exists(), former_identity(workspace.layout)
    store, models, degraded = workspace.create(), workspace.models, None
    try:
        if (name := models.name(store)) != NO_MODEL:
            example_vectors(embedder := models.embedder(store, download=True))
            name = embedder.name
        if models.explicit:
            store.set_model(name)
    except VectorsUnavailableError as error:
        degraded = store.redactor.text(str(error))
    open_store = workspace.open_store(workspace.layout)
    others = discover(workspace.layout.project, Path.home())
    found = [each._asdict() | {"path": open_store.path_of(str(each.path))} for each in others]
    return Initialised(str(workspace.layout.root), not existed, degraded, found, moved_from=former and former[0])


def list_sources(workspace: Workspace, remove: Paths, readmit: Paths = ()) -> Sources:
    store, notes = workspace.store, list[str]()
    with store_errors():
        for path in remove:
            store.remove_source(path)
        for path in readmit:
            _readmit(store, existing(path))
    if remove or readmit:  # A search has too little time to notice it among many files.
        with_catalog(store, notes, partial(sync, store))

    def work(open_store: OpenStore) -> list[SourceSummary]:
        notes.extend(open_store.warnings(files.warnings(open_store.catalog, files.FORGOTTEN_ID)))
        return [
            SourceSummary(
                path=open_store.shown(source.path),
                memories=totals.under(open_store.catalog, store.redactor.text(store.layout.name_of(str(source.path)))),
                transcripts=source.transcripts,
                absent=not source.path.exists(),
            )
            for source in store.sources
        ]

    summaries = workspace.read_one(work, notes)
    return Sources(sources=summaries, removed=[store.redactor.text(os.fspath(path)) for path in remove], warnings=notes)


def _readmit(store: Store, path: Path) -> None:
    """Let the forgotten ids of a source's files, at or under `path`, hold new text."""
    empty, forgotten, changes = Database(None, new=True), Tombstones(store.ledger), FileChanges(store.layout)
    named = [it for it in scan(store, empty).changed if not it.source.own and Path(it.path).is_relative_to(path)]
    entries = (entry for file in named for update in read_updates(store, empty, file) for entry in update.entries)
    if not (refs := {each.ref for each in entries if not each.has_text_in(forgotten.hashes)} & forgotten.refs):
        raise UsageError(f"{path} holds no new text under a forgotten id; `recall sources` names the files that do")
    with store.lock():
        for ref in refs:
            earlier = (entry for entry in store.ledger if entry.ref == ref)
            changes.append(LedgerEntry.now("readmit", ref, "").after(earlier), private=False)
        changes.commit()


def remask_files(workspace: Workspace, *, apply: bool = False) -> list[Remasked]:
    """Return the store's own files that hold text which is shown masked, and with `apply` mask it for good."""
    with store_errors():
        found = remask(workspace.store, write=apply)
    workspace.changed()
    return found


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
        for passages in _passages_by_file(store, progress):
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
        if timed := [passage for _, passage in sample]:
            (embedder := models.embedder(store, device=device)).embed_passages(timed[:_WARM_UP_PASSAGES])
            started = time.perf_counter()
            embedder.embed_passages(timed)
            # The length of the text predicts the model's speed better than the count of passages.
            seconds += (time.perf_counter() - started) * characters / sum(map(_length, timed))
        result.seconds = round(seconds, 1)
    except VectorsUnavailableError as error:
        result.degraded = store.redactor.text(str(error))
    return result


def _stored_hashes(store: Store, model: str | None) -> set[str]:
    """Return the hashes that have a vector: from the view if it is sound, which needs no LanceDB, else the table."""
    hashes: set[str] = set()
    with suppress(DamagedIndexError, UnusableSegmentError), store_errors():
        if model and (live := store.catalogs.open()):
            vectors = VectorStore(store, live, model)
            hashes.update(each for batch, _ in vectors.view.batches() for each in batch)
            if vectors.table_is_as_recorded():
                return hashes
    if model and (table := VectorTable(store.layout.index, model)).stamp():
        with suppress(VectorsUnavailableError):
            hashes.update(each for batch, _ in table.batches() for each in batch)
    return hashes


def _passages_by_file(store: Store, progress: Progress) -> Iterator[Iterator[tuple[str, Passage]]]:
    """Yield the hashed passages of each file that the new catalog would hold."""
    empty, tombstones = Database(None, new=True), Tombstones(store.ledger)
    changed = scan(store, empty).changed
    for done, file in enumerate(changed):
        progress("reading", done, len(changed))
        yield (
            (content_hash, Passage(heading, text))
            for update in read_updates(store, empty, file)
            for entry in update.sort_out(tombstones)[0]
            for content_hash, _, heading, _, text in entry.chunks
        )
    progress("reading", len(changed), len(changed))
    # A source that is absent now keeps its memories.
    with suppress(DamagedIndexError), store_errors():
        if isinstance(live := inspect(store), Database):
            for key in scan(store, live).unreachable:
                yield iter([(row[0], Passage(*row[1:])) for row in files.passages(live, key)])


def _length(passage: Passage) -> int:
    return len(passage.heading) + len(passage.text) + 1


def _readable(layout: Layout, path: str | os.PathLike[str]) -> Path:
    """Return the real path of a would-be source."""
    real = existing(path)
    if real.is_relative_to(layout.root) or real.is_relative_to(layout.state):
        raise UsageError(f"{real} lies inside the store; name notes outside it, or a folder like .recall as the store")
    if real.is_file() and real.name != GIT and not kind_of(real.name, containers=True):
        raise UsageError(f"{os.fspath(path)}: {UNKNOWN_TYPE}")
    return real

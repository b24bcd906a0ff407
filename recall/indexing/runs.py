"""`init`, `index`, `reindex` and `sources`: keywords first, then vectors if they can be had."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.catalog import files, lookup, totals
from indexer.catalog.database import Database, store_errors
from indexer.catalog.overrides import Tombstones
from indexer.embedding import NO_MODEL
from indexer.errors import DamagedIndexError, Notice, StoreError, UsageError, VectorsUnavailableError
from indexer.ledger import LedgerEntry
from indexer.native import usable_cores
from indexer.pipeline import Progress, silent
from indexer.pipeline.purge import Remasked, remask, tidy, vector_stores
from indexer.pipeline.reading import read_updates
from indexer.pipeline.repair import with_catalog
from indexer.pipeline.scan import scan
from indexer.pipeline.sync import Meanwhile, Synced, sync
from indexer.sources.discover import discover
from indexer.store import sources as registry
from indexer.store.changes import FileChanges
from indexer.store.migration import layout_warnings
from indexer.store.store import Store, all_namespaces
from indexer.store.trust import former_identity
from recall.results import UNSUPPORTED, IndexReport, Initialised, Sources, SourceSummary
from recall.stores.workspace import OpenStore, Workspace

if TYPE_CHECKING:
    from indexer.embedding.base import Embedder
    from indexer.pipeline.vectorise import Compute

Paths = Sequence[str | os.PathLike[str]]

_MOST_MISDATED = 5
_COUNTS = ("added", "updated", "removed", "memories", "chunks", "embedded", "pending")


@dataclass(frozen=True, kw_only=True)
class Embedding:
    """How one run gets its vectors."""

    download: bool = False
    device: str | None = None
    compute: Callable[[Embedder], Compute] | None = None
    """Where the work is done, if not in this process."""


def index(
    workspace: Workspace,
    paths: Paths,
    embedding: Embedding,
    *,
    transcripts: bool = False,
    create: bool = True,
    progress: Progress = silent,
) -> IndexReport:
    """Bring the store up to date. With `create` it is made if it is not there."""
    roots = [registry.readable(workspace.layout, path) for path in paths]
    store, report = workspace.create() if create else workspace.store, IndexReport()

    def work(catalog: Database) -> IndexReport:
        for root in roots:
            registry.register(store, root, transcripts=transcripts)
        synced = sync(
            store, catalog, progress=progress, meanwhile=_embed_meanwhile(workspace, catalog, embedding, report)
        )
        return _finish(workspace, catalog, synced, embedding, progress, report)

    return with_catalog(store, report.warnings, work)


def reindex(workspace: Workspace, embedding: Embedding, *, progress: Progress = silent) -> IndexReport:
    """Rebuild the index, trusting nothing derived except vectors that match their checksums."""
    from indexer.pipeline.repair import rebuild

    store, report = workspace.store, IndexReport()

    def work(live: Database) -> IndexReport:
        if not live.is_sound():
            raise DamagedIndexError("the index is damaged")
        catalog, synced = rebuild(store, live, progress, _embed_meanwhile(workspace, live, embedding, report))
        for vectors in vector_stores(store, catalog):
            vectors.prune(verify=True)
        return _finish(workspace, catalog, synced, embedding, progress, report)

    return with_catalog(store, report.warnings, work)


def embed_new(workspace: Workspace, store: Store, start: int) -> None:
    """Embed what has just been added, from chunk `start` on, if the model is at hand."""
    from indexer.pipeline.vectorise import VectorStore, locally

    def work(catalog: Database) -> None:
        embedder = workspace.models.embedder(store)
        vectors = VectorStore(store, catalog, embedder.fingerprint)
        vectors.fill(locally(embedder), start=start)
        vectors.compact()

    try:
        with_catalog(store, [], work)
    except (VectorsUnavailableError, StoreError):  # The memory is saved, so its `add` must not seem to fail.
        workspace.wants_indexing = True


def _embed_meanwhile(workspace: Workspace, live: Database, how: Embedding, report: IndexReport) -> Meanwhile:
    """Embed during a long reading. On cores that the reading needs, that would only delay the keywords."""
    store = workspace.store

    @contextmanager
    def meanwhile(busy_cores: int) -> Iterator[None]:
        is_elsewhere = how.compute or how.device not in (None, "cpu")
        if workspace.models.name(store) == NO_MODEL or not (is_elsewhere or usable_cores() > busy_cores):
            yield
            return
        from indexer.pipeline.vectorise import EmbeddingThread, locally

        def prepare() -> tuple[str, Compute]:
            embedder = workspace.models.embedder(store, download=how.download, device=how.device)
            return embedder.fingerprint, (how.compute or locally)(embedder)

        with EmbeddingThread(store, live, prepare) as thread:
            yield
        report.embedded += thread.embedded

    return meanwhile


def _finish(
    workspace: Workspace,
    catalog: Database,
    synced: Synced,
    how: Embedding,
    progress: Progress,
    report: IndexReport,
) -> IndexReport:
    store = workspace.store
    report.added, report.updated, report.removed = synced.added, synced.updated, synced.removed
    try:
        report.embedded += _embed(workspace, catalog, how, progress)
    except VectorsUnavailableError as error:
        report.degraded = store.redactor.text(str(error))
    if synced.complete:
        try:
            tidy(store, catalog)
        except VectorsUnavailableError as error:
            report.degraded = report.degraded or store.redactor.text(str(error))
    report.memories, report.chunks = totals.memories(catalog), totals.chunks(catalog)
    report.pending = totals.pending(catalog, workspace.models.fingerprint(store))
    _describe_files(workspace, catalog, synced, report)
    return report


def _embed(workspace: Workspace, catalog: Database, how: Embedding, progress: Progress) -> int:
    store, models = workspace.store, workspace.models
    if models.name(store) == NO_MODEL:
        raise VectorsUnavailableError("the model is set to 'none'; choose one with --model")
    from indexer.pipeline.vectorise import VectorStore, locally
    from recall.examples import are_cached, example_vectors

    def load() -> Embedder:
        return models.embedder(store, download=how.download, device=how.device)

    # A run with nothing to embed does not load the model.
    fingerprint = models.fingerprint(store) or load().fingerprint
    if not are_cached(fingerprint):
        example_vectors(load())  # A hook has no time to make them.
    vectors = VectorStore(store, catalog, fingerprint)
    embedded = vectors.fill(lambda batches: (how.compute or locally)(load())(batches), progress)
    if models.explicit:
        # Only now, with every vector in place, do other processes' searches move to the new model.
        store.set_model(models.name(store) if not os.path.isdir(models.explicit) else load().name)
    return embedded


def _describe_files(workspace: Workspace, catalog: Database, synced: Synced, report: IndexReport) -> None:
    open_store, found = workspace.open_store(workspace.layout), synced.scan
    clean = open_store.store.redactor.text
    unsupported = (Notice(path, UNSUPPORTED) for path in found.unsupported)
    skipped = (*found.skipped, *totals.skipped(catalog), *unsupported)
    report.skipped = [Notice(clean(open_store.path_of(path)), reason) for path, reason in dict.fromkeys(skipped)]
    report.warnings += [clean(f"{path}: {reason}") for path, reason in found.problems]
    report.warnings += map(clean, layout_warnings(workspace.layout))
    if synced.added or synced.updated:
        report.warnings += dict.fromkeys(open_store.warnings(lookup.misdated_notes(catalog, _MOST_MISDATED)))
    report.warnings += open_store.warnings(totals.warnings(catalog))


def reindex_all(workspace: Workspace, embedding: Embedding, *, progress: Progress) -> IndexReport:
    """Return the sum of their reports. A namespace that fails is named in a warning, and the others go on."""
    total = reindex(workspace, embedding, progress=progress)
    layouts = list(all_namespaces(workspace.layout))
    for done, layout in enumerate(layouts, 1):
        try:
            report = reindex(workspace.inside(layout), embedding)
        except StoreError as error:
            report = IndexReport(warnings=[str(error)])
        total = replace(total, **{name: getattr(total, name) + getattr(report, name) for name in _COUNTS})
        total.degraded = total.degraded or report.degraded
        total.skipped += report.skipped
        total.warnings += [f"namespace {layout.name!r}: {warning}" for warning in report.warnings]
        progress("namespaces", done, len(layouts))
    return total


def initialise(workspace: Workspace) -> Initialised:
    existed, former = workspace.layout.exists(), former_identity(workspace.layout)
    store, models, degraded = workspace.create(), workspace.models, None
    try:
        name = models.name(store)
        if name != NO_MODEL:
            from recall.examples import example_vectors

            example_vectors(embedder := models.embedder(store, download=True))
            name = embedder.name
        if models.explicit:
            store.set_model(name)
    except VectorsUnavailableError as error:
        degraded = store.redactor.text(str(error))
    open_store = workspace.open_store(workspace.layout)
    found = [
        each._asdict() | {"path": open_store.path_of(str(each.path))}
        for each in discover(workspace.layout.project, Path.home())
    ]
    return Initialised(
        store=str(workspace.layout.root),
        created=not existed,
        degraded=degraded,
        found=found,
        moved_from=former and former[0],
    )


def list_sources(workspace: Workspace, remove: Paths, readmit: Paths = ()) -> Sources:
    store, notes = workspace.store, list[str]()
    with store_errors():
        for path in remove:
            registry.unregister(store, path)
        for path in readmit:
            _readmit(store, registry.existing(path))
    if remove or readmit:  # A search has too little time to notice it among many files.
        with_catalog(store, notes, partial(sync, store))

    def work(open_stores: list[OpenStore]) -> list[SourceSummary]:
        notes.extend(open_stores[0].warnings(files.hidden(open_stores[0].catalog, files.FORGOTTEN_ID)))
        return _summaries(open_stores[0])

    summaries = workspace.read(workspace.layouts("project"), notes, work)
    return Sources(sources=summaries, removed=[store.redactor.text(os.fspath(path)) for path in remove], warnings=notes)


def _readmit(store: Store, path: Path) -> None:
    """Let the forgotten ids of a source's files, at or under `path`, hold new text."""
    empty, forgotten, changes = Database(None, new=True), Tombstones(store.ledger), FileChanges(store.layout)
    named = [
        each for each in scan(store, empty).changed if not each.source.own and Path(each.path).is_relative_to(path)
    ]
    entries = (entry for file in named for update in read_updates(store, empty, file) for entry in update.entries)
    if not (refs := {each.ref for each in entries if not forgotten.has_text_of(each.memory)} & forgotten.refs):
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


def _summaries(open_store: OpenStore) -> list[SourceSummary]:
    clean = open_store.store.redactor.text
    return [
        SourceSummary(
            path=clean(open_store.path_of(str(source.path))),
            memories=totals.under(open_store.catalog, clean(open_store.store.layout.name_of(str(source.path)))),
            transcripts=source.transcripts,
            absent=not source.path.exists(),
        )
        for source in registry.registered(open_store.store)
    ]

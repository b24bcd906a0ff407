"""Setting a store up, and listing or removing its sources."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from indexer.catalog import totals
from indexer.catalog.database import store_errors
from indexer.embedding import NO_MODEL
from indexer.errors import VectorsUnavailableError
from indexer.pipeline.opening import healing
from indexer.pipeline.sync import sync
from indexer.sources.discover import discover
from indexer.store import sources as registry
from indexer.store.trust import follow_move
from recall.results import Initialised, Sources, SourceSummary
from recall.workspace.stores import OpenStore, Workspace


def initialise(workspace: Workspace) -> Initialised:
    existed = workspace.layout.exists()
    store, models, degraded = workspace.create(), workspace.models, None
    with store_errors():
        former = follow_move(store.layout)
    try:
        name = models.name(store)
        if name != NO_MODEL:
            from recall.examples.vectors import example_vectors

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
        store=str(workspace.layout.root), created=not existed, degraded=degraded, found=found, moved_from=former
    )


def sources(workspace: Workspace, remove: Sequence[str | os.PathLike[str]]) -> Sources:
    store, notes = workspace.store, list[str]()
    for path in remove:
        with store_errors():
            registry.unregister(store, path)
    if remove:  # A search has too little time to notice it among many files.
        healing(store, notes, partial(sync, store))
    summaries = workspace.read(workspace.layouts("project"), notes, lambda open_stores: _summaries(open_stores[0]))
    return Sources(sources=summaries, removed=[store.redactor.text(os.fspath(path)) for path in remove], warnings=notes)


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

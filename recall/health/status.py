"""`recall status`."""

from dataclasses import dataclass
from datetime import UTC, datetime

from indexer.catalog import totals
from indexer.errors import VectorsUnavailableError
from indexer.pipeline.survey import survey
from indexer.sources.notice import Notice
from indexer.store.sources import registered
from recall.workspace.stores import OpenStore, Workspace

_AGES = {"last week": 7, "last month": 30, "last year": 365}


@dataclass(frozen=True, kw_only=True)
class Status:
    store: str
    model: str
    memories: int
    """Of every status."""
    chunks: int
    pending: int
    by_status: dict[str, int]
    by_category: dict[str, int]
    by_age: dict[str, int]
    by_source: dict[str, int]
    skipped: list[Notice]
    warnings: list[str]


def status(workspace: Workspace) -> Status:
    notes: list[str] = []

    def work(open_stores: list[OpenStore]) -> Status:
        (open_store,) = open_stores
        store, catalog = open_store.store, open_store.catalog
        try:
            model = workspace.models.name(store)
        except VectorsUnavailableError as error:
            model = store.config.model
            notes.append(str(error))
        empty = {store.redactor.text(open_store.path_of(str(source.path))): 0 for source in registered(store)}
        counts = totals.by_source(catalog).items()
        skipped = dict.fromkeys([*survey(store, catalog).skipped, *totals.skipped(catalog)])
        return Status(
            store=str(store.layout.root),
            model=model,
            memories=totals.memories(catalog),
            chunks=totals.chunks(catalog),
            pending=totals.pending(catalog, workspace.models.fingerprint(store)),
            by_status=totals.by_status(catalog),
            by_category=totals.by_category(catalog),
            by_age=totals.by_age(catalog, datetime.now(UTC), _AGES),
            by_source=empty | {open_store.path_of(name or str(store.layout.memories)): count for name, count in counts},
            skipped=[Notice(store.redactor.text(open_store.path_of(path)), reason) for path, reason in skipped],
            warnings=notes,
        )

    return workspace.read(workspace.layouts("project"), notes, work)

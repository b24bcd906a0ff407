"""`recall status`."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from indexer.catalog import totals
from indexer.catalog.database import Database
from indexer.errors import Notice, StoreError, VectorsUnavailableError
from indexer.pipeline.survey import survey
from indexer.readers.json_files import NO_MEMORIES
from indexer.store.namespaces import names_in
from indexer.store.sources import own_sources, registered
from indexer.store.store import Store
from recall.stores.workspace import OpenStore, Workspace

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
    namespaces: dict[str, "Status"] = field(default_factory=dict)
    """By name, if they were asked for."""


def skipped_notes(store: Store, catalog: Database) -> list[Notice]:
    """Return the files that could not be read, less JSON such as `package.json` that merely lies in a source."""
    meant = {store.layout.name_of(str(source.path)) for source in registered(store)}
    own = tuple(f"{store.layout.name_of(str(source.path))}/" for source in own_sources(store))
    return [
        each
        for each in totals.skipped(catalog)
        if each.reason != NO_MEMORIES or each.path in meant or each.path.startswith(own)
    ]


def with_namespaces(workspace: Workspace) -> Status:
    """Return the status with that of each namespace. One that cannot be read is named in a warning."""
    own, inner = status(workspace), {}
    for name in names_in(workspace.layout):
        try:
            inner[name] = with_namespaces(workspace.inside(workspace.layout.namespace(name)))
        except StoreError as error:
            own.warnings.append(f"namespace {name!r}: {error}")
    return replace(own, namespaces=inner)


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
        skipped = dict.fromkeys([*survey(store, catalog).skipped, *skipped_notes(store, catalog)])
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

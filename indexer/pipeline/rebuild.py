"""Builds a new catalog beside the live one, which goes on answering, and then switches to it."""

from contextlib import suppress

from indexer.catalog import lookup
from indexer.catalog.database import Database, store_errors
from indexer.catalog.entries import Entry
from indexer.catalog.writer import Writer
from indexer.errors import DamagedIndexError
from indexer.memory import Redacted
from indexer.pipeline.opening import new_catalog, version_for
from indexer.pipeline.progress import Progress
from indexer.pipeline.survey import survey
from indexer.pipeline.sync import CatalogReplacedError, Synced, sync, writing
from indexer.store.store import Store
from indexer.vectors.view import copy_views


def rebuild(store: Store, live: Database, progress: Progress) -> tuple[Database, Synced]:
    """A run that was killed has left its draft, and this one goes on with it."""
    draft = _draft(store)
    _carry_over_unreachable(store, live, draft)
    synced = sync(store, draft, progress=progress)
    with store.table_lock(), store.lock():
        sync(store, draft)  # What has changed meanwhile.
        with writing(store, draft):
            current = store.catalogs.open()
            if current is None or current.path != live.path:
                raise CatalogReplacedError
            copy_views(live, draft)
        store.catalogs.appoint("live", draft)
    return draft, synced


def _draft(store: Store) -> Database:
    with store.lock():
        with suppress(DamagedIndexError), store_errors():
            draft, live = store.catalogs.open("draft"), store.catalogs.open()
            is_apart = draft and live and draft.path != live.path
            if draft and is_apart and draft.is_sound() and draft.get("version") == version_for(store):
                return draft
        store.catalogs.drop_draft()
        draft = new_catalog(store)
        store.catalogs.appoint("draft", draft)
        return draft


def _carry_over_unreachable(store: Store, live: Database, draft: Database) -> None:
    """A source that is absent now keeps its memories."""
    for key in survey(store, live).unreachable:
        if file := lookup.file(live, key):
            rows = live.execute("SELECT number, version, position FROM memories WHERE file = ?", key).fetchall()
            with writing(store, draft):
                writer = Writer(draft)
                writer.put_file(file)
                for number, version, position in rows:
                    writer.put(file, Entry.of(Redacted(lookup.as_written(live, number)), file, version, position))
                writer.finish()
                draft.set("verdicts", None)

"""Builds a new catalog beside the live one, which goes on answering, and then switches to it."""

from contextlib import suppress

from indexer.catalog import files
from indexer.catalog.database import Database, store_errors
from indexer.catalog.slots import copy_views
from indexer.errors import DamagedIndexError
from indexer.pipeline.opening import carry_over, new_catalog, version_for
from indexer.pipeline.progress import Progress
from indexer.pipeline.survey import survey
from indexer.pipeline.sync import Beside, CatalogReplacedError, Synced, sync, writing
from indexer.pipeline.tidying import locked_tables
from indexer.store.store import Store


def rebuild(store: Store, live: Database, progress: Progress, beside: Beside) -> tuple[Database, Synced]:
    """Build a new catalog and switch to it, going on with the draft of a run that was killed."""
    draft = _draft(store)
    for file in filter(None, (files.row(live, key) for key in survey(store, live).unreachable)):
        with writing(store, draft):
            carry_over(store, live, draft, file)
    synced = sync(store, draft, progress=progress, beside=beside)
    with locked_tables(store), store.lock():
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
            if draft and is_apart and draft.is_sound() and draft.version == version_for(store):
                return draft
        store.catalogs.drop_draft()
        draft = new_catalog(store)
        store.catalogs.appoint("draft", draft)
        return draft

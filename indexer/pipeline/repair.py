"""Opens a store's catalog, and builds another when it is missing, outdated or damaged, or when asked to."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from indexer.catalog import files
from indexer.catalog.database import VERSION, Database, store_errors
from indexer.catalog.entries import Entry, FileRow
from indexer.catalog.slots import copy_views
from indexer.catalog.writer import Writer
from indexer.durable import PATIENCE_SECONDS, write_atomically
from indexer.errors import DamagedIndexError, RecallError, StoreError
from indexer.pipeline import Progress
from indexer.pipeline.purge import locked_tables, purge_stamp
from indexer.pipeline.scan import is_absent, scan
from indexer.pipeline.sync import CatalogReplacedError, Meanwhile, Reader, Synced, sync, writing
from indexer.readers import READERS_VERSION
from indexer.store.layout import Layout
from indexer.store.store import Store

T = TypeVar("T")

DAMAGED = "the index was damaged"
_REPAIRS = 3
# Each restart means that another process has finished a rebuild or a purge, so there is progress.
_RESTARTS = 20


def version_for(store: Store) -> str:
    """Return the version that a catalog must have: that of this code and these redaction rules."""
    return f"{VERSION} {READERS_VERSION} {store.redactor.stamp}"


def inspect(store: Store) -> Database | str:
    """Return the live catalog, or why there is no usable one. It writes nothing."""
    try:
        with store_errors():
            catalog = store.catalogs.open()
            version = catalog.version if catalog else None
    except DamagedIndexError:
        return DAMAGED
    if catalog is None:
        return "the index was missing" if store.catalogs.is_empty() else DAMAGED
    if version != version_for(store):
        return "Recall or its redaction rules have changed" if version else DAMAGED
    return catalog


def open_catalog(store: Store, notes: list[str], wait: float = PATIENCE_SECONDS) -> Database:
    """Return the live catalog. If a new, empty one had to be made, `notes` gains the reason."""
    if isinstance(found := inspect(store), Database):
        return found
    with store.lock(wait):
        store.catalogs.reopen()
        if isinstance(found := inspect(store), Database):
            return found
        if store.layout.purged.exists() and (store.own_sources or store.sources):
            notes.append(f"{found}, so it is being rebuilt from the files")
        return _replace(store, is_sound=found != DAMAGED)


def discard(store: Store, damaged: Path | None, notes: list[str], wait: float = PATIENCE_SECONDS) -> None:
    """Replace the catalog at `damaged`, unless another process already has."""
    with store.lock(wait):
        store.catalogs.reopen()
        if not isinstance(found := inspect(store), Database) or found.path == damaged:
            _replace(store, is_sound=False)
            notes.append(f"{DAMAGED}, so it is being rebuilt from the files")


def with_catalog(store: Store, notes: list[str], work: Callable[[Database], T]) -> T:
    """Run `work` on the live catalog, and again on its successor if it proves damaged or is replaced."""
    opened: list[Path | None] = [None]

    def attempt() -> T:
        opened[0] = None
        catalog = open_catalog(store, notes)
        opened[0] = catalog.path
        return work(catalog)

    return retrying(attempt, lambda: discard(store, opened[0], notes), store.layout)


def retrying(attempt: Callable[[], T], repair: Callable[[], None], layout: Layout) -> T:
    """Run `attempt` until it meets neither a replaced catalog nor a damaged one, which `repair` replaces."""
    repairs = 0
    for _ in range(_RESTARTS):
        try:
            with store_errors():
                return attempt()
        except CatalogReplacedError:
            continue
        except DamagedIndexError:
            if (repairs := repairs + 1) > _REPAIRS:
                break
            with store_errors():
                repair()
    raise StoreError(f"the index keeps failing; check the disk, or delete {layout.index} to have it rebuilt")


def _new_catalog(store: Store) -> Database:
    """Return an empty catalog, to which nothing points yet. The caller holds the lock."""
    catalog = store.catalogs.create()
    catalog.version = version_for(store)
    return catalog


def _carry_over(store: Store, old: Database, new: Database, file: FileRow) -> None:
    """Copy the memories of a file that cannot be read now from one catalog to the next, by today's rules."""
    clean, writer = store.redactor.text, Writer(new)
    is_alike = old.version == new.version
    # Marked incomplete, it is read whole as soon as it can be.
    file = FileRow(file.key, clean(file.source), file.own, clean(file.path), file.stamp)
    writer.put_file(file)
    for written, version, position in files.contents(old, file.key):
        memory = store.redactor.memory(written)
        writer.put(file, Entry.of(memory, file, version if is_alike else "", position))
    writer.finish()
    new.verdicts = ""


def _replace(store: Store, *, is_sound: bool) -> Database:
    """Start a new catalog. From a sound old one it takes what the files cannot give back, or only slowly."""
    store.restore_fixed_files()
    if not store.layout.purged.exists():
        write_atomically(store.layout.purged, purge_stamp(store))
    catalog = _new_catalog(store)
    for keep in (_keep_vectors, _keep_unreadable) if is_sound else ():
        # Another version's catalog may hold anything.
        with suppress(RecallError, ValueError, TypeError), store_errors(), catalog.transaction(write=True):
            if old := store.catalogs.open():
                keep(store, old, catalog)
    store.catalogs.appoint("live", catalog)
    return catalog


def _keep_vectors(store: Store, old: Database, new: Database) -> None:
    if old.schema("slots", "segments") == new.schema("slots", "segments"):
        copy_views(old, new)


def _keep_unreadable(store: Store, old: Database, new: Database) -> None:
    absent = (str(source.path) for source in store.sources if is_absent(store, old, source))
    held = [file for path in absent for file in files.of_source(old, store.redactor.text(store.layout.name_of(path)))]
    for file in {*held, *files.spoilt(old)}:
        _carry_over(store, old, new, file)


def rebuild(
    store: Store, live: Database, progress: Progress, meanwhile: Meanwhile, reader: Reader | None
) -> tuple[Database, Synced]:
    """Build a new catalog beside the live one, and switch to it. It goes on with the draft of a killed run."""
    draft = _draft(store)
    found = scan(store, live)
    # What cannot be read keeps its memories. A changed file may prove to be one, and is read again in any case.
    kept = (files.row(live, key) for key in (*found.unreachable, *(each.key for each in found.changed)))
    for file in {*filter(None, kept), *files.spoilt(live)}:
        with writing(store, draft):
            _carry_over(store, live, draft, file)
    synced = sync(store, draft, progress=progress, meanwhile=meanwhile, reader=reader)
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
        draft = _new_catalog(store)
        store.catalogs.appoint("draft", draft)
        return draft

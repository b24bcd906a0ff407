"""The stores that one `Recall` object works with: opened, kept fresh and repaired before they are read."""

from __future__ import annotations

import copy
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypeVar, get_args
from weakref import WeakValueDictionary

from indexer.catalog import files
from indexer.catalog.database import Database, store_errors
from indexer.errors import BusyError, DamagedIndexError, RecallError, StoreError, UsageError, VectorsUnavailableError
from indexer.pipeline import Budget
from indexer.pipeline.scan import Scan, scan
from indexer.store.layout import STORE_NAME, Layout, find_layout, global_layout
from indexer.store.memory_file import CONFLICT
from indexer.store.migration import layout_warnings
from indexer.store.store import Store
from indexer.store.trust import note_project
from recall.arguments import choice
from recall.stores.forked import Forked, can_fork
from recall.stores.models import Models

# The rest of the pipeline brings NumPy. It is imported where it is used, so that a head start comes first.
if TYPE_CHECKING:
    from indexer.embedding.base import Embedder
    from indexer.pipeline.sync import Synced

P = ParamSpec("P")
T = TypeVar("T")

MOST_NAMESPACES = 32
"""An open namespace holds about five files, and macOS allows a process 256."""

Scope = Literal["all", "project", "global"]
OWN_SCOPES = ("project", "global")
"""The labels of the stores that are the asker's own, and not another project's."""

CHECK = Budget(listing=0.5, reading=1.0, waiting=0.25, file_bytes=1e6)
"""What a search spends on catching up with the files. A megabyte takes a second or two to read."""
_HURRIED = Budget(listing=0.3, reading=0.2, waiting=0.1, file_bytes=1.5e5)
_REBUILD = Budget(listing=10.0, reading=20.0, waiting=1.0)
# A long-lived process checks a store of many files once a second, and a small one every time.
_FEW_FILES = 200
_CHECK_INTERVAL_SECONDS = 1.0
_MOST_HIDDEN = 3


@dataclass
class OpenStore:
    """One store as one thread reads it."""

    store: Store
    scope: str = "project"
    catalog: Database = field(init=False)
    behind: bool = False
    """Whether the files may hold something that the catalog does not."""
    cache: dict[str, Any] = field(default_factory=dict)
    """For what searches derive from the catalog."""
    checked_until: float = 0.0
    is_stale: bool = False
    stand_in: Database | None = None
    """A catalog in memory, for a store whose own can be neither used nor replaced."""

    def path_of(self, name: str) -> str:
        """Return a stored path, as one that opens from the working directory."""
        path = str(self.store.layout.path_of(name))
        with suppress(OSError):
            here = os.path.normcase(os.path.join(os.getcwd(), ""))
            if os.path.normcase(path + os.sep).startswith(here):
                return path[len(here) :].replace(os.sep, "/") or "."
        return path

    def shown(self, path: str | Path) -> str:
        """Return a path for a report: as `path_of` does, and redacted."""
        return self.store.redactor.text(self.path_of(str(path)))

    def warnings(self, notices: Iterable[tuple[str, str]]) -> list[str]:
        return [f"{self.shown(path)}: {reason}" for path, reason in notices]


class _Held(dict[Layout, OpenStore]):
    """What one thread has open, which no other takes from it in the middle of a call. It ends with the thread."""


class _Pool:
    """One process's open stores. One closes when the pool lets go of it and the last call that uses it has returned."""

    def __init__(self) -> None:
        self._lock, self._local = threading.Lock(), threading.local()
        self._threads: WeakValueDictionary[int, _Held] = WeakValueDictionary()
        self._recent: dict[tuple[int, Layout], OpenStore] = {}  # The namespaces by thread, in the order of their use.

    def get(self, layout: Layout) -> OpenStore:
        """Return this thread's open store. Of the namespaces, a thread holds on to its latest only."""
        held, key = self.held(), (threading.get_ident(), layout)
        if found := held.get(layout):
            return found
        found = self._recent.get(key) or OpenStore(Store(layout))
        with self._lock:
            if layout.owner:
                # These close on return, outside the lock.
                released = [held.pop(other) for other in list(held) if other.owner]
                self._recent[key] = self._recent.pop(key, found)
                released += map(self._recent.pop, list(self._recent)[:-MOST_NAMESPACES])
            held[layout] = found
        return found

    def held(self) -> _Held:
        if not hasattr(self._local, "held"):
            with self._lock:
                self._local.held = self._threads[threading.get_ident()] = _Held()
        held: _Held = self._local.held
        return held

    def release(self, is_meant: Callable[[Layout], bool]) -> None:
        """Let go of some stores, in every thread."""
        with self._lock:
            released = [self._recent.pop(key) for key in list(self._recent) if is_meant(key[1])]
            for held in self._threads.values():
                released += [held.pop(layout) for layout in list(held) if is_meant(layout)]


class _Thread(threading.local):
    unchecked, refreshed = False, 0.0


class Workspace:
    def __init__(self, store: str | os.PathLike[str] | None, model: str | Embedder | None) -> None:
        named = store or os.environ.get("RECALL_STORE")
        self.is_named = bool(named)
        self._layout = Layout.at(named) if named else find_layout(Path.cwd()) or Layout.at(STORE_NAME)
        self.models = Models(model)
        self.wants_indexing = False
        """Set when a read has noticed work for `index`. `Recall.catch_up` hands that to the background."""
        self.is_hurried = False
        """Whether a host is waiting, which gives a hook two seconds for everything."""
        self._pools: defaultdict[int, _Pool] = defaultdict(_Pool)
        self._threads = _Thread()
        self._scanner: Forked[dict[Path | None, Scan]] | None = None
        self._scans: dict[Path | None, Scan] = {}
        self._scanned_until = 0.0

    @property
    def _pool(self) -> _Pool:
        """Neither a connection nor a lock may cross a fork, and a child must not close its parent's."""
        return self._pools[os.getpid()]

    @property
    def layout(self) -> Layout:
        """Where the store's parts are now. `git init` may move some while it is open."""
        if (current := self._layout.current()) is not (before := self._layout):
            self._layout = current
            self._pool.release(lambda layout: layout.root.is_relative_to(before.root))
        return current

    def inside(self, layout: Layout) -> Workspace:
        """Return a workspace for another store, such as a namespace, with this one's models and bound on open files."""
        other = copy.copy(self)
        other._layout, other.wants_indexing = layout, False  # noqa: SLF001
        return other

    def close(self) -> None:
        """Close the store's files and its namespaces'. The model goes too, unless an owner may still need it."""
        root, is_namespace = self.layout.root, bool(self.layout.owner)
        self._pool.release(lambda layout: not is_namespace or layout.root.is_relative_to(root))
        if not is_namespace:
            self.models.unload()

    @property
    def store(self) -> Store:
        """The store that writes go to."""
        return self.open_store(self.layout).store

    @property
    def nearest_store(self) -> Store:
        """The project's store, or outside any project the global one."""
        return self.open_store(next(iter(self.layouts("all").values()))).store

    def create(self) -> Store:
        with store_errors():
            Store.create(self.layout)
        if self.layout.root.name == STORE_NAME:
            note_project(self.layout)
        return self.store

    def open_store(self, layout: Layout) -> OpenStore:
        with store_errors():
            if not layout.owner:
                layout.require()
            return self._pool.get(layout)

    def layouts(self, scope: Scope) -> dict[str, Layout]:
        """Return the stores in a scope, by label. Outside any project, the global store is all there is."""
        choice(scope, get_args(Scope), "scope")
        own = self.layout
        if own.owner:
            if scope == "global":
                raise UsageError("a namespace does not see the global store; leave out the scope, or the namespace")
            return {"project": own}
        shared = global_layout()
        if scope == "global" or own == shared:
            return {"global": shared}
        if scope == "project" or not shared.exists():
            return {"project": own}
        return {"project": own, "global": shared} if self.is_named or own.exists() else {"global": shared}

    @contextmanager
    def head_start(self, *, model: bool) -> Iterator[None]:
        """Let forked children check the files and load the model, while this process imports the rest."""
        with ExitStack() as children:
            with suppress(RecallError, OSError):  # The search meets the same fault, and reports it.
                if can_fork():
                    self._scanned_until = time.monotonic() + _CHECK_INTERVAL_SECONDS
                    self._scanner = children.enter_context(Forked(self._scan_all))
                    children.callback(self._scans.clear)  # For a later search they would be out of date.
                    if model:
                        self.models.load_in_child(self.nearest_store, children)
            yield

    def _scan_all(self) -> dict[Path | None, Scan]:
        """Return what has changed, by the path of each catalog that has been filled."""
        stores = (self.open_store(layout).store for layout in self.layouts("all").values())
        return {
            catalog.path: scan(store, catalog, time.monotonic() + CHECK.listing)
            for store in stores
            if (catalog := store.catalogs.open()) and catalog.verdicts == store.verdict_stamp
        }

    def _scanned(self, open_store: OpenStore) -> Scan | None:
        """Return, once, what the head start has found, if a process that stays would not look again yet either."""
        if self._scanner:
            self._scans |= self._scanner.ask(dict, last=True) or {}
        found = self._scans.pop(open_store.catalog.path, None)
        is_fresh = time.monotonic() < self._scanned_until and not open_store.is_stale
        return found if found and is_fresh and found.files > _FEW_FILES else None

    def warm(self, patience: float) -> None:
        """Load the model in a thread, unless that has begun. A search waits for it until `patience` after its start."""
        self.models.patience = patience
        if not self.models.warmed:
            self.models.warmed = warmed = threading.Event()
            threading.Thread(target=self._warm, args=[warmed], daemon=True).start()

    def _warm(self, warmed: threading.Event) -> None:
        with suppress(Exception):  # The search meets the same fault, and reports it.
            embedder = self.models.embedder(self.nearest_store)
            from recall.examples import are_cached, example_vectors

            if are_cached(embedder.fingerprint):
                warmed.set()  # They are read while the query is embedded.
            else:
                self.wants_indexing = True
            example_vectors(embedder)
        warmed.set()

    def query_embedder(self, store: Store) -> Embedder:
        """Return the model for the search that this thread's last `read` began, if it arrives in time."""
        models = self.models
        if models.warmed and not models.warmed.wait(self._threads.refreshed + models.patience - time.monotonic()):
            raise VectorsUnavailableError("the model is still loading")
        return models.embedder(store)

    def read(
        self, scope: Scope | Mapping[str, Layout], work: Callable[[list[OpenStore]], T], notes: list[str] | None = None
    ) -> T:
        """Let the stores catch up with their files as far as time allows, and run `work` on a snapshot of them.

        It never waits long for a writer. If it meets a damaged catalog, it discards that and starts again.
        What the user should know is added to `notes`.
        """
        from indexer.pipeline.repair import retrying

        layouts, notes = self.layouts(scope) if isinstance(scope, str) else scope, [] if notes is None else notes

        def attempt() -> T:
            self._threads.refreshed = time.monotonic()
            open_stores = list(map(self.open_store, layouts.values()))
            for open_store, label in zip(open_stores, layouts, strict=True):
                open_store.scope = label
                self._refresh(open_store, notes)
            with ExitStack() as snapshot:
                for open_store in open_stores:
                    snapshot.enter_context(open_store.store.holding_model())
                    snapshot.enter_context(open_store.catalog.transaction())
                return work(open_stores)

        def repair() -> None:
            opened = [each for each in map(self.open_store, layouts.values()) if hasattr(each, "catalog")]
            for open_store in [open_store for open_store in opened if not open_store.catalog.is_sound()] or opened:
                self._discard(open_store, notes)

        try:
            return retrying(attempt, repair, self._layout)
        finally:
            notes[:] = dict.fromkeys(notes)

    def read_one(self, work: Callable[[OpenStore], T], notes: list[str] | None = None, at: Layout | None = None) -> T:
        """Read the store that writes go to, or the one `at` another place."""
        return self.read({"project": at} if at else "project", lambda open_stores: work(*open_stores), notes)

    @contextmanager
    def unchecked(self) -> Iterator[None]:
        """Let this thread's reads skip listing the files, which would make a write's cost grow with the store."""
        before, self._threads.unchecked = self._threads.unchecked, True
        try:
            yield
        finally:
            self._threads.unchecked = before

    def changed(self) -> None:
        """Make this thread's next read check the files, as it has written some that the index lacks."""
        for open_store in list(self._pool.held().values()):
            open_store.checked_until, open_store.is_stale = 0.0, True

    def _refresh(self, open_store: OpenStore, notes: list[str]) -> None:
        from indexer.pipeline.purge import needs_purge
        from indexer.pipeline.repair import DAMAGED, open_catalog
        from indexer.pipeline.sync import sync

        store = open_store.store
        store.redactor  # noqa: B018 - a wrong or newer config is an error, and no reason to fall back
        if store.layout.owner and not store.layout.exists():  # Reading a namespace does not make it.
            store.catalogs.reopen()
            open_store.catalog, open_store.cache = Database(None, new=True), {}
            return
        try:
            with store_errors():
                open_store.catalog = open_catalog(store, notes, CHECK.waiting)
                if open_store.stand_in and not open_store.catalog.is_sound():
                    raise DamagedIndexError(DAMAGED)
                open_store.stand_in = None
                verdicts = open_store.catalog.verdicts
                is_due = not self._threads.unchecked and time.monotonic() >= open_store.checked_until
                if verdicts != store.verdict_stamp or is_due or open_store.is_stale:
                    budget = (_HURRIED if self.is_hurried else CHECK) if verdicts else _REBUILD
                    synced = sync(store, open_store.catalog, budget, found=self._scanned(open_store))
                    self._note(open_store, synced, notes)
                    # After new rules, or a `forget` that was killed or came with a pull, old bytes remain.
                    self.wants_indexing |= verdicts != store.verdict_stamp and needs_purge(store)
        except StoreError as error:
            if isinstance(error, DamagedIndexError) and not open_store.stand_in:
                raise
            self._make_do(open_store, error, notes)
        self.wants_indexing |= open_store.behind
        notes += map(store.redactor.text, layout_warnings(store.layout))
        if open_store.scope in OWN_SCOPES:  # Another project's file names are not for this one to see.
            catalog = open_store.catalog
            hidden = files.skipped(catalog, files.KEPT) + files.warnings(catalog, files.UNCLOSED)
            notes += open_store.warnings(files.skipped(catalog, CONFLICT) + hidden[:_MOST_HIDDEN])

    def _make_do(self, open_store: OpenStore, error: StoreError, notes: list[str]) -> None:
        """The store is busy or read-only: answer from what is there, or else straight from the files."""
        from indexer.pipeline.repair import inspect
        from indexer.pipeline.sync import sync

        found = inspect(open_store.store)
        if isinstance(found, Database) and not open_store.stand_in and found.verdicts:
            open_store.catalog, open_store.behind = found, True
            cause = "another process is writing to the store" if isinstance(error, BusyError) else str(error)
            notes.append(f"results may be behind the files: {cause}")
        else:
            open_store.catalog = open_store.stand_in = open_store.stand_in or Database(None, new=True)
            notes.append(f"the index cannot be rebuilt now, so the files were read directly: {error}")
            self._note(open_store, sync(open_store.store, open_store.catalog, _REBUILD), notes)

    def _note(self, open_store: OpenStore, synced: Synced, notes: list[str]) -> None:
        open_store.behind, open_store.is_stale = not synced.complete, False
        if synced.scan.files > _FEW_FILES and synced.complete:
            open_store.checked_until = time.monotonic() + _CHECK_INTERVAL_SECONDS
        if open_store.behind:
            notes.append("results may be behind the files: time ran out while checking them; `recall index` catches up")
        notes += [open_store.store.redactor.text(f"{path}: {reason}") for path, reason in synced.scan.problems]

    def _discard(self, open_store: OpenStore, notes: list[str]) -> None:
        from indexer.pipeline.repair import discard

        self.wants_indexing = True
        try:
            with store_errors():
                discard(open_store.store, open_store.catalog.path, notes, _REBUILD.waiting)
        except StoreError:
            open_store.stand_in = Database(None, new=True)


def on_snapshot(work: Callable[Concatenate[list[OpenStore], P], T]) -> Callable[Concatenate[Workspace, P], T]:
    """Turn a function of the open stores into a function of the workspace, which reads all of its stores."""

    def read(workspace: Workspace, /, *arguments: P.args, **options: P.kwargs) -> T:
        return workspace.read("all", lambda open_stores: work(open_stores, *arguments, **options))

    return read

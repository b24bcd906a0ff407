"""`recall status` says what a store holds, and `recall doctor` what is wrong with it and how to mend that."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from indexer.catalog import files, lookup, totals
from indexer.catalog.database import Database, store_errors
from indexer.catalog.filters import Filter
from indexer.catalog.overrides import circles
from indexer.embedding import DEFAULT_MODEL, E5, NO_MODEL, PROFILES
from indexer.errors import BusyError, Notice, RecallError, StoreError, VectorsUnavailableError
from indexer.ledger import numbered_entries
from indexer.pipeline.purge import needs_purge, remask, vector_stores
from indexer.pipeline.repair import inspect
from indexer.pipeline.scan import scan
from indexer.readers.json_files import NO_MEMORIES
from indexer.redaction import Redactor
from indexer.store.logs import recent_failures
from indexer.store.migration import layout_warnings
from indexer.store.store import Store, names_in
from indexer.vectors.table import import_lancedb
from recall.llm import ask_for, has_model, usage
from recall.results import Finding
from recall.stores.workspace import OpenStore, Workspace

_LOW_DISK_BYTES = 200e6
_LOCK_SECONDS = 2.0
_MOST_FOREIGN = 0.25
_MOST_NAMED = 10
_SAMPLE_CHUNKS = 400
# German and Spanish have about twice this share of letters outside ASCII. English has them only in names.
_FOREIGN_LETTERS = 0.008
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
    llm: dict[str, int] = field(default_factory=dict)
    """The `calls` to a language model, their `input_tokens` and `output_tokens`, and the parts of chats `waiting`."""
    namespaces: dict[str, "Status"] = field(default_factory=dict)
    """By name, if they were asked for."""


def _skipped_notes(store: Store, catalog: Database) -> list[Notice]:
    """Return the files that could not be read, less JSON such as `package.json` that merely lies in a source."""
    meant = {store.layout.name_of(str(source.path)) for source in store.sources}
    own = tuple(f"{store.layout.name_of(str(source.path))}/" for source in store.own_sources)
    skipped = files.skipped(catalog)
    return [each for each in skipped if each.reason != NO_MEMORIES or each.path in meant or each.path.startswith(own)]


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

    def work(open_store: OpenStore) -> Status:
        store, catalog = open_store.store, open_store.catalog
        try:
            model = workspace.models.name(store)
        except VectorsUnavailableError as error:
            model = store.config.model
            notes.append(str(error))
        empty = {open_store.shown(source.path): 0 for source in store.sources}
        counts = totals.by_source(catalog).items()
        skipped = dict.fromkeys([*scan(store, catalog).skipped, *_skipped_notes(store, catalog)])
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
            skipped=[Notice(open_store.shown(path), reason) for path, reason in skipped],
            warnings=notes,
            llm=usage(store),
        )

    return workspace.read_one(work, notes)


def doctor(workspace: Workspace) -> list[Finding]:
    """Look at everything, and change nothing. What a check raises is an error under the check's name."""
    findings, clean = list[Finding](), Redactor().text
    for check in (_store, _index, _model, _lancedb, _llm, _background):
        try:
            with store_errors():
                findings += check(workspace)
        except RecallError as error:
            findings.append(_finding(check.__name__.lstrip("_"), str(error))._replace(level="error"))
        if findings[0].level == "error":  # Without a store, there is nothing more to check.
            break
        clean = workspace.store.redactor.text
    return [each._replace(message=clean(each.message), remedy=each.remedy and clean(each.remedy)) for each in findings]


def _finding(check: str, message: str, remedy: str = "correct it") -> Finding:
    """Split a message of the form "cause; remedy". The `remedy` serves for one that has none."""
    cause, _, rest = message.rpartition("; ")
    return Finding(check, "warning", cause or rest, rest if cause else remedy)


def _store(workspace: Workspace) -> Iterator[Finding]:
    store = workspace.store
    yield Finding("store", "ok", store.redactor.text(str(store.layout.root)))
    yield from (_finding("store", warning) for warning in layout_warnings(store.layout))
    if shutil.disk_usage(next(filter(Path.exists, (store.layout.state, store.layout.root)))).free < _LOW_DISK_BYTES:
        yield Finding("store", "warning", "its disk is nearly full", "free some space")
    if any(path.exists() and not os.access(path, os.W_OK) for path in (store.layout.root, store.layout.state)):
        yield Finding("store", "warning", "it is read-only, so results may be behind", "make it writable")
        return
    try:
        with store.lock(_LOCK_SECONDS):
            pass
    except BusyError:
        yield Finding("store", "warning", "another process holds its lock", "wait, or end it if it is stuck")


def _index(workspace: Workspace) -> Iterator[Finding]:
    store = workspace.store
    if not (store.sources or store.own_sources):
        yield Finding("sources", "warning", "there are none", "run `recall index PATH` or `recall add TEXT`")
        return
    if not isinstance(catalog := inspect(store), Database):
        raise StoreError(f"{catalog}; run `recall index`")
    if not catalog.is_sound():
        raise StoreError("the index is damaged; run `recall reindex`")
    yield Finding("index", "ok", f"{totals.memories(catalog):,} memories in {totals.chunks(catalog):,} chunks")
    found = scan(store, catalog)
    hidden = files.warnings(catalog, files.UNCLOSED) + files.warnings(catalog, files.FORGOTTEN_ID)
    for path, reason in (*found.problems, *_skipped_notes(store, catalog), *hidden):
        yield _finding("sources", f"{path}: {reason}", remedy="correct it, or list it in .recallignore")
    if changed := len(found.changed) + len(found.gone):
        subject = "1 file has" if changed == 1 else f"{changed:,} files have"
        yield Finding("index", "warning", f"{subject} changed since the last run", "run `recall index`")
    if needs_purge(store):
        yield Finding("index", "warning", "forgotten or newly masked text may remain", "run `recall index`")
    yield from _own_files(store, catalog)
    yield from _vectors(workspace, catalog)


def _vectors(workspace: Workspace, catalog: Database) -> Iterator[Finding]:
    store = workspace.store
    for vectors in vector_stores(store, catalog):
        if not vectors.view.is_sound(verify=True):
            yield Finding("vectors", "error", "their view is damaged", "run `recall reindex`")
        if vectors.table_is_damaged():
            yield Finding("vectors", "error", "their table has changed on disk", "run `recall index`")
    if model := workspace.models.fingerprint(store):
        if pending := totals.pending(catalog, model):
            yield Finding("vectors", "warning", f"{pending:,} chunks have none yet", "run `recall index`")
        else:
            yield Finding("vectors", "ok", "every chunk has its vector")


def _model(workspace: Workspace) -> Iterator[Finding]:
    if workspace.models.name(workspace.store) == NO_MODEL:
        yield Finding("model", "warning", "none, so only keywords are used", "choose one with `recall index --model`")
        return
    embedder = workspace.models.embedder(workspace.store)
    yield Finding("model", "ok", f"{embedder.name}, {embedder.embed_queries(['a test']).shape[1]} dimensions")
    if embedder.name not in PROFILES or not PROFILES[embedder.name].english_only:
        return
    change = f"run `recall index --model {DEFAULT_MODEL.partition('/')[2]}`"
    catalog = inspect(workspace.store)
    if isinstance(catalog, Database) and (share := _foreign_share(catalog)) > _MOST_FOREIGN:
        yield Finding("model", "warning", f"it knows only English, and about {share:.0%} of the text is not", change)
    elif embedder.name == E5:
        yield Finding("model", "ok", "the default model finds more, in any language", change)


def _lancedb(workspace: Workspace) -> Iterator[Finding]:
    if workspace.models.fingerprint(workspace.store):  # Without a model, nothing needs it.
        yield Finding("lancedb", "ok", f"version {getattr(import_lancedb(), '__version__', 'unknown')}")


def _llm(workspace: Workspace) -> Iterator[Finding]:
    if has_model(workspace):
        ask_for(workspace, "queries", {"question": "Where do I live?", "found": []}, "queries", str)
        yield Finding("llm", "ok", "the language model answers")
    if waiting := usage(workspace.store).get("waiting"):
        message = f"parts of conversations wait for it: {waiting}"
        yield Finding("llm", "warning", message, "the next capture tries again")


def _background(workspace: Workspace) -> Iterator[Finding]:
    layouts = [layout for layout in workspace.layouts("all").values() if layout.exists()]
    latest = {(each.task, each.message): each for layout in layouts for each in recent_failures(layout)}
    for failure in latest.values():
        message = f"failed at {failure.at:%Y-%m-%d %H:%M} UTC: {failure.message}"
        yield _finding(failure.task, message, remedy="run `recall index`, and try it again")


def _own_files(store: Store, catalog: Database) -> Iterator[Finding]:
    """Yield what is wrong in the store's own memories and ledgers."""
    if unmasked := remask(store, write=False):
        cause = f"text that is shown masked is still in {len(unmasked):,} of the store's files"
        yield Finding("store", "warning", cause, "`recall remask` shows it, and can mask it for good")
    for ledger in store.layout.ledgers:
        misdated = [(line, entry) for line, entry in numbered_entries(ledger) if entry.is_misdated]
        for line, entry in misdated[:_MOST_NAMED]:
            place = f"{store.layout.name_of(str(ledger))}:{line}"
            cause = f"line {line} of the ledger ({place}, {entry.action}) is dated in the future, {entry.at[:19]}Z"
            yield Finding("ledger", "warning", cause, "correct its time, and the clock that wrote it")
    for kept, *others in circles(catalog):
        cause = f"{', '.join([kept, *others])} supersede one another in a cycle, so {kept} was kept"
        yield Finding("memories", "warning", cause, "choose one with `recall edit ID --restore`")
    for memory_id, paths in files.own_at_odds(catalog)[:_MOST_NAMED]:
        yield _finding("memories", f"{paths} hold different versions of {memory_id}; keep one, and delete the other")
    for file in files.own_with_warnings(catalog):
        for warning in [each for each in file.all_warnings if files.UNCLOSED not in each][:_MOST_NAMED]:
            yield _finding("memories", f"{file.path}: {warning}")
    for path, warning in lookup.misdated_notes(catalog, _MOST_NAMED):
        yield _finding("memories", f"{path}: {warning}")


def _foreign_share(catalog: Database) -> float:
    """Return the share of a sample of passages whose letters are not those of English."""
    sample = [list(filter(str.isalpha, each.text)) for each in lookup.sample(catalog, Filter(), _SAMPLE_CHUNKS)]
    foreign = (sum(not each.isascii() for each in letters) > _FOREIGN_LETTERS * len(letters) for letters in sample)
    return sum(foreign) / max(1, len(sample))

"""`recall doctor`: looks at everything, changes nothing, and gives each finding its remedy."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from indexer.catalog import files, lookup, totals
from indexer.catalog.database import Database, store_errors
from indexer.catalog.standing import circles
from indexer.embedding.profiles import DEFAULT_MODEL, E5, NO_MODEL, PROFILES
from indexer.errors import BusyError, RecallError
from indexer.ledger import numbered_entries
from indexer.pipeline.opening import inspect
from indexer.pipeline.remasking import remask
from indexer.pipeline.survey import survey
from indexer.pipeline.tidying import needs_purge, vector_stores
from indexer.pipeline.updates import misdating
from indexer.redaction import Redactor
from indexer.store.logs import recent_failures
from indexer.store.migration import layout_warnings
from indexer.store.sources import own_sources, registered
from indexer.store.store import Store
from indexer.vectors.table import import_lancedb
from recall.health.status import skipped_notes
from recall.results import Finding
from recall.stores.workspace import Workspace

_LOW_DISK_BYTES = 200e6
_LOCK_SECONDS = 2.0
_MOST_FOREIGN = 0.25

_MOST_NAMED = 10

_SAMPLE_CHUNKS = 400
# German and Spanish have about twice this share of letters outside ASCII. English has them only in names.
_FOREIGN_LETTERS = 0.008


def doctor(workspace: Workspace) -> list[Finding]:
    findings = list(_run("store", _store, workspace))
    clean = Redactor().text
    if findings[0].level != "error":
        clean = workspace.store.redactor.text
        for name, check in (("index", _index), ("model", _model), ("lancedb", _lancedb), ("background", _failures)):
            findings += _run(name, check, workspace)
    return [
        Finding(check, level, clean(message), remedy and clean(remedy)) for check, level, message, remedy in findings
    ]


def _run(name: str, check: Callable[[Workspace], Iterator[Finding]], workspace: Workspace) -> Iterator[Finding]:
    try:
        with store_errors():
            yield from check(workspace)
    except RecallError as error:
        cause, _, remedy = str(error).rpartition("; ")
        yield Finding(name, "error", cause or remedy, remedy if cause else "correct it")


def _store(workspace: Workspace) -> Iterator[Finding]:
    store = workspace.store
    yield Finding("store", "ok", store.redactor.text(str(store.layout.root)))
    for warning in layout_warnings(store.layout):
        cause, _, remedy = warning.rpartition("; ")
        yield Finding("store", "warning", cause, remedy)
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
    if not (registered(store) or own_sources(store)):
        yield Finding("sources", "warning", "there are none", "run `recall index PATH` or `recall add TEXT`")
        return
    catalog = inspect(store)
    if not isinstance(catalog, Database):
        yield Finding("index", "error", catalog, "run `recall index`")
        return
    if not catalog.is_sound():
        yield Finding("index", "error", "the index is damaged", "run `recall reindex`")
        return
    yield Finding("index", "ok", f"{totals.memories(catalog):,} memories in {totals.chunks(catalog):,} chunks")
    found = survey(store, catalog)
    for path, reason in (*found.problems, *skipped_notes(store, catalog)):
        cause, _, remedy = reason.partition("; ")
        yield Finding("sources", "warning", f"{path}: {cause}", remedy or "correct it, or list it in .recallignore")
    if changed := len(found.changed) + len(found.gone):
        subject = "1 file has" if changed == 1 else f"{changed:,} files have"
        yield Finding("index", "warning", f"{subject} changed since the last run", "run `recall index`")
    if needs_purge(store):
        yield Finding("index", "warning", "forgotten or newly masked text may remain", "run `recall index`")
    for check, message in oddities(store, catalog):
        cause, _, remedy = message.rpartition("; ")
        yield Finding(check, "warning", cause or remedy, remedy if cause else "correct it")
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
    yield Finding("model", "ok", f"{embedder.name}, {len(embedder.embed_query('a test'))} dimensions")
    if embedder.name not in PROFILES or not PROFILES[embedder.name].english_only:
        return
    change = f"run `recall index --model {DEFAULT_MODEL.partition('/')[2]}`"
    catalog = inspect(workspace.store)
    if isinstance(catalog, Database) and (share := foreign_share(catalog)) > _MOST_FOREIGN:
        yield Finding("model", "warning", f"it knows only English, and about {share:.0%} of the text is not", change)
    elif embedder.name == E5:
        yield Finding("model", "ok", "the default model finds more, in any language", change)


def _lancedb(workspace: Workspace) -> Iterator[Finding]:
    if workspace.models.fingerprint(workspace.store):  # Without a model, nothing needs it.
        yield Finding("lancedb", "ok", f"version {getattr(import_lancedb(), '__version__', 'unknown')}")


def _failures(workspace: Workspace) -> Iterator[Finding]:
    layouts = [layout for layout in workspace.layouts("all").values() if layout.exists()]
    latest = {(each.task, each.message): each for layout in layouts for each in recent_failures(layout)}
    for failure in latest.values():
        cause, _, remedy = failure.message.rpartition("; ")
        message = f"failed at {failure.at:%Y-%m-%d %H:%M} UTC: {cause or remedy}"
        yield Finding(failure.task, "warning", message, remedy if cause else "run `recall index`, and try it again")


def oddities(store: Store, catalog: Database) -> Iterator[tuple[str, str]]:
    """Yield the name of a check, and a message in the form "cause; remedy"."""
    if unmasked := remask(store, write=False):
        cause = f"text that is shown masked is still in {len(unmasked):,} of the store's files"
        yield "store", f"{cause}; `recall remask` shows it, and can mask it for good"
    for ledger in store.layout.ledgers:
        misdated = [(line, entry) for line, entry in numbered_entries(ledger) if entry.is_misdated]
        for line, entry in misdated[:_MOST_NAMED]:
            place = f"{store.layout.name_of(str(ledger))}:{line}"
            cause = f"line {line} of the ledger ({place}, {entry.action}) is dated in the future, {entry.at[:19]}Z"
            yield "ledger", f"{cause}; correct its time, and the clock that wrote it"
    for kept, *others in circles(catalog):
        cause = f"{', '.join([kept, *others])} supersede one another in a cycle, so {kept} was kept"
        yield "memories", f"{cause}; choose one with `recall edit ID --restore`"
    for memory_id, paths in files.own_at_odds(catalog)[:_MOST_NAMED]:
        yield "memories", f"{paths} hold different versions of {memory_id}; keep one, and delete the other"
    for file in files.own_with_warnings(catalog):
        for warning in file.all_warnings[:_MOST_NAMED]:
            yield "memories", f"{file.path}: {warning}"
    for memory in (each.memory for each in lookup.misdated(catalog, _MOST_NAMED)):
        yield "memories", f"{memory.path}: {misdating(memory)}"


def foreign_share(catalog: Database) -> float:
    """Return the share of a sample of passages whose letters are not those of English."""
    end = catalog.next_chunk
    sample = lookup.chunks(catalog, range(1, end, max(1, end // _SAMPLE_CHUNKS))).values()
    return sum(_is_foreign(chunk.text) for chunk in sample) / max(1, len(sample))


def _is_foreign(text: str) -> bool:
    letters = [character for character in text if character.isalpha()]
    return sum(not letter.isascii() for letter in letters) > _FOREIGN_LETTERS * len(letters)

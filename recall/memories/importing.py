"""Copies memories into Recall's own files, from anything that a reader takes."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

from indexer.catalog import lookup
from indexer.catalog.database import Database
from indexer.catalog.entries import FileRow, own_ref, ref_of
from indexer.catalog.lookup import Stored
from indexer.catalog.tombstones import Tombstones
from indexer.errors import RecallError
from indexer.ledger import Action, LedgerEntry, sortable
from indexer.memory import Memory, Redacted, Status, as_utc, has_hash
from indexer.pipeline.opening import healing
from indexer.pipeline.survey import file_key
from indexer.pipeline.sync import sync
from indexer.readers import read
from indexer.readers.source_file import short_hash
from indexer.sources.walk import walk
from indexer.store.memory_file import is_opaque, render_memory
from indexer.store.sources import existing
from indexer.store.store import Store
from recall.memories.fields import storable
from recall.memories.rules import is_rule
from recall.memories.transaction import Transaction, change
from recall.memories.writing import embed_from
from recall.results import HISTORY
from recall.stores.workspace import Workspace

# Each file is flushed to disk, so this bounds how long other writers wait.
_BATCH = 500
_STATES = ("archive", "supersede", "activate")


@dataclass
class ImportReport:
    imported: int = 0
    unchanged: int = 0
    """The store has them, perhaps edited since."""
    forgotten: int = 0
    """They were forgotten here, and stay so."""
    renamed: dict[str, str] = field(default_factory=dict)
    """Ids that another memory had, and what they became."""
    dry_run: bool = False
    warnings: list[str] = field(default_factory=list)


class _Incoming(NamedTuple):
    memory: Redacted
    ref: str
    """What it would be called if its file were a source."""
    history: dict[str, Any] | None


def import_from(workspace: Workspace, path: str | os.PathLike[str], *, dry_run: bool, embed: bool) -> ImportReport:
    """Copy in the memories of a file or folder. What is cut short is completed by importing again."""
    store, report = workspace.store, ImportReport(dry_run=dry_run)
    incoming = list(_read(store, existing(path), report.warnings))
    if not incoming and report.warnings:
        raise RecallError(f"nothing could be imported: {report.warnings[0]}")

    def survey(catalog: Database) -> tuple[ImportReport, list[_Incoming]]:
        sync(store, catalog)
        counts = replace(report, renamed={})
        with catalog.transaction():
            return counts, _new(catalog, Tombstones(store.ledger), incoming, counts)

    report, new = healing(store, [], survey)
    # Where two sources shared an id, links named each as `path#id`, and those paths are not here.
    qualified = {
        str(each.history["reference"]): each.memory.id for each in new if each.history and "reference" in each.history
    }
    names, exported = report.renamed | qualified, {each.memory.id: each.memory for each in incoming}
    report.imported = len(new)
    for each in new:
        render_memory(each.memory)  # One that is too large is refused before any is written.
    if new and not dry_run:
        batches = (partial(_write, new[at : at + _BATCH], names, exported) for at in range(0, len(new), _BATCH))
        starts = [change(workspace, store.layout, batch) for batch in batches]
        embed_from(workspace, store, starts[0], now=embed)
    return report


def _write(
    batch: Sequence[_Incoming], names: dict[str, str], exported: Mapping[str, Memory], transaction: Transaction
) -> int:
    forgotten = Tombstones(transaction.store.ledger).refs
    for each in batch:
        # Another import, or a `forget`, may have come first.
        if (ref := own_ref(each.memory.id)) in forgotten or lookup.by_refs(transaction.catalog, [ref]):
            continue
        transaction.withdraw_approval(each.memory.id)
        stored = transaction.put(_renaming(each.memory, names))
        transaction.restore_history(stored, _entries(each.memory, each.history))
        for old in _superseded_sources(transaction.catalog, each, exported):
            transaction.record("supersede", old, by=each.memory.id, private=transaction.is_private(stored))
    return transaction.first_chunk


def _read(store: Store, root: Path, warnings: list[str]) -> Iterator[_Incoming]:
    listing, clean = walk(root), store.redactor.text
    warnings += [clean(f"{path}: {reason}") for path, reason in listing.skipped]
    warnings += [clean(f"{path}: it cannot be read") for path in listing.unreadable]
    for path in map(Path, listing.files):
        stored_name = store.layout.name_of(str(path))
        name = path.relative_to(root.parent).as_posix() if Path(stored_name).is_absolute() else stored_name
        row = FileRow(file_key(stored_name), "", False, "", "")
        try:
            reading = read(path, name, transcripts=path == root)
            for raw in reading:
                extra = dict(raw.extra)
                history = extra.pop(HISTORY, None)
                memory = store.redactor.memory(replace(raw, text=_kept(raw.text), extra=extra))
                if memory.text:
                    yield _Incoming(memory, ref_of(row, memory.id), history if isinstance(history, dict) else None)
        except OSError as error:
            warnings.append(clean(f"{name}: it cannot be read ({error.strerror})"))
        except (RecallError, ValueError, RecursionError) as error:
            warnings.append(clean(f"{name}: {error}"))
        else:
            warnings += [f"{clean(name)}: {warning}" for warning in reading.warnings]


def _kept(text: str) -> str:
    """The first line keeps its indentation, which may make it code."""
    clean = storable(text)
    return clean and text[: len(text) - len(text.lstrip(" \t"))] + clean


def _new(
    catalog: Database, tombstones: Tombstones, incoming: Sequence[_Incoming], into: ImportReport
) -> list[_Incoming]:
    taken: dict[str, Memory] = {}

    def holders(each: _Incoming, name: str) -> list[Memory]:
        # A source's memory is copied in, so that the source can go; but not from the store's own export.
        known = lookup.by_id(catalog, name, copies=True)
        same = [
            it.memory for it in known if it.own or (each.history and it.memory.content_hash == each.memory.content_hash)
        ]
        return [*same, *([taken[name]] if name in taken else [])]

    new = []
    # Of two copies the hidden one counts, or an old export beside its store would revive it.
    for each in sorted(incoming, key=lambda each: each.memory.status == "active"):
        memory = each.memory
        for name in (memory.id, f"{memory.id}~{short_hash(memory.text)}"):
            there = holders(each, name)
            if any(_is_version_of(memory, it, edited=name not in taken) for it in there):
                into.unchanged += 1
            elif tombstones.cover(own_ref(name), memory, own=False) or each.ref in tombstones.refs:
                into.forgotten += 1
            elif there and name == memory.id:
                continue
            elif there:
                into.unchanged += 1
            else:
                if name != memory.id and memory.id not in taken:
                    into.renamed[memory.id] = name
                taken[name] = memory
                new.append(each._replace(memory=_as_written(replace(memory, id=name), each.history)))
            break
    return new


def _superseded_sources(catalog: Database, each: _Incoming, exported: Mapping[str, Memory]) -> Iterator[Stored]:
    """A memory that Recall exported goes on hiding the note that it replaced, if this store reads that too."""
    memory = each.memory
    if not (each.history and is_opaque(memory.id)) or memory.status == "proposed" or is_rule(memory):
        return
    for name in memory.supersedes:
        for old in lookup.by_id(catalog, name):
            there = exported.get(name)
            is_hidden = not there or (there.content_hash, there.status) == (old.memory.content_hash, "superseded")
            if is_hidden and not old.own and old.memory.status == "active":
                yield old


def _is_version_of(memory: Memory, known: Memory, *, edited: bool) -> bool:
    """An id that Recall made means one memory for ever. Other tools count from 1, so theirs need the same text."""
    return (
        has_hash(memory, known.content_hash)
        or has_hash(known, memory.content_hash)
        or (edited and is_opaque(memory.id))
    )


def _as_written(memory: Redacted, history: dict[str, Any] | None) -> Redacted:
    """Where the ledger explains its status, the file gets the one that it had."""
    status: Any = history and history.get("written")
    is_explained = status in get_args(Status) and any(entry.action in _STATES for entry in _entries(memory, history))
    created = memory.created or datetime.now(UTC)
    return replace(memory, created=created, status=status if is_explained else memory.status)


def _renaming(memory: Memory, renamed: dict[str, str]) -> Memory:
    supersedes = tuple(renamed.get(name, name) for name in memory.supersedes)
    links = tuple(link._replace(to=renamed.get(link.to, link.to)) for link in memory.links)
    return replace(memory, supersedes=supersedes, links=links)


def _entries(memory: Memory, history: dict[str, Any] | None) -> Iterator[LedgerEntry]:
    """A file's word counts for its own records only. It cannot forget, nor outrank what happens later."""
    events = history and history.get("ledger")
    for event in events if isinstance(events, list) else ():
        with suppress(LookupError, TypeError, ValueError, OverflowError):
            at, by = min(as_utc(datetime.fromisoformat(event["at"])), datetime.now(UTC)), str(event.get("by"))
            if event["action"] in get_args(Action) and event["action"] != "forget":
                yield LedgerEntry(event["action"], own_ref(memory.id), "", sortable(at), by if is_opaque(by) else None)

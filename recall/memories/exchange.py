"""Moves memories out of a store and into one, as Recall's own records or in other tools' formats."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

from indexer.catalog import lookup
from indexer.catalog.database import Database
from indexer.catalog.entries import FileRow, own_ref, ref_of
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.catalog.overrides import Tombstones
from indexer.durable import write_atomically
from indexer.errors import RecallError, UsageError
from indexer.ledger import Action, LedgerEntry, sortable
from indexer.memory import Memory, Redacted, Status, as_utc, digest, format_time, has_hash, is_rule
from indexer.pipeline.repair import with_catalog
from indexer.pipeline.scan import file_key
from indexer.pipeline.sync import sync
from indexer.readers import read
from indexer.readers.source_file import short_hash
from indexer.redaction import Destination, policy
from indexer.store.layout import existing
from indexer.store.memory_file import DERIVED, ONLY_ME, front_matter, is_opaque, render_memory
from indexer.store.store import Store
from indexer.walk import walk
from recall.arguments import ExportFormat, choice
from recall.memories.fields import storable
from recall.memories.reading import oldest_first, presented, reference_to
from recall.memories.transaction import Transaction, change
from recall.memories.writing import embed_from
from recall.results import HISTORY, opening
from recall.stores.workspace import OpenStore, Workspace

_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_SAFE_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d|index|log)$)[a-z0-9][a-z0-9_-]{0,79}")
# Each file is flushed to disk, so this bounds how long other writers wait.
_BATCH = 500
_STATES = ("archive", "supersede", "activate")
_NOT_MOVED = ("forget", "readmit", "undo")


@dataclass(frozen=True)
class Export:
    records: list[dict[str, Any]]
    """Oldest first."""
    withheld: int
    """Memories too sensitive for the destination, or not yet reviewed."""

    def lines(self) -> list[str]:
        """Return the records as JSON Lines, with every character escaped that could end a line or steer a terminal."""
        lines = (json.dumps(record, ensure_ascii=False) for record in self.records)
        return [_UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", line) for line in lines]


def export(workspace: Workspace, format: ExportFormat, destination: Destination, *, own: bool = False) -> Export:
    """Return every memory, hidden ones too. What is unreviewed goes only where Recall's own files do."""
    choice(format, get_args(ExportFormat), "format")
    admitted = policy(destination).admits
    takes_unreviewed = format == "jsonl" and destination == "local"

    def work(open_store: OpenStore) -> Export:
        store, events = open_store.store, defaultdict(list)
        for entry in (each for each in store.ledger if each.action not in _NOT_MOVED):
            by = entry.by if is_opaque(entry.by or "") else None
            events[entry.ref].append(_filled({"action": entry.action, "at": entry.at, "by": by}))
        found = oldest_first(open_store, Filter(statuses=(), own=own))
        project = store.redactor.text(store.config.project or "recall", destination)
        active = {each.stored.memory.id for each in found if each.stored.memory.status == "active"}
        records = []
        for each, memory in zip(found, presented(found), strict=True):
            written = lookup.as_written(open_store.catalog, each.stored.number).status
            is_unreviewed = memory.status == "proposed" or (written == "proposed" and memory.status != "active")
            is_personal = ONLY_ME in memory.tags and destination != "local"
            if memory.sensitivity not in admitted or is_personal or (is_unreviewed and not takes_unreviewed):
                continue
            extra = {key: value for key, value in memory.extra.items() if key != HISTORY}
            cites = memory.cites * (destination in ("local", "committed"))
            clean = store.redactor.memory(replace(memory, path="", extra=extra, cites=cites), destination)
            if format == "jsonl":
                history: dict[str, Any] = {"written": written, "ledger": events[each.stored.ref]}
                if (reference := reference_to(each)) != memory.id:
                    history["reference"] = store.redactor.text(reference, destination)
                fields = {key: value for key, value in clean.to_json().items() if key not in DERIVED}
                records.append(_filled(fields) | {HISTORY: history})
            else:
                # Without the ledger, what has been restored would count as superseded again.
                clean = replace(clean, supersedes=tuple(each for each in clean.supersedes if each not in active))
                records.append(_as_okf(clean) if format == "okf" else _as_envelope(clean, project, destination))
        return Export(records, len(found) - len(records))

    # A read gives up on a large backlog, and an export must be whole.
    with_catalog(workspace.store, [], lambda catalog: sync(workspace.store, catalog))
    return workspace.read_one(work)


def write(result: Export, format: ExportFormat, output: str | os.PathLike[str]) -> None:
    if format == "okf":
        write_okf(result.records, Path(output))
    elif os.path.exists(output) and not os.path.isfile(output):
        raise UsageError(f"{output} is not a regular file; name one, or leave --output out for stdout")
    else:
        write_atomically(Path(output), "".join(line + "\n" for line in result.lines()))


def write_okf(records: Iterable[dict[str, Any]], folder: Path) -> None:
    """Write `CATEGORY/ID.md` and an index. A name that is not plain is hashed, so that none chooses a path."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder; name a new one")
    listed = {}
    for record in records:
        name = f"{_file_name(record['type'])}/{_file_name(record['id'])}"
        name += f"-{digest(record['content'])[:8]}" * (name in listed)
        fields = {key: value for key, value in record.items() if key != "content"}
        write_atomically(folder / f"{name}.md", f"{front_matter(fields)}{record['content']}\n")
        listed[name] = f"- [{name}]({name}.md)\n"
    header, today = front_matter({"okf_version": "0.1"}), f"{datetime.now(UTC):%Y-%m-%d}"
    write_atomically(folder / "index.md", f"{header}# Memories\n\n{''.join(listed.values())}")
    write_atomically(folder / "log.md", f"# Memory Update Log\n\n## {today}\n\n- Exported {len(listed)} from Recall.\n")


def _file_name(name: str) -> str:
    return name if is_opaque(name) or _SAFE_NAME.fullmatch(name) else digest(name)[:20]


def _filled(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if value not in (None, "", [], {})}


def _as_okf(memory: Memory) -> dict[str, Any]:
    record = memory.to_json()
    carried = ("tags", "aliases", "status", "key", "supersedes", "links", "evidence", "confidence", "importance")
    more = ("sensitivity", "thread", "author", "valid_until", "when", "commands", "address_hashes", "extra")
    first = opening(replace(memory, text=memory.text.lstrip().partition("\n")[0]))
    return _filled(
        {"id": memory.id, "type": memory.category, "title": memory.title or first, "description": memory.title or first}
        | {"timestamp": record["created"], "createdAt": record["created"], "relatedFiles": record["files"]}
        | {name: record[name] for name in (*carried, *more)}
        | {"pinned": memory.pinned or None, "content": memory.text}
    )


def _as_envelope(memory: Memory, project: str, destination: Destination) -> dict[str, Any]:
    """Return an envelope of version 2. It knows two statuses, so whatever is hidden counts as superseded."""
    record = memory.to_json()
    envelope = {
        "schemaVersion": 2,
        "stableId": memory.id,
        "projectId": memory.project or project,
        "category": memory.category,
        "status": "active" if memory.status == "active" else "superseded",
        "scope": {"repos": [], "paths": record["files"], "tags": record["tags"]},
        "evidenceRefs": record["evidence"],
        "supersedes": record["supersedes"],
        "confidence": 0.5 if memory.confidence is None else memory.confidence,
        "observedAt": record["created"],
        "lastValidatedAt": record["last_seen"],
        "validUntil": record["valid_until"],
        "sensitivity": memory.sensitivity,
        "appliedRedaction": {
            "applied": True,
            "profile": destination,
            "redactedAt": format_time(datetime.now(UTC).replace(microsecond=0)),
            "redactionScript": "recall",
            "destinationTierApplied": destination,
            "patternSetVersion": memory.redaction,
            "substitutionCount": json.dumps(record).count("[REDACTED:"),
        },
        "payload": {"content": memory.text},
    }
    canonical = json.dumps(envelope, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return envelope | {"contentHash": hashlib.sha256(canonical.encode()).hexdigest()}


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
    history: dict[str, Any]
    """What an export of Recall's has added."""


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

    report, new = with_catalog(store, [], survey)
    # Where two sources shared an id, links named each as `path#id`, and those paths are not here.
    qualified = {str(each.history["reference"]): each.memory.id for each in new if "reference" in each.history}
    names, exported = report.renamed | qualified, {each.memory.id: each.memory for each in incoming}
    report.imported = len(new)
    for each in new:
        render_memory(each.memory)  # One that is too large is refused before any is written.
    if new and not dry_run:
        batches = (partial(_write, new[at : at + _BATCH], names, exported) for at in range(0, len(new), _BATCH))
        starts = [change(workspace, store.layout, batch) for batch in batches]
        embed_from(workspace, store, starts[0], now=embed)
    return report


def _write(new: list[_Incoming], names: dict[str, str], exported: dict[str, Redacted], transaction: Transaction) -> int:
    forgotten = Tombstones(transaction.store.ledger).refs
    for each in new:
        # Another import, or a `forget`, may have come first.
        if (ref := own_ref(each.memory.id)) in forgotten or lookup.by_refs(transaction.catalog, [ref]):
            continue
        transaction.withdraw_approval(each.memory.id)
        stored = transaction.put(_renaming(each.memory, names))
        for entry in _entries(each.memory, each.history):
            transaction.changes.append(entry, private=transaction.is_private(stored), first=True)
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
                    yield _Incoming(memory, ref_of(row, memory.id), history if isinstance(history, dict) else {})
        except OSError as error:
            warnings.append(clean(f"{name}: it cannot be read ({error.strerror})"))
        except (RecallError, ValueError, RecursionError) as error:
            warnings.append(clean(f"{name}: {error}"))
        else:
            warnings += [f"{clean(name)}: {warning}" for warning in reading.warnings]


def _kept(text: str) -> str:
    """Return a text as it is stored, with the indentation of its first line, which may make it code."""
    clean = storable(text)
    return clean and text[: len(text) - len(text.lstrip(" \t"))] + clean


def _new(catalog: Database, tombstones: Tombstones, incoming: list[_Incoming], into: ImportReport) -> list[_Incoming]:
    taken: dict[str, Memory] = {}

    def holders(each: _Incoming, name: str) -> list[Memory]:
        # A source's memory is copied in, so that the source can go; but not from the store's own export.
        known = lookup.by_id(catalog, name, copies=True)
        exported = each.history and each.memory.content_hash
        same = [it.memory for it in known if it.own or it.memory.content_hash == exported]
        return [*same, *([taken[name]] if name in taken else [])]

    new = []
    # Of two copies the hidden one counts, or an old export beside its store would revive it.
    for each in sorted(incoming, key=lambda each: each.memory.status == "active"):
        memory = each.memory
        for name in (memory.id, f"{memory.id}~{short_hash(memory.text)}"):
            there = holders(each, name)
            if any(_is_version_of(memory, it, edited=name not in taken) for it in there):
                into.unchanged += 1
            elif tombstones.refs & {own_ref(name), each.ref} or tombstones.has_text_of(memory):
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
    """Yield the notes of this store's sources that an exported memory had replaced, and goes on hiding."""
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
    """Return whether they are one memory. An id that Recall made shows it, but other tools count from 1."""
    is_alike = has_hash(memory, known.content_hash) or has_hash(known, memory.content_hash)
    return is_alike or (edited and is_opaque(memory.id))


def _as_written(memory: Redacted, history: dict[str, Any]) -> Redacted:
    """Return a memory with the status that its file had, if the ledger explains the present one."""
    status: Any = history.get("written")
    is_explained = status in get_args(Status) and any(entry.action in _STATES for entry in _entries(memory, history))
    created = memory.created or datetime.now(UTC)
    return replace(memory, created=created, status=status if is_explained else memory.status)


def _renaming(memory: Memory, renamed: dict[str, str]) -> Memory:
    supersedes = tuple(renamed.get(name, name) for name in memory.supersedes)
    links = tuple(link._replace(to=renamed.get(link.to, link.to)) for link in memory.links)
    return replace(memory, supersedes=supersedes, links=links)


def _entries(memory: Memory, history: dict[str, Any]) -> Iterator[LedgerEntry]:
    """Yield a record's history for the ledger. It cannot forget, nor outrank what happens later."""
    for event in events if isinstance(events := history.get("ledger"), list) else ():
        with suppress(LookupError, TypeError, ValueError, OverflowError):
            at, by = min(as_utc(datetime.fromisoformat(event["at"])), datetime.now(UTC)), str(event.get("by"))
            if event["action"] in get_args(Action) and event["action"] not in _NOT_MOVED:
                yield LedgerEntry(event["action"], own_ref(memory.id), "", sortable(at), by if is_opaque(by) else None)

"""Memories as Recall's own records, as Shipwright's envelopes, or as an OKF folder."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, get_args

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.durable import write_atomically
from indexer.errors import UsageError
from indexer.memory import Memory, digest, format_time
from indexer.pipeline.opening import healing
from indexer.pipeline.sync import sync
from indexer.redaction import Destination
from indexer.redaction.redactor import policy
from indexer.store.memory_file import front_matter, is_opaque
from recall.arguments import ExportFormat, choice
from recall.memories.details import presented
from recall.memories.resolve import Located, reference_to
from recall.results import HISTORY, opening
from recall.stores.workspace import OpenStore, Workspace

_DERIVED = ("path", "line", "verbatim", "date_source")
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_SAFE_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d|index|log)$)[a-z0-9][a-z0-9_-]{0,79}")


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

    def work(open_stores: list[OpenStore]) -> Export:
        (open_store,) = open_stores
        store, events = open_store.store, defaultdict(list)
        for entry in (each for each in store.ledger if each.action != "forget"):
            by = entry.by if is_opaque(entry.by or "") else None
            events[entry.ref].append(_filled({"action": entry.action, "at": entry.at, "by": by}))
        found = [
            Located(open_store, each) for each in lookup.listing(open_store.catalog, Filter(statuses=(), own=own))
        ][::-1]
        project = store.redactor.text(store.config.project or "recall", destination)
        active = {each.stored.memory.id for each in found if each.stored.memory.status == "active"}
        records = []
        for each, memory in zip(found, presented(found), strict=True):
            written = lookup.as_written(open_store.catalog, each.stored.number).status
            is_unreviewed = memory.status == "proposed" or (written == "proposed" and memory.status != "active")
            if memory.sensitivity not in admitted or (is_unreviewed and not takes_unreviewed):
                continue
            extra = {key: value for key, value in memory.extra.items() if key != HISTORY}
            clean = store.redactor.memory(replace(memory, path="", extra=extra), destination)
            if format == "jsonl":
                history: dict[str, Any] = {"written": written, "ledger": events[each.stored.ref]}
                if (reference := reference_to(each)) != memory.id:
                    history["reference"] = store.redactor.text(reference, destination)
                records.append(_as_own(clean) | {HISTORY: history})
            else:
                # Without the ledger, what has been restored would count as superseded again.
                clean = replace(clean, supersedes=tuple(each for each in clean.supersedes if each not in active))
                records.append(_as_okf(clean) if format == "okf" else _as_envelope(clean, project, destination))
        return Export(records, len(found) - len(records))

    # A read gives up on a large backlog, and an export must be whole.
    healing(workspace.store, [], lambda catalog: sync(workspace.store, catalog))
    return workspace.read(workspace.layouts("project"), [], work)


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
    write_atomically(
        folder / "index.md", f"{front_matter({'okf_version': '0.1'})}# Memories\n\n{''.join(listed.values())}"
    )
    today = f"{datetime.now(UTC):%Y-%m-%d}"
    write_atomically(folder / "log.md", f"# Memory Update Log\n\n## {today}\n\n- Exported {len(listed)} from Recall.\n")


def _file_name(name: str) -> str:
    return name if is_opaque(name) or _SAFE_NAME.fullmatch(name) else digest(name)[:20]


def _filled(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if value not in (None, "", [], {})}


def _as_own(memory: Memory) -> dict[str, Any]:
    return _filled({key: value for key, value in memory.to_json().items() if key not in _DERIVED})


def _as_okf(memory: Memory) -> dict[str, Any]:
    record = memory.to_json()
    carried = ("tags", "aliases", "status", "key", "supersedes", "links", "evidence", "confidence", "importance")
    more = ("sensitivity", "thread", "author", "valid_until", "address_hashes", "extra")
    first = opening(replace(memory, text=memory.text.lstrip().partition("\n")[0]))
    return _filled(
        {"id": memory.id, "type": memory.category, "title": memory.title or first, "description": memory.title or first}
        | {"timestamp": record["created"], "createdAt": record["created"], "relatedFiles": record["files"]}
        | {name: record[name] for name in (*carried, *more)}
        | {"pinned": memory.pinned or None, "content": memory.text}
    )


def _as_envelope(memory: Memory, project: str, destination: Destination) -> dict[str, Any]:
    """Version 2. It knows two statuses, so whatever is hidden counts as superseded."""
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

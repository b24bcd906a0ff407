"""Shipwright workflow memory: the store in `.cursor/sw-memory`, its envelopes, and its two exports.

All the forms of one memory get the same id and text, so that they count as copies.
"""

import ast
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from indexer.memory import Link, Memory
from indexer.readers import file_types
from indexer.readers.memory_fields import Fields, as_body, as_items, as_links, as_list, as_text, from_json, to_memory
from indexer.readers.note import Note
from indexer.readers.source_file import SourceFile, side_text
from indexer.text import lazy_regex

MEMORY_FOLDERS = (("memories",), ("rules",), ("global", "memories"))
OWN_KEYS = ("stableId", "compiledTruth", "relatedFiles", "playbookStatus", "evidenceRefs")
TRUTH, TIMELINE, CITATIONS = "## compiled truth", "## timeline", "# citations"
# Envelope keys, and the fields of Memory that they stand for.
RENAMED = {
    "id": "stableId",
    "project": "projectId",
    "createdAt": "observedAt",
    "last_seen": "lastValidatedAt",
    "evidence": "evidenceRefs",
}
MAX_REPR_LENGTH = 10_000  # Python's parser is not meant for large input.

_EVENT = lazy_regex(r"- `[\w-]+` @ (\S+)")
_INLINE_LINK = lazy_regex(r"\]\(([^\s:()#]+\.md|[^\s:()#./]+)[#)]")
_BROKEN_LINK = lazy_regex(r"""["'](?:to|target|id)["']:\s*["']([^"']+)|(?:edge|type)["']:\s*["']([^"']+)""")
_ESCAPE = lazy_regex(r"(?<!\\)\\++u([0-9a-fA-F]{4})")


def is_derived(file: SourceFile) -> bool:
    """Return whether it is the store's index, log, cache or lock, or a setting beside the store."""
    if parts := file.parts_in(file_types.SHIPWRIGHT):
        is_memory = any(parts[: len(folder)] == folder for folder in MEMORY_FOLDERS)
        return not is_memory or any(part.startswith(".") for part in parts)
    settings = (file_types.RULE_ALLOWLIST, "workflow.config.json")
    return file.path.name in settings or file.path.parent.name == file_types.ALIAS_LEDGERS


def recognises_record(record: object) -> bool:
    fields = Fields(record)
    return any(key in fields for key in OWN_KEYS) or str(fields.get("content")).lower().startswith(TRUTH)


def recognises(note: Note) -> bool:
    fields = Fields(note.fields)
    is_okf = all(key in fields for key in ("id", "type", "description", "timestamp", "createdAt"))
    is_compiled = any(line.strip().lower() == TRUTH for _, line in note.opening())
    in_store = bool(note.file.parts_in(file_types.SHIPWRIGHT))
    return in_store or is_okf or is_compiled or recognises_record(note.fields) or _is_generated(note)


def read(note: Note) -> Iterator[Memory]:
    if _is_generated(note):
        return
    folders = note.file.parts_in(file_types.SHIPWRIGHT) or (note.file.path.parent.name,)
    in_store = not {"memories", "rules"}.isdisjoint(folders)
    record, description = _record(Fields(note.fields), note.lines)
    if description:
        note.lead_with(description)
    category = "rule" if "rules" in folders else "learning"
    defaults = {"id": note.file.path.stem, "category": category} if in_store else {}
    for memory in note.memory(record, **defaults):
        memory = replace(memory, title=record.get("title", ""))  # A playbook's first heading is no title.
        yield _reviewed(memory, note.file)


def read_record(record: Mapping[str, Any], file: SourceFile, line: int) -> Memory | None:
    fields = Fields(record)
    payload = fields.take("payload")
    bodies = (fields.take("content", "body", "text", "compiledTruth"), Fields(payload).take("content", "body"))
    fields.take("timeline")
    lines = (as_body(bodies[0] or bodies[1] or payload) or "").replace("\r\n", "\n").split("\n")
    mapped, description = _record(fields, lines)
    text = "\n\n".join(filter(None, (description, "\n".join(lines).strip())))
    return to_memory(mapped | {"text": text}, file, line, category="learning")


def _is_generated(note: Note) -> bool:
    """Return whether it is an OKF export's index or log."""
    return "okf_version" in note.fields or note.heading() == "Memory Update Log"


def _record(fields: Fields, lines: list[str]) -> tuple[dict[str, Any], str]:
    """Return the fields in Recall's terms, and the description if it adds anything. Blanks the scaffolding."""
    first = next((line.strip() for line in lines if line.strip() and not line.startswith("#")), "")
    title, description = (_unescaped(fields.text(key)) for key in ("title", "description"))
    # The tool fills both from the start of the first line.
    title, description = ("" if first.startswith(text.rstrip(".…")) else text for text in (title, description))
    citations, updated = _strip_scaffolding(lines)
    scope = Fields(_from_repr(fields.get("scope")))
    inline = [Link(PurePosixPath(path).name.removesuffix(".md")) for path in _INLINE_LINK.findall("\n".join(lines))]
    record = {name: fields.take(name, key) for name, key in RENAMED.items()}
    record |= {
        "title": title,
        "last_seen": record["last_seen"] or updated,
        "evidence": [*_texts(record["evidence"]), *citations],
        "tags": [*_texts(fields.take("tags")), *_texts(scope.get("tags")), *_texts(fields.get("triggerKeywords"))],
        "files": [*_texts(fields.take("relatedFiles", "files")), *_texts(scope.get("paths"))],
        "links": [*_links(fields.take("links")), *inline],
    }
    fields.take("schemaVersion", *(("timestamp",) if record["createdAt"] else ()))
    if str(fields.get("status")).lower() == "resolved":
        record["status"] = fields.take("status") and "archived"
    elif fields.get("playbookStatus") == "draft" and fields.get("status") in (None, "", "active"):
        record["status"] = "proposed"
    return fields.rest | record, "" if description == title else description


def _strip_scaffolding(lines: list[str]) -> tuple[list[str], str | None]:
    """Blank the fixed headings, the citations, and a timeline that only says "created".

    Returns the citations and the time of the last change.
    """
    part = ""
    citations, timeline, times = [], [], []
    for index, line in enumerate(lines):
        if line.startswith("#"):
            part = line.strip().lower()
        if part == TIMELINE and (event := _EVENT.match(line)):
            times.append(event[1])
            timeline.append(index)
        elif line.strip().lower() == TIMELINE:
            timeline.append(index)
        elif part == CITATIONS and line.startswith("- "):
            citations.append(line[2:].strip())
            lines[index] = ""
        elif line.strip().lower() in (TRUTH, CITATIONS):
            lines[index] = ""
    if len(times) > 1:
        return citations, times[-1]
    for index in timeline:
        lines[index] = ""
    return citations, None


def _links(value: object) -> list[Link]:
    """Return the links. The tool splits lists at every comma, which leaves a typed link as two broken strings."""
    links: list[Link] = []
    for item in as_items(value):
        pieces = _BROKEN_LINK.findall(item) if isinstance(item, str) else []
        for target, kind in pieces:
            if target:
                links.append(Link(target))
            elif links:
                links[-1] = links[-1]._replace(kind=kind)
        if not pieces:
            links += as_links(item) or ()
    return links


def _reviewed(memory: Memory, file: SourceFile) -> Memory:
    """Apply the lists beside the store: approved rules, and ids that were merged into others."""
    if not file.store or file.store.format != file_types.SHIPWRIGHT:
        return memory
    allowlist, *ledgers = file_types.side_files(file.store)
    if memory.category == "rule" and memory.status == "active" and os.path.exists(allowlist):
        approved = _texts(from_json(side_text(Path(allowlist))))
        memory = memory if memory.id in approved else replace(memory, status="proposed")
    for ledger in ledgers:
        aliases = Fields(Fields(from_json(side_text(Path(ledger)))).get("aliases")).rest
        merged = [as_text(old) or "" for old, new in aliases.items() if new == memory.id]
        memory = replace(memory, supersedes=tuple(dict.fromkeys((*memory.supersedes, *merged))))
    return memory


def _texts(value: object) -> tuple[str, ...]:
    return as_list(value) or ()


def _from_repr(value: object) -> object:
    """Parse an object that the tool wrote as its Python repr."""
    if isinstance(value, str) and value.startswith("{") and len(value) < MAX_REPR_LENGTH:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return {str(key): item for key, item in dict(ast.literal_eval(value)).items()}
    return value


def _unescaped(text: str) -> str:
    """Decode the `\\uXXXX` that the tool writes and never decodes."""
    units = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

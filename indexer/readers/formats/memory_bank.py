"""memory-bank: a note, plan or spec is one memory; the core files and sessions hold many."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from indexer.memory import SUPERSEDED_BY, Link, Memory, Status
from indexer.readers import known_paths
from indexer.readers.formats.memory_bank_entries import ENTRY_FILES, read_session
from indexer.readers.note import Note, read_note
from indexer.readers.source_file import SourceFile
from indexer.readers.values import Fields, as_list

GENERATED = (("session", "_recent.md"), ("session", "archive", "stubs"), ("codebase", "god-nodes.md"))
HIDDEN_FOLDERS: dict[str, Status] = {"archive": "archived", "superseded": "superseded"}
# The category of the documents in each folder. In plans and specs, `type` is a kind of work, and so a tag.
CATEGORIES = {
    "plans": "plan",
    "specs": "spec",
    "reports": "report",
    "context": "context",
    "experiments": "experiment",
    "codebase": "codebase",
    "handoff": "handoff",
}

_MARKER = re.compile(r"<!-- (?:/?mb-|archived on ).*-->\s*|\*Auto-captured by MB .*\*\s*")
_GENERATED_LIST = re.compile(r"<!-- (/?)(mb-(?:active-plans?|recent-done|roadmap-auto)) -->\s*")
_SUPERSEDED = re.compile(r"(?<!`)\[SUPERSEDED: ?\d{4}-\d\d-\d\d(?: ?(?:->|→) ?([^\s#\]]+))?")


def is_derived(file: SourceFile) -> bool:
    """Indexes, code graphs, the digest of recent sessions, and the backups in dot-folders."""
    parts = file.parts_in(known_paths.MEMORY_BANK)
    is_data = known_paths.kind_of(file.path.name) in ("json", "jsonl")
    return (
        (is_data and (parts == ("index.json",) or parts[:1] == ("codebase",)))
        or any(part.startswith(".") for part in parts)
        or any(parts[: len(generated)] == generated for generated in GENERATED)
    )


def recognises(note: Note) -> bool:
    return bool(note.file.parts_in(known_paths.MEMORY_BANK))


def read(note: Note) -> Iterator[Memory]:
    parts = note.file.parts_in(known_paths.MEMORY_BANK)
    _blank_generated(note)
    hidden = next((HIDDEN_FOLDERS[folder] for folder in parts[:-1] if folder in HIDDEN_FOLDERS), None)
    if parts == ("progress-archive.md",):
        hidden = "archived"
    for memory in _memories(note, parts):
        # In a long document the marker retires one passage, not the whole.
        if parts[0] not in CATEGORIES and (marker := _SUPERSEDED.search(memory.text)):
            bank = "/".join(note.file.name.split("/")[: -len(parts)])
            successor = [Link(posixpath.join(bank, marker[1]), SUPERSEDED_BY)] if marker[1] else []
            memory = replace(memory, status="superseded", links=(*memory.links, *successor))
        yield replace(memory, status=hidden) if hidden else memory


def _memories(note: Note, parts: tuple[str, ...]) -> Iterator[Memory]:
    if parts[0] in ENTRY_FILES:
        return ENTRY_FILES[parts[0]](note)
    if parts[0] == "session":
        return read_session(note)
    if parts[0] in CATEGORIES:
        fields = Fields(note.fields)
        tags = [tag for key in ("tags", "type") for tag in as_list(fields.take(key)) or ()]
        fields.take("session_id")  # A handoff names its session without being part of a conversation.
        note.fields = fields.rest | {"tags": tags}
    return read_note(note, category=CATEGORIES.get(parts[0]))


def _blank_generated(note: Note) -> None:
    opened: dict[str, int] = {}
    for index, line in enumerate(note.lines):
        if fence := _GENERATED_LIST.fullmatch(line):
            if not fence[1]:
                opened[fence[2]] = index
            elif fence[2] in opened:
                note.blank(opened.pop(fence[2]), index)
        if _MARKER.fullmatch(line):
            note.lines[index] = ""

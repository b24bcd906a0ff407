"""Tells whose notes or records a file holds. There is a module for each tool whose memories Recall understands."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from indexer.memory import Memory
from indexer.readers.json_files import NO_MEMORIES, JsonLines, line_of
from indexer.readers.memory_fields import Fields, has_text, is_own, to_memory
from indexer.readers.note import Note, read_note
from indexer.readers.source_file import SourceFile, UnreadableError
from indexer.readers.tool_stores import (
    beads,
    claude_memory,
    memory_bank,
    neo4j,
    openclaw,
    shipwright,
    shipwright_cli,
    vault,
)
from indexer.text import lazy_regex

MAX_WRAPPING = 3  # Records are looked for as deep as {"conversations": [{"messages": [...]}]}.

# Editors' backups and lock files, the resource forks that macOS leaves on other file systems, and the losing side of a
# conflict in Syncthing, Dropbox, Nextcloud, Obsidian Sync or Seafile.
_BACKUP = lazy_regex(
    r"\._.*|~\$.*|.*\.(?:bak|backup|orig)\.\w+"
    r"|.*(?:\.sync-conflict-\d{8}|conflicted copy\b.*\)|\((?:SF)?conflict\b.*\d{4}).*",
    re.IGNORECASE | re.DOTALL,
)


def is_derived(file: SourceFile) -> bool:
    """Return whether it is a generated index, settings or a backup, which holds no memory of its own."""
    formats = (shipwright, memory_bank, openclaw, beads)
    return bool(_BACKUP.fullmatch(file.path.name)) or any(each.is_derived(file) for each in formats)


def read_text(file: SourceFile, text: str) -> Iterator[Memory]:
    """Read a note in the first format that recognises it."""
    note = Note.of(file, text)
    if is_own(note.fields):
        return read_note(note)
    formats = (memory_bank, shipwright, openclaw, claude_memory)
    return next((each.read for each in formats if each.recognises(note)), vault.read)(note)


def read_lines(file: SourceFile, lines: JsonLines) -> Iterator[Memory]:
    """Read JSON Lines, from where the last reading ended if they have only grown."""
    if any(map(neo4j.is_graph_record, lines.sample)):
        return neo4j.read(lines.records(), file)  # No cursor: a new edge changes old nodes.
    file.resumed = lines.skip_to(file.last_cursor)
    is_json = any(not isinstance(value, str) for value in lines.sample)
    if_none = NO_MEMORIES if is_json else "not JSON Lines: no line is a JSON object"

    def records() -> Iterator[tuple[int, Any]]:
        yield from lines.records()
        file.cursor = lines.cursor

    return _read_records(file, records(), if_none if lines.sample and not file.resumed else None)


def read_document(file: SourceFile, document: Any) -> Iterator[Memory]:
    """Read a parsed JSON file."""
    if document in ([], {}):
        return iter(())
    if shipwright_cli.recognises(document, file):
        return shipwright_cli.read(document, file)
    if graph := neo4j.records_of(document):
        return neo4j.read(graph, file)
    return _read_records(file, ((line_of(record), record) for record in _records_in(document)), NO_MEMORIES)


def _read_records(file: SourceFile, records: Iterable[tuple[int, Any]], if_none: str | None) -> Iterator[Memory]:
    """Yield the records' memories. `if_none` is the reason to refuse a file that gives none."""
    for line, record in records:
        if memory := _read_record(file, line, record):
            if_none = None
            yield memory
        else:
            file.warn(line, 'the record has no "text" or "content"; skipped')
    if if_none:
        raise UnreadableError(if_none)


def _read_record(file: SourceFile, line: int, record: Any) -> Memory | None:
    if shipwright.recognises_record(record) and not is_own(record):
        return shipwright.read_record(record, file, line)
    if beads.recognises_record(record):
        return beads.read_record(record, file, line)
    return to_memory(record, file, line) if has_text(record) else None


def _records_in(value: Any, depth: int = 0) -> Iterator[Any]:
    """Yield the value itself if it is a record, else the members of each list or object of records within it."""
    if _is_record(value):
        yield value
    elif isinstance(value, list | dict) and depth <= MAX_WRAPPING:
        members = value if isinstance(value, list) else list(value.values())
        if isinstance(value, list) and any(map(_is_record, members)):
            yield from members  # Also those without text, so that they are reported.
        else:
            is_collection = isinstance(value, list) or all(map(_is_record, members))
            for member in members:
                if is_collection or isinstance(member, list):
                    yield from _records_in(member, depth + 1)


def _is_record(value: object) -> bool:
    """Return whether it has text, or is an envelope or an issue around some."""
    return has_text(value) or "stableId" in Fields(value) or beads.recognises_record(value)

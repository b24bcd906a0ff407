"""Chooses the reader for a file."""

import re
import stat
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from indexer.memory import Memory
from indexer.readers import known_paths
from indexer.readers.conversations import files as conversations
from indexer.readers.conversations.exports import read_whatsapp
from indexer.readers.formats import (
    beads,
    claude_memory,
    memory_bank,
    neo4j,
    openclaw,
    shipwright,
    shipwright_cli,
    vault,
)
from indexer.readers.git import open_log
from indexer.readers.json_files import NO_MEMORIES, JsonLines, parse_document, records_in
from indexer.readers.mapping import has_text, is_own, to_memory
from indexer.readers.note import Note, read_note
from indexer.readers.source_file import Reading, SourceFile, UnreadableError, line_of


class NoteFormat(Protocol):
    """A module that reads one tool's Markdown."""

    def recognises(self, note: Note) -> bool: ...
    def read(self, note: Note) -> Iterator[Memory]: ...


# The first that recognises a note reads it.
NOTE_FORMATS: tuple[NoteFormat, ...] = (memory_bank, shipwright, openclaw, claude_memory)
# Editors' backups and lock files, the resource forks that macOS leaves on other file systems, and the losing side of a
# conflict in Syncthing, Dropbox, Nextcloud, Obsidian Sync or Seafile.
_BACKUP = re.compile(
    r"\._.*|~\$.*|.*\.(?:bak|backup|orig)\.\w+"
    r"|.*(?:\.sync-conflict-\d{8}|conflicted copy\b.*\)|\((?:SF)?conflict\b.*\d{4}).*",
    re.IGNORECASE | re.DOTALL,
)


def open_reading(file: SourceFile, transcripts: bool, cursor: str | None) -> Reading:
    if file.path.name == known_paths.GIT:
        return open_log(file, cursor)
    kind = known_paths.kind_of(file.path.name, containers=transcripts)
    if not stat.S_ISREG(file.path.stat().st_mode):
        raise UnreadableError(known_paths.NOT_REGULAR)
    if kind is None:
        raise UnreadableError(known_paths.UNKNOWN_TYPE)
    if _is_derived(file):
        return Reading(file, ())
    if kind in ("markdown", "text"):
        return Reading(file, _read_text(file, file.text()))
    if kind == "document":
        from indexer.readers.documents import parts

        return Reading(file, parts.read(file))
    if streamed := conversations.open_streamed(file):
        return streamed
    lines = JsonLines(file)
    sample = lines.sample()
    if _is_line_wise(sample, kind):
        return _open_lines(file, lines, sample, transcripts, cursor)
    return Reading(file, _read_document(file, parse_document(file.text()), transcripts))


def _is_derived(file: SourceFile) -> bool:
    """Return whether it is a generated index, settings or a backup, which holds no memory of its own."""
    formats = (shipwright, memory_bank, openclaw, beads)
    return bool(_BACKUP.fullmatch(file.path.name)) or any(each.is_derived(file) for each in formats)


def _read_text(file: SourceFile, text: str) -> Iterable[Memory]:
    if file.path.suffix.lower() == ".txt" and (chat := read_whatsapp(file, text, file.path.name)):
        return chat.turns
    note = Note.of(file, text)
    if is_own(note.fields):
        return read_note(note)
    return next((each.read for each in NOTE_FORMATS if each.recognises(note)), vault.read)(note)


def _is_line_wise(sample: list[Any], kind: known_paths.Kind) -> bool:
    """Tell JSON Lines by their content, since tools save either form of JSON under either name."""
    first = sample[0] if sample else None
    if kind == "json":
        return len(sample) > 1 and isinstance(first, dict)
    if isinstance(first, str):
        return not (first in ("[", "{") or first.startswith("[{"))
    return not (isinstance(first, list) and len(sample) == 1)


def _open_lines(
    file: SourceFile, lines: JsonLines, sample: list[Any], transcripts: bool, cursor: str | None
) -> Reading:
    if any(map(neo4j.is_graph_record, sample)):
        return Reading(file, neo4j.read(lines.records(), file))  # No cursor: a new edge changes old nodes.
    if conversation := conversations.open_lines(file, sample, transcripts, cursor):
        return conversation
    resumed = cursor is not None and lines.skip_to(cursor)
    memories = _read_records(file, lines.records())
    memories = memories if resumed or not sample else _at_least_one(memories, sample)
    return Reading(file, memories, resumed=resumed, earlier=file.earlier, cursor=lambda: lines.cursor)


def _read_document(file: SourceFile, document: Any, transcripts: bool) -> Iterator[Memory]:
    if document in ([], {}):
        return iter(())
    if turns := conversations.read_document(file, document, transcripts):
        return turns
    if shipwright_cli.recognises(document, file):
        return shipwright_cli.read(document, file)
    if graph := neo4j.records_of(document):
        return neo4j.read(graph, file)
    records = ((line_of(record), record) for record in records_in(document))
    return _at_least_one(_read_records(file, records), [{}])


def _read_records(file: SourceFile, records: Iterable[tuple[int, Any]]) -> Iterator[Memory]:
    for line, record in records:
        if memory := _read_record(file, line, record):
            yield memory
        else:
            file.warn(line, 'the record has no "text" or "content"; skipped')


def _read_record(file: SourceFile, line: int, record: Any) -> Memory | None:
    if shipwright.recognises_record(record) and not is_own(record):
        return shipwright.read_record(record, file, line)
    if beads.recognises_record(record):
        return beads.read_record(record, file, line)
    return to_memory(record, file, line) if has_text(record) else None


def _at_least_one(memories: Iterator[Memory], sample: list[Any]) -> Iterator[Memory]:
    first = next(memories, None)
    if first is None:
        is_json = any(not isinstance(value, str) for value in sample)
        raise UnreadableError(NO_MEMORIES if is_json else "not JSON Lines: no line is a JSON object")
    yield first
    yield from memories

"""Chooses the reader for a file."""

from __future__ import annotations

import re
import stat
from collections.abc import Iterable, Iterator
from typing import Any

from indexer.memory import Memory
from indexer.readers import layout
from indexer.readers.formats import claude_transcript
from indexer.readers.json_document import NO_MEMORIES, line_of, parse_document, records_in
from indexer.readers.json_lines import JsonLines
from indexer.readers.mapping import has_text, to_memory
from indexer.readers.note import Note, read_note
from indexer.readers.reading import Reading
from indexer.readers.source_file import SourceFile, UnreadableError

# Editors' backups, and the resource forks that macOS leaves on other file systems.
_BACKUP = re.compile(r"\._.*|.*\.(?:bak|backup|orig)\.\w+", re.IGNORECASE | re.DOTALL)


def open_reading(file: SourceFile, transcripts: bool, cursor: str | None) -> Reading:
    kind = layout.kind_of(file.path.name)
    if not stat.S_ISREG(file.path.stat().st_mode):
        raise UnreadableError(layout.NOT_REGULAR)
    if kind is None:
        raise UnreadableError(layout.UNKNOWN_TYPE)
    if _is_derived(file):
        return Reading(file, ())
    if kind in ("markdown", "text"):
        return Reading(file, _read_text(Note.load(file)))
    lines = JsonLines(file)
    sample = lines.sample()
    if _is_line_wise(sample, kind):
        return _open_lines(file, lines, sample, transcripts, cursor)
    return Reading(file, _read_document(file, parse_document(file.text())))


def _is_derived(file: SourceFile) -> bool:
    return bool(_BACKUP.fullmatch(file.path.name))


def _read_text(note: Note) -> Iterator[Memory]:
    return read_note(note)


def _is_line_wise(sample: list[Any], kind: layout.Kind) -> bool:
    """The content decides, since tools save either form of JSON under either name."""
    if kind == "json":
        return len(sample) > 1 and isinstance(sample[0], dict)
    first = sample[0] if sample else None
    return not (first in ("[", "{", "[{") or (isinstance(first, list) and len(sample) == 1))


def _open_lines(
    file: SourceFile, lines: JsonLines, sample: list[Any], transcripts: bool, cursor: str | None
) -> Reading:
    is_transcript = any(map(claude_transcript.recognises, sample))
    if is_transcript and not transcripts:
        raise UnreadableError(layout.TRANSCRIPT_NOT_ASKED_FOR)
    resumed = cursor is not None and lines.skip_to(cursor)
    if is_transcript:
        return Reading(
            file, claude_transcript.read(lines.records()), resumed=resumed, cursor=lambda: lines.cursor
        )
    # New lines may reuse an earlier id, so the earlier ones are parsed for their ids.
    earlier = _read_records(file, lines.before())
    memories = _read_records(file, lines.records())
    memories = memories if resumed or not sample else _at_least_one(memories, sample)
    return Reading(file, memories, resumed=resumed, earlier=earlier, cursor=lambda: lines.cursor)


def _read_document(file: SourceFile, document: Any) -> Iterator[Memory]:
    if document in ([], {}):
        return iter(())
    records = ((line_of(record), record) for record in records_in(document))
    return _at_least_one(_read_records(file, records), [{}])


def _read_records(file: SourceFile, records: Iterable[tuple[int, Any]]) -> Iterator[Memory]:
    for line, record in records:
        memory = to_memory(record, file, line) if has_text(record) else None
        if memory:
            yield memory
        else:
            file.warn(line, 'the record has no "text" or "content"; skipped')


def _at_least_one(memories: Iterator[Memory], sample: list[Any]) -> Iterator[Memory]:
    first = next(memories, None)
    if first is None:
        is_json = any(not isinstance(value, str) for value in sample)
        raise UnreadableError(NO_MEMORIES if is_json else "not JSON Lines: no line is a JSON object")
    yield first
    yield from memories

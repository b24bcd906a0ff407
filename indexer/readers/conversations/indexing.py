"""Conversations as a source: a memory for each turn, and only the new lines of a log that has grown."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from indexer.memory import Memory
from indexer.readers import known_paths
from indexer.readers.conversations import files
from indexer.readers.conversations.parser import Parser
from indexer.readers.conversations.transcript import Transcript
from indexer.readers.file_pass import Reading
from indexer.readers.json_files import SAMPLE_LINES, JsonLines
from indexer.readers.source_file import SourceFile, UnreadableError


def open_streamed(file: SourceFile) -> Reading | None:
    """Open a database, a zip or a large export. Return None for any other file."""
    return Reading(file, _turns(files.conversations_in(file))) if files.is_streamed(file) else None


def open_lines(file: SourceFile, sample: Sequence[Any], asked_for: bool, cursor: str | None) -> Reading | None:
    """Open JSON Lines that begin with `sample`. Return None if they are not a conversation."""
    if (parser := _parser_for(sample, asked_for)) is None:
        return None
    lines, head = JsonLines(file), files.head_of(file)
    if parser.shared and not parser.whole and not files.belongs(parser(file.path).feed(head).folder, file.project):
        return Reading(file, ())
    if not parser.appends:
        return Reading(file, _turns(files.parsed(parser, file.path, lines.records())))
    log, title = parser(file.path), None
    if cursor and lines.skip_to(cursor):
        title = log.feed([*head, *lines.before(holding=parser.title_mark)]).title
        log.events.clear()
        file.forget_warnings()
    conversation = log.feed(lines.records())
    if title not in (None, conversation.title):  # The earlier turns get the new title too.
        return open_lines(file, sample, asked_for, None)
    return Reading(file, conversation.turns, resumed=title is not None, cursor=lambda: lines.cursor)


def read_document(file: SourceFile, document: Any, asked_for: bool) -> Iterator[Memory] | None:
    """Read a parsed JSON file. Return None if it holds no conversation."""
    records = files.records_of(document)
    parser = _parser_for([record for _, record in records[:SAMPLE_LINES]], asked_for)
    return _turns(files.parsed(parser, file.path, records)) if parser else None


def _parser_for(sample: Sequence[Any], asked_for: bool) -> type[Parser] | None:
    """A host's history lies where the host put it. An export was put there by a person, and needs no asking."""
    parser = files.parser_for(sample)
    if parser and not asked_for and parser not in files.EXPORTS:
        raise UnreadableError(known_paths.TRANSCRIPT_NOT_ASKED_FOR)
    return parser


def _turns(conversations: Iterable[Transcript]) -> Iterator[Memory]:
    return (turn for conversation in conversations for turn in conversation.turns)

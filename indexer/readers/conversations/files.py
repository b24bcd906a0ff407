"""Tells whose history a file is, by its content, and reads the conversations in it, whole or from where it grew."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from indexer.memory import Memory
from indexer.readers import file_types, source_file
from indexer.readers.conversations import Transcript, belongs, databases, exports
from indexer.readers.conversations.databases import OpenClaw, OpenCode
from indexer.readers.conversations.exports import ChatGpt, ClaudeAi
from indexer.readers.conversations.logs import ClaudeCode, Codex, Copilot, Cursor, Gemini
from indexer.readers.conversations.parser import Parser, at
from indexer.readers.json_files import SAMPLE_LINES, JsonLines, Numbered, line_of, parse_document
from indexer.readers.memory_fields import as_items
from indexer.readers.source_file import MEGABYTE, SourceFile, SpoiltError, UnreadableError, decode

_EXPORTS = (ChatGpt, ClaudeAi)
_PARSERS: tuple[type[Parser], ...] = (ClaudeCode, Codex, Gemini, Copilot, OpenClaw, Cursor, OpenCode, *_EXPORTS)
_TAIL_BYTES = 8 * MEGABYTE  # More could not be parsed within a hook's deadline.


def read_conversation(path: Path, thread: str | None = None, *, tail_bytes: int = _TAIL_BYTES) -> Transcript:
    """Read one conversation of any host. It is empty if the file holds none, as when nothing has been said yet.

    Of a file that holds several, `thread` is the id of the one wanted, by default the last. Of a long log, only
    the start, which names the conversation, and the last `tail_bytes` are read.
    """
    found = list(conversations_in(SourceFile(path, path.name), thread=thread or "", tail=tail_bytes))
    return next((each for each in found if each.id == thread), found[-1] if found else Transcript())


def conversations_in(file: SourceFile, *, thread: str | None = None, tail: int | None = None) -> Iterator[Transcript]:
    """Yield the conversations in any file, if it has some.

    Of a database, `thread` chooses one, and an empty one stands for the last.
    """
    kind = file_types.kind_of(file.path.name, containers=True)
    if kind == "database":
        return databases.conversations_in(file.path, file.project, thread)
    if is_streamed(file):
        return _in_zip(file) if kind == "zip" else _in_export(file, file.open())
    lines = JsonLines(file)
    is_log = kind != "json" or all(isinstance(each, dict) for each in lines.sample[:1])
    if is_log and (parser := _parser_for(lines.sample)):
        head = _head(file, 1) if tail is not None and lines.skip_to_last(tail) else []
        return _parsed(parser, file.path, chain(head, lines.records()))
    return (kind == "json" and _in_document(file, parse_document(file.text()))) or iter(())


def folders_in(path: Path) -> list[str]:
    """Return the working directory of each conversation in a log or a database, and read no further."""
    if file_types.kind_of(path.name, containers=True) != "jsonl":
        return databases.folders_in(path)
    start = _head(SourceFile(path, path.name), SAMPLE_LINES)
    parser = _parser_for(record for _, record in start)
    return [parser(path).feed(start).folder] if parser else []


def is_streamed(file: SourceFile) -> bool:
    """Return whether it can be nothing but conversations, and cannot be read as a text."""
    kind = file_types.kind_of(file.path.name, containers=True)
    return kind in ("database", "zip") or (kind == "json" and exports.is_large_export(file))


def read_text(file: SourceFile, text: str) -> Iterator[Memory] | None:
    """Read a text file. Return None if it is no chat."""
    chat = file.path.suffix.lower() == ".txt" and exports.read_whatsapp(file, text, file.path.name)
    return turns_of([chat]) if chat else None


def read_document(file: SourceFile, document: Any) -> Iterator[Memory] | None:
    """Read a parsed JSON file. Return None if it holds no conversation."""
    if exports.is_slack_day(document):
        return turns_of(exports.read_slack_day(file.path, document))
    found = _in_document(file, document, asked_for=file.transcripts)
    return turns_of(found) if found else None


def read_lines(file: SourceFile, lines: JsonLines) -> Iterator[Memory] | None:
    """Read JSON Lines, if possible from where the last reading ended. Return None if they are no conversation."""
    if (parser := _parser_for(lines.sample, asked_for=file.transcripts)) is None:
        return None
    head = _head(file, 1)
    if parser.shared and not belongs(parser(file.path).feed(head).folder, file.project):
        return iter(())
    if parser.whole or not parser.appends:
        return turns_of(_parsed(parser, file.path, lines.records()))
    log, title = parser(file.path), None
    place, *ends = (file.last_cursor or "").split(" ")
    if lines.skip_to(place):
        title = log.feed([*head, *lines.before(holding=parser.title_mark)]).title
        log.resume(ends)
        file.forget_warnings()
    conversation = log.feed(lines.records())
    if title is not None and (log.looks_back or title != conversation.title):  # The earlier turns change too.
        file.last_cursor = None
        return read_lines(file, JsonLines(file))
    file.resumed, file.cursor = title is not None, " ".join([lines.cursor, *log.branches.ends()])
    file.earlier = None  # A turn that comes again takes the place of the earlier one.
    return turns_of([conversation])


def turns_of(conversations: Iterable[Transcript]) -> Iterator[Memory]:
    return (turn for conversation in conversations for turn in conversation.turns)


def _parser_for(sample: Iterable[Any], *, asked_for: bool = True) -> type[Parser] | None:
    """Return the parser for these records. A host's history must be asked for, and an export need not."""
    records = [record for record in sample if isinstance(record, dict)]
    parser = next((parser for parser in _PARSERS if any(map(parser.recognises, records))), None)
    if parser and not asked_for and parser not in _EXPORTS:
        raise UnreadableError(file_types.TRANSCRIPT_NOT_ASKED_FOR)
    return parser


def _parsed(parser: type[Parser], path: Path, records: Iterable[Numbered]) -> Iterator[Transcript]:
    if parser.whole:
        yield from (parser(path).feed([each]) for each in records if parser.recognises(each[1]))
    else:
        yield parser(path).feed(records)


def _head(file: SourceFile, count: int) -> list[Numbered]:
    """Return the first records of a log, in which a host names the conversation and its folder."""
    return list(islice(JsonLines(file).records(), count))


def _in_document(file: SourceFile, document: Any, *, asked_for: bool = True) -> Iterator[Transcript] | None:
    records = [each for each in as_items(at(document, "conversations") or document) if isinstance(each, dict)]
    parser = _parser_for(records[:SAMPLE_LINES], asked_for=asked_for)
    return _parsed(parser, file.path, ((line_of(record), record) for record in records)) if parser else None


def _in_export(file: SourceFile, stream: IO[bytes]) -> Iterator[Transcript]:
    with stream:
        for record in exports.records(stream, file):
            yield from _in_document(file, [record]) or ()


def _in_zip(file: SourceFile) -> Iterator[Transcript]:
    """Yield the conversations of an export. Nothing is unpacked to disk, and no other member is opened."""

    def text_of(member: str) -> str:
        if archive.getinfo(member).file_size > (limit := source_file.MAX_FILE_BYTES):
            raise SpoiltError(f"a chat in it unpacks to more than {limit // MEGABYTE} MB; export less of it")
        return decode(archive.read(member))

    try:
        with zipfile.ZipFile(file.path) as archive:
            names = sorted(name for name in archive.namelist() if not name.startswith("__MACOSX"))
            if members := list(filter(exports.MEMBER.fullmatch, names)):
                yield from (each for member in members for each in _in_export(file, archive.open(member)))
            elif members := list(filter(exports.WHATSAPP_FILE.fullmatch, names)):
                yield from filter(None, (exports.read_whatsapp(file, text_of(member), member) for member in members))
            elif any(map(exports.SLACK_DAY.fullmatch, names)):
                yield from exports.read_slack_zip(names, text_of)
            else:
                raise UnreadableError("a zip that is no export of a chat; unpack it, and name the folder")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise SpoiltError("a zip that is damaged or encrypted; download it again, or unpack it") from None

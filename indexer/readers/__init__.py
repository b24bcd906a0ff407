"""From a file on disk to `Memory` records. A parser is imported only when a file of its kind is read."""

import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from indexer.memory import Memory
from indexer.readers import file_types
from indexer.readers.source_file import Earlier, SourceFile, UnreadableError, decode, short_hash
from indexer.text.dates import find_time

__all__ = ["READERS_VERSION", "Reading", "UnreadableError", "name_only", "read", "text_of"]

READERS_VERSION = 5
"""Raise it whenever an unchanged file would give other memories, so that sources are read again."""


class Reading(SourceFile):
    """A file that streams its memories, once. `cursor` and `warnings` are final when it is exhausted."""

    memories: Iterator[Memory]
    parts: list[Memory]
    """The parts, with ids of their own, of the memory that was yielded last."""

    def __iter__(self) -> Iterator[Memory]:
        return self.memories


def read(
    path: Path,
    name: str,
    *,
    transcripts: bool = False,
    cursor: str | None = None,
    stands_apart: Callable[[Memory], bool] = lambda part: False,
    project: Path | None = None,
    earlier: Earlier | None = None,
) -> Reading:
    """Return the memories in a file, unredacted. `SourceFile` explains the arguments.

    `UnreadableError` and `OSError` are raised here or by the iteration.
    """
    file = Reading(path, name, transcripts, project, stands_apart, cursor, earlier)
    file.memories = _finished(file, _memories_in(file))
    return file


def text_of(path: Path) -> str:
    """Return the unredacted text in which the lines of a file's memories are counted."""
    if file_types.kind_of(path.name) != "document":
        return decode(path.read_bytes())
    from indexer.readers import documents

    return documents.converted(path).text


def name_only(name: str) -> Memory:
    """Return the memory by which a file that cannot be read is still found."""
    text = "Recall could not read this file, and knows only its name."
    return Memory(id=name, text=text, title=name.rpartition("/")[2], category="document")


def _memories_in(file: SourceFile) -> Iterable[Memory]:
    """Choose the reader by the file's name."""
    if file.path.name == file_types.GIT:
        from indexer.readers import git

        return git.read_log(file)
    kind = file_types.kind_of(file.path.name, containers=file.transcripts)
    if not stat.S_ISREG(file.path.stat().st_mode):
        raise UnreadableError(file_types.NOT_REGULAR)
    if kind is None:
        raise UnreadableError(file_types.UNKNOWN_TYPE)
    from indexer.readers import tool_stores

    if tool_stores.is_derived(file):
        return ()
    if kind == "document":
        from indexer.readers import documents

        return documents.read(file)
    return tool_stores.read_text(file, file.text()) if kind == "markdown" else _by_content(file, kind)


def _by_content(file: SourceFile, kind: file_types.Kind) -> Iterable[Memory]:
    """Read a file as conversations. Where their reader answers None, it is a note or holds records."""
    from indexer.readers import json_files, tool_stores
    from indexer.readers.conversations import files as conversations

    if kind == "text":
        text = file.text()
        return conversations.read_text(file, text) or tool_stores.read_text(file, text)
    if conversations.is_streamed(file):
        return conversations.turns_of(conversations.conversations_in(file))
    lines = json_files.JsonLines(file)
    if lines.is_line_wise(kind):
        return conversations.read_lines(file, lines) or tool_stores.read_lines(file, lines)
    document = json_files.parse_document(file.text())
    return conversations.read_document(file, document) or tool_stores.read_document(file, document)


def _finished(file: Reading, memories: Iterable[Memory]) -> Iterator[Memory]:
    """Yield the memories without repeats, each under an id of its own. The file's name dates the undated."""
    named = find_time(file.path.name) or find_time("/".join(file.name.split("/")[-4:]))
    texts: dict[int, int] = {}  # By id. Hashes alone, so that a huge file costs little memory.

    def dated(memory: Memory) -> Memory:
        return replace(memory, created=named, date_source="file name") if named and not memory.created else memory

    def is_repeat(memory: Memory, text: int) -> bool | None:
        """Return whether this text already has the memory's id, or None if the id is free."""
        if (known := texts.get(hash(memory.id))) is not None:
            return known == text
        return file.earlier(memory) if file.resumed and file.earlier else None

    for memory in memories:
        unique, text = memory, hash(" ".join(memory.text.split()))
        while (repeats := is_repeat(unique, text)) is False:
            unique = replace(unique, id=f"{unique.id}~{short_hash(memory.text)}")
        if repeats:
            continue
        texts[hash(unique.id)] = text
        if unique is not memory and not memory.id.startswith(file.name + ":"):
            file.warn(memory.line, "an earlier entry has the same id; this one's id got a suffix")
        file.parts = list(map(dated, file.parts_of.pop((memory.id, memory.line), ())))
        yield dated(unique)

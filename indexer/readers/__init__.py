"""From a file on disk to `Memory` records. The parsers are imported only when a file is read."""

from collections.abc import Callable
from pathlib import Path

from indexer.memory import Memory
from indexer.readers.source_file import Earlier, Reading, SourceFile, UnreadableError

__all__ = ["READERS_VERSION", "Reading", "UnreadableError", "name_only", "read", "text_of"]

READERS_VERSION = 5
"""Raise it whenever an unchanged file would give other memories, so that sources are read again."""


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
    """Return the memories in a file, unredacted.

    `name` is the file's stable posix name, from which missing ids are made. `cursor` comes from an earlier
    reading of the same file, and `earlier` tells which ids that reading gave out. `stands_apart` picks the parts of
    memories that must be memories themselves.
    Of a history that all projects share, only the conversations held in `project` are read.
    `UnreadableError` and `OSError` are raised here or by the iteration.
    """
    from indexer.readers.dispatch import open_reading

    return open_reading(SourceFile(path, name, stands_apart, project, earlier), transcripts, cursor)


def text_of(path: Path) -> str:
    """Return the unredacted text in which the lines of a file's memories are counted."""
    from indexer.readers.documents import parts

    return parts.text_of(path)


def name_only(name: str) -> Memory:
    """Return the memory by which a file that cannot be read is still found."""
    text = "Recall could not read this file, and knows only its name."
    return Memory(id=name, text=text, title=name.rpartition("/")[2], category="document")

"""Reads an export one conversation at a time, from a zip or from JSON that is too large to parse whole."""

from __future__ import annotations

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from indexer.readers.conversations.parser import Record
from indexer.readers.limits import MAX_LINE_BYTES, MEGABYTE
from indexer.readers.source_file import SourceFile, UnreadableError

_MAX_CONVERSATION_CHARS = 256 * MEGABYTE  # Beyond that, it is more likely that the JSON is broken.
_DECODER = json.JSONDecoder(strict=False)
_ARRAY = re.compile(r'\A\s*\[|"conversations"\s*:\s*\[')
_VALUE = re.compile(r"[^\s,]")
_MEMBER = re.compile(r"(?:.*/)?conversations(?:-\d+)?\.json")
_EXPORT_KEY = re.compile(
    rb'"(?:chat_messages"\s*:\s*\[|mapping"\s*:\s*\{\s*"[^"]*"\s*:\s*\{\s*"(?:id|children|message)")'
)


def is_large_export(file: SourceFile) -> bool:
    if file.path.stat().st_size <= MAX_LINE_BYTES:
        return False
    with file.path.open("rb") as stream:
        return bool(_EXPORT_KEY.search(stream.read(MEGABYTE)))


def in_json(file: SourceFile) -> Iterator[Record]:
    with file.path.open("rb") as stream:
        yield from _records(stream, file)


def in_zip(file: SourceFile) -> Iterator[Record]:
    """Nothing is unpacked, and no member is opened but the conversations."""
    try:
        with zipfile.ZipFile(file.path) as archive:
            if not (members := sorted(filter(_MEMBER.fullmatch, archive.namelist()))):
                raise UnreadableError("a zip without conversations.json; unpack it, and name the folder")
            for member in members:
                with archive.open(member) as stream:
                    yield from _records(stream, file)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise UnreadableError("a zip that is damaged or encrypted; download it again, or unpack it") from None


def _records(stream: IO[bytes], file: SourceFile) -> Iterator[Record]:
    """Yield the objects of the export's array, holding little more than one of them at a time.

    ijson does not serve: its C parser stops at half of a surrogate pair, which a cut emoji leaves in an export,
    and its other parser keeps what it has read.
    """
    source = io.TextIOWrapper(stream, "utf-8-sig", "replace")
    text = source.read(MEGABYTE)
    position, count = start.end() if (start := _ARRAY.search(text)) else 0, 0
    while True:
        position = found.start() if (found := _VALUE.search(text, position)) else len(text)
        if text.startswith("]", position):
            return
        try:
            record, position = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError):
            text, position = text[position:], 0
            if len(text) > _MAX_CONVERSATION_CHARS or not (more := source.read(max(MEGABYTE, len(text)))):
                file.warn(1, f"the JSON breaks off after {count} conversations; export it again for the rest")
                return
            text += more
        else:
            count += 1
            if isinstance(record, dict):
                yield record

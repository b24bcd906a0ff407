"""Reads an export one conversation at a time, from a zip or from JSON that is too large to parse whole."""

from __future__ import annotations

import codecs
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from indexer.readers.conversations.parser import Record
from indexer.readers.limits import MAX_LINE_BYTES, MEGABYTE
from indexer.readers.source_file import SourceFile, UnreadableError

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
    import ijson

    # The C parser is faster, but gives up at half of a surrogate pair, which a cut emoji leaves in an export.
    items = ijson.get_backend("python").items
    head = stream.read(100)
    text = head.removeprefix(codecs.BOM_UTF8)
    stream.seek(len(head) - len(text))
    count = 0
    try:
        for record in items(stream, "item" if text.lstrip().startswith(b"[") else "conversations.item", use_float=True):
            count += 1
            if isinstance(record, dict):
                yield record
    except (ijson.JSONError, UnicodeError):
        file.warn(1, f"the JSON breaks off after {count} conversations; export it again for the rest")

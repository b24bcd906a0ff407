"""Makes memories of a document: one for each page, slide or sheet, whose id and title name it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from indexer.memory import Memory
from indexer.readers import known_paths
from indexer.readers.documents import CHILD, Document
from indexer.readers.note import Note, entry, without_private
from indexer.readers.source_file import MAX_FILE_BYTES, MEGABYTE, SourceFile, SpoiltError, decode, tidy
from indexer.text.dates import find_time, parse_time
from indexer.text.headings import is_telling, shortened

_MAX_PACKED_BYTES = 256 * MEGABYTE  # Most of so large a file is pictures.
_MAX_TITLE_BYTES = 80  # Room is left for the page's number wherever a title is cut.
# What programs fill in for a title.
_NO_TITLE = re.compile(r".*\.[a-z]{3,4}|Microsoft \w+ - .*|PowerPoint.*|about:blank|\w+://.*|(?:Word )?Document ?\d*")


def read(file: SourceFile) -> Iterator[Memory]:
    document = _converted(file.path)
    for warning in document.warnings:
        file.warn(None, warning)
    note = Note(file, {}, without_private(_text_of(document), file).split("\n"), [])
    title, stem = " ".join(document.title.split()), file.path.stem
    if title == stem or _NO_TITLE.fullmatch(title) or not is_telling(title):
        title = stem if document.parts[0][0].startswith("sheet") else note.heading() or stem
    # A date that a person wrote comes before the one that a program noted, except in an e-mail.
    written = None if document.author else note.stated_time() or find_time(file.path.name)
    noted = parse_time(document.date)
    about: dict[str, Any] = {"author": document.author, "created": written}
    if noted and not written:
        about |= {"created": noted.time, "date_source": "field"}
    end = 0
    for name, text in document.parts:
        start, end = end, end + text.count("\n") + 1
        named = {
            "id": f"{file.name}:{name.replace(' ', '-')}" if len(document.parts) > 1 else file.name,
            "title": f"{shortened(title, _MAX_TITLE_BYTES)} ({name})" if name else title,
        }
        if any(map(str.strip, note.lines[start:end])):
            yield from entry(note, range(start, end), keep=True, category="document", **named, **about)


def text_of(path: Path) -> str:
    """Return the unredacted text in which the lines of a file's memories are counted."""
    return _text_of(_converted(path)) if known_paths.kind_of(path.name) == "document" else decode(path.read_bytes())


def _text_of(document: Document) -> str:
    return tidy("\n".join(text for _, text in document.parts))


def _converted(path: Path) -> Document:
    function = known_paths.DOCUMENTS[path.suffix.lower().removeprefix(".")]
    if not function:
        raise SpoiltError("Recall does not read this kind of document; save it as PDF, docx, pptx or xlsx")
    limit = MAX_FILE_BYTES if function in ("tables:convert", "web:convert") else _MAX_PACKED_BYTES
    if (size := path.stat().st_size) > limit or not size:
        raise SpoiltError(f"it is larger than {limit // MEGABYTE} MB; split it" if size else "it is empty")
    document = CHILD.convert(f"{__package__}.{function}", path.read_bytes())
    if sum(len(text) for _, text in document.parts) > MAX_FILE_BYTES:
        raise SpoiltError(f"it has more than {MAX_FILE_BYTES // MEGABYTE} MB of text; split it")
    if not any(text.strip() for _, text in document.parts):
        raise SpoiltError("it has no text, only pictures or scripts; print it to PDF, or run OCR on it")
    return document

"""Reads JSON documents whole, and JSON Lines as a stream with a cursor for files that only grow."""

import hashlib
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, BinaryIO

from indexer.readers import source_file
from indexer.readers.source_file import MAX_LINE_BYTES, MEGABYTE, TOO_DEEP, UTF_8, SourceFile, UnreadableError, decode
from indexer.text import lazy_regex

NO_MEMORIES = 'JSON without memories; a record needs "text" or "content"'

# Each pattern matches strings too, so that nothing inside one is mistaken for syntax.
_STRING = r'("(?:[^"\\]++|\\.)*+"?)'
_TOKEN = lazy_regex(_STRING + r"|[{}]", re.DOTALL)
_COMMENT = lazy_regex(_STRING + r"|(?://|#|```)[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = lazy_regex(_STRING + r"|,(?=\s*+(?:[\]}]|\Z))", re.DOTALL)
_FILLED = lazy_regex(r"\S")

SAMPLE_LINES = 20  # Enough to tell the format, even after some broken lines.
HEAD_BYTES = 2**16  # Enough to tell the encoding.

Numbered = tuple[int, dict[str, Any]]

_DECODER = json.JSONDecoder(strict=False)


class _Object(dict[str, Any]):
    """A JSON object that knows the line on which it starts."""

    line = 1


def line_of(value: object) -> int:
    return value.line if isinstance(value, _Object) else 1


def relaxed(text: str) -> str:
    """Return the text without the comments, trailing commas and code fences that people leave in JSON, line for line.

    json5, pyjson5, rapidjson and hjson refuse fences and several values in a row. json-repair takes a cut-off
    string for a whole one. None says on which line a record is.
    """
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
    return text


def parse_document(text: str) -> Any:
    """Return the value in the text. Several in a row, as jq prints them, make a list."""
    try:
        return _parse(text)
    except UnreadableError:
        return _parse(relaxed(text))


def _parse(text: str) -> Any:
    lines = _object_lines(text)

    def locate(pairs: dict[str, Any]) -> _Object:
        located = _Object(pairs)
        located.line = next(lines, 1)
        return located

    decoder = json.JSONDecoder(object_hook=locate, strict=False)
    found, end = [], 0
    try:
        while start := _FILLED.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            found.append(value)
    except json.JSONDecodeError as error:
        raise UnreadableError(f"not valid JSON at line {error.lineno} ({error.msg})") from None
    except RecursionError:
        raise UnreadableError(TOO_DEEP) from None
    except ValueError:
        raise UnreadableError("not valid JSON (a number is too long)") from None
    return found[0] if len(found) == 1 else found


def _object_lines(text: str) -> Iterator[int]:
    """Yield the first line of each object, in the order in which they close, which is the decoder's order."""
    open_lines = []
    line, position = 1, 0
    for token in _TOKEN.finditer(text):
        if text[token.start()] == "{":
            line += text.count("\n", position, token.start())
            position = token.start()
            open_lines.append(line)
        elif text[token.start()] == "}" and open_lines:
            yield open_lines.pop()


class JsonLines:
    """A place in a file, and a hash of all that comes before it."""

    def __init__(self, file: SourceFile) -> None:
        self._file = file
        self._offset = 0
        self._line = 1
        self._hash = hashlib.sha256()

    @property
    def cursor(self) -> str:
        return f"{self._offset}:{self._hash.hexdigest()}"

    def skip_to(self, cursor: str | None) -> bool:
        """Move to the cursor if everything before it is unchanged, and say whether it did."""
        offset = (cursor or "").partition(":")[0]
        if not offset.isdecimal():
            return False
        ahead, last = JsonLines(self._file), b""
        with self._open() as stream:
            while block := stream.read(min(MEGABYTE, int(offset) - ahead._offset)):
                ahead._advance(block)
                last = block[-1:]
            on_line_end = last == b"\n" or stream.read(1) in b"\r\n"
        if not last or not on_line_end or ahead.cursor != cursor:
            return False
        self._offset, self._line, self._hash = ahead._offset, ahead._line, ahead._hash
        return True

    def skip_to_last(self, size: int) -> bool:
        """Move to the first whole line within the last `size` bytes, and say whether that skipped any."""
        with self._open() as stream:
            start = stream.seek(0, io.SEEK_END) - size
            stream.seek(self._offset)
            while self._offset < start and (block := stream.read(min(MEGABYTE, start - self._offset))):
                self._advance(block + stream.readline())
        return start > 0

    @cached_property
    def sample(self) -> list[Any]:
        """The value of each of the first lines that are not blank. A line that is not JSON gives its text."""
        with self._open() as stream:
            lines = (decode(raw, UTF_8).strip() for raw in iter(lambda: stream.readline(MAX_LINE_BYTES), b""))
            values = (value for value in map(_value_or_text, lines) if value is not None)
            return list(islice(values, SAMPLE_LINES))

    def is_line_wise(self, kind: str) -> bool:
        """Tell JSON Lines by their content, since tools save either form of JSON under either name."""
        first = self.sample[0] if self.sample else None
        if kind == "json":
            return len(self.sample) > 1 and isinstance(first, dict)
        if isinstance(first, str):
            return not (first in ("[", "{") or first.startswith("[{"))
        return not (isinstance(first, list) and len(self.sample) == 1)

    def before(self, holding: bytes = b"") -> Iterator[Numbered]:
        """Return the records that `skip_to` passed over. Lines without the bytes `holding` are not parsed."""
        return JsonLines(self._file).records(self._offset, holding)

    def records(self, end: int | None = None, holding: bytes = b"") -> Iterator[Numbered]:
        """Yield each object from here on, with its line. Other lines get a warning."""
        with self._open() as stream:
            stream.seek(self._offset)
            while (end is None or self._offset < end) and (raw := stream.readline(MAX_LINE_BYTES + 1)):
                line = self._line
                if len(raw) > MAX_LINE_BYTES:
                    self._file.warn(line, f"longer than {MAX_LINE_BYTES // MEGABYTE} MB; skipped")
                    self._advance(raw)
                    while not raw.endswith(b"\n") and (raw := stream.readline(MEGABYTE)):
                        self._advance(raw)
                    continue
                record = _value_or_text(decode(raw).strip()) if holding in raw else None
                if not isinstance(record, dict | None):
                    self._file.warn(line, "not a valid JSON object; skipped")
                if not (isinstance(record, dict) or raw.endswith(b"\n")):
                    return  # It may be half written, so the cursor stays before it.
                self._advance(raw)
                if isinstance(record, dict):
                    yield line, record

    def _advance(self, data: bytes) -> None:
        self._offset += len(data)
        self._line += data.count(b"\n")
        self._hash.update(data)

    def _open(self) -> BinaryIO:
        """Open the file as UTF-8 in which each line ends with 0x0A. Other files are converted whole."""
        return self._file.open() if self._converted is None else io.BytesIO(self._converted)

    @cached_property
    def _converted(self) -> bytes | None:
        with self._file.open() as stream:
            head = stream.read(HEAD_BYTES)
        self._file.encoding = encoding = source_file.encoding_of(head)
        if source_file.is_binary(decode(head, encoding)):
            raise UnreadableError(source_file.BINARY)
        is_streamed = encoding in (UTF_8, "utf-8-sig") and (b"\n" in head or b"\r" not in head[:-1])
        return None if is_streamed else self._file.text().encode(UTF_8)


def _value_or_text(line: str) -> Any:
    """Parse a line. One that is blank or a comment gives None, and one that is not JSON its text."""
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(line)
    with suppress(ValueError, RecursionError):
        return _DECODER.decode(relaxed(line).strip() or "null")
    return line

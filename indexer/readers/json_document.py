"""JSON files that are parsed whole."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from indexer.readers.limits import TOO_DEEP
from indexer.readers.source_file import UnreadableError

NO_MEMORIES = 'JSON without memories; a record needs "text" or "content"'

# Each pattern matches strings too, so that nothing inside one is mistaken for syntax.
_STRING = r'("(?:[^"\\]++|\\.)*+"?)'
_TOKEN = re.compile(_STRING + r"|[{}]", re.DOTALL)
_COMMENT = re.compile(_STRING + r"|(?://|#|```)[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*+(?:[\]}]|\Z))", re.DOTALL)
_SPACE = re.compile(r"\s*")


class JsonObject(dict[str, Any]):
    """A JSON object that knows the line on which it starts."""

    line = 1


def line_of(value: object) -> int:
    return value.line if isinstance(value, JsonObject) else 1


def relaxed(text: str) -> str:
    """Return the text without the comments, trailing commas and code fences that people leave in JSON, line for line.

    json5, pyjson5, rapidjson and hjson refuse fences and several values in a row. json-repair takes a cut-off
    string for a whole one. None says on which line a record is.
    """
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
    return text


def parse_document(text: str) -> Any:
    """The value in the text. Several in a row, as jq prints them, make a list."""
    try:
        return _parse(text)
    except UnreadableError:
        return _parse(relaxed(text))


def _parse(text: str) -> Any:
    lines = _object_lines(text)

    def locate(pairs: dict[str, Any]) -> JsonObject:
        located = JsonObject(pairs)
        located.line = next(lines, 1)
        return located

    decoder = json.JSONDecoder(object_hook=locate, strict=False)
    found, end = [], 0
    try:
        while (start := _skip_space(text, end)) < len(text):
            value, end = decoder.raw_decode(text, start)
            found.append(value)
    except json.JSONDecodeError as error:
        raise UnreadableError(f"not valid JSON at line {error.lineno} ({error.msg})") from None
    except RecursionError:
        raise UnreadableError(TOO_DEEP) from None
    except ValueError:
        raise UnreadableError("not valid JSON (a number is too long)") from None
    return found[0] if len(found) == 1 else found


def _skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _object_lines(text: str) -> Iterator[int]:
    """The first line of each object, in the order in which they close, which is the decoder's order."""
    open_lines = []
    line, position = 1, 0
    for token in _TOKEN.finditer(text):
        if text[token.start()] == "{":
            line += text.count("\n", position, token.start())
            position = token.start()
            open_lines.append(line)
        elif text[token.start()] == "}" and open_lines:
            yield open_lines.pop()

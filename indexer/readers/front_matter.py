"""Front matter: YAML when it is valid, and otherwise one key at a time, as many tools write it.

PyYAML does all the parsing. Its own loader, like ruamel.yaml and python-frontmatter, would refuse a whole header
for one `title: a: b`, and would read `007` as 7.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

import yaml

from indexer.readers.source_file import MAX_DEPTH, MAX_FRONT_MATTER_LINES, MAX_YAML_SIZE

INVALID = "the front matter is not valid YAML, or is over a limit; it was read one key at a time"
UNCLOSED = "the front matter has no closing ---; it was read as far as its keys go"

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_KEY = re.compile(r"""["']?(\w[\w.-]*(?: [\w.-]+){0,2})["']?[ \t]*[:：](?!//)[ \t]*(.*)""", re.DOTALL)
_CONTINUATION = re.compile(r"[ \t]+\S|- |[\]}]")
_HASH_IN_TITLE = re.compile(r"""(title|name|description):[ \t]+([^\s"'\[{|>].* #\S.*)""", re.IGNORECASE)
# Only numbers that print back the same are numbers, so that an id such as 007 or 1.10 is kept as written.
_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,99}|-?(?:0|[1-9][0-9]*)\.(?:0|[0-9]*[1-9])(?:e[-+][0-9]+)?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


class FrontMatter(NamedTuple):
    fields: dict[str, Any]
    end: int = 0
    """The index of the first line after it."""
    problem: str | None = None


def parse_front_matter(lines: list[str]) -> FrontMatter:
    """Return the front matter. Whatever is not a field is left to the body, so no line is lost."""
    start = next((index for index, line in enumerate(lines) if line.strip()), 0) + 1
    fence = lines[start - 1].strip()
    if fence not in ("---", "+++"):
        return FrontMatter({})
    window = lines[start : start + MAX_FRONT_MATTER_LINES]
    header = list(takewhile(lambda line: line.rstrip() not in (fence, "..."), window))
    if len(header) < len(window):
        end = start + len(header) + 1
        if (fields := _as_toml(header) if fence == "+++" else _as_yaml(header)) is not None:
            return FrontMatter(fields, end)
        filled = [line for line in header if line.strip()]
        if _field_lines(header) == header or _field_lines(filled, comments=False) == filled:
            return FrontMatter(_key_by_key(filled), end, INVALID)
    header = _field_lines(header)
    return FrontMatter(_key_by_key(header), start + len(header), UNCLOSED) if header else FrontMatter({})


def _field_lines(lines: list[str], *, comments: bool = True) -> list[str]:
    """Return the leading lines that are keys or continue one."""
    if not lines or not _KEY.match(lines[0]):
        return []
    count = 0
    for index, line in enumerate(lines):
        if _KEY.match(line) or _CONTINUATION.match(line):
            count = index + 1
        elif not (comments and line.startswith("#")):
            break
    return lines[:count]


def _as_toml(lines: list[str]) -> dict[str, Any] | None:
    import tomllib

    with suppress(ValueError, RecursionError):
        return tomllib.loads("\n".join(lines))
    return None


def _as_yaml(lines: list[str]) -> dict[str, Any] | None:
    text = "\n".join(lines) + "\n"
    if not text.strip():
        return {}
    with suppress(yaml.YAMLError, ValueError):
        if isinstance(fields := _Builder(text).document(), dict):
            # YAML would take the rest of "Fix #12" for a comment.
            return fields | {match[1]: match[2] for line in lines if (match := _HASH_IN_TITLE.match(line))}
    return None


def _key_by_key(lines: list[str]) -> dict[str, Any]:
    blocks: list[list[str]] = []
    for line in lines:
        if _KEY.match(line):
            blocks.append([line])
        elif not line.startswith("#"):
            blocks[-1].append(line)
    fields: dict[str, Any] = {}
    for block in blocks:
        if match := _KEY.match("\n".join(block).replace("\n\t", "\n  ")):
            key, value = match[1], match[2].rstrip()
            parsed = None if _holds_alias(value) else _as_yaml(f"{key}: {value}".split("\n"))
            fields |= parsed or {key: _as_written(value.strip())}
    return fields


def _holds_alias(value: str) -> bool:
    """Apart from its header, a value that starts with a YAML sign means the sign itself."""
    return value.startswith(("&", "*", "!"))


def _as_written(value: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    return value


class _Builder:
    """Builds JSON values from YAML's events, within the limits. It knows no tags, so it can run no code."""

    def __init__(self, text: str) -> None:
        self._events: Iterator[Any] = yaml.parse(text, Loader=_LOADER)
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0

    def document(self) -> Any:
        documents = [self._value(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)]
        return documents[0] if len(documents) == 1 else None

    def _value(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH or self._size > MAX_YAML_SIZE:
            raise ValueError("over a limit")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ValueError("unknown alias")
            value, size = self._anchors[event.anchor]
            self._size += size
            return value
        before = self._size
        self._size += 1 + len(getattr(event, "value", ""))
        value = _scalar(event) if isinstance(event, yaml.ScalarEvent) else self._collection(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - before)
        return value

    def _collection(self, start: Any, depth: int) -> Any:
        inside = takewhile(lambda event: not isinstance(event, yaml.CollectionEndEvent), self._events)
        items = [self._value(event, depth + 1) for event in inside]
        if isinstance(start, yaml.SequenceStartEvent):
            return items
        keys = [key if isinstance(key, str) else json.dumps(key) for key in items[::2]]
        return dict(zip(keys, items[1::2], strict=True))


def _scalar(event: Any) -> Any:
    text: str = event.value
    if event.style or event.tag:
        return text
    return json.loads(text) if _NUMBER.fullmatch(text) else _WORDS.get(text.lower(), text)

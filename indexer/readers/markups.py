"""The syntax of a note: its front matter, and reStructuredText, Org and AsciiDoc, which become Markdown line for line.

Front matter is read as YAML when it is valid, and otherwise one key at a time, as many tools write it. PyYAML does all
the parsing. Its own loader, like ruamel.yaml and python-frontmatter, would refuse a whole header for one `title: a: b`,
and would read `007` as 7.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

import yaml

from indexer.readers.memory_fields import from_json
from indexer.readers.source_file import MAX_DEPTH, MAX_FRONT_MATTER_LINES, MAX_YAML_SIZE
from indexer.text import lazy_regex

INVALID = "the front matter is not valid YAML, or is over a limit; it was read one key at a time"
_UNCLOSED = "the front matter has no closing ---; it was read as far as its keys go"

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_KEY = lazy_regex(r"""["']?(\w[\w.-]*(?: [\w.-]+){0,2})["']?[ \t]*[:：](?!//)[ \t]*(.*)""", re.DOTALL)
_CONTINUATION = lazy_regex(r"[ \t]+\S|- |[\]}]")
_HASH_IN_TITLE = lazy_regex(r"""(title|name|description):[ \t]+([^\s"'\[{|>].* #\S.*)""", re.IGNORECASE)
# Only numbers that print back the same are numbers, so that an id such as 007 or 1.10 is kept as written.
_NUMBER = lazy_regex(r"0|-?[1-9][0-9]{0,99}|-?(?:0|[1-9][0-9]*)\.(?:0|[0-9]*[1-9])(?:e[-+][0-9]+)?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}

_FENCE = "```"

_RST_ADORNMENT = lazy_regex(r"([=\-~^\"'`#*+:._])\1{2,}\s*")
_ORG_HEADING = lazy_regex(r"(\*+) +(.*?)(?:\s:([\w@:]+):)?\s*")
_ORG_KEYWORD = lazy_regex(r"#\+(\w+):(.*)")
_ORG_BLOCK = lazy_regex(r"\s*#\+(begin|end)_(\w+) *(\w*).*", re.IGNORECASE)
_ORG_DRAWER = lazy_regex(r"\s*(?::(?:PROPERTIES|LOGBOOK|END):|:ID: .*|CLOCK: \[.*)\s*")
_ORG_LINK = lazy_regex(r"\[\[([^\[\]]+)\](?:\[([^\[\]]+)\])?\]")
_ORG_FIELDS = {"title": "title", "date": "date", "filetags": "tags", "description": "description"}
_ADOC_HEADING = lazy_regex(r"(={1,6}) +(\S.*)")
_ADOC_ATTRIBUTE = lazy_regex(r":!?([\w-]+)!?:(?: +(.*))?")
_ADOC_MARKUP = lazy_regex(r"\[\[[^\]]*\]\]|\[(?:source|#|cols|%)[^\]]*\]|\|===|={4,}|\*{4,}|_{4,}")
_ADOC_FIELDS = {"revdate": "date", "keywords": "tags", "tags": "tags", "description": "description"}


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
    return FrontMatter(_key_by_key(header), start + len(header), _UNCLOSED) if header else FrontMatter({})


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
            # Apart from its header, a value that starts with a YAML sign means the sign itself.
            parsed = None if value.startswith(("&", "*", "!")) else _as_yaml(f"{key}: {value}".split("\n"))
            fields |= parsed or {key: from_json(value.strip(), default=value.strip())}
    return fields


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


def as_markdown(suffix: str, lines: list[str], fields: dict[str, Any]) -> list[str]:
    """Return as many lines as are given. What the document says about itself is added to `fields`."""
    convert = {".rst": _rst, ".org": _org, ".adoc": _asciidoc, ".asciidoc": _asciidoc}.get(suffix.lower())
    return list(convert(lines, fields)) if convert else lines


def _rst(lines: list[str], fields: dict[str, Any]) -> Iterator[str]:
    """Convert reStructuredText, in which a heading's level is the order in which its underline first appears."""
    styles: dict[tuple[str, bool], int] = {}
    for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        has_overline = above.strip() == below.strip()
        if _RST_ADORNMENT.fullmatch(line):
            yield ""
        elif line.strip() and _RST_ADORNMENT.fullmatch(below) and (has_overline or not line[0].isspace()):
            yield _heading(styles.setdefault((below[0], has_overline), len(styles) + 1), line)
        else:
            yield _not_a_heading(line)


def _org(lines: list[str], fields: dict[str, Any]) -> Iterator[str]:
    in_code = False
    for line in lines:
        if (block := _ORG_BLOCK.fullmatch(line)) and block[2].lower() in ("src", "example"):
            in_code = block[1].lower() == "begin"
            yield _FENCE + block[3]
        elif in_code:
            yield line
        elif keyword := _ORG_KEYWORD.fullmatch(line):
            if name := _ORG_FIELDS.get(keyword[1].lower()):
                value = keyword[2].strip()
                day = value.strip("<>[]").partition(" ")[0] if value[:1] in "<[" else value
                fields.setdefault(name, {"tags": value.replace(":", " ").split(), "date": day}.get(name, value))
            yield ""
        elif block or _ORG_DRAWER.fullmatch(line):
            yield ""
        else:
            text = _ORG_LINK.sub(lambda link: f"[{link[2]}]({link[1]})" if link[2] else link[1], line)
            if heading := _ORG_HEADING.fullmatch(" ".join(text.split()) if text[:1] == "*" else ""):
                tags = [f"#{tag}" for tag in (heading[3] or "").split(":") if tag]
                # Level 1 is the document's title.
                yield _heading(len(heading[1]) + 1, " ".join((heading[2], *tags)))
            else:
                yield _not_a_heading(text)


def _asciidoc(lines: list[str], fields: dict[str, Any]) -> Iterator[str]:
    closer = ""
    for line in map(str.rstrip, lines):
        if closer:
            closer = "" if line == closer else closer
            yield line if closer else _FENCE
        elif len(line) >= len(_FENCE) + 1 and set(line) in ({"-"}, {"."}):
            closer = line
            yield _FENCE
        elif heading := _ADOC_HEADING.fullmatch(line):
            yield _heading(len(heading[1]), heading[2])
        elif attribute := _ADOC_ATTRIBUTE.fullmatch(line):
            if name := _ADOC_FIELDS.get(attribute[1]):
                fields.setdefault(name, attribute[2])
            yield line if attribute[1] == "status" else ""
        else:
            yield "" if _ADOC_MARKUP.fullmatch(line) else line


def _heading(level: int, text: str) -> str:
    return f"{'#' * min(level, 6)} {text.strip()}"


def _not_a_heading(line: str) -> str:
    """Return a comment that starts with `#` indented, as Markdown would take it for a heading."""
    return f"    {line}" if line.lstrip().startswith("# ") and not line.startswith("    ") else line

"""reStructuredText, Org and AsciiDoc, with their headings and code written as in Markdown, line for line."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

FENCE = "```"

_RST_ADORNMENT = re.compile(r"([=\-~^\"'`#*+:._])\1{2,}\s*")
_ORG_HEADING = re.compile(r"(\*+) +(.*?)(?:\s:([\w@:]+):)?\s*")
_ORG_KEYWORD = re.compile(r"#\+(\w+):(.*)")
_ORG_BLOCK = re.compile(r"\s*#\+(begin|end)_(\w+) *(\w*).*", re.IGNORECASE)
_ORG_DRAWER = re.compile(r"\s*(?::(?:PROPERTIES|LOGBOOK|END):|:ID: .*|CLOCK: \[.*)\s*")
_ORG_LINK = re.compile(r"\[\[([^\[\]]+)\](?:\[([^\[\]]+)\])?\]")
_ORG_FIELDS = {"title": "title", "date": "date", "filetags": "tags", "description": "description"}
_ADOC_HEADING = re.compile(r"(={1,6}) +(\S.*)")
_ADOC_ATTRIBUTE = re.compile(r":!?([\w-]+)!?:(?: +(.*))?")
_ADOC_MARKUP = re.compile(r"\[\[[^\]]*\]\]|\[(?:source|#|cols|%)[^\]]*\]|\|===|={4,}|\*{4,}|_{4,}")
_ADOC_FIELDS = {"revdate": "date", "keywords": "tags", "tags": "tags", "description": "description"}


def as_markdown(suffix: str, lines: list[str], fields: dict[str, Any]) -> list[str]:
    """Return as many lines as are given. What the document says about itself is added to `fields`."""
    convert = _CONVERTERS.get(suffix.lower())
    return list(convert(lines, fields)) if convert else lines


def _rst(lines: list[str], fields: dict[str, Any]) -> Iterator[str]:
    """A heading's level is the order in which its style of underline first appears."""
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
            yield FENCE + block[3]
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
            yield line if closer else FENCE
        elif len(line) >= len(FENCE) + 1 and set(line) in ({"-"}, {"."}):
            closer = line
            yield FENCE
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


_CONVERTERS: dict[str, Callable[[list[str], dict[str, Any]], Iterator[str]]] = {
    ".rst": _rst,
    ".org": _org,
    ".adoc": _asciidoc,
    ".asciidoc": _asciidoc,
}

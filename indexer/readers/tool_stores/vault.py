"""A note of no particular tool, with what Obsidian, Logseq and their kin write into one.

It may be an architecture decision record. One that has been superseded is hidden, and leads to its successor.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from indexer.memory import SUPERSEDED_BY, Link, Memory
from indexer.readers import file_types
from indexer.readers.memory_fields import Fields, as_list, as_text
from indexer.readers.note import Note, read_note
from indexer.readers.source_file import SourceFile, side_text
from indexer.text import lazy_regex
from indexer.text.analysis import alternatives
from indexer.text.chunking import property_lines
from indexer.text.headings import is_telling, number_in, page_name, wikilink
from indexer.text.structure import blocks

_PROPERTY = lazy_regex(r"[ \t]*(?:- )?([\w][\w -]{0,40}):: +(\S.*)")
# Logseq's bookkeeping for a block.
_BOOKKEEPING = lazy_regex(
    r"[ \t]*(?:(?:id|collapsed|heading|background-color|(?:logseq\.|card-|query-)[\w.-]+):: .*"
    r"|:LOGBOOK:|:END:|CLOCK: \[.*)"
)
_INLINE_CODE = lazy_regex(r"`[^`\n]*`")
_TAG = lazy_regex(r"(?<![^\s,，。、])#(?:\[\[([^\[\]\n]+)\]\]|(\w[\w/-]*))")
_NO_TAG = lazy_regex(r"[\d/_-]+|(?=.*\d)[\da-f]{3,8}|(\w)\1\1(?:\1{3})?|\d+(?:st|nd|rd|th|s)", re.IGNORECASE)
_WIKILINK = lazy_regex(r"\[\[([^\[\]|#^\n\\]+)(?:[|#^\\][^\[\]\n]*)?\]\]")
_ATTACHMENT = lazy_regex(r"\.(?:png|jpe?g|gif|svg|webp|pdf|mp[34]|m4a|wav|mov|webm|canvas|base)$", re.IGNORECASE)
_DRAWING = lazy_regex(r"#{1,2} (?:Drawing|Embedded [Ff]iles)\s*")
_DRAWING_MARKS = lazy_regex(r"^==⚠.*|^%%$|^#{1,2} (?:Excalidraw Data|Text Elements)$| \^[\w-]{8}$")

HEAD_LINES = 30  # A record states its status near the top, unless it has a section for it.

_FOLDER = lazy_regex(r"adrs?|(?:architecture[-_ ])?decisions?(?:[-_ ](?:records|log))?", re.IGNORECASE)
_NAMED = lazy_regex(r"adr[-_ ]?\d", re.IGNORECASE)
_STATUS, _IS_RETIRED, _PARTLY = map(alternatives, ("status", "retired", "partly"))
_STATUS_LINE = lazy_regex(rf"[-*_|:> ]*{_STATUS}[*_ ]*[:|：][*_ ]*(.+)", re.IGNORECASE)
_STATUS_HEADING = lazy_regex(rf"#+ +(?:\d+\.? )?{_STATUS}:?\s*", re.IGNORECASE)
_SUCCESSOR_LINE = lazy_regex(r"[-*_|:> ]*(super[sc]eded[- _]by[*_ ]*[:|].*\d.*)", re.IGNORECASE)
# The last status counts, as in "~~Accepted~~ Superseded" or "Accepted, superseded by 12".
_RETIRED = lazy_regex(
    rf"(?:~~[^~]*~~|\W*accepted[\d\s()-]*(?:[,;.→>]|\bthen\b))?\W*{_IS_RETIRED}(?![^\W_])(.*)", re.IGNORECASE
)
_IN_PART = lazy_regex(rf"\b{_PARTLY}\b", re.IGNORECASE)
_FILE = lazy_regex(r"\[\[([^\[\]|#]+)|([^\s()\[\]<>`\"']+\.(?:md|rst|adoc|org))\b")
_DATE = lazy_regex(r"\d{4}-\d\d-\d\d")
_NUMBER = lazy_regex(r"(?:\bby\b\D{0,20}?|adr[-_ ]?)(\d{1,5})\b", re.IGNORECASE)


def read(note: Note) -> Iterator[Memory]:
    name = note.file.path.name
    if "excalidraw-plugin" in note.fields or name.lower().endswith(".excalidraw.md"):
        _keep_drawn_text(note)
    note.lines[:] = ["" if _BOOKKEEPING.fullmatch(line) else line for line in note.lines]
    note.file.has_properties = True
    page = _page_properties(note)
    if is_empty := not any(line.strip() for line in note.lines):
        note.fields = {"title": page_name(name)} | {key: value for key, value in note.fields.items() if value}
    for memory in read_note(note, title=page.text("title")):
        is_only_a_name = is_empty and memory.text == page_name(name) and not any(property_lines(memory))
        if not is_only_a_name or (is_telling(memory.text) and file_types.kind_of(name) == "markdown"):
            yield with_standing(_with_marks(memory, page), note)


def _with_marks(memory: Memory, page: Fields) -> Memory:
    """Return the memory with the tags, links and properties that are written in its text."""
    prose = _prose(memory.text)
    tags = [long or short.rstrip("/-") for long, short in _TAG.findall(prose) if not _NO_TAG.fullmatch(short)]
    for key, value in (match.groups() for line in prose.split("\n") if (match := _PROPERTY.fullmatch(line))):
        tags += _names(value) if key.lower() in ("tags", "tag") else ()
    page.take("tags", "tag")
    aliases = _names(page.take("alias", "aliases"))
    targets = (name.strip() for name in _WIKILINK.findall("\n".join((prose, *property_lines(memory)))))
    links = (Link(wikilink(name)) for name in targets if name and not _ATTACHMENT.search(name))
    return replace(
        memory,
        tags=tuple(dict.fromkeys((*memory.tags, *tags))),
        aliases=tuple(dict.fromkeys((*memory.aliases, *aliases))),
        links=tuple(dict.fromkeys((*memory.links, *links))),
        extra=page.rest | dict(memory.extra),
    )


def _page_properties(note: Note) -> Fields:
    """Return the `key:: value` lines that the note opens with, after its heading if it has one."""
    found: dict[str, Any] = {}
    for line in (line for line in note.lines if line.strip()):
        if match := _PROPERTY.fullmatch(line):
            found[match[1]] = match[2].strip()
        elif found or not line.startswith("# "):
            break
    return Fields(found)


def _prose(text: str) -> str:
    """Return the text without its code, in which `#` and `[[` mean other things."""
    if "#" not in text and "[[" not in text and "::" not in text:
        return ""
    kept = (text[block.start : block.end] for block in blocks(text) if block.kind not in ("code", "fence"))
    return _INLINE_CODE.sub("", "\n".join(kept))


def _names(value: object) -> list[str]:
    return [name for each in as_list(value) or () if (name := each.strip("#[] "))]


def _keep_drawn_text(note: Note) -> None:
    """Blank all of an Excalidraw file but its words."""
    end = next((at for at, line in enumerate(note.lines) if _DRAWING.fullmatch(line)), len(note.lines))
    note.blank(end, len(note.lines))
    note.lines[:] = [_DRAWING_MARKS.sub("", line) for line in note.lines]


def is_decision_record(path: str, title: str) -> bool:
    """Return whether a note is named as one, or is numbered in a folder of them."""
    folder, name = posixpath.split(path)
    in_folder = any(map(_FOLDER.fullmatch, folder.split("/")[-2:]))
    return bool(_NAMED.match(name) or _NAMED.match(title) or (in_folder and name[:1].isdigit()))


def with_standing(memory: Memory, note: Note) -> Memory:
    """Return the memory as superseded if the record, or the log beside it, says so."""
    if successor := _logged_successor(note.file):
        return _superseded(memory, successor)
    if not is_decision_record(note.file.path.as_posix(), memory.title):
        return memory
    for status in _statuses(note):
        if (retired := _RETIRED.match(status)) and not _IN_PART.search(status):
            return _superseded(memory, _successor(retired[1], note.file))
    return memory


def _superseded(memory: Memory, successor: str | None) -> Memory:
    links = [Link(successor, SUPERSEDED_BY)] if successor else []
    links += (each for each in memory.links if each.to != successor)
    return replace(memory, status="superseded", links=tuple(links))


def _statuses(note: Note) -> Iterator[str]:
    fields = Fields(note.fields)
    if successors := as_list(fields.get("superseded_by")):
        yield f"superseded by {successors[0]}"
    yield as_text(fields.get("status")) or ""
    for line in islice(filter(str.strip, note.lines), HEAD_LINES):
        if match := _STATUS_LINE.match(line) or _SUCCESSOR_LINE.match(line):
            yield match[1]
    in_section = False
    for line in note.lines:
        if line.startswith("#"):
            in_section = bool(_STATUS_HEADING.fullmatch(line))
        elif in_section:
            yield line


def _successor(words: str, file: SourceFile) -> str | None:
    """Return a link by name, which also holds if the new record is written later or is renamed."""
    folder = file.path.parent.name
    if named := _FILE.search(words):
        path = posixpath.normpath(posixpath.join(folder, posixpath.splitext(named[2])[0])) if named[2] else named[1]
        return wikilink(path)
    number = _NUMBER.search(_DATE.sub("", words.replace("-by", " by").replace("_by", " by")))
    return wikilink(f"{folder}/{number_in(number[1])}") if number else None


def _logged_successor(file: SourceFile) -> str | None:
    """Return the new record from the last row of the folder's log that names this one as the old."""
    lines = side_text(file.path.with_name(file_types.SUPERSEDED_LOG)).replace("\\", "/").split("\n")
    rows = [line.split("\t") if "\t" in line else line.split() for line in lines if not line.startswith("#")]
    here = file.path.as_posix()
    news = [row[2].strip() for row in rows if len(row) >= 3 and here.endswith(f"/{posixpath.normpath(row[1].strip())}")]
    return wikilink(posixpath.splitext(news[-1])[0]) if news and news[-1] else None

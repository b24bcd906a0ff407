"""A note of no particular tool, with what Obsidian, Logseq and their kin write into one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from indexer.memory import Link, Memory
from indexer.readers import known_paths
from indexer.readers.formats.decision_records import with_standing
from indexer.readers.note import Note, read_note
from indexer.readers.values import Fields, as_list
from indexer.text.chunking import property_lines
from indexer.text.headings import is_telling, page_name, wikilink
from indexer.text.structure import blocks

_PROPERTY = re.compile(r"[ \t]*(?:- )?([\w][\w -]{0,40}):: +(\S.*)")
# Logseq's bookkeeping for a block.
_BOOKKEEPING = re.compile(
    r"[ \t]*(?:(?:id|collapsed|heading|background-color|(?:logseq\.|card-|query-)[\w.-]+):: .*"
    r"|:LOGBOOK:|:END:|CLOCK: \[.*)"
)
_INLINE_CODE = re.compile(r"`[^`\n]*`")
_TAG = re.compile(r"(?<![^\s,，。、])#(?:\[\[([^\[\]\n]+)\]\]|(\w[\w/-]*))")
_NO_TAG = re.compile(r"[\d/_-]+|(?=.*\d)[\da-f]{3,8}|(\w)\1\1(?:\1{3})?|\d+(?:st|nd|rd|th|s)", re.IGNORECASE)
_WIKILINK = re.compile(r"\[\[([^\[\]|#^\n\\]+)(?:[|#^\\][^\[\]\n]*)?\]\]")
_ATTACHMENT = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|pdf|mp[34]|m4a|wav|mov|webm|canvas|base)$", re.IGNORECASE)
_DRAWING = re.compile(r"#{1,2} (?:Drawing|Embedded [Ff]iles)\s*")
_DRAWING_MARKS = re.compile(r"^==⚠.*|^%%$|^#{1,2} (?:Excalidraw Data|Text Elements)$| \^[\w-]{8}$")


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
        if not is_only_a_name or (is_telling(memory.text) and known_paths.kind_of(name) == "markdown"):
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

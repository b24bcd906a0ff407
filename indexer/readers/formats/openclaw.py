"""OpenClaw: daily logs, `MEMORY.md` and the two state files. Topic files are ordinary notes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from indexer.memory import Memory
from indexer.readers import layout
from indexer.readers.note import Note, read_note
from indexer.readers.outline import Section, entry, journal_id, section_entry, sections
from indexer.readers.source_file import SourceFile
from indexer.text.dates import find_time, parse_time

STATE_FILES = ("session-state.md", "recent_context.md")

_CLOCK = re.compile(r"(\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm]\b)?(?: [A-Z]{3,4}\b)?)[\s:—–-]*")
_LOG_HEADING = re.compile(r"## \d\d:\d\d UTC\s*")
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[([^\W\d][\w-]+|[ xX])\](?![(\[]):?\s*)?")
_FOOTER = re.compile(r"[*_]*Last (?:auto-)?updated?:", re.IGNORECASE)
# A line of a MEMORY.md that only points to the file beside it, as in Claude Code's index.
_POINTER = re.compile(r"\s*[-*] \[[^\]]*\]\((?:\./)?[^/():]+\.md\)")


def is_derived(file: SourceFile) -> bool:
    return file.parts_in(layout.OPENCLAW) == ("heartbeat-state.json",)


def recognises(note: Note) -> bool:
    is_topic = note.file.parts_in(layout.OPENCLAW)[:1] == ("topics",)
    return is_topic or (not note.fields and (note.file.path.name.lower() in layout.OPENCLAW_FILES or _is_log(note)))


def read(note: Note) -> Iterator[Memory]:
    name = note.file.path.name.lower()
    if note.file.parts_in(layout.OPENCLAW)[:1] == ("topics",):
        return read_note(note, tags=(note.file.path.stem,))
    if name in STATE_FILES:
        return _state(note)
    return _long_term(note) if name in layout.OPENCLAW_FILES else _daily_log(note)


def _is_log(note: Note) -> bool:
    in_store = len(note.file.parts_in(layout.OPENCLAW)) == 1
    is_dated = bool(layout.DAILY_LOG.fullmatch(note.file.path.name))
    return is_dated and (in_store or any(map(_LOG_HEADING.fullmatch, note.lines)))


def _daily_log(note: Note) -> Iterator[Memory]:
    """A memory for each bullet, and one for the prose of each section."""
    day = find_time(note.file.path.name[: len("YYYY-MM-DD")])
    for section in sections(note):
        time, title = _time_and_title(section, day)
        place = {"title": title, "created": time}
        facts = [fact for bullet in section.bullets for fact in _fact(note, bullet, place)]
        for bullet in section.bullets:
            note.blank(bullet.start, bullet.stop)
        yield from section_entry(note, section, id=journal_id(note, section), **place)
        yield from facts


def _time_and_title(section: Section, day: datetime | None) -> tuple[datetime | None, str]:
    """The time of day that the section's headings give, and the rest of them."""
    time, titles = None, []
    for heading in section.headings:
        if day and (clock := _CLOCK.match(heading)) and (parsed := parse_time(f"{day:%Y-%m-%d} {clock[1]}")):
            time, heading = parsed.time, heading[clock.end() :]
        if heading and not parse_time(heading):
            titles.append(heading)
    return time, " / ".join(titles)


def _fact(note: Note, bullet: range, place: dict[str, Any]) -> Iterator[Memory]:
    line = note.lines[bullet.start]
    marker = _BULLET.match(line)
    tag = ((marker and marker[1]) or "").lower()
    if marker and tag not in (" ", "x", "private"):  # A tick says something, and [PRIVATE] is a mask.
        note.lines[bullet.start] = line[marker.end() :]
    category = {" ": "todo", "x": "note", "private": "note"}.get(tag, tag)
    text = "\n".join(note.lines[bullet.start : bullet.stop])
    return entry(note, bullet, id=note.file.entry_id(text), category=category, **place)


def _long_term(note: Note) -> Iterator[Memory]:
    note.lines[:] = ["" if _POINTER.match(line) else line for line in note.lines]
    for section in sections(note, depth=3):
        yield from section_entry(note, section, id=note.file.entry_id(*section.headings[1:] or section.headings))


def _state(note: Note) -> Iterator[Memory]:
    """Each section, dated by the file's last update."""
    updated = None
    for index, line in enumerate(note.lines):
        if _FOOTER.match(line):
            updated, note.lines[index] = find_time(line), ""
    parts = sections(note, depth=2)
    for section in [part for part in parts if part.heading.lower() == "last updated"]:
        updated = find_time(" ".join(note.lines[section.start : section.end]))
        parts.remove(section)
    for section in parts:
        yield from section_entry(note, section, category="state", created=updated)

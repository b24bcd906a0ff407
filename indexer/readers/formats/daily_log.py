"""A daily log: a memory for each `##` entry, and for each bullet that is a fact in its own right."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from indexer.memory import Memory
from indexer.readers.note import Note
from indexer.readers.outline import Section, content_lines, entry, sections
from indexer.text.dates import find_time, parse_time

MIN_FACT_BYTES = 40

_CLOCK = re.compile(r"(\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm]\b)?(?: [A-Z]{3,4}\b)?)[\s:—–-]*")
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[([^\W\d][\w-]+|[ xX])\](?![(\[]):?\s*)?")
_TASK = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+\[[ xX]\]")
_OPEN_TASK = re.compile(r"(?:[-*+]|\d+[.)])\s+\[ \]")
_LABEL = re.compile(r"[*_]{0,2}([^-*_\s].{0,60}?)(?:[*_]{0,2}[:：][*_]{0,2}|\*\*)\s*")


def read_log(note: Note) -> Iterator[Memory]:
    day = find_time(note.file.path.name[: len("YYYY-MM-DD")])
    facts = [fact for section in sections(note) for fact in _take_facts(note, section, day)]
    entries: list[Memory] = []
    for section in sections(note, depth=2, also=_CLOCK.match):
        first = next(content_lines(note.lines[section.start : section.end]), "")
        name = note.file.entry_id("entry", section.heading, first)
        entries += entry(note, range(section.start, section.end), id=name, **_place(section, day))
    yield from sorted(facts + entries, key=lambda memory: memory.line)


def _take_facts(note: Note, section: Section, day: datetime | None) -> Iterator[Memory]:
    """Yield the bullets that have a category, or a whole statement and nothing but a time above them."""
    place = _place(section, day)
    inside = {index for bullet in section.bullets for index in bullet}
    prose = [index for index in range(section.start, section.end) if index not in inside]
    is_bare = not (place["title"] or any(content_lines([note.lines[index] for index in prose])))
    labels = {index: match[1] for index in prose if (match := _LABEL.fullmatch(note.lines[index]))}
    above = label = None
    for bullet in _with_checklists_joined(note, section.bullets):
        if not above or bullet.start > above.stop:
            label = next((at for at in range(bullet.start - 1, section.start - 1, -1) if note.lines[at].strip()), None)
        above = bullet
        marker = _BULLET.match(note.lines[bullet.start])
        tag = ((marker and marker[1]) or "").lower()
        if tag == "x" and any(map(_OPEN_TASK.match, note.lines[bullet.start : bullet.stop])):
            tag = " "
        size = len("".join(note.lines[bullet.start : bullet.stop]).encode())
        if tag not in ("", "x", "private") or (is_bare and size >= MIN_FACT_BYTES):
            title = " / ".join(filter(None, (place["title"], labels.get(label or 0))))
            if marker and tag not in (" ", "x", "private"):  # A tick says something, and [PRIVATE] is a mask.
                note.lines[bullet.start] = note.lines[bullet.start][marker.end() :]
            category = {" ": "todo", "x": "note", "private": "note"}.get(tag, tag)
            name = note.file.entry_id("\n".join(note.lines[bullet.start : bullet.stop]))
            yield from entry(note, bullet, id=name, category=category, title=title, created=place["created"])
            note.blank(bullet.start, bullet.stop)
    # A label or a subheading whose bullets have all gone is in their titles.
    rest = [note.lines[index] for index in range(section.start, section.end) if index not in labels]
    if section.bullets and not any(content_lines(rest)):
        note.blank(section.start + (not note.lines[section.start].startswith("###")), section.end)


def _with_checklists_joined(note: Note, bullets: list[range]) -> list[range]:
    joined: list[range] = []
    for bullet in bullets:
        follows = joined and joined[-1].stop == bullet.start
        if follows and all(_TASK.match(note.lines[each.start]) for each in (joined[-1], bullet)):
            bullet = range(joined.pop().start, bullet.stop)
        joined.append(bullet)
    return joined


def _place(section: Section, day: datetime | None) -> dict[str, Any]:
    """Return the time of day that the section's headings give, and the rest of them as its title."""
    time, titles = None, []
    for heading in section.headings:
        if day and (clock := _CLOCK.match(heading)) and (parsed := parse_time(f"{day:%Y-%m-%d} {clock[1]}")):
            time, heading = parsed.time, heading[clock.end() :]
        if heading and not parse_time(heading):
            titles.append(heading)
    return {"title": " / ".join(titles), "created": time}

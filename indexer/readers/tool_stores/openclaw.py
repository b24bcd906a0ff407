"""OpenClaw: daily logs, `MEMORY.md` and the two state files. Topic files are ordinary notes.

A daily log gives a memory for each `##` entry, each checklist, and each bullet that is a fact in its own right.
The bullets within these, and the prose of each section, are their parts. A part has an id, and becomes a memory of
its own once it is forgotten, archived, superseded or pinned under that id.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from indexer.memory import Memory
from indexer.readers import file_types
from indexer.readers.note import Note, Section, content_lines, entry, journal_id, read_note, section_entry, sections
from indexer.readers.source_file import SourceFile
from indexer.text import lazy_regex
from indexer.text.dates import find_time, parse_time

STATE_FILES = ("session-state.md", "recent_context.md")

_LOG_HEADING = lazy_regex(r"## \d\d:\d\d UTC\s*")
_FOOTER = lazy_regex(r"[*_]*Last (?:auto-)?updated?:", re.IGNORECASE)
# A line of a MEMORY.md that only points to the file beside it, as in Claude Code's index.
_POINTER = lazy_regex(r"\s*[-*] \[[^\]]*\]\((?:\./)?[^/():]+\.md\)")

MIN_FACT_BYTES = 40

_CLOCK = lazy_regex(r"(\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm]\b)?(?: [A-Z]{3,4}\b)?)[\s:—–-]*")
_BULLET = lazy_regex(r"\A\s*(?:[-*+]|\d+[.)])\s+(?:\[([^\W\d][\w-]+|[ xX])\](?![(\[]):?\s*)?")
_LABEL = lazy_regex(r"[*_]{0,2}([^-*_\s].{0,60}?)(?:[*_]{0,2}[:：][*_]{0,2}|\*\*)\s*")
_TICKS = (" ", "x")
_NO_CATEGORY = ("", "x", "private")  # [PRIVATE] is a mask.


def is_derived(file: SourceFile) -> bool:
    return file.parts_in(file_types.OPENCLAW) == ("heartbeat-state.json",)


def recognises(note: Note) -> bool:
    is_topic = note.file.parts_in(file_types.OPENCLAW)[:1] == ("topics",)
    is_named = note.file.path.name.lower() in file_types.OPENCLAW_FILES
    return is_topic or (not note.fields and (is_named or _is_log(note)))


def read(note: Note) -> Iterator[Memory]:
    name = note.file.path.name.lower()
    if note.file.parts_in(file_types.OPENCLAW)[:1] == ("topics",):
        return read_note(note, tags=(note.file.path.stem,))
    if name in STATE_FILES:
        return _state(note)
    if name in file_types.OPENCLAW_FILES:
        return _long_term(note)
    return iter(sorted(_DailyLog(note).read(), key=lambda memory: memory.line))


def _is_log(note: Note) -> bool:
    in_store = len(note.file.parts_in(file_types.OPENCLAW)) == 1
    is_dated = bool(file_types.DAILY_LOG.fullmatch(note.file.path.name))
    return is_dated and (in_store or any(map(_LOG_HEADING.fullmatch, note.lines)))


def _long_term(note: Note) -> Iterator[Memory]:
    note.lines[:] = ["" if _POINTER.match(line) else line for line in note.lines]
    for section in sections(note, depth=3):
        yield from section_entry(note, section, id=note.file.entry_id(*section.headings[1:] or section.headings))


def _state(note: Note) -> Iterator[Memory]:
    """Yield each section, dated by the file's last update."""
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


class _DailyLog:
    def __init__(self, note: Note) -> None:
        self._note = note
        self._day = find_time(note.file.path.name[: len("YYYY-MM-DD")])
        self._parts: dict[int, tuple[Memory, list[int]]] = {}
        """Each part that no memory has taken yet, with its lines, by the first of them."""
        self._starts: list[int] = []

    def read(self) -> Iterator[Memory]:
        note = self._note
        finest = sections(note)
        entries = [each for each in finest if _CLOCK.match(each.heading) or not _is_subheading(note, each)]
        self._find_parts(finest)
        for section in finest:
            yield from self._facts(section)
        for section, end in zip(entries, [*(each.start for each in entries[1:]), len(note.lines)], strict=True):
            first = next(content_lines(note.lines[section.start : end]), "")
            name = note.file.entry_id("entry", section.heading, first)
            yield from self._take(range(section.start, end), id=name, **self._place(section))

    def _find_parts(self, finest: list[Section]) -> None:
        note = replace(self._note, lines=list(self._note.lines))
        for section in finest:
            place = self._place(section)
            for bullet in section.bullets:
                tag = _tag(note, bullet)
                if tag not in (*_TICKS, "private"):
                    note.lines[bullet.start] = _BULLET.sub("", note.lines[bullet.start])
                name = note.file.entry_id("\n".join(note.lines[bullet.start : bullet.stop]))
                category = "note" if tag in _NO_CATEGORY else tag.replace(" ", "todo")
                for memory in entry(note, bullet, id=name, category=category, **place):
                    self._parts[bullet.start] = (memory, list(bullet))
                note.blank(bullet.start, bullet.stop)
            lines = range(section.start, section.end)
            for memory in entry(note, lines, id=journal_id(note, section), **place):
                prose = [index for index in lines if note.lines[index].strip()]
                self._parts[prose[0]] = (memory, prose)
        self._starts = sorted(self._parts)

    def _facts(self, section: Section) -> Iterator[Memory]:
        """Yield the open checklists, and the bullets with a category or with only a time above a whole statement."""
        note, place = self._note, self._place(section)
        inside = {index for bullet in section.bullets for index in bullet}
        prose = [index for index in range(section.start, section.end) if index not in inside]
        is_bare = not (place["title"] or any(content_lines([note.lines[index] for index in prose])))
        labels = {index: match[1] for index in prose if (match := _LABEL.fullmatch(note.lines[index]))}
        label, end = None, section.start
        for bullets in _with_checklists_joined(note, section.bullets):
            lines = range(bullets[0].start, bullets[-1].stop)
            above = [index for index in range(end, lines.start) if note.lines[index].strip()]
            label, end = labels.get(above[-1]) if above else label, lines.stop
            tags = {_tag(note, bullet) for bullet in bullets}
            text = "\n".join(note.lines[lines.start : lines.stop])
            if tags.issubset(_NO_CATEGORY) and not (is_bare and len(text.encode()) >= MIN_FACT_BYTES):
                continue
            title = " / ".join(filter(None, (place["title"], label)))
            if len(bullets) > 1:
                # Its id stays the same when a box is ticked or a task is added.
                name = note.file.entry_id("list", _BULLET.sub("", note.lines[lines.start]))
                category = "todo" if " " in tags else "note"
                yield from self._take(lines, id=name, title=title, category=category, created=place["created"])
            elif part := self._parts.pop(lines.start, None):
                yield replace(part[0], title=title)
            note.blank(lines.start, lines.stop)
        rest = [note.lines[index] for index in range(section.start, section.end) if index not in labels]
        if section.bullets and not any(content_lines(rest)):
            # A label or a subheading whose bullets have all gone is in their titles.
            note.blank(section.start + (not _is_subheading(note, section)), section.end)

    def _take(self, lines: range, **fields: Any) -> Iterator[Memory]:
        """Yield these lines as one memory, and before it each part that must be a memory of its own."""
        note, kept = self._note, []
        for start in self._starts[bisect_left(self._starts, lines.start) : bisect_left(self._starts, lines.stop)]:
            part, indexes = self._parts.pop(start, (None, []))
            if part and note.file.stands_apart(part):
                yield part
                for index in indexes:
                    note.lines[index] = ""
            elif part:
                kept.append(part)
        for memory in entry(note, lines, **fields):
            if [part.text for part in kept] == [memory.text]:
                yield kept[0]
            else:
                note.file.parts_of[memory.id, memory.line] = kept
                yield memory

    def _place(self, section: Section) -> dict[str, Any]:
        """Return the time of day that the section's headings give, and the rest of them as its title."""
        time: datetime | None = None
        day, titles = self._day, []
        for heading in section.headings:
            if day and (clock := _CLOCK.match(heading)) and (parsed := parse_time(f"{day:%Y-%m-%d} {clock[1]}")):
                time, heading = parsed.time, heading[clock.end() :]
            if heading and not parse_time(heading):
                titles.append(heading)
        return {"title": " / ".join(titles), "created": time}


def _is_subheading(note: Note, section: Section) -> bool:
    return bool(section.headings) and note.lines[section.start].lstrip().startswith("###")


def _tag(note: Note, bullet: range) -> str:
    marker = _BULLET.match(note.lines[bullet.start])
    return ((marker and marker[1]) or "").lower()


def _with_checklists_joined(note: Note, bullets: list[range]) -> list[list[range]]:
    joined: list[list[range]] = []
    for bullet in bullets:
        follows = bool(joined) and joined[-1][-1].stop == bullet.start
        if follows and _tag(note, joined[-1][-1]) in _TICKS and _tag(note, bullet) in _TICKS:
            joined[-1].append(bullet)
        else:
            joined.append([bullet])
    return joined

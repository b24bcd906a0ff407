"""OpenClaw: daily logs, `MEMORY.md` and the two state files. Topic files are ordinary notes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from indexer.memory import Memory
from indexer.readers import known_paths
from indexer.readers.formats.daily_log import read_log
from indexer.readers.note import Note, read_note, section_entry, sections
from indexer.readers.source_file import SourceFile
from indexer.text.dates import find_time

STATE_FILES = ("session-state.md", "recent_context.md")

_LOG_HEADING = re.compile(r"## \d\d:\d\d UTC\s*")
_FOOTER = re.compile(r"[*_]*Last (?:auto-)?updated?:", re.IGNORECASE)
# A line of a MEMORY.md that only points to the file beside it, as in Claude Code's index.
_POINTER = re.compile(r"\s*[-*] \[[^\]]*\]\((?:\./)?[^/():]+\.md\)")


def is_derived(file: SourceFile) -> bool:
    return file.parts_in(known_paths.OPENCLAW) == ("heartbeat-state.json",)


def recognises(note: Note) -> bool:
    is_topic = note.file.parts_in(known_paths.OPENCLAW)[:1] == ("topics",)
    return is_topic or (
        not note.fields and (note.file.path.name.lower() in known_paths.OPENCLAW_FILES or _is_log(note))
    )


def read(note: Note) -> Iterator[Memory]:
    name = note.file.path.name.lower()
    if note.file.parts_in(known_paths.OPENCLAW)[:1] == ("topics",):
        return read_note(note, tags=(note.file.path.stem,))
    if name in STATE_FILES:
        return _state(note)
    return _long_term(note) if name in known_paths.OPENCLAW_FILES else read_log(note)


def _is_log(note: Note) -> bool:
    in_store = len(note.file.parts_in(known_paths.OPENCLAW)) == 1
    is_dated = bool(known_paths.DAILY_LOG.fullmatch(note.file.path.name))
    return is_dated and (in_store or any(map(_LOG_HEADING.fullmatch, note.lines)))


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

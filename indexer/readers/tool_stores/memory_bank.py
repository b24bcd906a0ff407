"""memory-bank: a note, plan or spec is one memory; the core files and sessions hold many."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from indexer.memory import SUPERSEDED_BY, Link, Memory, Status
from indexer.readers import file_types
from indexer.readers.memory_fields import Fields, as_list, read_time
from indexer.readers.note import Note, Section, content_lines, entry, journal_id, read_note, section_entry, sections
from indexer.readers.source_file import SourceFile
from indexer.text import lazy_regex
from indexer.text.dates import find_time

NUMBERED_CATEGORIES = {"ADR": "decision", "I": "idea", "L": "lesson"}
GENERATED_TRACEABILITY = ("", "traceability matrix", "coverage", "matrix", "orphans")

_NUMBERED = lazy_regex(r"(ADR|I|L)-\d+\b")
_STATE = lazy_regex(r"\[(HIGH|MED|LOW), (NEW|TRIAGED|PLANNED|DONE|DEFERRED|DECLINED)\b")
_BRACKET_DATE = lazy_regex(r"\d{4}-\d\d-\d\d(?=\])")
_PLACEHOLDER = lazy_regex(r"### Auto-capture \d{4}-\d\d-\d\d")
_BOILERPLATE = lazy_regex(r"\s*$|- (?:.*/mb (?:done|start|recall)\b|Commit SHA: )")
_AGREEMENT = lazy_regex(r"\s*[-*] ((AGR|Q)-\d+)(?: \(([^)]*)\))?:")
_TURN = lazy_regex(r"\s*- (\d\d):(\d\d) — User: \"(.*?)(?:\" · tools: (.*)|\"?$)")
_TURN_FILES = lazy_regex(r" · files: (?!\(none\))(.*?)(?: \+\d+ more)? · ")

GENERATED = (("session", "_recent.md"), ("session", "archive", "stubs"), ("codebase", "god-nodes.md"))
HIDDEN_FOLDERS: dict[str, Status] = {"archive": "archived", "superseded": "superseded"}
# The category of the documents in each folder. In plans and specs, `type` is a kind of work, and so a tag.
CATEGORIES = {
    "plans": "plan",
    "specs": "spec",
    "reports": "report",
    "context": "context",
    "experiments": "experiment",
    "codebase": "codebase",
    "handoff": "handoff",
}

_MARKER = lazy_regex(r"<!-- (?:/?mb-|archived on ).*-->\s*|\*Auto-captured by MB .*\*\s*")
_GENERATED_LIST = lazy_regex(r"<!-- (/?)(mb-(?:active-plans?|recent-done|roadmap-auto)) -->\s*")
_SUPERSEDED = lazy_regex(r"(?<!`)\[SUPERSEDED: ?\d{4}-\d\d-\d\d(?: ?(?:->|→) ?([^\s#\]]+))?")


def _journal(note: Note, category: str) -> Iterator[Memory]:
    """Yield an entry for each `##`, and for each deeper heading with a date of its own."""
    in_placeholder = False
    for index, line in enumerate(note.lines):
        in_placeholder = bool(_PLACEHOLDER.match(line) or (in_placeholder and _BOILERPLATE.match(line)))
        if in_placeholder:
            note.lines[index] = ""
    for section in sections(note, depth=2, also=find_time):
        yield from section_entry(note, section, id=journal_id(note, section), category=category)


def _sections(note: Note, category: str | None = None, generated: tuple[str, ...] = ()) -> Iterator[Memory]:
    """Yield each `##` section, but for those with a heading of the `generated` ones."""
    for section in sections(note, depth=2):
        if section.heading.lower() not in generated:
            yield from section_entry(note, section, category=category)


def _numbered(note: Note, category: str) -> Iterator[Memory]:
    """Yield a lesson, idea or ADR for each `###`, under its number if it has one."""
    for section in sections(note, depth=3):
        fields: dict[str, Any] = {"category": category}
        if number := _NUMBERED.match(section.heading):
            fields = {"id": number[0], "category": NUMBERED_CATEGORIES[number[1]]}
        if state := _STATE.search(section.heading):
            fields["tags"] = (state[2].lower(),)
        if stated := _BRACKET_DATE.search(section.heading):
            fields["created"] = find_time(stated[0])
        # Many ideas are a heading and nothing more.
        yield from section_entry(note, section, keep=bool(number), **fields)


def _agreements(note: Note) -> Iterator[Memory]:
    for section in sections(note):
        for bullet in section.bullets:
            if match := _AGREEMENT.match(note.lines[bullet.start]):
                text = "\n".join(note.lines[bullet.start : bullet.stop])
                yield from entry(
                    note,
                    bullet,
                    id=match[1],
                    category="agreement" if match[2] == "AGR" else "question",
                    created=find_time(match[3] or ""),
                    status=_agreement_status(text, section),
                    tags=("deferred",) * (section.heading.lower() == "deferred"),
                    supersedes=tuple(re.findall(r"\[supersedes (AGR-\d+)\]", text)),
                    links=tuple(map(Link, re.findall(r"→ (ADR-\d+)", text))),
                )
                note.blank(bullet.start, bullet.stop)
        yield from section_entry(note, section, category="agreement", status=_agreement_status("", section))


def _agreement_status(text: str, section: Section) -> str:
    if "[superseded by " in text:
        return "superseded"
    is_closed = "[rejected]" in text or "~~ (resolved " in text or section.heading.lower() == "archive"
    return "archived" if is_closed else "active"


def _session(note: Note) -> Iterator[Memory]:
    """Yield each prompt of the live log, and the summary, as one thread."""
    fields = Fields(note.fields)
    thread = fields.text("session_id") or note.file.name
    started = read_time(fields.get("started"), note.file, 1)
    clock = find_time(note.file.path.name)
    shared: dict[str, Any] = {"thread": thread, "date_source": "field"}
    for section in sections(note, depth=2):
        for bullet in section.bullets:
            if turn := _TURN.match(note.lines[bullet.start]):
                files = _TURN_FILES.search(turn[4] or "")
                note.lines[bullet.start] = turn[3]
                time = _turn_time(started, clock, int(turn[1]), int(turn[2]))
                yield from entry(
                    note,
                    bullet,
                    id=note.file.entry_id(*turn.group(1, 2, 3)),
                    category="message",
                    author="user",
                    files=files and as_list(files[1]),
                    created=time,
                    **shared,
                )
                note.blank(bullet.start, bullet.stop)
    for section in sections(note)[1:]:
        lines = note.lines[section.start : section.end]
        if lines[0].startswith("###") and not any(content_lines(lines)):
            note.blank(section.start, section.end)
    for section in sections(note, depth=2):
        if section.heading.lower() != "auto-notes emitted":
            yield from section_entry(note, section, category="session", created=started, **shared)


def _turn_time(started: datetime | None, clock: datetime | None, hour: int, minute: int) -> datetime | None:
    """Return a turn's time: the start, which is in UTC, plus its distance from the local time in the file's name."""
    if not started:
        return None
    clock = clock or started
    return started + timedelta(hours=hour - clock.hour, minutes=minute - clock.minute) % timedelta(days=1)


ENTRY_FILES: dict[str, Callable[[Note], Iterator[Memory]]] = {
    "progress.md": partial(_journal, category="progress"),
    "progress-archive.md": partial(_journal, category="progress"),
    "coordination.md": partial(_journal, category="coordination"),
    "lessons.md": partial(_numbered, category="lesson"),
    "backlog.md": partial(_numbered, category="idea"),
    "agreements.md": _agreements,
    "status.md": partial(_sections, category="state"),
    "roadmap.md": partial(_sections, category="plan"),
    "plan.md": partial(_sections, category="plan"),
    "checklist.md": partial(_sections, category="todo"),
    "research.md": partial(_sections, category="research"),
    "traceability.md": partial(_sections, generated=GENERATED_TRACEABILITY),
}


def is_derived(file: SourceFile) -> bool:
    """Return whether it is an index, a code graph, the digest of sessions, or a backup in a dot-folder."""
    parts = file.parts_in(file_types.MEMORY_BANK)
    is_data = file_types.kind_of(file.path.name) in ("json", "jsonl")
    return (
        (is_data and (parts == ("index.json",) or parts[:1] == ("codebase",)))
        or any(part.startswith(".") for part in parts)
        or any(parts[: len(generated)] == generated for generated in GENERATED)
    )


def recognises(note: Note) -> bool:
    return bool(note.file.parts_in(file_types.MEMORY_BANK))


def read(note: Note) -> Iterator[Memory]:
    parts = note.file.parts_in(file_types.MEMORY_BANK)
    _blank_generated(note)
    hidden = next((HIDDEN_FOLDERS[folder] for folder in parts[:-1] if folder in HIDDEN_FOLDERS), None)
    if parts == ("progress-archive.md",):
        hidden = "archived"
    for memory in _memories(note, parts):
        # In a long document the marker retires one passage, not the whole.
        if parts[0] not in CATEGORIES and (marker := _SUPERSEDED.search(memory.text)):
            bank = "/".join(note.file.name.split("/")[: -len(parts)])
            successor = [Link(posixpath.join(bank, marker[1]), SUPERSEDED_BY)] if marker[1] else []
            memory = replace(memory, status="superseded", links=(*memory.links, *successor))
        yield replace(memory, status=hidden) if hidden else memory


def _memories(note: Note, parts: tuple[str, ...]) -> Iterator[Memory]:
    if parts[0] in ENTRY_FILES:
        return ENTRY_FILES[parts[0]](note)
    if parts[0] == "session":
        return _session(note)
    if parts[0] in CATEGORIES:
        fields = Fields(note.fields)
        tags = [tag for key in ("tags", "type") for tag in as_list(fields.take(key)) or ()]
        fields.take("session_id")  # A handoff names its session without being part of a conversation.
        note.fields = fields.rest | {"tags": tags}
    return read_note(note, category=CATEGORIES.get(parts[0]))


def _blank_generated(note: Note) -> None:
    opened: dict[str, int] = {}
    for index, line in enumerate(note.lines):
        if fence := _GENERATED_LIST.fullmatch(line):
            if not fence[1]:
                opened[fence[2]] = index
            elif fence[2] in opened:
                note.blank(opened.pop(fence[2]), index)
        if _MARKER.fullmatch(line):
            note.lines[index] = ""

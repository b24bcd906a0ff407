"""A Markdown file as sections and bullets, for formats that keep many memories in one file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from indexer.memory import Memory
from indexer.readers.mapping import to_memory
from indexer.readers.note import Note, passage
from indexer.text.dates import find_time

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Lines that templates leave behind: headings, rules, comments, "(none)" and "[What are we working on?]".
_SAYS_NOTHING = re.compile(
    r"#+(?:\s.*)?|<!--.*-->|(?:[-*] )?(?:\(?(?:none|n/a|tbd)(?: yet)?\)?\.?|\[[^\]]*\]|[\W_]*)", re.IGNORECASE
)
_KEY_BLOCK = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{1,40}-----")


@dataclass
class OutlineSection:
    """The lines from a heading up to the next heading that starts a section."""

    headings: tuple[str, ...]
    """Its own heading, after those above it. Empty before the first heading."""
    start: int
    end: int
    bullets: list[range] = field(default_factory=list)
    """The lines of each top-level list item."""

    @property
    def heading(self) -> str:
        return self.headings[-1] if self.headings else ""

    @property
    def time(self) -> datetime | None:
        """The date in the nearest heading that has one."""
        return next(filter(None, map(find_time, reversed(self.headings))), None)


def sections(note: Note, depth: int = 6, also: Callable[[str], object] = lambda heading: False) -> list[OutlineSection]:
    """Split at the headings down to level `depth`, and at deeper ones that `also` accepts."""
    found = [OutlineSection((), 0, len(note.lines))]
    trail: dict[int, str] = {}
    tokens = _parser().parse("\n".join(_with_keys_joined(note.lines)))
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            level, heading = int(token.tag[1]), tokens[index + 1].content
            trail = {above: text for above, text in trail.items() if above < level} | {level: heading}
            if level <= depth or also(heading):
                found[-1].end = token.map[0]
                found.append(OutlineSection(tuple(trail.values()), token.map[0], len(note.lines)))
        elif token.type == "list_item_open" and token.level == 1 and token.map:
            found[-1].bullets.append(range(*token.map))
    return found


def content_lines(lines: list[str]) -> Iterator[str]:
    """The lines that say something."""
    return (line for line in map(str.strip, lines) if not _SAYS_NOTHING.fullmatch(line))


def entry(note: Note, lines: range, *, keep: bool = False, **fields: Any) -> Iterator[Memory]:
    """These lines as one memory with these fields of `Memory`. Nothing if they say nothing, unless `keep`."""
    if keep or any(content_lines(note.lines[lines.start : lines.stop])):
        text, line = passage(note.lines, lines.start, lines.stop)
        fields["date_source"] = fields.get("created") and (fields.get("date_source") or "heading")
        if memory := to_memory({"text": text}, note.file, line, verbatim=True, **fields):
            yield memory


def section_entry(note: Note, section: OutlineSection, **fields: Any) -> Iterator[Memory]:
    """A section as one memory, which keeps its id for as long as it keeps its heading."""
    fields = {
        "id": note.file.entry_id(section.heading),
        "title": section.heading,
        "created": section.time,
    } | fields
    return entry(note, range(section.start, section.end), **fields)


def journal_id(note: Note, section: OutlineSection) -> str:
    """Journals repeat their headings, so the first line of the entry is part of its id."""
    first = next(content_lines(note.lines[section.start : section.end]), "")
    return note.file.entry_id(section.heading, first)


def _with_keys_joined(lines: list[str]) -> list[str]:
    """The lines as the parser should see them: a PEM block stays in one memory, for the redactor."""
    joined = list(lines)
    begin = None
    for index, line in enumerate(lines):
        for marker in _KEY_BLOCK.findall(line):
            if marker == "END" and begin is not None:
                joined[begin + 1 : index + 1] = ["    key"] * (index - begin)
            begin = index if marker == "BEGIN" else None
    return joined


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    # In notes, a line of dashes under a line of text is a rule, and a tag does not swallow the next heading.
    return MarkdownIt("commonmark", {"html": False}).disable(["inline", "lheading", "reference"])

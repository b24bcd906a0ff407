"""A text file: its reading as one memory, and its outline for formats that keep many in one file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from indexer.memory import Memory
from indexer.readers.markups import as_markdown, parse_front_matter
from indexer.readers.memory_fields import Fields, is_own, read_time, to_memory
from indexer.readers.source_file import SourceFile, tidy
from indexer.redaction.private import hide_private, is_left_open
from indexer.text import lazy_regex
from indexer.text.dates import find_time
from indexer.text.headings import under

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

OPENING_LINES = 4  # A note states its date within its first few lines of text.

_H1 = lazy_regex(r" {0,3}#[ \t]+(\S.*)")
_UNDERLINE = lazy_regex(r"={3,}\s*")
_COMMENT = lazy_regex(r"<!--.*-->\s*")
_DATE_LINE = lazy_regex(r"[-*_ ]{0,4}(?:date|created)[*_]{0,2}:[*_]{0,2}(.+)", re.IGNORECASE)

# Lines that templates leave behind: headings, rules, comments, "(none)" and "[What are we working on?]".
_SAYS_NOTHING = lazy_regex(
    r"#+(?:\s.*)?|<!--.*-->|(?:[-*] )?(?:\(?(?:none|n/a|tbd)(?: yet)?\)?\.?|\[[^\]]*\]|[\W_]*)", re.IGNORECASE
)
_KEY_BLOCK = lazy_regex(r"-----(BEGIN|END) [A-Z0-9 ]{1,40}-----")


@dataclass
class Note:
    file: SourceFile
    fields: dict[str, Any]
    lines: list[str]
    """Every line of the file, with the front matter blank. Readers blank noise too, so numbers stay true."""
    header: list[str]
    problem: str | None = None
    """What is wrong with the front matter, for the formats in which it should be YAML."""

    @classmethod
    def of(cls, file: SourceFile, text: str) -> Note:
        lines = without_private(text, file).split("\n")
        fields, end, problem = parse_front_matter(lines)
        body = lines[end:] if is_own(fields) else as_markdown(file.path.suffix, list(map(tidy, lines[end:])), fields)
        return cls(file, fields, [*[""] * end, *body], lines[:end], problem)

    def blank(self, start: int, end: int) -> None:
        self.lines[start:end] = [""] * (end - start)

    def lead_with(self, description: str) -> None:
        """Make the front matter's description the first line of the text, where searches find it."""
        at = (index for index, line in enumerate(self.header) if line.lower().startswith("description"))
        self.lines[next(at, 0)] = " ".join(description.split())

    def opening(self) -> list[tuple[int, str]]:
        """Return the first few lines of the body that say anything, with their numbers."""
        body = enumerate(self.lines[len(self.header) :], len(self.header) + 1)
        filled = ((number, line) for number, line in body if line.strip() and not _COMMENT.fullmatch(line))
        return list(islice(filled, OPENING_LINES))

    def heading(self) -> str:
        """Return the top-level heading that the body opens with, if any."""
        first, second, *_ = [line for _, line in self.opening()] + ["", ""]
        if match := _H1.match(first):
            return match[1].rstrip().removesuffix(" #")
        return first.strip() if _UNDERLINE.fullmatch(second) else ""

    def stated_time(self) -> datetime | None:
        """Return the time in a `Date:` line near the top, or in a heading that is a date."""
        for number, line in self.opening():
            if (match := _DATE_LINE.match(line)) and (time := read_time(match[1], self.file, number)):
                return time
        heading = self.heading()
        return read_time(heading, self.file, 1) if re.search(r"(?:19|20)\d\d", heading) else None

    def memory(self, record: Mapping[str, Any], **defaults: Any) -> Iterator[Memory]:
        """Yield the whole note as one memory, with the fields in `record`. Nothing if it is empty."""
        text, line = passage(self.lines, 0, len(self.lines))
        if not is_own(record):
            time = self.stated_time()
            title = self.heading() or Fields(record).text("description")
            inferred = {"title": title, "created": time, "date_source": time and "heading"}
            defaults = {"id": self.file.name} | inferred | {key: value for key, value in defaults.items() if value}
        record = {**record, "text": text} if text else record
        if memory := to_memory(record, self.file, line, verbatim=bool(text), **defaults):
            yield memory


def without_private(text: str, file: SourceFile) -> str:
    """Hide the private spans of a whole file. That comes before any splitting, as a span may cross its parts."""
    hidden = hide_private(text)
    if hidden != text and is_left_open(text):
        line = hidden.count("\n", 0, len(hidden.rstrip())) + 1
        file.warn(line, "a `<private>` tag is never closed, so the rest of the file is left out")
    return hidden


def passage(lines: list[str], start: int, end: int) -> tuple[str, int]:
    """Return the text of `lines[start:end]` without blank lines around it, and the number of its first line."""
    first = next((index for index in range(start, end) if lines[index].strip()), start)
    return "\n".join(lines[first:end]).rstrip(), first + 1


def read_note(note: Note, **defaults: Any) -> Iterator[Memory]:
    """Read a note of no particular tool."""
    if note.problem:
        note.file.warn(1, note.problem)
    return note.memory(note.fields, **defaults)


@dataclass
class Section:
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


def sections(note: Note, depth: int = 6, also: Callable[[str], object] = lambda heading: False) -> list[Section]:
    """Split at the headings down to level `depth`, and at deeper ones that `also` accepts."""
    found = [Section((), 0, len(note.lines))]
    trail: dict[int, str] = {}
    tokens = _parser().parse("\n".join(_with_keys_joined(note.lines)))
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            level, heading = int(token.tag[1]), tokens[index + 1].content
            trail = under(trail, level, heading)
            if level <= depth or also(heading):
                found[-1].end = token.map[0]
                found.append(Section(tuple(trail.values()), token.map[0], len(note.lines)))
        elif token.type == "list_item_open" and token.level == 1 and token.map:
            found[-1].bullets.append(range(*token.map))
    return found


def content_lines(lines: list[str]) -> Iterator[str]:
    """Return the lines that say something."""
    return (line for line in map(str.strip, lines) if not _SAYS_NOTHING.fullmatch(line))


def entry(note: Note, lines: range, *, keep: bool = False, **fields: Any) -> Iterator[Memory]:
    """Yield these lines as one memory with these fields, unless they say nothing and `keep` is not set."""
    if keep or any(content_lines(note.lines[lines.start : lines.stop])):
        text, line = passage(note.lines, lines.start, lines.stop)
        fields["date_source"] = fields.get("created") and (fields.get("date_source") or "heading")
        if memory := to_memory({"text": text}, note.file, line, verbatim=True, **fields):
            yield memory


def section_entry(note: Note, section: Section, **fields: Any) -> Iterator[Memory]:
    """Return a section as one memory, which keeps its id for as long as it keeps its heading."""
    fields = {"id": note.file.entry_id(section.heading), "title": section.heading, "created": section.time} | fields
    return entry(note, range(section.start, section.end), **fields)


def journal_id(note: Note, section: Section) -> str:
    """Make an id from an entry's heading and first line, since journals repeat their headings."""
    first = next(content_lines(note.lines[section.start : section.end]), "")
    return note.file.entry_id(section.heading, first)


def _with_keys_joined(lines: list[str]) -> list[str]:
    """Return the lines as the parser should see them: a PEM block stays in one memory, for the redactor."""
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

"""A text file, and the reading of it as one memory."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from indexer.memory import Memory
from indexer.readers.decoding import tidy
from indexer.readers.front_matter import parse_front_matter
from indexer.readers.mapping import is_own, read_time, to_memory
from indexer.readers.markups import as_markdown
from indexer.readers.source_file import SourceFile
from indexer.readers.values import Fields
from indexer.redaction.private import hide_private

OPENING_LINES = 4  # A note states its date within its first few lines of text.

_END = "\nend"  # Gone after hiding only if a private span runs to the end of the file.
_H1 = re.compile(r" {0,3}#[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"={3,}\s*")
_COMMENT = re.compile(r"<!--.*-->\s*")
_DATE_LINE = re.compile(r"[-*_ ]{0,4}(?:date|created)[*_]{0,2}:[*_]{0,2}(.+)", re.IGNORECASE)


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
    def load(cls, file: SourceFile) -> Note:
        # Before any splitting, since an unclosed <private> runs to the end of the file.
        text = hide_private(file.text() + _END)
        if not text.endswith(_END):
            line = text.count("\n", 0, len(text.rstrip())) + 1
            file.warn(line, "a `<private>` tag is never closed, so the rest of the file is left out")
        lines = text.removesuffix(_END).split("\n")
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
        """The first few lines of the body that say anything, with their numbers."""
        body = enumerate(self.lines[len(self.header) :], len(self.header) + 1)
        filled = ((number, line) for number, line in body if line.strip() and not _COMMENT.fullmatch(line))
        return [found for _, found in zip(range(OPENING_LINES), filled, strict=False)]

    def heading(self) -> str:
        """The top-level heading that the body opens with, if any."""
        first, second, *_ = [line for _, line in self.opening()] + ["", ""]
        if match := _H1.match(first):
            return match[1].rstrip().removesuffix(" #")
        return first.strip() if _UNDERLINE.fullmatch(second) else ""

    def stated_time(self) -> datetime | None:
        """The time in a `Date:` line near the top, or in a heading that is a date."""
        for number, line in self.opening():
            if (match := _DATE_LINE.match(line)) and (time := read_time(match[1], self.file, number)):
                return time
        heading = self.heading()
        return read_time(heading, self.file, 1) if re.search(r"(?:19|20)\d\d", heading) else None

    def memory(self, record: Mapping[str, Any], **defaults: Any) -> Iterator[Memory]:
        """The whole note as one memory, with the fields in `record`. Nothing if it is empty."""
        text, line = passage(self.lines, 0, len(self.lines))
        if not is_own(record):
            time = self.stated_time()
            title = self.heading() or Fields(record).text("description")
            inferred = {"title": title, "created": time, "date_source": time and "heading"}
            defaults = {"id": self.file.name} | inferred | {key: value for key, value in defaults.items() if value}
        record = {**record, "text": text} if text else record
        if memory := to_memory(record, self.file, line, verbatim=bool(text), **defaults):
            yield memory


def passage(lines: list[str], start: int, end: int) -> tuple[str, int]:
    """The text of `lines[start:end]` without blank lines around it, and the number of its first line."""
    first = next((index for index in range(start, end) if lines[index].strip()), start)
    return "\n".join(lines[first:end]).rstrip(), first + 1


def read_note(note: Note, **defaults: Any) -> Iterator[Memory]:
    """A note of no particular tool."""
    if note.problem:
        note.file.warn(1, note.problem)
    return note.memory(note.fields, **defaults)

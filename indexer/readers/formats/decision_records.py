"""Architecture decision records: one that has been superseded is hidden, and leads to its successor."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from indexer.memory import SUPERSEDED_BY, Link, Memory
from indexer.readers import known_paths
from indexer.readers.note import Note
from indexer.readers.source_file import SourceFile, UnreadableError
from indexer.readers.values import Fields, as_list, as_text
from indexer.text.headings import number_in, wikilink
from indexer.text.languages import alternatives

HEAD_LINES = 30  # A record states its status near the top, unless it has a section for it.

_FOLDER = re.compile(r"adrs?|(?:architecture[-_ ])?decisions?(?:[-_ ](?:records|log))?", re.IGNORECASE)
_NAMED = re.compile(r"adr[-_ ]?\d", re.IGNORECASE)
_STATUS, _IS_RETIRED, _PARTLY = map(alternatives, ("status", "retired", "partly"))
_STATUS_LINE = re.compile(rf"[-*_|:> ]*{_STATUS}[*_ ]*[:|：][*_ ]*(.+)", re.IGNORECASE)
_STATUS_HEADING = re.compile(rf"#+ +(?:\d+\.? )?{_STATUS}:?\s*", re.IGNORECASE)
_SUCCESSOR_LINE = re.compile(r"[-*_|:> ]*(super[sc]eded[- _]by[*_ ]*[:|].*\d.*)", re.IGNORECASE)
# The last status counts, as in "~~Accepted~~ Superseded" or "Accepted, superseded by 12".
_RETIRED = re.compile(
    rf"(?:~~[^~]*~~|\W*accepted[\d\s()-]*(?:[,;.→>]|\bthen\b))?\W*{_IS_RETIRED}(?![^\W_])(.*)",
    re.IGNORECASE,
)
_IN_PART = re.compile(rf"\b{_PARTLY}\b", re.IGNORECASE)
_FILE = re.compile(r"\[\[([^\[\]|#]+)|([^\s()\[\]<>`\"']+\.(?:md|rst|adoc|org))\b")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"(?:\bby\b\D{0,20}?|adr[-_ ]?)(\d{1,5})\b", re.IGNORECASE)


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
    return replace(
        memory, status="superseded", links=(*links, *(each for each in memory.links if each.to != successor))
    )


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
    log, rows = file.path.with_name(known_paths.SUPERSEDED_LOG), []
    with suppress(OSError, UnreadableError):
        if log.is_file() and not log.is_symlink():
            lines = SourceFile(log, log.name).text().replace("\\", "/").split("\n")
            rows = [line.split("\t") if "\t" in line else line.split() for line in lines if not line.startswith("#")]
    here = file.path.as_posix()
    news = [row[2].strip() for row in rows if len(row) >= 3 and here.endswith(f"/{posixpath.normpath(row[1].strip())}")]
    return wikilink(posixpath.splitext(news[-1])[0]) if news and news[-1] else None

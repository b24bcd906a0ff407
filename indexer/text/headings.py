"""Says where in a memory a passage or a line is, and by which names notes link to it."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from indexer.memory import Memory
from indexer.text import lazy_regex
from indexer.text.structure import blocks, title_of

# A path is shown with its passage, so it is paid for out of a pack's budget.
_MAX_PART_BYTES = 120
_MAX_PATH_BYTES = 260
_MAX_READ_CHARS = 1000
_LINK = lazy_regex(r"\[([^\[\]]+)\]\([^()\s]+\)")
_WORD = lazy_regex(r"(?<![^\W_])[^\W\d_]{3,}(?![^\W_])|[\u3040-\ud7a3]{2}")
# Titles and file names that many documents share.
_GENERIC = lazy_regex(
    r"|(?:read ?me|index|overview|introduction|intro|notes?|summary|untitled|todo|tasks|design|requirements|spec"
    r"|plan|changelog|contributing|usage|skill|docs?|documentation|context|main)",
    re.IGNORECASE,
)
_PART = lazy_regex(r"(.*) \((?:page|slide|sheet) .+\)")

_NUMBERED = lazy_regex(r"(?:adr[-_ ]?)?0*(\d{1,5})(?![-_.]?\d)(?:[-_ .]|$)", re.IGNORECASE)
_ESCAPED = lazy_regex(r"%([2-7][0-9A-F])")


class Section(NamedTuple):
    text: str
    line: int
    """The line of the file on which `text` starts."""
    heading: str
    """The path to it, which ends with its own heading."""


def section_at(memory: Memory, line: int) -> Section:
    """Return the section around a line of the memory's file, with its subsections.

    A memory without headings is one section, and so is a record.
    """
    text = memory.text
    lines = text.split("\n")
    at = sum(len(each) + 1 for each in lines[: max(0, min(line - memory.line, len(lines) - 1)) + 1])
    start, end = 0, len(text)
    above: dict[int, str] = {}
    for block in blocks(text) if memory.verbatim else ():
        if block.kind == "heading" and block.start < at:
            start, above = block.start, under(above, block.level, title_of(text, block))
        elif block.kind == "heading" and block.level <= max(above, default=block.level):
            end = block.start
            break
    first = memory.line + text.count("\n", 0, start)
    return Section(text[start:end].rstrip(), first, path_to(memory, above.values()))


def is_telling(name: str) -> bool:
    """Return whether a name says what a note is about: it has a word, and is not one that many notes have."""
    return bool(_WORD.search(name)) and not _GENERIC.fullmatch(name.rstrip("0123456789 "))


def under(above: dict[int, str], level: int, title: str) -> dict[int, str]:
    """Return the headings in force, by level, once this one has been read."""
    return {each: name for each, name in above.items() if each < level} | {level: title}


def path_to(memory: Memory, above: Iterable[str], said: Iterable[str] = ()) -> str:
    """Return the author, the memory's names and what lies `above`, less what the passage itself has `said`."""
    said = list(said)
    parts: list[str] = []
    for part in filter(None, (*_names(memory), *above)):
        if not any(_repeats(each, part) for each in said) and not any(each.startswith(f"{part} ") for each in parts):
            parts = [*(each for each in parts if not _repeats(part, each)), part]
    limit = _MAX_PART_BYTES if len(parts) > 1 else _MAX_PATH_BYTES
    parts = [shortened(unlinked(part), limit) for part in parts]
    while len(" > ".join(parts).encode()) > _MAX_PATH_BYTES:
        del parts[1]  # The first says which document it is, and the last what the passage is about.
    path = " > ".join(parts)
    return f"{shortened(memory.author, _MAX_PART_BYTES)}: {path}".strip() if memory.author else path


def shortened(text: str, limit: int) -> str:
    """Return the text on one line of at most `limit` bytes, cut after a word if it has words."""
    text = " ".join(text[: 4 * limit].split())
    if len(text.encode()) <= limit:
        return text
    kept = text.encode()[: limit - len("…".encode())].decode(errors="ignore")
    words = kept.rpartition(" ")[0]
    return (words if 2 * len(words) > len(kept) else kept) + "…"


def unlinked(text: str) -> str:
    """Return the start of the text, with each link's words in place of the link."""
    return _LINK.sub(r"\1", text[:_MAX_READ_CHARS])


def _repeats(text: str, words: str) -> bool:
    before, found, after = text.partition(words)
    return bool(found) and not (before[-1:].isalnum() or after[:1].isalnum())


def _names(memory: Memory) -> list[str]:
    """Return the title, after the file's name where that tells more."""
    folder, name = posixpath.split(memory.path)
    is_entry = f"{name}:" in memory.id
    if is_entry and (part := _PART.fullmatch(memory.title)):  # One name, as only the first is never cut from a path.
        is_generic = folder and _GENERIC.fullmatch(part[1])
        return [f"{posixpath.basename(folder)}/{memory.title}" if is_generic else memory.title]
    # A memory with an id of its own lies in a file that is named after the id.
    if not (name and memory.verbatim and (is_entry or memory.id.endswith(name))) or memory.thread:
        return [memory.title]
    stem = posixpath.splitext(name)[0]
    if _GENERIC.fullmatch(stem) and folder and not is_entry:
        stem = f"{posixpath.basename(folder)}/{stem}"
    if is_entry:
        return [stem, *memory.title.split(" / ")]
    return [stem, memory.title] if _GENERIC.fullmatch(memory.title) else [memory.title]


def wikilink(name: str) -> str:
    """Return the one spelling of a link to this name. Of a path, the last folder is enough."""
    parts = unicodedata.normalize("NFC", name).casefold().removesuffix(".md").split("/")
    return f"[[{'/'.join(' '.join(part.split()) for part in parts[-2:] if part.strip(' .'))}]]"


def page_name(file_name: str) -> str:
    """Return the name that a file stands for. Logseq writes a slash as `___`, and other signs as in a URL."""
    stem = posixpath.splitext(file_name)[0].replace("___", "/")
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), stem)


def number_in(name: str) -> str | None:
    """Return the number that a name such as `0012-use-queues` or `ADR-12` begins with."""
    return match[1] if (match := _NUMBERED.match(name)) else None


def wikilinks_to(memory: Memory) -> list[str]:
    """Return each link that means this memory: by its file, its title, an alias, or its number in its folder."""
    folder, file_name = posixpath.split(memory.path)
    if not memory.verbatim or f"{file_name}:" in memory.id:
        return list(map(wikilink, memory.aliases))
    page = page_name(file_name)
    names = [page, f"{folder}/{page}", memory.title, *memory.aliases]
    if number := number_in(page):
        names.append(f"{folder}/{number}")
    return list(dict.fromkeys(map(wikilink, filter(None, names))))

"""The names by which notes link to each other, as in `[[Fruit trees]]`."""

from __future__ import annotations

import posixpath
import re
import unicodedata

from indexer.memory import Memory

_NUMBERED = re.compile(r"(?:adr[-_ ]?)?0*(\d{1,5})(?![-_.]?\d)(?:[-_ .]|$)", re.IGNORECASE)
_ESCAPED = re.compile(r"%([2-7][0-9A-F])")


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

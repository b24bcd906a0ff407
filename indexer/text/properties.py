"""A note's properties as lines of text, so that they are searched and shown like the rest of it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from indexer.memory import Memory

# What editors, plugins and site generators keep there for themselves.
_SETTING = re.compile(
    r"css.*|layout|template|permalink|slug|uu?id|icon|banner.*|cover.*|image|thumbnail|weight|(?:nav|sidebar)[-_].*"
    r"|order|position|toc.*|lang|lastmod|collapsed|.*-plugin|(?:excalidraw|obsidian|dg|ms)[-._].*|_.*",
    re.IGNORECASE,
)


def property_lines(memory: Memory) -> Iterator[str]:
    """Yield `key: value` for each field that Recall does not know, unless the note says it elsewhere."""
    for key, value in memory.extra.items():
        words = ", ".join(_words(value))
        if words and words != memory.title and not _SETTING.fullmatch(key) and f"{key}::" not in memory.text:
            yield f"{key}: {words}"


def _words(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (f"{key} {words}" for key, item in value.items() if (words := ", ".join(_words(item))))
    elif isinstance(value, list):
        yield from (words for item in value for words in _words(item))
    elif not isinstance(value, bool | None) and (text := " ".join(str(value).split())):
        yield text

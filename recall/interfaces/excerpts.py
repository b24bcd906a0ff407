"""Finds a query's words in a text, for the terminal and the page to show."""

import re
from collections.abc import Iterator

from indexer.text.analysis import matches

_LEAD_CHARS = 60


def best_stretch(words: str, terms: frozenset[str], size: int) -> str:
    """Return the `size` characters of a line that hold the most of the terms, cut between words."""
    spans, last = list(matches(words, terms)) if terms else [], max(0, len(words) - size)

    def held(start: int) -> int:
        return len({words[at:end].casefold() for at, end in spans if start <= at and end <= start + size})

    start = max([0, *(min(max(0, at - _LEAD_CHARS), last) for at, _ in spans)], key=held)
    shown = words[start : start + size]
    if start:
        shown = "…" + re.sub(r"^\S{0,20} ", "", shown)
    return re.sub(r" \S{0,20}$", "", shown) + "…" if start < last else shown


def pieces(text: str, terms: frozenset[str]) -> Iterator[tuple[str, bool]]:
    """Yield all of a text in pieces, each with whether it is one of the terms."""
    done = 0
    for start, end in matches(text, terms) if terms else ():
        yield from ((text[done:start], False), (text[start:end], True))
        done = end
    yield text[done:], False

"""Finds the plain records within a JSON document."""

from collections.abc import Iterator
from typing import Any

from indexer.readers.formats import beads
from indexer.readers.mapping import has_text
from indexer.readers.values import Fields

MAX_WRAPPING = 3  # Records are looked for as deep as {"conversations": [{"messages": [...]}]}.


def records_in(value: Any, depth: int = 0) -> Iterator[Any]:
    """The value itself if it is a record, else the members of each list or object of records within it."""
    if _is_record(value):
        yield value
    elif isinstance(value, list | dict) and depth <= MAX_WRAPPING:
        members = value if isinstance(value, list) else list(value.values())
        if isinstance(value, list) and any(map(_is_record, members)):
            yield from members  # Also those without text, so that they are reported.
        elif isinstance(value, list) or all(map(_is_record, members)):
            for member in members:
                yield from records_in(member, depth + 1)
        else:
            for member in members:
                if isinstance(member, list):
                    yield from records_in(member, depth + 1)


def _is_record(value: object) -> bool:
    """It has text, or is an envelope or an issue around some."""
    return has_text(value) or "stableId" in Fields(value) or beads.recognises_record(value)

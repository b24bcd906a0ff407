"""Turns what rules found into masks, and keeps rules from reading the masks that are there."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from indexer.redaction.private import PRIVATE, line_breaks
from indexer.redaction.rule import MASKED, compiled

TAG_LENGTH = 12
"""Hex digits that keep masked names apart: 48 bits, so a million names clash with a chance of 1 in 500."""


class Span(NamedTuple):
    start: int
    end: int
    rank: int
    """Of spans that overlap, the lowest rank names the mask."""
    kind: str


def mask(kind: str, tag: str = "") -> str:
    return f"[REDACTED:{kind}-{tag}]" if tag else f"[REDACTED:{kind}]"


def blank_masks(data: bytes, kinds: frozenset[str]) -> bytes:
    """Overwrite each mask, keeping every offset. Only known kinds count, so no secret can pose as one."""
    data = data.replace(PRIVATE.encode(), MASKED * len(PRIVATE))
    if b"[REDACTED:" not in data:
        return data
    pattern = rf"\[REDACTED:([a-z0-9-]+?)(?:-[0-9a-f]{{{TAG_LENGTH}}})?\]"
    blanked: bytes = compiled(pattern).sub(
        lambda match: MASKED * len(match[0]) if match[1].decode() in kinds else match[0], data
    )
    return blanked


def uncovered(spans: Iterable[Span], blanked: bytes) -> list[Span]:
    """Return the spans in order, merged where they overlap, less the parts that are masks already."""
    return [
        finding._replace(start=part.start(), end=part.end())
        for finding in _merged(spans)
        for part in re.compile(rb"[^\xff]+").finditer(blanked, finding.start, finding.end)
        if not part[0].isspace()
    ]


def _merged(spans: Iterable[Span]) -> Iterator[Span]:
    current = None
    for finding in sorted(spans):
        if current and finding.start < current.end:
            named = finding if finding.rank < current.rank else current
            current = named._replace(start=current.start, end=max(current.end, finding.end))
            continue
        if current:
            yield current
        current = finding
    if current:
        yield current


def apply(data: bytes, spans: Iterable[Span], tag: str) -> bytes:
    """Mask spans that are in order and apart."""
    pieces, done = [], 0
    for start, end, _, kind in spans:
        pieces += [
            data[done:start],
            (mask(kind, tag) + line_breaks(data[start:end].decode("latin-1"))).encode(),
        ]
        done = end
    return b"".join(pieces) + data[done:]

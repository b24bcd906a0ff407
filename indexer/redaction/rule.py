"""What a rule is, how it runs on RE2, and how what it finds becomes a mask.

Rules read UTF-8 bytes, which spares RE2's wrapper from converting every offset.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from indexer.memory import digest
from indexer.redaction.private import PRIVATE, line_breaks

Match = Any
"""RE2's match object, which has no public type."""
Span = tuple[int, int]
Locate = Callable[[Match], Iterable[Span]]

MASKED = b"\xff"
"""Stands in for each byte of a mask while rules run. UTF-8 never holds it."""

# Where a word starts. Escaped line breaks, URL escapes and colour codes end in a letter or digit too.
START = r"(?:^|[^A-Za-z0-9]|\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9A-Fa-f]{2}|\[[0-9;]*m)"

TAG_LENGTH = 12
"""Hex digits that keep masked names apart: 48 bits, so a million names clash with a chance of 1 in 500."""


def word_set(words: str) -> frozenset[str]:
    """Let a vocabulary be written as running text."""
    return frozenset(words.split())


def text_of(data: bytes | None) -> str:
    """Return matched bytes as text, without the masks in them."""
    return (data or b"").decode("utf-8", "ignore")


def captured(test: Callable[[str], bool] = bool) -> Locate:
    """Locate the group that took part in a match, if its text passes `test`."""

    def locate(match: Match) -> Iterator[Span]:
        if match.lastindex and test(text_of(match[match.lastindex])):
            yield match.span(match.lastindex)

    return locate


class Rule(NamedTuple):
    kind: str
    cue: str
    """A small pattern that occurs wherever the rule can match. Rules without their cue are never compiled."""
    pattern: str
    locate: Locate = captured()
    """The spans to mask, given a match of `pattern`."""

    def find(self, data: bytes) -> Iterator[Span]:
        position, search = 0, compiled(self.pattern).search
        while position < len(data) and (match := search(data, position)):
            position = match.end()
            for start, end in self.locate(match):
                position = max(position, end)
                yield start, end


@cache
def compiled(pattern: str, *, unicode: bool = False) -> Any:
    import re2

    return re2.compile(pattern.encode("utf-8"), _options(unicode))


def selector(rules: Sequence[Rule]) -> Callable[[bytes], list[Rule]]:
    """Make a function that finds, in one pass, the rules whose cues occur."""
    import re2

    cues = re2.Set.SearchSet(_options(unicode=False))
    numbers = {cue: cues.Add(cue.encode("utf-8")) for cue in dict.fromkeys(rule.cue for rule in rules)}
    # A set that runs out of memory reports no match. A cue that always matches tells the two apart.
    always = cues.Add(b"")
    cues.Compile()

    def select(data: bytes) -> list[Rule]:
        found = cues.Match(data)
        return [] if found == [always] else [rule for rule in rules if not found or numbers[rule.cue] in found]

    return select


def _options(unicode: bool) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.encoding = re2.Options.Encoding.UTF8 if unicode else re2.Options.Encoding.LATIN1
    return options


class Mask(NamedTuple):
    start: int
    end: int
    rank: int
    """Of spans that overlap, the lowest rank names the mask."""
    kind: str


def tag_for(name: str) -> str:
    return digest(name)[:TAG_LENGTH]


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


def uncovered(spans: Iterable[Mask], blanked: bytes) -> list[Mask]:
    """Return the spans in order, merged where they overlap, less the parts that are masks already."""
    return [
        finding._replace(start=part.start(), end=part.end())
        for finding in _merged(spans)
        for part in re.compile(rb"[^\xff]+").finditer(blanked, finding.start, finding.end)
        if not part[0].isspace()
    ]


def _merged(spans: Iterable[Mask]) -> list[Mask]:
    merged: list[Mask] = []
    for finding in sorted(spans):
        if merged and finding.start < merged[-1].end:
            last = merged.pop()
            named = finding if finding.rank < last.rank else last
            finding = named._replace(start=last.start, end=max(last.end, finding.end))
        merged.append(finding)
    return merged


def apply(data: bytes, spans: Iterable[Mask], tag: str) -> bytes:
    """Mask spans that are in order and apart."""
    pieces, done = [], 0
    for start, end, _, kind in spans:
        pieces += [data[done:start], (mask(kind, tag) + line_breaks(data[start:end].decode("latin-1"))).encode()]
        done = end
    return b"".join(pieces) + data[done:]

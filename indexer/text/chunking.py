"""Cuts a memory into passages that make sense alone. No text is dropped but encoded data.

Every line keeps its number.

A cut can fall between any two units of the text, at a price that depends on what it parts. Each section is
cut where the prices and the passages' distances from the target size add up to the least.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from typing import NamedTuple

from indexer.memory import Memory, digest
from indexer.text import lazy_regex
from indexer.text.headings import path_to, shortened, under, unlinked
from indexer.text.structure import Unit, title_of, units

OMITTED = "…"

_DATA_URI = lazy_regex(r"(?<=data:)([\w.+-]+/[\w.+-]+)(?:;[\w=.-]+){0,3},[^\s)\"'>]{60,}")
_QUERY = lazy_regex(r"(?<=[\w/][?#])(?=[\w.-]{1,40}=)(?:[\w%&=+.,;:/~*!@$'-]|\([^\s()]*+\)){300,}", re.ASCII)
# Longer than any hash, id or path that a person would search for.
_ENCODED = lazy_regex(r"(?<![A-Za-z0-9+/_-])[A-Za-z0-9+/_-]{200,}={0,2}")
# Base64 as mail and PEM wrap it, with its short last line.
_WRAPPED = lazy_regex(r"^(?:[ \t]*+[A-Za-z0-9+/]{60,}\r?\n){3,}(?:[ \t]*+[A-Za-z0-9+/]+={0,2}\r?$)?", re.MULTILINE)
_CLASS_CHANGE = lazy_regex(r"[a-z][A-Z0-9]|[0-9][A-Za-z]|AAAA|0000")
_MIN_CHANGES = 0.1  # For each character. Base64 has about 0.35, and long identifiers or paths far fewer.

_DRAWN_LINE = lazy_regex(r"^(?:[ \t>]*+\|.*|.*[\u2500-\u257f].*|[ \t>]*+[-=_*+|: ]{8,}+)$", re.MULTILINE)
_RULER = lazy_regex(r"[ \t>]*\|[-|: \t]+")
_RUN = lazy_regex(r"([-=_*\u2500-\u257f])\1{3,}")
_PADDING = lazy_regex(r"(?<=\S)[ \t]{2,}")

# What editors, plugins and site generators keep there for themselves.
_SETTING = lazy_regex(
    r"css.*|layout|template|permalink|slug|uu?id|icon|banner.*|cover.*|image|thumbnail|weight|(?:nav|sidebar)[-_].*"
    r"|order|position|toc.*|lang|lastmod|collapsed|.*-plugin|(?:excalidraw|obsidian|dg|ms)[-._].*|_.*",
    re.IGNORECASE,
)

# UTF-8 bytes follow tokens across scripts better than characters do. Passages do not depend on the
# model, so that keywords need none.
TARGET_BYTES = 600
MAX_BYTES = 800
LIMIT_BYTES = 960
"""Never passed. The room above `MAX_BYTES` keeps a long sentence with its heading or its table's header."""
_MIN_SECTION_BYTES = 80
_MAX_LABEL_BYTES = 80
_MAX_HEADER_BYTES = 240
_MAX_FENCE_BYTES = 24
_MIN_STEP_BYTES = 16  # Cuts closer together than this are not all tried, which bounds the work.

# The price of a cut. A passage that is 200 bytes off the target costs 1, and one of 100 bytes about 6.
_BETWEEN_BLOCKS = 0
_BETWEEN_ITEMS = 1
_IN_ITEM = 3
_IN_PARAGRAPH = 3
_IN_CODE = 6
_AFTER_INTRODUCTION = 9
_IN_SENTENCE = ((lazy_regex(r"\n\s*|(?<=[.;|] )|(?<=[；。])"), 10), (lazy_regex(r"(?<=[,:] )|(?<=[，、：])"), 12))
_BETWEEN_WORDS = 14
_AFTER_HEADING = 100
_SPREAD_BYTES = 200
_PER_EXCESS_BYTE = 0.15

_MAYBE_HEADING = lazy_regex(r"^ {0,3}(?:#{1,6}[ \t]|={3}|-{3})", re.MULTILINE)
_LABEL = lazy_regex(r"[:：][*_]{0,2}\Z|\A\*\*[^*]+\*\*\Z")
_LIST_MARKS = lazy_regex(r"\A[> ]*(?:[-*+•]|\d+[.)])\s+|\*\*")
_STATEMENT = lazy_regex(r"[^\w)\]}]{0,3}\w")
_GAP = lazy_regex(r"\n{3,}")
_WORDS = lazy_regex(r"\S.{0,38}\s+|\S{1,40}\s*")  # A few at a time, which bounds the work.


def _condensed(text: str) -> str:
    """Return the text without its encoded data, and without the padding of its tables and drawings."""
    text = _DATA_URI.sub(rf"\1{OMITTED}", text)
    text = _QUERY.sub(OMITTED, text)
    text = _WRAPPED.sub(lambda match: match[0] if match[0].islower() else _omitted(match), text)  # Or hashes.
    return _DRAWN_LINE.sub(_squeezed, _ENCODED.sub(_omitted, text))


def _omitted(match: re.Match[str]) -> str:
    sample = match[0][:1000]
    if len(_CLASS_CHANGE.findall(sample)) < _MIN_CHANGES * len(sample):
        return match[0]
    return OMITTED + "\n" * match[0].count("\n")


def _squeezed(match: re.Match[str]) -> str:
    line = match[0]
    if "-" in line and _RULER.fullmatch(line):
        return re.sub(r"(?<=\|)[-: \t]+", "-", line.rstrip())
    return _PADDING.sub(" ", _RUN.sub(r"\1\1\1", line))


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


class Chunk(NamedTuple):
    heading: str
    """Who said it, the memory's title, and the headings, label, list items and code above it."""
    text: str
    line: int
    """The line of its own first text, which a repeated table header or code fence is not."""

    @property
    def hash(self) -> str:
        return digest(self.heading, self.text)


@dataclass(slots=True)
class _Piece:
    """A unit or a part of a long one, with what a passage that begins or ends there needs."""

    unit: Unit
    price: float
    """Of a cut before it."""
    above: tuple[str, ...]
    opening: str = ""
    """The table header or code fence that is open before it."""
    closing: str = ""
    """The code fence that would have to be closed after it."""


@dataclass(slots=True)
class _Code:
    """The block of code that is being read."""

    introduction: str = ""
    margin: int = 0
    statement: str = ""
    """The last line at the margin, such as the head of a function."""

    def above(self, line: str, column: int) -> tuple[str, ...]:
        """Take in the next line, and return what a passage that begins with it lies under."""
        if column > self.margin:
            return self.introduction, self.statement
        if _STATEMENT.match(line):
            self.statement = shortened(line.rstrip("({[: "), _MAX_LABEL_BYTES)
        return (self.introduction,)


def chunk(memory: Memory, *, properties: bool = False) -> list[Chunk]:
    """Return the passages of a memory, and at least one. With `properties`, its `extra` fields give more."""
    listed = "\n".join(property_lines(memory)) if properties else ""
    added = _passages(replace(memory, text=listed)) if listed else []
    # A note without a body has its title for a text, which the heading says too.
    body = [] if added and memory.text == memory.title else _passages(memory)
    return body + [each._replace(line=1) for each in added]


def _passages(memory: Memory) -> list[Chunk]:
    text = _condensed(memory.text)
    if _size(text) <= MAX_BYTES and not (memory.verbatim and _MAYBE_HEADING.search(text)):
        whole = text.strip()
        line = memory.line + (text.count("\n", 0, text.index(whole)) if memory.verbatim else 0)
        said = [memory.title] if whole.partition("\n")[0].strip("# \r") == memory.title else []
        return [Chunk(path_to(memory, (), said), _GAP.sub("\n\n", whole), line)]
    chunks = []
    line, counted = memory.line, 0
    for section in _sections(text, list(_pieces(text))):
        for passage in _cut(text, section):
            first, last = passage[0], passage[-1]
            if memory.verbatim:
                line, counted = line + text.count("\n", counted, first.unit.start), first.unit.start
            headings = takewhile(lambda piece: piece.unit.kind == "heading", passage)
            path = path_to(memory, first.above, [title_of(text, piece.unit) for piece in headings])
            body = _GAP.sub("\n\n", text[_with_indent(text, first.unit.start) : last.unit.end])
            chunks.append(Chunk(path, first.opening + body + last.closing, line))
    return chunks or [Chunk(path_to(memory, ()), "", memory.line)]


def _pieces(text: str) -> Iterator[_Piece]:
    headings: dict[int, str] = {}
    parents: list[str] = []
    label = opening = closing = ""
    code = _Code()
    before: Unit | None = None
    for unit in units(text):
        words = text[unit.start : unit.end]
        prose = text[before.start : before.end] if before and before.kind in ("sentence", "item") else ""
        is_label = bool(_LABEL.search(prose))
        if unit.kind == "heading":
            headings = under(headings, unit.level, title_of(text, unit))
            label, parents = "", []
        elif not unit.continues:
            del parents[unit.level - (unit.kind == "item") :]
            if unit.kind == "sentence" and not unit.level:
                label = ""
            elif before and before.kind == "sentence" and not before.level and is_label:
                label = _as_label(prose)
        if not unit.continues:
            opening = closing = ""
        above = (*list(headings.values())[: -1 if unit.kind == "heading" else None], label, *parents)
        if unit.kind in ("fence", "code") and not unit.continues:
            code = _Code(_as_label(prose), _column(text, unit))
        elif unit.kind == "code":
            above += code.above(words, _column(text, unit))
        piece = _Piece(unit, _price(before, unit, after_label=is_label), above, opening, closing)
        if unit.kind == "item":
            parents.append(_as_label(words))
        elif unit.kind == "header":
            row, _, ruler = words.partition("\n")
            opening = f"{shortened(row, _MAX_HEADER_BYTES)}\n{shortened(ruler, _MAX_LABEL_BYTES)}\n"
        elif unit.kind == "fence" and not unit.continues:
            fence = _LIST_MARKS.sub("", words).lstrip("> ")
            marks = len(fence) - len(fence.lstrip(fence[0]))
            opening, closing = f"{shortened(fence, _MAX_FENCE_BYTES)}\n", f"\n{fence[: min(marks, _MAX_FENCE_BYTES)]}"
        if unit.kind == "fence":
            piece.closing = "" if unit.continues else closing
        if _size(words) <= min(MAX_BYTES, LIMIT_BYTES - _size(piece.opening + piece.closing) - _MAX_LABEL_BYTES):
            yield piece
        else:
            yield from _parts(text, piece)
        before = unit


def _price(before: Unit | None, unit: Unit, *, after_label: bool) -> float:
    if before is None:
        return 0
    if before.kind in ("heading", "header") or (unit.continues and "fence" in (before.kind, unit.kind)):
        return _AFTER_HEADING
    if unit.kind == "heading":
        return _BETWEEN_BLOCKS
    if unit.continues:
        return {"row": _BETWEEN_ITEMS, "code": _IN_CODE}.get(unit.kind, _IN_PARAGRAPH + bool(unit.level))
    is_sibling = unit.kind == "item" and unit.level <= before.level
    if before.kind in ("sentence", "item") and not is_sibling and (after_label or unit.kind in ("fence", "code")):
        return _AFTER_INTRODUCTION
    if unit.level:
        return _BETWEEN_ITEMS if unit.kind == "item" and unit.level == 1 else _IN_ITEM
    return _BETWEEN_BLOCKS


def _parts(text: str, piece: _Piece) -> Iterator[_Piece]:
    """Yield the words of a unit that is too long for a passage, so that it can be cut where it reads best."""
    start, end = piece.unit.start, piece.unit.end
    prices = {word.start(): _BETWEEN_WORDS for word in _WORDS.finditer(text, start, end)}
    for pattern, price in reversed(_IN_SENTENCE):
        breaks = (each.end() for each in pattern.finditer(text, start, end))
        prices |= {at: price for at in breaks if at < end and text[at].strip()}
    for at, following in pairwise([*sorted(prices.keys() | {start}), end]):
        kind = "sentence" if piece.unit.kind == "heading" else piece.unit.kind
        unit = Unit(at, at + len(text[at:following].rstrip()), kind, piece.unit.level, continues=at > start)
        yield replace(piece, unit=unit, price=prices[at] if at > start else piece.price)


def _sections(text: str, pieces: list[_Piece]) -> Iterator[list[_Piece]]:
    """Group the pieces by heading. A section too small to mean anything joins its nearer relative."""
    starts = [at for at, piece in enumerate(pieces) if at == 0 or piece.unit.kind == "heading"]
    start, small = 0, 0
    for at, following in pairwise([*starts, len(pieces)]):
        body = [piece.unit for piece in pieces[at:following] if piece.unit.kind != "heading"]
        size = _size(text[body[0].start : body[-1].end]) if body else 0
        has_children = following < len(pieces) and pieces[following].unit.level > pieces[at].unit.level
        if small >= _MIN_SECTION_BYTES and (size >= _MIN_SECTION_BYTES or has_children):
            yield pieces[start:at]
            start, small = at, 0
        small += size
    if pieces:
        yield pieces[start:]


def _cut(text: str, pieces: list[_Piece]) -> list[list[_Piece]]:
    """Return the cheapest way to cut a section."""
    if _size(text[pieces[0].unit.start : pieces[-1].unit.end]) <= MAX_BYTES:
        return [pieces]
    starts, ends = [], [0]  # In bytes: where each piece begins, and where the one before it ends.
    at = _with_indent(text, pieces[0].unit.start)
    for piece in pieces:
        begins = _with_indent(text, piece.unit.start)
        starts.append(ends[-1] + _size(text[at:begins]) - _size(piece.opening))
        ends.append(ends[-1] + _size(text[at : piece.unit.end]))
        at = piece.unit.end
    cuts = [(0, 0.0, 0)]  # The piece after each cut, the least cost up to there, and the cut before it.
    for index in range(1, len(pieces) + 1):
        price = pieces[index].price if index < len(pieces) else 0
        previous = cuts[-1][0]
        is_close = index < len(pieces) and ends[index + 1] - ends[previous] < _MIN_STEP_BYTES
        if is_close and price >= pieces[previous].price:
            continue
        end = ends[index] + len(pieces[index - 1].closing)
        options: list[tuple[float, int]] = []
        for earlier in range(len(cuts) - 1, -1, -1):
            size = end - starts[cuts[earlier][0]]
            if size > LIMIT_BYTES and options:
                break
            options.append((cuts[earlier][1] + _misfit(size) + price, earlier))
        cuts.append((index, *min(options)))
    passages, cut = [], cuts[-1]
    while cut[0]:
        passages.append(pieces[cuts[cut[2]][0] : cut[0]])
        cut = cuts[cut[2]]
    return passages[::-1]


def _misfit(size: int) -> float:
    return ((size - TARGET_BYTES) / _SPREAD_BYTES) ** 2 + max(0, size - MAX_BYTES) * _PER_EXCESS_BYTE


def _as_label(words: str) -> str:
    return shortened(unlinked(_LIST_MARKS.sub("", words)).rstrip(":： "), _MAX_LABEL_BYTES)


def _with_indent(text: str, start: int) -> int:
    """Return where a unit's line begins, if only an indent lies before it, so that it lines up with the next."""
    line = text[max(0, start - 32) : start]
    indent = len(line) - len(line.rstrip(" \t"))
    return start - indent if text[start - indent - 1 : start - indent] == "\n" else start


def _column(text: str, unit: Unit) -> int:
    return unit.start - _with_indent(text, unit.start)


def _size(text: str) -> int:
    return len(text.encode("utf-8", "surrogatepass"))

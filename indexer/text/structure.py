"""Finds the units of a Markdown text: headings, sentences, list items, table rows and lines of code.

Packs call this for every prompt, so it reads lines with a few patterns and imports no parser.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from indexer.text import lazy_regex

Kind = Literal["heading", "sentence", "item", "header", "row", "fence", "code"]

# A wrapped line is longer than this with the next word, so a shorter one was ended on purpose.
_WRAPPED_BYTES = 50
_MAX_UNDERLINED_CHARS = 120

_LINE = lazy_regex(r"^([ \t>]*)(.*\S)?", re.MULTILINE)
_HEADING = lazy_regex(r"(#{1,6})[ \t]+\S")
_MARKER = lazy_regex(r"(?:[-*+•]|\d{1,3}[.)])[ \t]+")
_FENCE = lazy_regex(r"(?:[-*+] +|\d{1,3}[.)] +)?(`{3,}(?!.*`)|~{3,}(?!.*~))")
_RULE = lazy_regex(r"(?:- *){3,}|(?:\* *){3,}|(?:_ *){3,}|={3,}")
_RULER = lazy_regex(r"(?=.*\|)(?=.*-)[-|: \t]+")
_STOP = lazy_regex(r"""[.!?…।؟۔]["'”’»)\]*_`]{0,4}\s+|[。！？]["'”’」』）)*_`]{0,4}(?![。！？])\s*|\n\s*""")
_LAST_WORD = lazy_regex(r"[\w.]*\Z")
_ABBREVIATION = lazy_regex(
    r"(?i:(?:[^\W\d_]\.)*[^\W\d_]|mrs?|ms|dr|prof|st|vs|cf|fig|no|nr|approx|incl|resp|bzw|ca|см|напр|стр|рис)"
)
# How a line begins that is an entry of its own: with a label, a time or a date.
_ENTRY = lazy_regex(
    r"[> ]*(?:\*\*[^*\n]{1,40}(?:\*\* ?[:：]|[:：]\*\*)|\w[\w -]{0,24}(?:::? |：)|\[?\d\d(?::|\d\d-)\d\d)"
)


class Unit(NamedTuple):
    """The span `text[start:end]`, without the space around it.

    An "item" is the first sentence of a list item, a "header" a table's first row with its ruler, and a
    "fence" the line that opens or closes a block of code.
    """

    start: int
    end: int
    kind: Kind
    level: int = 0
    """A heading's level. For anything else, the number of list items that it lies in, itself included."""
    continues: bool = False
    """Whether it belongs to the same paragraph, item, table or block of code as the unit before."""


def units(text: str) -> list[Unit]:
    """Return the units in order. Only blank lines and horizontal rules lie between them."""
    found: list[Unit] = []
    for block in blocks(text):
        if block.kind in ("sentence", "item"):
            start, kind = block.start, block.kind
            for end, following in _sentence_ends(text, block):
                found.append(Unit(start, end, kind, block.level, start > block.start))
                start, kind = following, "sentence"
        else:
            found.append(block)
    return found


def blocks(text: str) -> list[Unit]:
    """Return the units, but with each paragraph and list item in one piece."""
    scanner = _Scanner(text)
    for line in _LINE.finditer(text):
        scanner.read(line)
    return scanner.found


def title_of(text: str, heading: Unit) -> str:
    """Return what a heading says, without its marks."""
    line = text[heading.start : heading.end].partition("\n")[0]
    return " ".join(line.split()).lstrip("#").rstrip("#" if line.endswith((" #", "##")) else "").strip()


class _Scanner:
    def __init__(self, text: str) -> None:
        self.found: list[Unit] = []
        self._text = text
        self._indents: list[int] = []  # Of the list items that are open.
        self._fence = ""
        self._last: Unit | None = None  # The unit on the line above.

    def read(self, line: re.Match[str]) -> None:
        if not line[2]:
            self._last = None
            return
        start = line.start() + (len(line[1]) - len(line[1].lstrip()) if ">" in line[1] else len(line[1]))
        self._last = self._unit(line[2], len(line[1].expandtabs(4)), start, line.end())
        if self._last:
            if self.found and self.found[-1].start == self._last.start:
                self.found.pop()
            self.found.append(self._last)

    def _unit(self, line: str, indent: int, start: int, end: int) -> Unit | None:
        """Return the unit that begins on this line, or the one above if the line extends it."""
        last, indents = self._last, self._indents
        if self._fence:
            closes = line.startswith(self._fence) and not line.strip(self._fence[0])
            self._fence = "" if closes else self._fence
            return Unit(start, end, "fence" if closes else "code", len(indents), True)
        in_prose = last is not None and last.kind in ("sentence", "item")
        if last and last.kind in ("sentence", "row") and not last.continues and _RULER.fullmatch(line):
            return last._replace(end=end, kind="header")
        if _RULE.fullmatch(line):
            if last and line[0] in "=-" and self._may_be_underlined(last):
                return last._replace(end=end, kind="heading", level=1 if line[0] == "=" else 2)
            return None
        heading = _HEADING.match(line) if indent < 4 and self._text[start] != ">" else None
        fence, marker = _FENCE.match(line), _MARKER.match(line)
        in_table = last is not None and last.kind in ("header", "row")
        is_row = line[0] == "|" or (in_table and "|" in line and not marker)
        if last and in_prose and not (heading or fence or marker or is_row):
            return last._replace(end=end)
        while indents and (heading or indents[-1] >= indent):
            indents.pop()
        if heading:
            return Unit(start, end, "heading", len(heading[1]))
        if marker:
            indents.append(indent)
        if fence:
            self._fence = fence[1]
            return Unit(start, end, "fence", len(indents))
        if is_row:
            return Unit(start, end, "row", len(indents), in_table)
        if indent >= 4 and not indents:
            return Unit(start, end, "code", 0, bool(self.found) and self.found[-1].kind == "code")
        return Unit(start, end, "item" if marker else "sentence", len(indents))

    def _may_be_underlined(self, unit: Unit) -> bool:
        """Return whether dashes under it make a heading. In notes, those under a sentence or paragraph are a rule."""
        if unit.kind != "sentence" or unit.level or unit.end - unit.start > _MAX_UNDERLINED_CHARS:
            return False
        line = self._text[unit.start : unit.end]
        return "\n" not in line and line[0] != ">" and line[-1] not in ".。:："


def _sentence_ends(text: str, block: Unit) -> Iterator[tuple[int, int]]:
    """Yield where each sentence of a paragraph ends, and where the next begins."""
    marker = _MARKER.match(text, block.start, block.end)
    start = marker.end() if marker else block.start
    for stop in _STOP.finditer(text, start, block.end):
        if stop.end() < block.end and _is_end(text, stop):
            yield start + len(text[start : stop.end()].rstrip()), stop.end()
            start = stop.end()
    yield block.end, block.end


def _is_end(text: str, stop: re.Match[str]) -> bool:
    at, after = stop.span()
    if text[at] == "\n":
        _, newline, line = text[max(0, at - _WRAPPED_BYTES) : at].rpartition("\n")
        word = text[after : after + _WRAPPED_BYTES].split(maxsplit=1)[0]
        is_short = bool(newline or at < _WRAPPED_BYTES) and len(f"{line} {word}".encode()) < _WRAPPED_BYTES
        return bool(not text[after].islower() and (is_short or _ENTRY.match(text, after)))
    if text[at] != ".":
        return True
    word = match[0] if (match := _LAST_WORD.search(text[max(0, at - 12) : at])) else ""
    # People who type without capitals still end sentences, but "etc. and" goes on.
    return not _ABBREVIATION.fullmatch(word) and (not text[after].islower() or len(word.strip(".")) > 3)

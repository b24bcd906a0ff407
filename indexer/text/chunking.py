"""Splits a memory into passages along its Markdown structure. No text is dropped."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from indexer.memory import Memory, digest

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# UTF-8 bytes follow tokens across scripts better than characters do. This is about 400 tokens of prose.
# Chunks do not depend on the model, so that keywords need none; the embedder gives a chunk that
# overflows its model several vectors.
MAX_BYTES = 1600
_MAX_HEADING_CHARS = 300
_NEWLINE = re.compile(r"\r\n?|\n")
_MAYBE_HEADING = re.compile(r"^ {0,3}(?:#{1,6}[ \t]|=+[ \t]*$|-+[ \t]*$)", re.MULTILINE)
_BREAKS = ("\n", ". ", "。", " ")


class Chunk(NamedTuple):
    heading: str
    """Who said it, the memory's title and the headings above it."""
    text: str
    line: int

    @property
    def hash(self) -> str:
        return digest(self.heading, self.text)


class _Block(NamedTuple):
    start: int
    headings: tuple[str, ...] = ()
    is_heading: bool = False


def chunk(memory: Memory) -> list[Chunk]:
    """At least one chunk. In a file each section starts a new one; a record is only cut to size."""
    text = memory.text
    if _fits(text) and not (memory.verbatim and _MAYBE_HEADING.search(text)):
        spans = [(0, len(text), _Block(0).headings)]
    else:
        spans = list(_pack(text, _blocks(text), by_section=memory.verbatim))
    chunks = []
    line, counted = memory.line, 0
    for start, end, headings in spans:
        if body := text[start:end].strip():
            first = text.index(body[0], start)
            if memory.verbatim:
                line, counted = line + text.count("\n", counted, first), first
            chunks.append(Chunk(_heading(memory, headings, body), body, line))
    return chunks or [Chunk(_heading(memory, (), ""), "", memory.line)]


def _heading(memory: Memory, headings: tuple[str, ...], body: str) -> str:
    """The path to a chunk, less what its own first line already says."""
    opening = body.partition("\n")[0].strip("# \r")
    path = " > ".join(part for part in dict.fromkeys((memory.title, *headings)) if part and part != opening)
    return (f"{memory.author}: {path}".strip() if memory.author else path)[:_MAX_HEADING_CHARS]


def _fits(text: str) -> bool:
    return len(text) <= MAX_BYTES and len(text.encode()) <= MAX_BYTES


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    # Link definitions stay paragraphs: their rule is quadratic, and they are text like any other here.
    return MarkdownIt("commonmark").disable(["inline", "reference"])


def _blocks(text: str) -> list[_Block]:
    """Where the top-level blocks start, and under which headings."""
    starts = [0, *(newline.end() for newline in _NEWLINE.finditer(text))]
    blocks = [_Block(0)]
    above: dict[str, str] = {}
    for token, following in pairwise([*_parser().parse(text), None]):
        if token is None or token.level or not token.map:
            continue
        is_heading = token.type == "heading_open"
        if is_heading and following:
            above = {tag: name for tag, name in above.items() if tag < token.tag}
            above[token.tag] = " ".join(following.content.split())
        blocks.append(_Block(starts[token.map[0]], tuple(above.values()), is_heading))
    return blocks


def _pack(text: str, blocks: list[_Block], *, by_section: bool) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """Join neighbouring blocks while they fit. A heading stays with what follows it."""
    start, headings, has_body = 0, blocks[0].headings, False
    for block, following in pairwise([*blocks, _Block(len(text))]):
        if has_body and ((by_section and block.is_heading) or not _fits(text[start : following.start])):
            yield start, block.start, headings
            start, has_body = block.start, False
        if not has_body:
            headings = block.headings
        has_body = has_body or (not block.is_heading and bool(text[block.start : following.start].strip()))
        while (cut := _cut(text, start, following.start)) < following.start:
            yield start, cut, headings
            start = cut
    yield start, len(text), headings


def _cut(text: str, start: int, end: int) -> int:
    """The end of the longest piece that fits, moved back to a line, sentence or word if there is one."""
    piece = text[start : min(end, start + MAX_BYTES)].encode()[:MAX_BYTES].decode(errors="ignore")
    if start + len(piece) == end:
        return end
    breaks = (piece.rfind(mark, len(piece) // 2) + 1 for mark in _BREAKS)
    return start + next(filter(None, breaks), len(piece))

"""Hides what a writer put between `<private>` tags."""

import re
from collections.abc import Iterator

PRIVATE = "[PRIVATE]"

# A tag is recognised at its first `=`, so nothing in an attribute's value can spoil it. No part of a tag
# can be `[`, so a mask never completes one. Possessive repeats keep the search linear.
_TAG = r"(?i)<\s*+(?:(?P<close>/)\s*+private\s*+>|private(?:\s*+>|\s[\w\s:.-]*+(?:=|(?P<words>>))))"


def hide_private(text: str) -> str:
    """Replace each private span with `[PRIVATE]` and keep the number of lines."""
    return hide_and_count(text)[0]


def hide_and_count(text: str) -> tuple[str, int]:
    """Return what `hide_private` does, with the number of spans."""
    if "<" not in text:
        return text, 0
    pieces, done = [], 0
    for start, end in _spans(text):
        pieces.append(text[done:start] + PRIVATE + line_breaks(text[start:end]))
        done = end
    return "".join(pieces) + text[done:], len(pieces)


def line_breaks(text: str) -> str:
    """Return what must follow the mask of `text` for later lines to keep their numbers."""
    return "".join(re.findall(r"[\r\n]", text))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    tags = list(re.finditer(_TAG, text))
    last_close = max((tag.start() for tag in tags if tag["close"]), default=-1)
    opened: list[re.Match[str]] = []
    spans = []
    for tag in tags:
        if not tag["close"]:
            # With nothing to close it, `<private key>` is a placeholder and not a tag.
            if not tag["words"] or tag.start() < last_close:
                opened.append(tag)
        elif opened:
            spans.append((opened.pop().start(), tag.end()))
    spans += [(tag.start(), len(text)) for tag in opened if not _is_mention(text, tag)]
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            yield start, end
            done = end


def _is_mention(text: str, tag: re.Match[str]) -> bool:
    """An unclosed tag that is a code span all by itself is being talked about, not used."""
    return text[tag.start() - 1 : tag.start()] == "`" == text[tag.end() : tag.end() + 1]

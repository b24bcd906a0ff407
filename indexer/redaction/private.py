"""Hides what a writer put between `<private>` tags."""

import re
from collections.abc import Iterator

PRIVATE = "[PRIVATE]"

# A tag is recognised at its first `=`, so nothing in an attribute's value can spoil it. No part of a tag
# can be `[`, so a mask never completes one. Possessive repeats keep the search linear.
_TAG = r"(?i)<\s*+(?:(?P<close>/)\s*+private\s*+>|private(?:\s*+>|\s[\w\s:.-]*+(?:=|(?P<words>>))))"


def hide_private(text: str) -> str:
    """Replaces each private span with `[PRIVATE]` and keeps the number of lines."""
    return hide_and_count(text)[0]


def hide_and_count(text: str) -> tuple[str, int]:
    """The same, with the number of spans."""
    if "<" not in text:
        return text, 0
    pieces, done = [], 0
    for start, end in _spans(text):
        pieces.append(text[done:start] + PRIVATE + line_breaks(text[start:end]))
        done = end
    return "".join(pieces) + text[done:], len(pieces)


def line_breaks(text: str) -> str:
    """What must follow the mask of `text` for later lines to keep their numbers."""
    return "".join(re.findall(r"[\r\n]", text))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    tags = list(re.finditer(_TAG, text))
    last_close = max((tag.start() for tag in tags if tag["close"]), default=-1)
    depth = start = 0
    for tag in tags:
        if tag["close"]:
            if depth == 1:
                yield start, tag.end()
            depth = max(depth - 1, 0)
        # With nothing to close it, `<private key>` is a placeholder and not a tag.
        elif not tag["words"] or tag.start() < last_close:
            start = start if depth else tag.start()
            depth += 1
    if depth:
        yield start, len(text)

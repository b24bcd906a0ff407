"""Hides what a writer put between `<private>` tags."""

import re
from collections.abc import Iterator

PRIVATE = "[PRIVATE]"

# A tag is recognised at its first `=`, so nothing in an attribute's value can spoil it. No part of a tag
# can be `[`, so a mask never completes one. Possessive repeats keep the search linear.
_TAG = r"(?i)<\s*+(?:(?P<close>/)\s*+private\s*+>|private(?:\s*+>|\s[\w\s:.-]*+(?:=|(?P<words>>))))"
_LINE = r"[^\r\n]+"
# A backtick that touches a word on its outer side is taken for an apostrophe.
_CODE_SPAN = r"(?<![\w`])(`{1,2}+)(?P<code>[^`]++)\1(?![\w`])"


def hide_private(text: str) -> str:
    """Replace each private span with `[PRIVATE]` and keep the number of lines."""
    return hide_and_count(text)[0]


def is_left_open(text: str) -> bool:
    """Return whether a tag is never closed, and so hides the rest of the text."""
    return not hide_private(f"{text}\n.").endswith(".")


def hide_and_count(text: str) -> tuple[str, int]:
    """Return what `hide_private` does, with the number of spans."""
    if "<" not in text:
        return text, 0
    pieces, done, count = [], 0, 0
    for start, end in sorted(_tagged(text)):
        if start >= done:  # Otherwise it begins within the span before, and is part of that.
            pieces.append(text[done:start] + PRIVATE)
            done, count = start, count + 1
        pieces.append(line_breaks(text[done:end]))
        done = max(done, end)
    return "".join(pieces) + text[done:], count


def line_breaks(text: str) -> str:
    """Return what must follow the mask of `text` for later lines to keep their numbers."""
    return "".join(re.findall(r"[\r\n]", text))


def _tagged(text: str) -> Iterator[tuple[int, int]]:
    tags = list(re.finditer(_TAG, text))
    if not tags:
        return
    quoted = _quoted_tags(text)
    last_close = max((tag.start() for tag in tags if tag["close"]), default=-1)
    opened: list[re.Match[str]] = []
    doubt = -1
    for tag in tags:
        if not tag["close"]:
            # With nothing to close it, `<private key>` is a placeholder and not a tag.
            if not tag["words"] or tag.start() < last_close:
                opened.append(tag)
        elif opened:
            opening = opened.pop()
            yield opening.start(), tag.end()
            in_code = _is_mention(text, opening) or opening.start() in quoted
            if in_code and text.find("`", opening.end(), tag.start()) >= 0:
                # This may have been meant to close an earlier tag, and not the one in code.
                doubt = tag.start()
    for tag in opened:
        if not _is_mention(text, tag):
            yield tag.start(), quoted.get(tag.start(), len(text)) if tag.start() > doubt else len(text)


def _is_mention(text: str, tag: re.Match[str]) -> bool:
    """Say whether the tag is a code span all by itself. Unless it is closed, it is talked about and not used."""
    return text[tag.start() - 1 : tag.start()] == "`" == text[tag.end() : tag.end() + 1]


def _quoted_tags(text: str) -> dict[int, int]:
    """Map the place of each tag in the midst of a code span to the end of its line.

    Left open, such a tag is most likely part of the code, and hides only the rest of that line.
    """
    return {
        tag.start(): line.end()
        for line in re.finditer(_LINE, text)
        for code in re.compile(_CODE_SPAN).finditer(text, *line.span())
        for tag in re.compile(_TAG).finditer(text, code.start("code") + 1, code.end("code"))
    }

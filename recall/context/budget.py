"""Fits items to a number of tokens."""

from collections.abc import Sequence
from dataclasses import replace

from recall.context.items import Item, Section
from recall.context.render import render

# The reader's tokeniser is unknown. English prose has about four bytes a token; ids, code and Chinese nearer three.
BYTES_PER_TOKEN = 3
# An item may take a third of the room that is left, so that a long one does not shut out the rest.
_SHARERS = 3
# A shorter excerpt says too little to be worth its heading.
_LEAST_BYTES = 240
# These are pointers, which `get` can follow.
_BRIEF: tuple[Section, ...] = ("stage", "recent", "todo")
_CUT = " […]"


def tokens(text: str) -> int:
    return -(-_size(text) // BYTES_PER_TOKEN)


def fit(items: Sequence[Item], remarks: Sequence[str], budget: int) -> list[tuple[Item, Item]]:
    """Each item that fits, with what is shown of it. `items` are in order of need."""
    limit = budget * BYTES_PER_TOKEN
    fitted: list[tuple[Item, Item]] = []
    for at, item in enumerate(items):
        shown = [each for _, each in fitted]
        room = limit - _size(render([*shown, replace(item, text="")], remarks))
        share = 0 if item.section in _BRIEF else room // min(_SHARERS, len(items) - at)
        allowed = max(share, _LEAST_BYTES)
        while allowed >= _LEAST_BYTES:
            # Half of a rule could mean its opposite.
            cut = item if item.section == "rule" else replace(item, text=shorten(item.text, allowed))
            excess = _size(render([*shown, cut], remarks)) - limit
            if excess <= 0:
                fitted.append((item, cut))
            allowed = 0 if excess <= 0 or item.section == "rule" else min(allowed, _size(cut.text)) - excess
    return fitted


def shorten(text: str, size: int) -> str:
    """At most `size` bytes, cut between words where there are any."""
    if _size(text) <= size:
        return text
    start = text.encode()[: size - _size(_CUT)].decode("utf-8", "ignore")
    words = start.rpartition(" ")[0]
    return (words if len(words) > len(start) // 2 else start).rstrip() + _CUT


def _size(text: str) -> int:
    return len(text.encode("utf-8", "replace"))

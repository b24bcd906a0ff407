"""Fits items to a number of tokens."""

from collections.abc import Sequence
from dataclasses import replace

from recall.context.excerpts import Focus, share_out
from recall.context.items import Item, Section
from recall.context.render import CUT, entry, render, size

# The reader's tokeniser is unknown. English prose has about four bytes a token; ids, code and Chinese nearer three.
BYTES_PER_TOKEN = 3
# An item may take a third of the room that is left, so that a long one does not shut out the rest.
_SHARERS = 3
# A shorter excerpt says too little to be worth its heading.
_LEAST_BYTES = 240
# These are pointers, which `get` can follow.
_BRIEF: tuple[Section, ...] = ("stage", "recent", "todo")


def tokens(text: str) -> int:
    return -(-size(text) // BYTES_PER_TOKEN)


def fit(items: Sequence[Item], remarks: Sequence[str], budget: int, focus: Focus | None = None) -> dict[Item, Item]:
    """Return each item that fits, with what is shown of it. `items` are in order of need."""
    limit = budget * BYTES_PER_TOKEN
    found = [item for item in items if focus and item.section == "relevant"]
    fitted: dict[Item, Item] = {}
    for at, item in enumerate(items):
        shown = list(fitted.values())
        if focus and item in found[:1]:
            room = limit - size(render([*shown, item], remarks)) + size(entry(item))
            others = sum(size(entry(each)) + _LEAST_BYTES // 4 for each in items[at:] if each not in found)
            fitted |= share_out(found, focus, room - min(others, room // _SHARERS))
        if item not in fitted and item not in found[1:]:
            room = limit - size(render([*fitted.values(), replace(item, text="")], remarks))
            share = 0 if item.section in _BRIEF else room // min(_SHARERS, len(items) - at)
            fitted |= _shortened(item, max(share, _LEAST_BYTES), list(fitted.values()), remarks, limit)
    return fitted


def _shortened(item: Item, allowed: int, shown: list[Item], remarks: Sequence[str], limit: int) -> dict[Item, Item]:
    """Return as much of the item's start as is allowed and fits, or nothing."""
    while allowed >= _LEAST_BYTES:
        # Half of a rule could mean its opposite.
        cut = item if item.section == "rule" else replace(item, text=shorten(item.text, allowed))
        if (excess := size(render([*shown, cut], remarks)) - limit) <= 0:
            return {item: cut}
        allowed = 0 if item.section == "rule" else min(allowed, size(cut.text)) - excess
    return {}


def shorten(text: str, most: int) -> str:
    """Return at most so many bytes, cut between words where there are any."""
    if size(text) <= most:
        return text
    start = text.encode()[: most - size(CUT)].decode("utf-8", "ignore")
    words = start.rpartition(" ")[0]
    return (words if len(words) > len(start) // 2 else start).rstrip() + CUT

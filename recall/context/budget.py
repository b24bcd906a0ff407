"""Fits items into a number of tokens.

What always holds gets a share of the room. The passages that a search found come next, whole, and what room they
leave goes to an excerpt of one more.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from indexer.text.analysis import count_terms
from indexer.text.structure import Unit, title_of, units
from recall.context.items import CUT, HEADINGS, STANDING, Item, Section, entry, render, size

# The reader's tokeniser is unknown. English prose has about four bytes a token; ids, code and Chinese nearer three.
BYTES_PER_TOKEN = 3
# What always holds has first call on so much of the room: beside a task's passages, and in an orientation.
_STANDING_SHARE, _STANDING_SHARE_ALONE = 0.4, 0.75
# A listed item may take a third of the room that is left, so that a long one does not shut out the rest.
_SHARERS = 3
# A shorter excerpt says too little to be worth its heading.
_LEAST_BYTES = 240
# These are pointers, which `get` can follow.
_BRIEF: tuple[Section, ...] = ("stage", "recent", "todo")
# Half of a rule could mean its opposite.
_WHOLE: tuple[Section, ...] = ("rule", "preference")
# So could half of a passage that is shorter than this.
_WHOLE_BYTES = 320
# How far a passage's size counts against its probability.
_THRIFT = 0.4
# The log-odds that a sentence holds its passage's answer rise by so much with its words, and with those before it.
_MATCH, _MATCH_BEFORE = 1.4, 0.4


class Focus(NamedTuple):
    """What a search knows that its items do not say."""

    found: Mapping[Item, Sequence[Item]]
    """The items that it found, likeliest first, each with the later memories without which it is not told."""
    probabilities: Mapping[Item, float]
    terms: Mapping[str, float]
    """The weight of each of the question's terms."""


def tokens(text: str) -> int:
    return -(-size(text) // BYTES_PER_TOKEN)


class _Room:
    """The bytes of a block, as they are given out."""

    def __init__(self, budget: int, remarks: Sequence[str]) -> None:
        self.left = budget * BYTES_PER_TOKEN - size(render([], remarks or [""])) + len("\n\n") * (not remarks)
        self.shown: dict[Item, Item] = {}

    def cost(self, *items: Item) -> int:
        new = {item.section for item in items} - {item.section for item in self.shown}
        return sum(size(entry(item)) + 1 for item in items) + sum(size(f"\n\n## {HEADINGS[each]}") for each in new)

    def has(self, item: Item) -> bool:
        """Tell whether an item is shown already, perhaps in another section."""
        return item in self.shown or any(item.id == each.id and item.text in each.text for each in self.shown.values())

    def take(self, items: Mapping[Item, Item], spare: int = 0) -> bool:
        """Show all of these items, each as it is given, if `spare` bytes are then left. Otherwise show none."""
        items = {item: shown for item, shown in items.items() if not self.has(item)}
        if fits := (cost := self.cost(*items.values())) <= self.left - spare:
            self.left -= cost
            self.shown |= items
        return fits

    def take_start(self, item: Item, allowed: int, spare: int = 0) -> None:
        """Show as much of an item's start as is allowed and fits."""
        allowed = max(allowed, _LEAST_BYTES)
        while allowed >= _LEAST_BYTES:
            cut = item if item.section in _WHOLE else replace(item, text=shorten(item.text, allowed))
            if self.take({item: cut}, spare) or item.section in _WHOLE:
                return
            allowed = min(allowed, size(cut.text)) - (self.cost(cut) - self.left + spare)


def fit(items: Sequence[Item], remarks: Sequence[str], budget: int, focus: Focus | None = None) -> dict[Item, Item]:
    """Return each item that fits, with what is shown of it. `items` are in order of need."""
    room = _Room(budget, remarks)
    found = [item for item in focus.found if item in items] if focus else []
    standing = [item for item in items if item.section in STANDING]
    listed = [item for item in items if item.section not in STANDING and not (focus and item.section == "relevant")]
    spare = int(room.left * (1 - (_STANDING_SHARE if found else _STANDING_SHARE_ALONE)))
    for item in sorted(standing, key=lambda item: item not in found):
        room.take_start(item, (room.left - spare) // _SHARERS, spare)
    if focus:
        wanted = sum(room.cost(replace(item, text="")) + _LEAST_BYTES // 4 for item in listed)
        _take_found(room, found, focus, spare=min(wanted, room.left // _SHARERS))
    for at, item in enumerate(listed):
        room.take_start(item, 0 if item.section in _BRIEF else room.left // min(_SHARERS, len(listed) - at))
    for item in standing:
        room.take_start(item, room.left // _SHARERS)
    return {item: room.shown[item] for item in items if item in room.shown}


def _take_found(room: _Room, found: list[Item], focus: Focus, spare: int) -> None:
    """Take the best passage, and then those that are likeliest for their size."""
    others = sorted(found[1:], key=lambda item: -focus.probabilities[item] / size(entry(item)) ** _THRIFT)
    whole = {item: _unwrapped_whole(item) for item in found}
    for item, may_cut in [*((item, True) for item in found[:1]), *product(others, [False]), *product(found, [True])]:
        later = {each: each for each in focus.found[item]}
        if room.take({item: whole[item]} | later, spare) or not may_cut:
            continue
        if item.section not in _WHOLE and size(item.text) > _WHOLE_BYTES:
            most = room.left - spare - room.cost(item, *later) + size(entry(item))
            if (cut := _excerpt(item, focus.terms, most)) and room.take({item: cut} | later, spare):
                continue
        room.take(later, spare)
        if item is found[0] and not later:
            room.take_start(item, room.left - spare, spare)


def shorten(text: str, most: int) -> str:
    """Return at most so many bytes, cut between words where there are any."""
    if size(text) <= most:
        return text
    start = text.encode()[: most - size(CUT)].decode("utf-8", "ignore")
    words = start.rpartition(" ")[0]
    return (words if len(words) > len(start) // 2 else start).rstrip() + CUT


def _unwrapped_whole(item: Item) -> Item:
    """Return a passage with its prose on fewer lines, as each line of a quotation is paid for."""
    if item.section != "relevant" or size(item.text) <= _WHOLE_BYTES or not (found := units(item.text)):
        return item
    return _with_units(item, found, [_unwrapped(item.text, unit) for unit in found], 0, len(found))


def _excerpt(item: Item, terms: Mapping[str, float], most: int) -> Item | None:
    """Return the item with the sentences around its best one, as many as make an entry of `most` bytes."""
    if most < _LEAST_BYTES // 2 or not (found := units(item.text)):
        return None
    texts = [_unwrapped(item.text, unit) for unit in found]
    matches = [sum(terms.get(term, 0.0) for term in count_terms(text)) for text in texts]
    best = max(matches) or 1.0
    odds = {
        at: math.exp((_MATCH * match + _MATCH_BEFORE * before) / best) / (1 + (unit.kind == "heading"))
        for at, (unit, match, before) in enumerate(zip(found, matches, [0.0, *matches], strict=False))
    }
    start = max(odds, key=odds.__getitem__)
    end, fitting = start + 1, None
    while start >= 0 and end <= len(found) and size(entry(cut := _with_units(item, found, texts, start, end))) <= most:
        fitting = cut
        start, end = (start - 1, end) if odds.get(start - 1, 0) > odds.get(end, 0) else (start, end + 1)
    return fitting


def _with_units(item: Item, found: list[Unit], texts: list[str], start: int, end: int) -> Item:
    """Return the item with these units alone. A row keeps its table's header, and a section its heading."""
    skipped = list(zip(found[:start], texts[:start], strict=True))
    headings = [title_of(item.text, unit) for unit, _ in skipped if unit.kind == "heading"]
    text = ""
    if skipped and found[start].kind == "row":
        text = "".join([text for unit, text in skipped if unit.kind == "header"][-1:])
    elif len(skipped) > len(headings):
        text = CUT.strip()
    for unit, piece in zip(found[start:end], texts[start:end], strict=True):
        runs_on = unit.kind == "sentence" and (unit.continues or text == CUT.strip())
        text += (" " if runs_on else "\n") * bool(text) + piece
    return replace(item, text=text + CUT * (end < len(found)), heading=headings[-1] if headings else item.heading)


def _unwrapped(text: str, unit: Unit) -> str:
    """Return a unit's text, with prose on one line and a table's header without its ruler."""
    # In Python and YAML, the indentation is part of what a line says.
    piece = text[text.rfind("\n", 0, unit.start) + 1 if unit.kind == "code" else unit.start : unit.end]
    if unit.kind in ("item", "sentence"):
        return "  " * (unit.level - 1) * (unit.kind == "item") + " ".join(piece.split())
    return piece.partition("\n")[0] if unit.kind == "header" else piece

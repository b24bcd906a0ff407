"""Fits items to a number of tokens.

The best passage is shown whole. Each of the others grows from its best sentence, a whole sentence at a time, and
the next bytes always go where they are likeliest to hold the answer.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from indexer.text.analysis import count_terms
from indexer.text.structure import Unit, title_of, units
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

# A shorter passage is shown whole or not at all, as half of a note can mean something else.
_WHOLE_BYTES = 320
# The log-odds that a sentence holds its passage's answer rise by so much with its words, and with those before it.
_MATCH, _MATCH_BEFORE = 1.4, 0.4
# Spreading the room a little more evenly than the probabilities say tells the answer more often.
_EVENNESS = 0.75
_LINE_BYTES = len("\n  > ")


class Focus(NamedTuple):
    """What a search knows that its items do not say."""

    likelihoods: Mapping[str, float]
    """By the mark of each item."""
    terms: Mapping[str, float]
    """The weight of each of the question's terms."""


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


class _Step(NamedTuple):
    worth: float
    """For each byte."""
    cost: int
    start: int
    end: int
    """The units that are shown after this step."""


def share_out(items: Sequence[Item], focus: Focus, room: int) -> dict[Item, Item]:
    """Return what is shown of each item that gets any of the room. `items` are best first."""
    passages = [_Passage.of(item, focus) for item in items]
    steps = [(step, passage) for passage in passages for step in passage.steps(is_best=passage is passages[0])]
    shown: dict[Item, Item] = {}
    closed: set[Item] = set()
    for step, passage in sorted(steps, key=lambda pair: -pair[0].worth):
        if passage.item in closed or step.cost > room:
            closed.add(passage.item)
        else:
            room -= step.cost
            shown[passage.item] = passage.excerpt(step.start, step.end)
    return {item: shown[item] for item in items if item in shown}


@dataclass(frozen=True)
class _Passage:
    item: Item
    units: list[Unit]
    texts: list[str]
    values: list[float]
    """The chance that each unit holds the answer."""

    @classmethod
    def of(cls, item: Item, focus: Focus) -> "_Passage":
        found = units(item.text)
        texts = [_unwrapped(item.text, unit) for unit in found]
        matches = [sum(focus.terms.get(term, 0.0) for term in count_terms(text)) for text in texts]
        best = max(matches, default=0.0) or 1.0
        odds = [
            size(text) * math.exp((_MATCH * match + _MATCH_BEFORE * before) / best) / (1 + (unit.kind == "heading"))
            for unit, text, match, before in zip(found, texts, matches, [0.0, *matches], strict=False)
        ]
        scale = focus.likelihoods[item.mark] ** _EVENNESS / (sum(odds) or 1.0)
        return cls(item, found, texts, [each * scale for each in odds])

    def steps(self, *, is_best: bool) -> list[_Step]:
        """Return the ways in which the excerpt grows. No step is worth more than one that has to come before it."""
        spans = [(0, len(self.units))]
        if size(self.item.text) > _WHOLE_BYTES and self.units:
            spans = self._spans()
        sizes = [size(entry(self.excerpt(*span))) + 1 for span in spans]
        values = [sum(self.values[start:end]) for start, end in spans]
        # The heading has to be paid for, which only the first few units together may be worth.
        first = 0 if is_best else max(range(len(spans)), key=lambda at: values[at] / sizes[at])
        steps = [_Step(math.inf if is_best else values[first] / sizes[first], sizes[first], *spans[first])]
        for at in range(first + 1, len(spans)):
            cost = sizes[at] - sizes[at - 1]
            worth = math.inf if is_best else (values[at] - values[at - 1]) / max(cost, 1)
            steps.append(_Step(min(worth, steps[-1].worth), cost, *spans[at]))
        return steps

    def excerpt(self, start: int, end: int) -> Item:
        """Return the item with these units alone. A row keeps its table's header, and a section its heading."""
        skipped = list(zip(self.units[:start], self.texts[:start], strict=True))
        headings = [title_of(self.item.text, unit) for unit, _ in skipped if unit.kind == "heading"]
        text = ""
        if skipped and self.units[start].kind == "row":
            text = "".join([text for unit, text in skipped if unit.kind == "header"][-1:])
        elif len(skipped) > len(headings):
            text = CUT.strip()
        for unit, piece in zip(self.units[start:end], self.texts[start:end], strict=True):
            runs_on = unit.kind == "sentence" and (unit.continues or text == CUT.strip())
            text += (" " if runs_on else "\n") * bool(text) + piece
        heading = headings[-1] if headings else self.item.heading
        return replace(self.item, text=text + CUT * (end < len(self.units)), heading=heading)

    def _spans(self) -> list[tuple[int, int]]:
        """Return ever longer runs of units, from the best one outwards."""

        def density(at: int) -> float:
            return self.values[at] / (size(self.texts[at]) + _LINE_BYTES) if 0 <= at < len(self.units) else -1.0

        start = max(range(len(self.units)), key=density)
        spans = [(start, start + 1)]
        while spans[-1] != (0, len(self.units)):
            start, end = spans[-1]
            spans.append((start - 1, end) if density(start - 1) > density(end) else (start, end + 1))
        return spans


def _unwrapped(text: str, unit: Unit) -> str:
    """Return a unit's text, with prose on one line and a table's header without its ruler."""
    piece = text[unit.start : unit.end]
    if unit.kind in ("item", "sentence"):
        return "  " * (unit.level - 1) * (unit.kind == "item") + " ".join(piece.split())
    return piece.partition("\n")[0] if unit.kind == "header" else piece

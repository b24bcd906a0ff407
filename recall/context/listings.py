"""The parts of a pack that are looked up and not searched for."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from pathlib import PurePosixPath
from typing import NamedTuple

from indexer.catalog import lookup, totals
from indexer.catalog.filters import Filter
from indexer.memory import Memory
from indexer.text.analysis import words
from indexer.text.structure import units
from recall.context.handoffs import latest_handoff
from recall.context.items import STANDING, Item, Section, to_item
from recall.context.log import times_told
from recall.memories.staleness import former_paths
from recall.search.legs import Bm25, Depth
from recall.search.likeness import outdated_among
from recall.search.passages import read_passages, with_memories
from recall.search.query import Question, listed_phrases, phrases_in
from recall.stores.workspace import OpenStore

_FEW = 5
# More pinned memories or preferences than this would fit in no pack.
_MANY = 500
_HIGHLIGHTS = ("decision", "agreement", "learning", "lesson", "failure", "feedback", "fact")
# The lists of phrases that make a profile, each with how many of its newest statements are told.
_PROFILE = {"allergies": 3, "access": 2, "home": 1, "name": 1}
_PROFILE_CANDIDATES = Depth(300)
_NEWEST_NOTES = _COMPARED = 50

# In log-odds: it settles a close call, and does not overturn a clear one.
_BONUS = 1.2


class Stage(NamedTuple):
    categories: tuple[str, ...]
    standing: tuple[Filter, ...] = ()
    """What holds whatever the task is, and so shares no words with it."""

    @property
    def favour(self) -> dict[str, float]:
        return dict.fromkeys(self.categories, _BONUS)


STAGES: dict[str, Stage] = {
    "plan": Stage(("decision", "agreement", "preference", "plan", "spec")),
    "design": Stage(("decision", "agreement", "preference", "pattern", "convention", "spec")),
    "build": Stage(("failure", "learning", "lesson", "pattern")),
    "test": Stage(("failure", "metric"), (Filter(tags=("flaky",)), Filter(categories=("metric",)))),
    "review": Stage(
        ("feedback", "review", "preference", "lesson"),
        (Filter(categories=("feedback", "review")), Filter(tags=("review",))),
    ),
}


class Listings:
    """Lists what the stores hold, the project's first, without the `loaded` files.

    All but the rules must have the thread, author and conditions of `only`.
    """

    def __init__(self, open_stores: Sequence[OpenStore], now: datetime, loaded: tuple[str, ...], only: Filter) -> None:
        self.open_stores, self.here, self.now, self.loaded, self.only = open_stores, open_stores[0], now, loaded, only
        self._memories: dict[Item, Memory] = {}

    def standing(self, *, preferences: bool = False) -> list[Item]:
        """Return what holds whatever the task is: the rules and the user's profile, pins and perhaps preferences."""
        every = Filter(categories=("rule",), valid_at=self.now, shareable=True, outside_files=self.loaded)
        rules = [(store, each.memory) for store in self.open_stores for each in lookup.listing(store.catalog, every)]
        items = [to_item(store, memory, "rule") for store, memory in rules if store.store.trust.approves(memory)]
        items += self._newest(Filter(pinned=True), "pinned", _MANY)
        if preferences:
            items += self._newest(Filter(categories=("preference",)), "preference", _MANY)
        told = times_told(self.here.store.layout) if items else {}
        return self._profile() + sorted(items, key=lambda item: -told.get(item.id, 0))

    def work_in_progress(self, stage: Stage | None, conversation: str | None) -> list[Item]:
        """Return the project's task, handoff, to-dos and highlights, in order of need."""
        return [
            *self._newest(Filter(key="task"), "task", 1),
            *self._handoff(conversation),
            *self.for_stage(stage),
            *self._newest(Filter(categories=("todo",)), "todo"),
            *(self._newest(Filter(categories=stage.categories), "recent") if stage else self.recent()),
        ]

    def recent(self, count: int = _FEW) -> list[Item]:
        """Return the newest highlights and notes. Of a chat, only turns in which the user tells of themselves count."""
        notes = lookup.listing(self.here.catalog, self.told(Filter(categories=("note",), own=True)), _NEWEST_NOTES)
        items = [
            self._item(self.here, memory, "recent")
            for memory, *_ in notes
            if not (memory.thread and memory.author) or any(phrases_in(each, "user") for each in _statements(memory))
        ]
        return _newest_first(items + self._newest(Filter(categories=_HIGHLIGHTS), "recent", count))[:count]

    def for_stage(self, stage: Stage | None) -> list[Item]:
        return [item for where in stage.standing for item in self._newest(where, "stage")] if stage else []

    def about(self, path: str) -> list[Item]:
        """Return the memories of the path or of what is in it, and then of the folders that it is in."""
        catalog, folders = self.here.catalog, [each for each in PurePosixPath(path).parents if each.name]
        around = lookup.by_label(catalog, "file", [f"{folder}{end}" for folder in folders for end in ("", "/")])
        current = (it.number for it in lookup.admitted(catalog, self.told(Filter()), (it.number for it in around)))
        wider = [self._item(self.here, each.memory, "file") for each in lookup.load(catalog, current)]
        own = self._newest(Filter(files=(path, *former_paths(self.here, path))), "file", 2 * _FEW)
        return own + _newest_first(wider)[:_FEW]

    def with_updates(self, items: list[Item]) -> list[Item]:
        """Mark each of these listed items that a later one among them gives a newer value."""
        notes = [item for item in items if item in self._memories and item.section not in ("todo", "handoff")]
        newer = outdated_among([self._memories[item] for item in notes[:_COMPARED]])
        return [replace(item, newer=newer.get(item.id)) for item in items]

    def proposals(self) -> int:
        return totals.by_status(self.here.catalog).get("proposed", 0)

    def _profile(self) -> list[Item]:
        """Return what the user of an application has said of their allergies, access needs, home and name.

        A namespace is an application's, and so is a store that indexes no files.
        """
        here, where = self.here, self.told(Filter(own=True))
        if here.store.config.sources and not here.store.layout.owner:
            return []
        matches = Bm25([here], Question(text="", now=self.now, terms=_profile_terms())).scan(0, _profile_terms())
        found = {each.chunk: each.facts for each in matches.best(where, _PROFILE_CANDIDATES)}
        passages = read_passages(here, {chunk: facts for chunk, facts in found.items() if chunk == facts.number})
        telling = with_memories([each for each in passages if phrases_in(each.text, *_PROFILE)])
        statements = [
            replace(to_item(here, each.memory, "profile", (statement, each.line)), heading="")
            for each in sorted(telling, key=lambda each: (each.facts.created, each.number), reverse=True)
            for statement in _statements(each.memory)
        ]
        told = [[item for item in statements if phrases_in(item.text, kind)][:most] for kind, most in _PROFILE.items()]
        return [item for items in told for item in items]

    def _handoff(self, conversation: str | None) -> list[Item]:
        """Return Recall's own, or a later one that another tool has written."""
        indexed = self._newest(Filter(categories=("handoff",)), "handoff", 1)
        own = latest_handoff(self.here, conversation) if self.only == Filter() else None
        return _newest_first([own, *indexed] if own else indexed)[:1]

    def _newest(self, where: Filter, section: Section, count: int = _FEW) -> list[Item]:
        """What always holds comes from every store, and the rest from the project's."""
        return [
            self._item(store, each.memory, section)
            for store in (self.open_stores if section in STANDING else [self.here])
            for each in lookup.listing(store.catalog, self.told(where), count)
        ]

    def _item(self, open_store: OpenStore, memory: Memory, section: Section) -> Item:
        self._memories[item := to_item(open_store, memory, section)] = memory
        return item

    def told(self, where: Filter) -> Filter:
        """Narrow a filter to what may be told."""
        where = replace(where, thread=self.only.thread, author=self.only.author, conditions=self.only.conditions)
        return replace(where, valid_at=self.now, shareable=True, outside_files=self.loaded)


@cache
def _profile_terms() -> dict[str, float]:
    phrases = " ".join(phrase for kind in _PROFILE for phrase in listed_phrases(kind))
    return {term: 1.0 for word in phrases.split() for each in words(word) for term in each.whole}


def _statements(memory: Memory) -> list[str]:
    """Return the sentences of a memory that ask nothing. An assistant's turn has none."""
    sentences = (memory.text[unit.start : unit.end] for unit in units(memory.text))
    return [each for each in sentences if not each.endswith(("?", "？")) and memory.author != "assistant"]


def _newest_first(items: list[Item]) -> list[Item]:
    return sorted(items, key=lambda item: item.created, reverse=True)

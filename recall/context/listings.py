"""The parts of a pack that are looked up and not searched for."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple

from indexer.catalog import lookup, totals
from indexer.catalog.filters import Filter
from recall.context.handoffs import latest_handoff
from recall.context.items import Item, Section, to_item
from recall.stores.workspace import OpenStore

_PINNED = 20
_FEW = 5
_HIGHLIGHTS = ("decision", "agreement", "learning", "lesson", "failure", "preference", "feedback", "fact")

StageName = Literal["plan", "design", "build", "test", "review"]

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


@dataclass(frozen=True)
class Listings:
    open_stores: Sequence[OpenStore]
    """The project's store comes first."""
    now: datetime
    loaded: tuple[str, ...] = ()
    """Files whose memories are left out."""
    only: Filter = field(default_factory=Filter)
    """The thread, author and conditions that all but the rules must meet."""

    def rules(self) -> list[Item]:
        if self.only != Filter():
            return replace(self, only=Filter()).rules()
        rules = self._newest(self.open_stores, Filter(categories=("rule",)), "relevant", None)
        return [item for item in rules if item.section == "rule"]

    def orientation(self, stage: Stage | None, conversation: str | None) -> list[Item]:
        """In order of need. Work in progress is the project's alone."""
        here = self.open_stores[:1]
        kinds = [Filter(categories=_HIGHLIGHTS), Filter(categories=("note",), own=True)]
        if stage:
            kinds = [Filter(categories=stage.categories)]
        highlights = [item for kind in kinds for item in self._newest(here, kind, "recent", _FEW)]
        return [
            *self._newest(here, Filter(key="task"), "task", 1),
            *self._handoff(conversation),
            *self._newest(self.open_stores, Filter(pinned=True), "pinned", _PINNED),
            *self.for_stage(stage),
            *self._newest(here, Filter(categories=("todo",)), "todo", _FEW),
            *_newest_first(highlights)[:_FEW],
        ]

    def for_stage(self, stage: Stage | None) -> list[Item]:
        standing = stage.standing if stage else ()
        return [item for where in standing for item in self._newest(self.open_stores[:1], where, "stage", _FEW)]

    def about(self, path: str) -> list[Item]:
        """Memories of the path or of what is in it, and then of the folders that it is in."""
        open_store = self.open_stores[0]
        folders = [name for folder in _parents(path) for name in (folder, f"{folder}/")]
        around = (stored.number for stored in lookup.by_label(open_store.catalog, "file", folders))
        current = (facts.number for facts in lookup.admitted(open_store.catalog, self._told(Filter()), around))
        memories = (stored.memory for stored in lookup.load(open_store.catalog, current))
        wider = [to_item(open_store, memory, "file") for memory in memories]
        return self._newest([open_store], Filter(files=(path,)), "file", 2 * _FEW) + _newest_first(wider)[:_FEW]

    def proposals(self) -> int:
        return totals.by_status(self.open_stores[0].catalog).get("proposed", 0)

    def _handoff(self, conversation: str | None) -> list[Item]:
        """Recall's own, or a later one that another tool has written."""
        indexed = self._newest(self.open_stores[:1], Filter(categories=("handoff",)), "handoff", 1)
        own = latest_handoff(self.open_stores[0], conversation) if self.only == Filter() else None
        return _newest_first([own, *indexed] if own else indexed)[:1]

    def _newest(
        self, open_stores: Sequence[OpenStore], where: Filter, section: Section, count: int | None
    ) -> list[Item]:
        items = []
        for open_store in open_stores:
            listed = lookup.listing(open_store.catalog, self._told(where), count)
            items += [to_item(open_store, stored.memory, section) for stored in listed]
        return items

    def _told(self, where: Filter) -> Filter:
        """Narrow a filter to what may be told."""
        where = replace(where, thread=self.only.thread, author=self.only.author, conditions=self.only.conditions)
        return replace(where, valid_at=self.now, shareable=True, outside_files=self.loaded)


def _newest_first(items: list[Item]) -> list[Item]:
    return sorted(items, key=lambda item: item.created, reverse=True)


def _parents(path: str) -> Iterator[str]:
    while (path := posixpath.dirname(path)).strip("/"):
        yield path

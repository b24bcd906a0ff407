"""The passages that one search has found, and all that is known of them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Facts, Stored
from indexer.memory import Memory
from recall.examples import Examples, unit
from recall.results import Hit
from recall.search.likeness import Claim
from recall.search.query import Question
from recall.stores.workspace import OpenStore

Column = NDArray[np.float64]
"""A number for each passage."""
Matrix = NDArray[np.float32]
Numbers = NDArray[np.intp]

REACH = 2
"""How many turns, or passages of a document, on each side count as near."""
STANDING_CATEGORIES = ("rule", "preference", "convention", "feedback")
"""Those of the memories that say how things should be done."""
_GROUP_BITS = 32
# A store with fewer vectors than this is made up to it with the example notes.
_LEAST_SAMPLE = 128


@dataclass(eq=False, slots=True)
class Passage:
    """A piece of a memory. Retrieval finds it, and if it is among the best, the search fills in the rest."""

    store: OpenStore
    number: int
    facts: Facts
    heading: str
    text: str
    line: int

    stored: Stored = field(init=False, repr=False)
    probability: float = 0.0
    """That it holds the answer."""
    share: float = 0.0
    """The same, if any passage does."""
    governs: bool = False
    """It bears on the task as a rule does, and is not told as its answer."""
    weak: bool = True
    explanation: dict[str, Any] | None = None
    outdated_by: str | None = None
    """The id of a memory that is known to replace it."""
    later: list["Passage"] = field(default_factory=list)
    """Later memories on the same subject, newest first. A pack does not tell it without them."""

    @property
    def memory(self) -> Memory:
        return self.stored.memory

    def hit(self) -> Hit:
        memory = self.memory
        assert memory.created, "the catalog dates every memory"
        return Hit(
            id=memory.id,
            score=float(f"{self.probability:.6g}"),
            title=memory.title,
            text=self.text,
            category=memory.category,
            tags=list(memory.tags),
            created=memory.created,
            path=self.store.path_of(memory.path),
            line=self.line,
            status=memory.status,
            scope=self.store.scope,
            author=memory.author,
            thread=memory.thread,
            metadata=dict(memory.extra),
            own=self.stored.own,
            weak=self.weak,
            explain=self.explanation and self.explanation | {"date from": memory.date_source},
        )


def read_passages(store: OpenStore, found: dict[int, Facts]) -> list[Passage]:
    """Return the passages with these numbers, in their order."""
    chunks = lookup.chunks(store.catalog, found)
    return [Passage(store, number, facts, *chunks[number]) for number, facts in found.items()]


def openings(store: OpenStore, numbers: list[int], where: Filter) -> list[Passage]:
    """Return the first passage of each numbered memory that passes the filter, with its memory."""
    found = {facts.number: facts for facts in lookup.admitted(store.catalog, where, numbers)}
    return with_memories(read_passages(store, found))


def with_memories(passages: list[Passage]) -> list[Passage]:
    for store in {each.store.scope: each.store for each in passages}.values():
        here = [each for each in passages if each.store is store]
        loaded = {each.number: each for each in lookup.load(store.catalog, {each.facts.number for each in here})}
        for each in here:
            each.stored = loaded[each.facts.number]
    return passages


class Words(NamedTuple):
    """What the keyword leg knows."""

    terms: list[str]
    """Those of the question, and of the prompts before it, that some passage has."""
    idf: Column
    passage: Matrix
    """BM25's saturated count of each term (rows) in each passage (columns)."""
    whole: Matrix
    """The same for each passage's whole memory."""
    unknown: list[str]
    """The question's terms that no passage has."""
    size: int
    """The number of passages in the stores."""


class Wording(NamedTuple):
    """One wording of the request, with what the legs know of it."""

    question: Question
    words: Words
    vector: Matrix | None = None
    in_context: Matrix | None = None
    """The vector of the question after the prompts before it."""


class Space:
    """The passages' vectors, and those against which their cosines are read."""

    def __init__(self, vectors: Matrix, gists: Matrix, sample: Matrix, examples: Examples) -> None:
        self.examples, self.gists = examples, gists
        """The mean of all of a passage's vectors, its cues' too. In `vectors` is the one closest to the request."""
        self.embedded = np.asarray(vectors.any(axis=1))
        """False for a passage whose vector is still pending."""
        filling = examples.notes[len(sample) : _LEAST_SAMPLE]
        self.sample = np.concatenate([sample, filling]) if len(filling) else sample
        """An even sample of the stores' vectors."""
        self.centre = self.sample.mean(axis=0)
        self.vectors = np.where(self.embedded[:, None], vectors, self.centre)
        self.directions = unit(self.vectors - self.centre)
        """The vectors without what all of the stores' passages have in common."""

    @cached_property
    def situations(self) -> Matrix:
        """The probability that each passage (rows) is a note for each situation."""
        return self.examples.situations(self.gists, self.examples.advice)


@dataclass(frozen=True)
class Pool:
    passages: list[Passage]
    wordings: list[Wording]
    """The request's own comes first."""
    space: Space | None
    """None without the vector leg."""

    @cached_property
    def facts(self) -> list[Facts]:
        return [each.facts for each in self.passages]

    @cached_property
    def places(self) -> "Places":
        return Places(self.passages)

    @cached_property
    def claims(self) -> list[Claim]:
        return [Claim(each.text) for each in self.passages]

    @cached_property
    def folded(self) -> list[str]:
        """Each passage with its heading, on one line and without case."""
        return [f"{each.heading} {each.text}".casefold().replace("\n", " ") for each in self.passages]

    @cached_property
    def own(self) -> Column:
        return np.array([facts.own for facts in self.facts], np.float64)

    @cached_property
    def is_rule(self) -> NDArray[np.bool_]:
        """Whether each passage says how things should be done: by its category, or because it has cues."""
        kinds = [facts.cues or (facts.category in STANDING_CATEGORIES and facts.chunks == 1) for facts in self.facts]
        return np.array(kinds, np.bool_) & [each.number == each.facts.number for each in self.passages]

    @cached_property
    def standing(self) -> Numbers:
        """The places of what may govern a task: the rules, and any short note that Recall was told."""
        return np.flatnonzero(self.is_rule | [it.own and it.chunks == 1 and not it.thread for it in self.facts])

    @cached_property
    def length(self) -> Column:
        """The logarithm of each passage's size against a usual one."""
        sizes = np.array([len(each.text.encode()) for each in self.passages], np.float64)
        return np.log((sizes + 20) / 400)


class Places:
    """Where passages stand. The turn that answers often shares no word with the question, but those around it do."""

    def __init__(self, passages: list[Passage]) -> None:
        self.memories = _numbered([(each.store.scope, each.facts.number) for each in passages])
        """The same number for passages of the same memory."""
        self.is_turn = np.array([bool(each.facts.thread) for each in passages], np.bool_)
        self._groups = _numbered([(each.store.scope, each.facts.thread or each.facts.number) for each in passages])
        positions = [each.facts.position if each.facts.thread else each.number for each in passages]
        self._places = (self._groups << _GROUP_BITS) + np.array(positions, np.intp)

    def at(self, offset: int, values: Column) -> Column:
        """Return the best value at `offset` turns or passages from each, or 0 if the pool has none there."""
        return self._best_at([offset], values)

    def near(self, values: Column, reach: int = REACH) -> Column:
        """Return the best value within `reach` of each passage, its own place aside."""
        return self._best_at([offset for offset in range(-reach, reach + 1) if offset], values)

    def best_around(self, values: Column) -> Column:
        """Return the best value in each passage's thread or document."""
        best = np.full(len(values), -np.inf)
        np.maximum.at(best, self._groups, values)
        return best[self._groups]

    def _best_at(self, offsets: list[int], values: Column) -> Column:
        """Return the best value at any of these distances. The last axis of `values` is the pool's."""
        (places, inverse), wanted = self._distinct, self._places + np.array(offsets)[:, None]
        best = np.zeros((*values.shape[:-1], len(places) + 1))
        np.maximum.at(best.T, inverse, values.T)
        found = places.searchsorted(wanted).clip(max=len(places) - 1)
        return np.asarray(best[..., np.where(places[found] == wanted, found, len(places))].max(axis=-2))

    @cached_property
    def _distinct(self) -> tuple[Numbers, NDArray[np.intp]]:
        return np.unique(self._places, return_inverse=True)


def _numbered(keys: list[tuple[str, object]]) -> Numbers:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def share_of_best(scores: Column) -> Column:
    return scores / max(scores.max(initial=0.0), 1e-9)

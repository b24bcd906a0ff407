"""All that the features are read from: what the words, the vectors and the dates show of each passage."""

import math
import re
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.catalog.lookup import Facts
from indexer.text.analysis import count_terms, is_stop_word
from recall.examples import Examples, substance, term_counts, unit
from recall.results import Mode
from recall.search.dates import named_periods
from recall.search.passages import Column, Matrix, Pool, Space, Wording, Words, share_of_best
from recall.search.query import Question

_MAX_PAIRS = 60
# A word counts half as a shared one if it is in so many passages, and this share of them.
_COMMON_HOLDERS, _COMMON_SHARE = 5, 0.05
_UNSPACED = "\u3040"
# Without spaces, a word makes several terms: characters and pairs. And a question is often too short to show its
# language, which leaves that language's stop words in it. Each counts as so much of a word.
_PART_SHARE = 0.35

_ECHO_COVERAGE = 0.7

# The lead is measured from this place down.
_FIELD = 50
# The nearest few dozen examples then decide a likeness.
_SHARPNESS = 10
# Below this share of the chance level, one passage is as far from a situation as another.
_LEAST_LIFT = 0.05

DAY = 86_400
HALF_LIFE_DAYS = 30.0
# How much age counts, by what the question asks for.
_CARE = {"current": 1.0, "present": 0.6, "any": 0.4, "past": 0.0}
EVERGREEN = frozenset({"rule", "entity", "evergreen"})
# Closeness halves in this many days outside a period. People write of things after they happen.
_DAYS_BEFORE, _DAYS_AFTER = 1.0, 4.0
# A date says half as much when its period is this long.
_WIDE_DAYS = 7
# Only the start of a passage is read for the days that it names, as that takes time.
_DATED_CHARS = 300


def term_weights(question: Question) -> dict[str, float]:
    """Return what each of the question's terms counts for, before its rarity in the store."""
    return {term: weight * substance(term) for term, weight in question.terms.items()}


def earlier_weights(question: Question) -> dict[str, float]:
    """Return the same for the terms that only the prompts before it have."""
    earlier = question.earlier_terms.items()
    return {term: weight * substance(term) for term, weight in earlier if term not in question.terms}


class WordMatch:
    """What the words of a question show of each passage."""

    def __init__(self, question: Question, words: Words, pool: Pool, *, dated: bool) -> None:
        """With `dated`, some passage is from the period that the question names, and its words are no subject."""
        self._question, self._pool, self._words = question, pool, words
        weights = term_weights(question)
        self.subject = {term: weights[term] for term in weights if not (dated and term in question.date_terms)}
        self.terms, self.store_size = words.terms, words.size
        self.weights = self._by_term(self.subject)
        self.holds = self._words.passage > 0
        self.scores: Column = self.weights @ self._words.passage
        # Most words of something pasted are new to any store, which shows nothing.
        unknown = 0 if question.is_long else sum(self.subject.get(term, 0.0) for term in self._words.unknown)
        self.total = max(float(self.weights.sum()) + unknown * math.log(2 * self._words.size + 2), 1e-9)

    @cached_property
    def known(self) -> float:
        """The share of the question's weight that the pool holds. What a filter leaves out does not count."""
        return float(self.weights @ self.holds.any(axis=1)) / self.total

    @cached_property
    def lead(self) -> Column:
        return share_of_best(self.scores)

    @cached_property
    def coverage(self) -> Column:
        """The share of the question's weight that each passage holds."""
        return self.weights @ self.holds / self.total

    @cached_property
    def whole(self) -> Column:
        """BM25 of each passage's whole memory."""
        return self.weights @ self._words.whole

    @cached_property
    def earlier(self) -> Column:
        """BM25 for what only the prompts before the question say."""
        return self._by_term(earlier_weights(self._question)) @ self._words.passage

    @cached_property
    def size(self) -> float:
        """About how many telling words the question has."""
        return sum(self.sizes.values())

    @cached_property
    def shared(self) -> Column:
        """About how many of them each passage has."""
        sizes: Column = np.array([self.sizes.get(term, 0.0) for term in self._words.terms])
        # Words that the store is full of are its language's stop words, or its one subject.
        holders = (self._words.size + 1) * np.exp(-self._words.idf)
        shared: Column = (sizes / (1 + holders / (_COMMON_HOLDERS + _COMMON_SHARE * self._words.size))) @ self.holds
        return shared

    @cached_property
    def sizes(self) -> dict[str, float]:
        """How much of a telling word each term is."""
        return {
            term: min(1.0, weight) * (_PART_SHARE if term >= _UNSPACED or is_stop_word(term) else 1)
            for term, weight in self.subject.items()
            if term not in self._question.other_forms
        }

    def telling(self) -> dict[str, float]:
        """Return the weight of each term that the stores have. Those of the prompts before count half."""
        weights = self.weights + self._by_term(earlier_weights(self._question)) / 2
        return dict(zip(self._words.terms, weights.tolist(), strict=True))

    @cached_property
    def pairs(self) -> Column:
        """How many pairs of neighbouring words of the question each passage has."""
        words = re.findall(r"\w+", self._question.text.casefold())[:_MAX_PAIRS]
        telling = set(filter(count_terms, set(words)))
        pairs = {" ".join(pair) for pair in pairwise(words) if telling.issuperset(pair)}
        return np.array([sum(map(text.__contains__, pairs)) for text in self._pool.folded], np.float64)

    def literals(self) -> Column:
        """Return each passage's share of the literals. One that all passages hold tells nothing."""
        shares = np.zeros(len(self._pool.passages))
        for literal in (" ".join(each.casefold().split()) for each in self._question.literals):
            alone = rf"(?<![a-z0-9_]){re.escape(literal)}(?![a-z0-9_])"
            holds = np.array([literal in text and bool(re.search(alone, text)) for text in self._pool.folded], float)
            shares += holds / max(1.0, holds.sum()) ** 0.5
        return shares / max(1, len(self._question.literals))

    def is_as_exact(self, one: int, other: int) -> bool:
        """Tell whether `one` has each number and identifier of the question that `other` has."""
        return not (self._exact[:, other] & ~self._exact[:, one]).any()

    @cached_property
    def _exact(self) -> NDArray[np.bool_]:
        literals = {each.casefold() for each in self._question.literals}
        exact = np.array([term in literals or any(map(str.isdigit, term)) for term in self.terms], np.bool_)
        return self.holds[exact & (self.weights > 0)]

    def _by_term(self, weights: dict[str, float]) -> Column:
        return self._words.idf * np.array([weights.get(term, 0.0) for term in self._words.terms], np.float64)


class Likeness(NamedTuple):
    """How densely each kind of example lies around a question, as a logarithm, and how close the nearest ones are."""

    null: float
    memory: float
    follow_up: float
    nearest_null: float
    nearest_memory: float


class MeaningMatch:
    """What the vectors show of each passage.

    A cosine means something else in every model, so each is measured against the store and the examples. That is why
    one set of weights serves models that it was not fitted on.
    """

    def __init__(self, space: Space, query: Matrix) -> None:
        self._space, self._examples, self._query, self.embedded = space, space.examples, query, space.embedded
        self._direction = unit(query - space.examples.prompt_mean)

    @cached_property
    def scores(self) -> Column:
        """How many standard deviations each cosine is above the store's."""
        return self._deviations(self._space.sample)

    @cached_property
    def outright(self) -> Column:
        """The same against the example notes, which shows whether the store is on the subject at all."""
        return self._deviations(self._examples.notes)

    @cached_property
    def ahead_of_examples(self) -> float:
        """How many of those deviations the closest passage is ahead of the closest example note."""
        usual = np.vecdot(self._examples.notes, self._query)
        return float(self.outright.max() - (usual.max() - usual.mean()) / max(usual.std(), 1e-6))

    @cached_property
    def centred(self) -> Column:
        """The cosine without what all prompts, and all of the store's passages, have in common."""
        return np.asarray(np.vecdot(self._space.directions, self._direction), np.float64)

    @cached_property
    def lead(self) -> Column:
        """From 1 for the closest passage down to 0 for one of the field."""
        scores = self.centred
        floor = np.sort(scores)[-_FIELD] if len(scores) >= _FIELD else min(0.0, scores.min())
        lead: Column = ((scores - floor) / max(scores.max() - floor, 1e-9)).clip(0)
        return lead

    @cached_property
    def closest(self) -> float:
        """The highest cosine without what all prompts, and all notes, have in common."""
        directions = unit(self._space.vectors[self.embedded] - self._examples.notes.mean(axis=0))
        return float(np.vecdot(directions, self._direction).max(initial=0.0))

    @cached_property
    def as_requests(self) -> tuple[Column, Column]:
        """The cosine of each passage's closest cue and of its gist, read as if they were requests."""
        closest, gist = (unit(each - self._examples.prompt_mean) for each in (self._space.vectors, self._space.gists))
        return np.vecdot(closest, self._direction) * self.embedded, np.vecdot(gist, self._direction) * self.embedded

    @cached_property
    def same_situation(self) -> Column:
        """How much likelier than by chance each passage is a note for the question's situation, as a logarithm."""
        asked = self._examples.situations(self._query, self._examples.requests)
        lift: Column = np.vecdot(self._space.situations, asked).astype(np.float64) * len(asked)
        return np.log1p(lift / _LEAST_LIFT) * self.embedded

    @cached_property
    def likeness(self) -> Likeness:
        kinds = (self._examples.null_prompts, self._examples.memory_prompts, self._examples.follow_ups)
        odds = [_SHARPNESS * np.vecdot(each, self._direction) for each in kinds]
        null, memory, follow_up = (math.log(np.exp(each).mean()) for each in odds)
        return Likeness(null, memory, follow_up, float(odds[0].max()), float(odds[1].max()))

    def _deviations(self, others: Matrix) -> Column:
        usual = np.vecdot(others, self._query)
        deviations: Column = (np.vecdot(self._space.vectors, self._query) - usual.mean()) / max(usual.std(), 1e-6)
        return deviations.astype(np.float64)


def likely_rule(query: Matrix, examples: Examples) -> Matrix:
    """Return a vector that is close to a task's cues, and to the notes for its situation."""
    advice = examples.situations(query, examples.requests) @ examples.advice @ examples.axes
    return unit(unit(query - examples.prompt_mean) + advice)


def freshness(e: "Evidence") -> Column:
    """Return a value that halves with each half-life, as far as the question cares.

    A note that has no date but the day on which Recall first saw it may be of any age, and gains nothing.
    """
    days = (e.question.now.timestamp() - e.refreshed).clip(0) / DAY
    fresh: Column = np.nan_to_num(0.5 ** (days / (e.half_life or HALF_LIFE_DAYS))) * _is_dated(e.pool)
    return _CARE[e.question.tense] * np.maximum(fresh, e.is_ageless)


def in_periods(question: Question, pool: Pool) -> tuple[Column, Column]:
    """Return whether each passage is from a named period, and how close it is to a short one."""
    inside, close = np.zeros((2, len(pool.facts)))
    if not question.periods:
        return inside, close
    offset = (question.now.utcoffset() or timedelta()).total_seconds()
    times = np.array([facts.created - offset * _is_local(facts) for facts in pool.facts])
    for period in question.periods:
        start = period.start.timestamp() if period.start else -np.inf
        end = period.end.timestamp() if period.end else np.inf
        inside = np.maximum(inside, (start <= times) & (times < end))
        halvings = ((start - times).clip(0) / _DAYS_BEFORE + (times - end).clip(0) / _DAYS_AFTER) / DAY
        close = np.maximum(close, 0.5**halvings / (1 + (end - start) / DAY / _WIDE_DAYS))
    return inside * _is_dated(pool), close * _is_dated(pool)


def naming_periods(question: Question, pool: Pool) -> Column:
    """Return how much of a time that each passage names lies in the question's periods. Its "tomorrow" is its own.

    It is NaN for a passage that names no time.
    """
    shares = np.full(len(pool.facts), np.nan)
    asked = [(start, end) for start, end in question.periods if start and end]
    for at, passage in enumerate(pool.passages if asked else ()):
        written = datetime.fromtimestamp(passage.facts.created, question.now.tzinfo)
        written -= (written.utcoffset() or timedelta()) * _is_local(passage.facts)
        for first, last in named_periods(passage.text[:_DATED_CHARS], written):
            assert first and last, "a memory's periods have both ends"
            overlaps = [(min(end, last) - max(start, first)) / (last - first) for start, end in asked]
            shares[at] = np.nanmax([shares[at], 0.0, *overlaps])
    return shares


def _is_local(facts: Facts) -> bool:
    """Tell whether a date has no zone, as a daily note's has not. It is then a day on the asker's own calendar."""
    return facts.date_source in ("heading", "file name") or not facts.created % DAY


def _is_dated(pool: Pool) -> Column:
    return np.array([facts.date_source != "first seen" for facts in pool.facts], np.float64)


class Evidence:
    """What a pool shows for one wording. Each part is worked out once."""

    def __init__(self, pool: Pool, wording: Wording, mode: Mode, half_life: float | None = None) -> None:
        """`pool` is not empty, and has vectors unless `mode` is "keyword"."""
        self.pool, self.wording, self.mode, self.half_life = pool, wording, mode, half_life
        self.question, self.places = wording.question, pool.places
        self.in_period, self.near_period = in_periods(self.question, pool)
        named = naming_periods(self.question, pool)
        self.names_period: Column = np.nan_to_num(named)
        is_ahead = all(start and start > self.question.now for start, _ in self.question.periods)
        self.is_of_another_time = (named == 0) & is_ahead
        """The question is about days to come, and the passage names only others."""
        self.is_entry: Column = np.maximum(self.in_period, self.names_period * is_ahead)
        """The passage is from the period, or is a plan for it. A mere mention of a past month shows too little."""
        self.of_period: Column = np.maximum(self.in_period, self.names_period)
        self.words = WordMatch(self.question, wording.words, pool, dated=bool(self.of_period.any()))

    @cached_property
    def meaning(self) -> MeaningMatch:
        assert self.pool.space and self.wording.vector is not None, "only the features of the vector leg ask for it"
        return MeaningMatch(self.pool.space, self.wording.vector)

    @cached_property
    def in_context(self) -> MeaningMatch:
        """The same for the question after the prompts before it."""
        space, vector = self.pool.space, self.wording.in_context
        return MeaningMatch(space, vector) if space and vector is not None else self.meaning

    @cached_property
    def refreshed(self) -> Column:
        """When each passage was last known to be true. A date in the future is a mistake, and gives NaN."""
        times = np.array([facts.refreshed for facts in self.pool.facts], np.float64)
        return np.where(times > self.question.now.timestamp() + DAY, np.nan, times)

    @cached_property
    def date_alone(self) -> Column:
        """1 for the period of a question that says nothing else, falling to 0 with ten telling words."""
        null, memory = term_counts()
        rest = sum(size / (1 + (null[term] + memory[term]) / 3) for term, size in self.words.sizes.items())
        return self.of_period * max(0.0, 1.1 / (1 + rest) - 0.1)

    @cached_property
    def is_ageless(self) -> Column:
        return np.array([facts.pinned or facts.category in EVERGREEN for facts in self.pool.facts], np.float64)

    @cached_property
    def legs(self) -> dict[str, Column]:
        """The scores of the legs that ran. NaN is no match."""
        legs = {}
        if self.mode != "vector":
            legs["keyword"] = np.where(self.words.scores > 0, self.words.scores, np.nan)
        if self.mode != "keyword":
            legs["vector"] = np.where(self.meaning.embedded, self.meaning.centred, np.nan)
        return legs

    @cached_property
    def strength(self) -> Column:
        """The mean of the legs' leads, from 0 to 1."""
        leads = [self.words.lead if leg == "keyword" else self.meaning.lead for leg in self.legs]
        strength: Column = np.mean(leads, axis=0)
        return strength

    @cached_property
    def echo(self) -> Column:
        """Near 1 for a turn that says what the question says and no more, and that has a reply."""
        echo, asked = np.zeros(len(self.pool.passages)), count_terms(self.question.text).keys()
        for at in np.flatnonzero(self.places.is_turn & (self.words.coverage > _ECHO_COVERAGE)).tolist():
            turn = self.pool.passages[at]
            if turn.facts.author == "user" or turn.text.endswith(("?", "？")):
                said = count_terms(turn.text).keys()
                echo[at] = (len(asked & said) / max(1, len(asked | said))) ** 3
        return echo * self.places.at(1, np.ones(len(echo)))

    @cached_property
    def dependence(self) -> float:
        """Near 1 for a question with so few words of its own that it leans on what came before."""
        return 1 / (1 + self.words.size / 3)

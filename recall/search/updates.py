"""Brings the later value of a fact along with the earlier one, and puts it first.

Only evidence calls a memory outdated: a key, `supersedes`, or the same sentence with another value. What merely seems
to be on its subject is told beside it with its date, and the reader judges.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.memory import Memory
from indexer.text.analysis import count_terms
from indexer.vectors.segments import UnusableSegmentError
from recall.examples import Examples
from recall.search.evidence import Evidence, is_ageless, refreshed
from recall.search.legs import Bm25, Depth, VectorLeg
from recall.search.likeness import MIN_OVERLAP, STATEMENT_BYTES, Claim, are_apart, compare, cosine, is_update, overlap
from recall.search.likeness import newer_alike as newer_alike
from recall.search.likeness import repeats as repeats
from recall.search.passages import Column, Matrix, Passage, Space, openings, read_passages, unit, with_memories
from recall.search.query import Question, Request
from recall.stores.workspace import OpenStore

# So many of the best passages are followed up, if they are at least this likely beside the best.
_FOLLOWED, _FOLLOWED_SHARE = 3, 0.25
_BY_WORDS, _BY_VECTOR = Depth(12), Depth(32)
_MOST_BESIDE = 3
# A memory may update an earlier one if no other earlier one is closer to it by more than this. A like fact about
# another subject has a twin of its own, while an update in fresh words is close to nothing else.
_SLACK = 0.12
# A cosine against the store's mean. Turns and documents drift from one subject to another, so they need more.
_CLOSE_NOTES, _CLOSE_OTHERS = 0.1, 0.35
_CLOSE_IN_WORDS = 0.3

# The best few memories are rivals if their log-odds lie this close, by what the question asks for.
_RIVALS = {"current": 8, "present": 5, "any": 3}
_RIVAL_GAPS = {"current": 5.0, "present": 5.0, "any": 2.5}
# Another value of the same fact names its subject, so it has most of the words that the best has of the question.
_SHARED_WORDS = 0.55
# People word a fact anew each time that they say it, so between two turns the cosine counts too, and double.
_SHARED_IN_TURNS = 1.1
# What is written in one sitting is rarely a correction of what came a minute before.
_SAME_SITTING_SECONDS = 600
# A longer memory is a document, whose date is that of its last change and not that of any one fact.
_STATEMENT_PASSAGES = 2
_COMPARED = 12
_JUST_AHEAD = 0.01


class Meaning(NamedTuple):
    """The stored vectors of each store, and the examples against which they are read."""

    legs: Sequence[VectorLeg]
    examples: Examples


class Neighbours:
    """Some facts, and the statements that the facts' own words and vectors find. No model is called."""

    def __init__(
        self,
        facts: list[Passage],
        stores: list[OpenStore],
        meaning: Meaning | None,
        where: Filter,
        known: Sequence[Passage] = (),
    ) -> None:
        """`known` are passages that have been read already, and that pass the search's own filter."""
        self._stores, self._legs = stores, meaning.legs if meaning else []
        self._vectors = self._read(facts)
        passages = {(each.store.scope, each.number): each for each in (*self._find(facts, where), *known, *facts)}
        self.passages = [each for each in passages.values() if each in facts or _is_statement(each)]
        self._claims = {each: Claim(each.text) for each in self.passages}
        self._times = np.array([each.facts.refreshed for each in self.passages])
        self._vectors = self._read(self.passages)
        self._directions = self._centred(meaning.examples) if meaning and self._vectors else None

    def later(self, fact: Passage) -> list[Passage]:
        """Return the later statements that may update a fact, the likeliest first."""
        return self._likeliest({each: self._margin(fact, each) for each in self._close_to(fact, later=True)})

    def earlier(self, fact: Passage) -> list[Passage]:
        """Return the earlier statements that a fact may update, the likeliest first."""
        return self._likeliest({each: self._margin(each, fact) for each in self._close_to(fact, later=False)})

    def _find(self, facts: list[Passage], where: Filter) -> list[Passage]:
        """One scan of each leg serves all of the facts, as they answer one question."""
        terms = {term: 1.0 for each in facts for term in count_terms(each.text)}
        keywords = Bm25(self._stores, Question(text="", now=datetime.now(UTC), terms=terms))
        found = []
        for at, store in enumerate(self._stores):
            matches = keywords.scan(at, terms).best(where, _BY_WORDS)
            if self._vectors:
                matches += self._legs[at].scan(unit(np.sum(list(self._vectors.values()), 0))).best(where, _BY_VECTOR)
            found += read_passages(
                store, {each.chunk: each.facts for each in matches if each.chunk == each.facts.number}
            )
        return found

    def _read(self, passages: list[Passage]) -> dict[Passage, Matrix]:
        found = {}
        for store, leg in zip(self._stores, self._legs, strict=False):
            here = {each.number: each for each in passages if each.store is store}
            found |= {here[chunk]: vector for chunk, vector in zip(*leg.read(here), strict=True)}
        return found

    def _centred(self, examples: Examples) -> Matrix:
        pending = np.zeros_like(examples.notes[0])
        vectors = np.array([self._vectors.get(each, pending) for each in self.passages])
        sample = np.concatenate([leg.sample for leg in self._legs if leg.size])
        return Space(vectors, vectors.any(axis=1), sample, examples).directions

    def _closeness(self, one: Passage) -> Column:
        """Return how close each passage is to one: by their vectors, or where one is missing, by their words."""
        closeness = np.zeros(len(self.passages))
        if self._directions is not None:
            closeness += np.vecdot(self._directions, self._directions[self.passages.index(one)])
        for at, each in enumerate(self.passages):
            if one not in self._vectors or each not in self._vectors:
                closeness[at] = overlap(self._claims[one], self._claims[each])
        return closeness

    def _close_to(self, fact: Passage, *, later: bool) -> list[Passage]:
        def least(other: Passage) -> float:
            if fact not in self._vectors or other not in self._vectors:
                return _CLOSE_IN_WORDS
            return _CLOSE_NOTES if _is_note(fact) and _is_note(other) else _CLOSE_OTHERS

        return [
            each
            for each, closeness in zip(self.passages, self._closeness(fact).tolist(), strict=True)
            if closeness >= least(each) and (_follows(fact, each) if later else _follows(each, fact))
        ]

    def _margin(self, old: Passage, new: Passage) -> float:
        """Return how much closer `new` is to `old` than to any other passage before it."""
        closeness, at = self._closeness(new), self.passages.index(old)
        others = self._times < new.facts.refreshed
        others[at] = False
        return float(closeness[at] - closeness[others].max(initial=0.0))

    @staticmethod
    def _likeliest(margins: Mapping[Passage, float]) -> list[Passage]:
        best = sorted(margins, key=lambda each: -margins[each])[:_MOST_BESIDE]
        return with_memories([each for each in best if margins[each] >= -_SLACK])


def note_updates(
    passages: list[Passage],
    evidence: Evidence,
    request: Request,
    stores: list[OpenStore] | None = None,
    meaning: Meaning | None = None,
) -> None:
    """Give passages the later memories on their subjects, and mark those that are known to be outdated."""
    told = [each for each in passages if not each.weak and each.facts.category != "rule"]
    if not (told and request.by_passage):
        return
    pool, stores = evidence.pool, stores or list({id(each.store): each.store for each in told}.values())
    since = datetime.fromtimestamp(min(each.facts.refreshed for each in told), UTC)
    where = replace(request.where, since=max(since, request.where.since or since))
    followed = [each for each in told[:_FOLLOWED] if each.probability >= _FOLLOWED_SHARE * told[0].probability]
    statements = list(filter(_is_statement, pool.passages))
    if "later" not in request.without and any(lookup.newest(store.catalog, where, 1) for store in stores):
        near = Neighbours(followed, stores, meaning, where, statements)
        statements = near.passages
        for fact in followed:
            fact.later = [each for each in near.later(fact) if not are_apart(fact.memory, each.memory)]
    claims = {each: Claim(each.text) for each in (*told, *statements)}
    for fact in told:
        if update := _update_of(fact, claims):
            fact.outdated_by = update.memory.id
            fact.later = list(dict.fromkeys((update, *fact.later)))
        fact.later.sort(key=lambda each: -each.facts.refreshed)


def alike_in(store: OpenStore, model: str | None, new: Stored) -> list[tuple[Memory, str, str]]:
    where = Filter(valid_at=datetime.now(UTC))
    found = []
    for fact in openings(store, [new.number], Filter(statuses=())):
        near = with_memories([each for each in Neighbours([fact], [store], None, where).passages if each is not fact])
        vectors = stored_vectors(store, model, [each.number for each in (fact, *near)])
        for each in near:
            closeness = cosine(vectors.get(fact.number), vectors.get(each.number))
            if kind := compare(Claim.of(new.memory), Claim.of(each.memory), closeness):
                found.append((each.memory, each.text, str(kind)))
    return found


def stored_vectors(store: OpenStore, model: str | None, chunks: list[int]) -> dict[int, Matrix]:
    """Return the vectors that these chunks have. No model is loaded."""
    with suppress(UnusableSegmentError), store.catalog.transaction():
        if model and (leg := VectorLeg(store, model)).size:
            return dict(zip(*leg.read(chunks), strict=True))
    return {}


def _update_of(old: Passage, claims: Mapping[Passage, Claim]) -> Passage | None:
    """Return the newest statement of the same fact, unless that has the same value. A value may return."""
    later = [each for each in claims if _follows(old, each)] if _is_statement(old) else []
    if not (updates := [each for each in later if is_update(claims[old], claims[each])]):
        return None
    new = max(updates, key=lambda each: each.facts.refreshed)
    has_returned = any(
        _follows(new, each) and is_update(claims[new], claims[each]) and each not in updates for each in later
    )
    first, second = (each.memory for each in with_memories([old, new]))
    is_known = not are_apart(first, second) and is_update(Claim.of(first), Claim.of(second))
    return new if is_known and not has_returned and first.title == second.title else None


def find_updates(evidence: Evidence, odds: Column) -> dict[int, int]:
    return {}


def newer_first(evidence: Evidence, odds: Column, updates: object = None) -> Column:
    """Return the log-odds with the newest of the best answers first, and each update ahead of what it outdates."""
    if evidence.question.tense == "past" or evidence.question.is_long:
        return odds
    passages, moved = evidence.pool.passages, odds.copy()
    times = np.nan_to_num(refreshed(evidence.question, evidence.pool), nan=-np.inf)
    # What does not age is neither newer nor older than anything.
    ageless = is_ageless(evidence.pool)
    leading = [at for at in np.argsort(-odds, kind="stable")[:_COMPARED].tolist() if not ageless[at]]
    claims = {passages[at]: Claim(passages[at].text) for at in leading}
    if not ageless[odds.argmax()]:
        rivals = _rivals(evidence, odds, leading, claims)
        later_ones = {at: sum(times[other] > times[at] + _SAME_SITTING_SECONDS for other in rivals) for at in rivals}
        newest = min(rivals, key=later_ones.__getitem__)
        moved[[newest, *(at for at in rivals if at != newest)]] = odds[rivals]
    for at in sorted(leading, key=times.__getitem__):
        update = _update_of(passages[at], claims)
        if update and times[new := passages.index(update)] > times[at] and _is_as_exact(evidence, new, at):
            moved[new] = max(moved[new], moved[at] + _JUST_AHEAD)
    return moved


def _rivals(evidence: Evidence, odds: Column, leading: list[int], claims: Mapping[Passage, Claim]) -> list[int]:
    """Return the best passage, and those of the next memories that answer the same question about as well."""
    pool, words, tense = evidence.pool, evidence.words, evidence.question.tense
    leaders: dict[int, int] = {}
    for at in (at for at in leading if odds[at] > odds.max() - _RIVAL_GAPS[tense]):
        leaders.setdefault(int(evidence.places.memories[at]), at)
    best, *others = list(leaders.values())[: _RIVALS[tense]]
    shared = (words.weights * words.holds[:, best]) @ words.holds
    shared /= max(shared[best], 1e-9)
    cosines = np.vecdot(pool.space.directions, pool.space.directions[best]) if pool.space else None

    def is_rival(at: int) -> bool:
        one, other = pool.facts[best], pool.facts[at]
        if one.thread and other.thread and cosines is not None:
            is_on_subject = shared[at] + 2 * cosines[at] >= _SHARED_IN_TURNS
        else:
            is_on_subject = shared[at] >= _SHARED_WORDS and at in others[:2]
        return bool(
            is_on_subject
            and max(one.chunks, other.chunks) <= _STATEMENT_PASSAGES
            and (one.date_source == "first seen") == (other.date_source == "first seen")
            and _is_as_exact(evidence, at, best)
            and not _are_two_facts(claims[pool.passages[best]], claims[pool.passages[at]])
        )

    return [best, *filter(is_rival, others)]


def _are_two_facts(one: Claim, other: Claim) -> bool:
    """Return whether two statements are worded alike and yet agree, as the ports of two services do."""
    is_short = max(len(one.text.encode()), len(other.text.encode())) <= STATEMENT_BYTES
    return is_short and overlap(one, other) >= MIN_OVERLAP and not (compare(one, other) or other.tells_of_change)


def _is_as_exact(evidence: Evidence, one: int, other: int) -> bool:
    """Tell whether `one` has each number and identifier of the question that `other` has."""
    words, literals = evidence.words, {each.casefold() for each in evidence.question.literals}
    exact = [term in literals or any(map(str.isdigit, term)) for term in words.terms]
    return not (words.holds[:, other] & ~words.holds[:, one] & (words.weights > 0) & np.array(exact, np.bool_)).any()


def _is_statement(passage: Passage) -> bool:
    """Return whether a passage is a whole memory, short enough for its date to be that of what it says."""
    facts = passage.facts
    is_short = facts.own or bool(facts.thread) or len(passage.text.encode()) <= STATEMENT_BYTES
    return is_short and facts.chunks == 1 and facts.date_source != "first seen"


def _is_note(passage: Passage) -> bool:
    return _is_statement(passage) and not passage.facts.thread


def _follows(old: Passage, new: Passage) -> bool:
    """Return whether `new` could correct `old`: it is later, and not another speaker's or the same conversation's."""
    one, other = old.facts, new.facts
    pause = _SAME_SITTING_SECONDS if one.thread and not one.own else 0
    is_same_speaker = one.author == other.author or not (one.author and other.author)
    return other.refreshed > one.refreshed + pause and is_same_speaker and _is_statement(new)

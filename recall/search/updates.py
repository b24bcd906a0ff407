"""Brings the later value of a fact along with the earlier one, and puts it first.

Only evidence calls a memory outdated: a key, `supersedes`, or the same sentence with another value. What merely seems
to be on its subject is told beside it with its date, and the reader judges.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Facts, Stored
from indexer.embedding.base import Embedder
from indexer.memory import Memory
from indexer.text.analysis import count_terms
from indexer.vectors.segments import UnusableSegmentError
from recall.examples import example_vectors, unit
from recall.results import Related
from recall.search.evidence import Evidence
from recall.search.features import ROLES
from recall.search.legs import Bm25, Depth, VectorLeg
from recall.search.likeness import MIN_OVERLAP, STATEMENT_BYTES, Claim, are_apart, compare, cosine, is_update, overlap
from recall.search.passages import Column, Matrix, Passage, Space, Wording, openings, read_passages, with_memories
from recall.search.query import Question, Request
from recall.stores.workspace import OpenStore

# So many of the best passages are followed up, if they are at least this likely beside the best.
_FOLLOWED, _FOLLOWED_SHARE = 4, 0.2
_BY_WORDS, _BY_VECTOR = Depth(12), Depth(32)
_MOST_BESIDE = 3
# The least lead of a memory that may update another. Turns and documents drift between subjects, so they need more.
_LEAD_OF_NOTES, _LEAD_OF_OTHERS = 0.08, 0.5
# In a store of some size, every passage is this close to some other. In a small one, it counts as if it were.
_CLOSE_BY_VECTOR, _CLOSE_BY_WORDS = 0.3, 0.15
# A new memory has no question to narrow its subject down.
_LEAD_WHEN_WRITTEN = 0.3
_SHOWN_CHARS = 500

# What is written in one sitting is rarely a correction of what came a minute before.
_SAME_SITTING_SECONDS = 600
# A longer memory is a document, whose date is that of its last change and not that of any one fact.
_STATEMENT_PASSAGES = 2
_BARE_FACT_CHARS = 120
# The share of the question's words in a bare fact that its update has too. Less will do if it tells of a change.
_SHARED, _SHARED_WITH_CHANGE = 0.9, 0.5
# The best few passages may be replaced by any of this many.
_REPLACEABLE, COMPARED = 3, 12
_USUAL_NEIGHBOURS = 5
# A remote chance of an update would lift strangers past true answers. And a wrong guess must leave the answer in sight.
_LEAST_ODDS, _MOST_ODDS = 0.2, 2.0
_JUST_AHEAD = 0.01


Legs = Sequence[tuple[OpenStore, VectorLeg | None]]


class Neighbours:
    """Some facts, the memories that the facts' own words and vectors find, and how close each is to each other."""

    def __init__(self, facts: list[Passage], legs: Legs, where: Filter, known: Sequence[Passage]) -> None:
        """`known` are passages that have been read already. No model is called."""
        self._legs = legs
        self.vectors = self._read(facts)
        passages = {(each.store.scope, each.number): each for each in (*self._find(facts, where), *known, *facts)}
        self.passages = list(passages.values())
        self.vectors = self._read(self.passages)

    def leads(self, fact: Passage, centre: Matrix | None, wording: Wording | None = None) -> dict[Passage, float]:
        """Return how much closer each passage is to a fact, and to the question, than to any other passage.

        A like fact about another subject has a twin of its own. An update in fresh words is close to nothing else.
        """
        texts, vectors = [each.text for each in self.passages], list(map(self.vectors.get, self.passages))
        texts.append(wording.question.text if wording else fact.text)
        vectors.append(wording.vector if wording else self.vectors.get(fact))
        closeness, at = _closeness(texts, vectors, centre)[:-1], self.passages.index(fact)
        least = _CLOSE_BY_VECTOR if centre is not None and fact in self.vectors else _CLOSE_BY_WORDS
        to_the_subject = closeness[:, at] + closeness[:, -1]
        closeness[:, [at, -1]] = 0
        np.fill_diagonal(closeness, 0)
        leads = dict(zip(self.passages, (to_the_subject - closeness.max(axis=1).clip(least)).tolist(), strict=True))
        return dict(sorted(leads.items(), key=lambda pair: -pair[1]))

    def _find(self, facts: list[Passage], where: Filter) -> Iterator[Passage]:
        """Yield what is near. One scan of each leg serves all of the facts, as they answer one question."""
        terms = {term: 1.0 for each in facts for term in count_terms(each.text)}
        keywords = Bm25([store for store, _ in self._legs], Question(text="", now=datetime.now(UTC), terms=terms))
        for at, (store, leg) in enumerate(self._legs):
            matches = keywords.scan(at, terms).best(where, _BY_WORDS)
            if leg and leg.size and self.vectors:
                matches += leg.scan(unit(np.sum(list(self.vectors.values()), 0))).best(where, _BY_VECTOR)
            yield from read_passages(store, {chunk: it for it, _, chunk in matches if chunk == it.number})

    def _read(self, passages: list[Passage]) -> dict[Passage, Matrix]:
        found: dict[Passage, Matrix] = {}
        for store, leg in self._legs:
            if leg and leg.size and (here := {each.number: each for each in passages if each.store is store}):
                found |= {here[chunk]: vector for chunk, vector in zip(*leg.read(here), strict=True)}
        return found


def _closeness(texts: list[str], vectors: list[Matrix | None], centre: Matrix | None) -> Matrix:
    """Return the cosine of each two texts: of their vectors less the store's mean, or else of their rarer words."""
    embedded = np.array([centre is not None and each is not None for each in vectors])
    closeness = np.zeros((len(texts), len(texts)), np.float32)
    if not embedded.all():
        terms = list(map(count_terms, texts))
        shared = [term for term, count in Counter(term for each in terms for term in each).items() if count > 1]
        holds = np.array([[term in each for term in shared] for each in terms], np.float32)
        weights = holds * np.log1p(len(texts) / holds.sum(axis=0)) ** 0.5
        unshared = (np.array(list(map(len, terms))) - holds.sum(axis=1)) * np.log1p(len(texts))
        weights /= np.sqrt((weights**2).sum(axis=1) + unshared).clip(1e-9)[:, None]
        closeness += weights @ weights.T
    if centre is not None and embedded.any():
        directions = unit(np.array([each for each in vectors if each is not None]) - centre)
        closeness[np.ix_(embedded, embedded)] = directions @ directions.T
    return closeness


def note_updates(passages: list[Passage], evidence: Evidence, request: Request, legs: Legs) -> None:
    """Give a pack's passages the later memories on their subjects, and mark those that are known to be outdated."""
    told = [each for each in passages if not each.weak]
    if not (told and request.by_passage) or "later" in request.without:
        return
    pool = evidence.pool
    since = datetime.fromtimestamp(min(each.facts.refreshed for each in told), UTC)
    where = replace(request.where, since=max(since, request.where.since or since))
    followed = [each for each in told[:_FOLLOWED] if each.probability >= _FOLLOWED_SHARE * told[0].probability]
    near = Neighbours(followed, legs, where, [*filter(_is_statement, pool.passages), *told])
    for fact in followed:
        leads = near.leads(fact, pool.space.centre if pool.space else None, pool.wordings[0])
        least = _LEAD_OF_NOTES if _is_note(fact) else _LEAD_OF_OTHERS
        later = [each for each in leads if _follows(fact, each)]
        later = [each for each in later if leads[each] >= (least if _is_note(each) else _LEAD_OF_OTHERS)]
        later = [each for each in later[:_MOST_BESIDE] if _may_update(fact, each, evidence)]
        fact.later = [each for each in with_memories(later) if not are_apart(fact.memory, each.memory)]
    shown = dict.fromkeys(each for fact in told for each in (fact, *fact.later))
    claims = {each: Claim(each.text) for each in shown}
    for fact in shown:
        if update := _update_of(fact, claims):
            fact.outdated_by = update.memory.id
            fact.later = list(dict.fromkeys((update, *fact.later)))
        fact.later.sort(key=lambda each: -each.facts.refreshed)


def _may_update(fact: Passage, other: Passage, evidence: Evidence) -> bool:
    """Rule out a like fact about another subject, and one that has no word of a fact which was found by a number."""
    terms = count_terms(fact.text).keys()
    numbers = {term for term in terms if any(map(str.isdigit, term))}
    if numbers & evidence.question.terms.keys() and (terms - numbers).isdisjoint(count_terms(other.text)):
        return False
    return not _are_two_facts(Claim(fact.text), Claim(other.text))


def around(store: OpenStore, stored: Stored, embedder: Embedder | None) -> list[Related]:
    """Return the active memories that a new one may repeat or contradict, or else "earlier" ones that it may update."""
    leg = VectorLeg(store, embedder.fingerprint) if embedder else None
    if not (fact := next(iter(openings(store, [stored.number], Filter(statuses=()))), None)):
        return []  # It is a copy of another memory.
    near, centre = Neighbours([fact], [(store, leg)], Filter(valid_at=datetime.now(UTC)), ()), None
    if leg and embedder and near.vectors:
        centre = Space(leg.sample, np.ones(len(leg.sample), np.bool_), leg.sample, example_vectors(embedder)).centre
    leads, claim, vector = near.leads(fact, centre), Claim.of(stored.memory), near.vectors.get(fact)
    others = with_memories([each for each in leads if each is not fact][:COMPARED])
    others = [each for each in others if not are_apart(stored.memory, each.memory)]
    kinds = {it: compare(claim, Claim.of(it.memory), cosine(vector, near.vectors.get(it))) for it in others}
    earlier = [it for it in others if _is_note(it) and _follows(it, fact) and leads[it] >= _LEAD_WHEN_WRITTEN]
    found = list(filter(kinds.get, others)) or earlier[: _MOST_BESIDE * _is_note(fact)]
    return [Related(it.memory.id, kinds[it] or "earlier", it.memory.status, it.text[:_SHOWN_CHARS]) for it in found]


def sharing_words(store: OpenStore, text: str, where: Filter | None = None) -> list[Memory]:
    """Return those of Recall's own active memories that share the most words with a text."""
    where, terms = replace(where or Filter(), own=True), dict.fromkeys(count_terms(text), 1.0)
    scan = Bm25([store], Question(text="", now=datetime.now(UTC), terms=terms)).scan(0, terms)
    numbers = dict.fromkeys(each.facts.number for each in scan.best(where, _BY_WORDS))
    return [each.memory for each in lookup.load(store.catalog, numbers)]


def stored_vectors(store: OpenStore, model: str | None, chunks: list[int]) -> dict[int, Matrix]:
    """Return the vectors that these chunks have. No model is loaded."""
    with suppress(UnusableSegmentError), store.catalog.transaction():
        if model and (leg := VectorLeg(store, model)).size:
            return dict(zip(*leg.read(chunks), strict=True))
    return {}


def _update_of(old: Passage, claims: Mapping[Passage, Claim]) -> Passage | None:
    """Return the newest statement of the same fact, unless that has the same value. A value may return."""
    is_open = _is_statement(old) and old.facts.category != "rule"  # Only the user ends a rule.
    later = [each for each in claims if _follows(old, each)] if is_open else []
    if not (updates := [each for each in later if is_update(claims[old], claims[each])]):
        return None
    new = max(updates, key=lambda each: each.facts.refreshed)
    others = (each for each in later if each not in updates)
    has_returned = any(_follows(new, each) and is_update(claims[new], claims[each]) for each in others)
    first, second = (each.memory for each in with_memories([old, new]))
    is_known = not are_apart(first, second) and is_update(Claim.of(first), Claim.of(second))
    return new if is_known and not has_returned and first.title == second.title else None


def newer_first(evidence: Evidence, odds: Column, weights: Mapping[str, float], bias: float) -> Column:
    """Return the log-odds after each of the best passages has passed probability on to what may replace it.

    `weights` and `bias` are a logistic regression's on the signs. A known update then comes ahead of what it outdates.
    """
    if not asks_for_the_present(evidence.question):
        return odds
    pool, times, moved = evidence.pool, np.nan_to_num(evidence.refreshed, nan=-np.inf), odds.copy()
    best = np.argsort(-odds, kind="stable")[:COMPARED].tolist()
    leading = sorted((at for at in best if not evidence.is_ageless[at]), key=times.__getitem__)
    for old in leading:
        if old in best[:_REPLACEABLE] and (later := rivals(evidence, old, leading)):
            signs = sum(weights[name] * read(evidence, old, later) for name, read in SIGNS.items() if name in weights)
            each_odds = np.exp(bias + signs + weights.get(MATCHES, 0.0) * (odds[later] - odds.max()))
            each_odds[each_odds < _LEAST_ODDS] = 0
            each_odds *= _MOST_ODDS / max(_MOST_ODDS, each_odds.sum())
            moved[old] -= np.log1p(each_odds.sum())
            moved[later] += np.log1p(each_odds * np.exp(moved[old] - moved[later]))
    claims = {pool.passages[at]: pool.claims[at] for at in leading}
    for old in leading:
        update = _update_of(pool.passages[old], claims)
        if update and times[new := pool.passages.index(update)] > times[old] and _is_as_exact(evidence, new, old):
            moved[new] = max(moved[new], moved[old] + _JUST_AHEAD)
    return moved


def asks_for_the_present(question: Question) -> bool:
    return question.tense != "past" and not question.is_long


def rivals(evidence: Evidence, old: int, among: Iterable[int]) -> list[int]:
    """Return those passages that could hold a later value of what `old` says."""
    facts, times = evidence.pool.facts, evidence.refreshed
    return [
        at
        for at in among
        if times[at] > times[old] + _SAME_SITTING_SECONDS
        and max(facts[old].chunks, facts[at].chunks) <= _STATEMENT_PASSAGES
        and not (evidence.is_ageless[old] or evidence.is_ageless[at])
        and (facts[old].date_source == "first seen") == (facts[at].date_source == "first seen")
        and _have_one_speaker(facts[old], facts[at])
        and _keeps_the_subject(evidence, old, at)
    ]


def _keeps_the_subject(e: Evidence, old: int, new: int) -> bool:
    """People tell an assistant a fact in passing, in fresh words each time. Other updates need the question's words.

    A bare fact without them is on another subject, and friends come back to a subject without changing it.
    """
    if not (_is_chatty(e.pool.passages[old]) and _is_chatty(e.pool.passages[new])):
        has_changed = e.question.tense != "any" and e.pool.claims[new].tells_of_change
        if _same_words_of_question(e, old, [new])[0] < (_SHARED_WITH_CHANGE if has_changed else _SHARED):
            return False
    return _is_as_exact(e, new, old) and not _are_two_facts(e.pool.claims[old], e.pool.claims[new])


def _closer_than_usual(e: Evidence, old: int, later: list[int]) -> Column | float:
    """A turn about everything is close to many others, and an update only to what it updates."""
    if e.mode == "keyword" or not e.pool.space:
        return 0.0
    cosines = e.pool.space.directions[later] @ e.pool.space.directions.T
    usual = np.sort(cosines)[:, -_USUAL_NEIGHBOURS - 1 : -1].sum(axis=1) / _USUAL_NEIGHBOURS
    return np.asarray(cosines[:, old] - usual.clip(_CLOSE_BY_VECTOR))


def _same_words_of_question(e: Evidence, old: int, later: list[int]) -> Column:
    weights = e.words.weights * e.words.holds[:, old]
    return np.asarray(weights @ e.words.holds[:, later] / max(weights.sum(), 1e-9))


SIGNS: dict[str, Callable[[Evidence, int, list[int]], Column | float]] = {
    "closer than usual": _closer_than_usual,
    "same words": lambda e, old, later: np.sqrt([overlap(e.pool.claims[old], e.pool.claims[at]) for at in later]),
    "same words of the question": _same_words_of_question,
    "names the subject": lambda e, old, later: e.words.coverage[old],
    "present tense": lambda e, old, later: e.question.tense != "any",
    "asks for the newest": lambda e, old, later: e.question.tense == "current",
}
"""What shows that later passages replace an old one, besides how well they match. `recall-eval fit` weighs them."""
MATCHES = "matches as well"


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


def _is_chatty(passage: Passage) -> bool:
    """Return whether it is a turn with an assistant, or reads as one: no heading, and too long for a bare fact."""
    if passage.facts.thread:
        return (passage.facts.author or "user").casefold() in ROLES
    return not passage.heading and len(passage.text) > _BARE_FACT_CHARS


def _is_note(passage: Passage) -> bool:
    return _is_statement(passage) and not passage.facts.thread


def _follows(old: Passage, new: Passage) -> bool:
    """Return whether `new` could correct `old`: it is later, and not another speaker's or the same conversation's."""
    one, other = old.facts, new.facts
    pause = _SAME_SITTING_SECONDS if one.thread and not one.own else 0
    return other.refreshed > one.refreshed + pause and _have_one_speaker(one, other) and _is_statement(new)


def _have_one_speaker(one: Facts, other: Facts) -> bool:
    return one.author == other.author or not (one.author and other.author)

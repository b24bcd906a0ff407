"""Finds the later memories on a subject, so that a new value comes along with the old one.

Only evidence calls a memory outdated: a key, `supersedes`, or the same sentence with another value. What merely seems
to be on its subject is told beside it with its date, and the reader judges.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from indexer.catalog import lookup
from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.embedding.base import Embedder
from indexer.memory import Memory
from indexer.text.analysis import count_terms
from indexer.vectors.segments import UnusableSegmentError
from recall.examples import example_vectors, unit
from recall.results import Related
from recall.search.evidence import Evidence
from recall.search.legs import Bm25, Depth, VectorLeg
from recall.search.likeness import Claim, are_apart, are_two_facts, compare, cosine
from recall.search.newest import CLOSE_BY_VECTOR, COMPARED, follows, is_statement, update_of
from recall.search.passages import Matrix, Passage, Space, Wording, openings, read_passages, with_memories
from recall.search.query import Question, Request
from recall.stores.workspace import OpenStore

# So many of the best passages are followed up, if they are at least this likely beside the best.
_FOLLOWED, _FOLLOWED_SHARE = 4, 0.2
_BY_WORDS, _BY_VECTOR = Depth(12), Depth(32)
_MOST_BESIDE = 3
_CLOSE_BY_WORDS = 0.15
# The least lead of a memory that may update another. Turns and documents drift between subjects, so they need more.
_LEAD_OF_NOTES, _LEAD_OF_OTHERS = 0.08, 0.5
# A new memory has no question to narrow its subject down.
_LEAD_WHEN_WRITTEN = 0.3
_SHOWN_CHARS = 500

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
        least = CLOSE_BY_VECTOR if centre is not None and fact in self.vectors else _CLOSE_BY_WORDS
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
    near = Neighbours(followed, legs, where, [*filter(is_statement, pool.passages), *told])
    for fact in followed:
        leads = near.leads(fact, pool.space.centre if pool.space else None, pool.wordings[0])
        least = _LEAD_OF_NOTES if _is_note(fact) else _LEAD_OF_OTHERS
        later = [each for each in leads if follows(fact, each)]
        later = [each for each in later if leads[each] >= (least if _is_note(each) else _LEAD_OF_OTHERS)]
        later = [each for each in later[:_MOST_BESIDE] if _may_update(fact, each, evidence)]
        fact.later = [each for each in with_memories(later) if not are_apart(fact.memory, each.memory)]
    shown = dict.fromkeys(each for fact in told for each in (fact, *fact.later))
    claims = {each: Claim(each.text) for each in shown}
    for fact in shown:
        if update := update_of(fact, claims):
            fact.outdated_by = update.memory.id
            fact.later = list(dict.fromkeys((update, *fact.later)))
        fact.later.sort(key=lambda each: -each.facts.refreshed)


def _may_update(fact: Passage, other: Passage, evidence: Evidence) -> bool:
    """Rule out a like fact about another subject, and one that has no word of a fact which was found by a number."""
    terms = count_terms(fact.text).keys()
    numbers = {term for term in terms if any(map(str.isdigit, term))}
    if numbers & evidence.question.terms.keys() and (terms - numbers).isdisjoint(count_terms(other.text)):
        return False
    return not are_two_facts(Claim(fact.text), Claim(other.text))


def around(store: OpenStore, stored: Stored, embedder: Embedder | None) -> list[Related]:
    """Return the active memories that a new one may repeat or contradict, or else "earlier" ones that it may update."""
    leg = VectorLeg(store, embedder.fingerprint) if embedder else None
    if not (fact := next(iter(openings(store, [stored.number], Filter(statuses=()))), None)):
        return []  # It is a copy of another memory.
    near, centre = Neighbours([fact], [(store, leg)], Filter(valid_at=datetime.now(UTC)), ()), None
    if leg and embedder and near.vectors:
        centre = Space(leg.sample, leg.sample, leg.sample, example_vectors(embedder)).centre
    leads, claim, vector = near.leads(fact, centre), Claim.of(stored.memory), near.vectors.get(fact)
    others = with_memories([each for each in leads if each is not fact][:COMPARED])
    others = [each for each in others if not are_apart(stored.memory, each.memory)]
    kinds = {it: compare(claim, Claim.of(it.memory), cosine(vector, near.vectors.get(it))) for it in others}
    earlier = [it for it in others if _is_note(it) and follows(it, fact) and leads[it] >= _LEAD_WHEN_WRITTEN]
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


def _is_note(passage: Passage) -> bool:
    return is_statement(passage) and not passage.facts.thread

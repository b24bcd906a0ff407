"""Puts the newer of two values of a fact first.

Two values may be a day apart or both a year old, which a half-life cannot tell apart. Labels seldom say which of
two answers is the current one, so these steps are rules and are not fitted.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from indexer.text.analysis import count_terms
from recall.examples import term_counts
from recall.search.evidence import Evidence, is_ageless, refreshed
from recall.search.passages import Column, Matrix, Passage, with_memories
from recall.search.query import Request

# The best few memories are rivals if their log-odds lie this close, by what the question asks for.
_RIVALS = 3
_RIVAL_GAPS = {"current": 5.0, "present": 4.0, "any": 2.5, "past": 0.0}
# Another value of the same fact names its subject, so it has most of the words that the best has of the question.
_SHARED_WORDS = 0.55
# What is written in one sitting is rarely a correction of what came a minute before.
_SAME_SITTING_SECONDS = 600
# A longer memory is a document, whose date is that of its last change and not that of any one fact.
_STATEMENT_PASSAGES = 2
# How many of the leading notes are compared with each other.
_COMPARED = 24
# Between notes that update each other, nine in ten are more alike than this, and few other pairs are.
_ALIKE_IN_WORDS, _ALIKE_WITH_VECTORS = 0.22, 0.56
_JUST_AHEAD = 0.01

_OVERLAP = 0.9


def note_updates(passages: list[Passage], evidence: Evidence, request: Request) -> None:
    """Give each of the leading passages the later memories on its subject."""
    pool = evidence.pool
    updates = find_updates(evidence, np.array([each.probability for each in pool.passages]))
    for old, new in ((pool.passages[old], pool.passages[new]) for old, new in updates.items()):
        if old in passages:
            old.later = with_memories([new])
            old.outdated_by = new.memory.id


def find_updates(evidence: Evidence, odds: Column) -> dict[int, int]:
    """Map each leading note that Recall was told to the newest one that is on the same subject."""
    pool, times = evidence.pool, refreshed(evidence.question, evidence.pool)
    ranked = np.argsort(-odds, kind="stable").tolist()
    notes = [at for at in ranked if pool.facts[at].own and not pool.facts[at].thread and pool.facts[at].chunks == 1]
    if len(notes := notes[:_COMPARED]) < 2:
        return {}
    has_vectors = evidence.mode != "keyword" and evidence.meaning.embedded[notes].all()
    directions = pool.space.comparable(notes) if pool.space and has_vectors else None
    newer = newer_alike([pool.passages[at].text for at in notes], times[notes].tolist(), directions)
    return {notes[old]: notes[new] for old, new in newer.items() if _is_as_exact(evidence, notes[new], notes[old])}


def newer_alike(texts: Sequence[str], times: Sequence[float], directions: Matrix | None = None) -> dict[int, int]:
    """Map the place of each text to that of the newest later one that is on the same subject."""
    null, memory = term_counts()
    # Numbers are what differs between two values, and everyday words are what any two notes share.
    terms = [{term for term in count_terms(text) if not term[0].isdigit()} for text in texts]
    weights = {term: 1 / (1 + (null[term] + memory[term]) / 10) for term in set[str]().union(*terms)}
    sizes = [math.sqrt(sum(map(weights.__getitem__, each))) or 1.0 for each in terms]

    def are_alike(one: int, other: int) -> bool:
        overlap = sum(map(weights.__getitem__, terms[one] & terms[other])) / (sizes[one] * sizes[other])
        if directions is None:
            return overlap >= _ALIKE_IN_WORDS
        return bool(overlap + directions[one] @ directions[other] >= _ALIKE_WITH_VECTORS)

    places = range(len(texts))
    later = {old: [new for new in places if times[new] > times[old] and are_alike(old, new)] for old in places}
    return {old: max(newer, key=times.__getitem__) for old, newer in later.items() if newer}


def newer_first(evidence: Evidence, odds: Column, updates: dict[int, int]) -> Column:
    """Return the log-odds with rivals in the order of their dates, and each update no lower than what it updates."""
    if evidence.question.tense == "past" or evidence.question.is_long:
        return odds
    times, ageless = refreshed(evidence.question, evidence.pool), is_ageless(evidence.pool)
    times = np.where(ageless, np.inf, np.nan_to_num(times, nan=-np.inf))
    rivals = _rivals(evidence, odds)
    later_ones = {at: sum(times[other] > times[at] + _SAME_SITTING_SECONDS for other in rivals) for at in rivals}
    moved = odds.copy()
    moved[sorted(rivals, key=later_ones.__getitem__)] = odds[rivals]
    for old, new in updates.items():
        moved[new] = max(moved[new], moved[old] - _JUST_AHEAD)
    return moved


def _rivals(evidence: Evidence, odds: Column) -> list[int]:
    """Return the best passage, and those of the next memories that may hold another value of its fact."""
    facts, words = evidence.pool.facts, evidence.words
    close = np.flatnonzero(odds > odds.max() - _RIVAL_GAPS[evidence.question.tense])
    leaders: dict[int, int] = {}
    for at in close[np.argsort(-odds[close], kind="stable")].tolist():
        leaders.setdefault(int(evidence.places.memories[at]), at)
    best, *others = list(leaders.values())[:_RIVALS]
    shared = (words.weights * words.holds[:, best]) @ words.holds

    def is_rival(at: int) -> bool:
        return (
            max(facts[at].chunks, facts[best].chunks) <= _STATEMENT_PASSAGES
            and (facts[at].date_source == "first seen") == (facts[best].date_source == "first seen")
            and shared[at] >= _SHARED_WORDS * shared[best]
            and _is_as_exact(evidence, at, best)
        )

    return [best, *filter(is_rival, others)]


def _is_as_exact(evidence: Evidence, one: int, other: int) -> bool:
    """Tell whether `one` has each number and identifier of the question that `other` has."""
    words, literals = evidence.words, {each.casefold() for each in evidence.question.literals}
    exact = [term in literals or any(map(str.isdigit, term)) for term in words.terms]
    return not (words.holds[:, other] & ~words.holds[:, one] & (words.weights > 0) & np.array(exact, np.bool_)).any()


def repeats(texts: Iterable[str]) -> list[int]:
    """Return for each text how many of those before it have nearly all of its words, and no others."""
    counts: list[int] = []
    seen: list[frozenset[str]] = []
    for text in texts:
        own = frozenset(text.casefold().split())
        counts.append(sum(_are_alike(own, other) for other in seen))
        seen.append(own)
    return counts


def _are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    needed = _OVERLAP * max(len(one), len(other), 1)
    return min(len(one), len(other)) >= needed and len(one & other) >= needed

"""Tells whether a later passage gives a fact a new value, and ranks it first if so."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from indexer.catalog.lookup import Facts
from recall.search.evidence import Evidence
from recall.search.features import ROLES, Regression
from recall.search.likeness import STATEMENT_BYTES, Claim, are_apart, are_two_facts, is_update, overlap
from recall.search.passages import Column, Passage, with_memories
from recall.search.query import Question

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
# In a store of some size, every passage is this close to some other. In a small one, it counts as if it were.
CLOSE_BY_VECTOR = 0.3
# A remote chance of an update would lift strangers past true answers. And a wrong guess must leave the answer in sight.
_LEAST_ODDS, _MOST_ODDS = 0.2, 2.0
_JUST_AHEAD = 0.01


def update_of(old: Passage, claims: Mapping[Passage, Claim]) -> Passage | None:
    """Return the newest statement of the same fact, unless that has the same value. A value may return."""
    is_open = is_statement(old) and old.facts.category != "rule"  # Only the user ends a rule.
    later = [each for each in claims if follows(old, each)] if is_open else []
    if not (updates := [each for each in later if is_update(claims[old], claims[each])]):
        return None
    new = max(updates, key=lambda each: each.facts.refreshed)
    others = (each for each in later if each not in updates)
    has_returned = any(follows(new, each) and is_update(claims[new], claims[each]) for each in others)
    first, second = (each.memory for each in with_memories([old, new]))
    is_known = not are_apart(first, second) and is_update(Claim.of(first), Claim.of(second))
    return new if is_known and not has_returned and first.title == second.title else None


def newer_first(evidence: Evidence, odds: Column, replaces: Regression) -> Column:
    """Return the log-odds after each of the best passages has passed probability on to what may replace it.

    `replaces` weighs the signs. A known update then comes ahead of what it outdates.
    """
    if not asks_for_the_present(evidence.question):
        return odds
    pool, times, moved = evidence.pool, np.nan_to_num(evidence.refreshed, nan=-np.inf), odds.copy()
    best = np.argsort(-odds, kind="stable")[:COMPARED].tolist()
    leading = sorted((at for at in best if not evidence.is_ageless[at]), key=times.__getitem__)
    for old in leading:
        if old in best[:_REPLACEABLE] and (later := rivals(evidence, old, leading)):
            signs = {name: read(evidence, old, later) for name, read in SIGNS.items() if name in replaces.weights}
            each_odds = np.exp(replaces.odds(signs | {MATCHES: odds[later] - odds.max()}) + np.zeros(len(later)))
            each_odds[each_odds < _LEAST_ODDS] = 0
            each_odds *= _MOST_ODDS / max(_MOST_ODDS, each_odds.sum())
            moved[old] -= np.log1p(each_odds.sum())
            moved[later] += np.log1p(each_odds * np.exp(moved[old] - moved[later]))
    claims = {pool.passages[at]: pool.claims[at] for at in leading}
    for old in leading:
        update = update_of(pool.passages[old], claims)
        if update and times[new := pool.passages.index(update)] > times[old] and evidence.words.is_as_exact(new, old):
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
    return e.words.is_as_exact(new, old) and not are_two_facts(e.pool.claims[old], e.pool.claims[new])


def _closer_than_usual(e: Evidence, old: int, later: list[int]) -> Column | float:
    """A turn about everything is close to many others, and an update only to what it updates."""
    if e.mode == "keyword" or not e.pool.space:
        return 0.0
    cosines = e.pool.space.directions[later] @ e.pool.space.directions.T
    usual = np.sort(cosines)[:, -_USUAL_NEIGHBOURS - 1 : -1].sum(axis=1) / _USUAL_NEIGHBOURS
    return np.asarray(cosines[:, old] - usual.clip(CLOSE_BY_VECTOR))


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


def is_statement(passage: Passage) -> bool:
    """Return whether a passage is a whole memory, short enough for its date to be that of what it says."""
    facts = passage.facts
    is_short = facts.own or bool(facts.thread) or len(passage.text.encode()) <= STATEMENT_BYTES
    return is_short and facts.chunks == 1 and facts.date_source != "first seen"


def _is_chatty(passage: Passage) -> bool:
    """Return whether it is a turn with an assistant, or reads as one: no heading, and too long for a bare fact."""
    if passage.facts.thread:
        return (passage.facts.author or "user").casefold() in ROLES
    return not passage.heading and len(passage.text) > _BARE_FACT_CHARS


def follows(old: Passage, new: Passage) -> bool:
    """Return whether `new` could correct `old`: it is later, and not another speaker's or the same conversation's."""
    one, other = old.facts, new.facts
    pause = _SAME_SITTING_SECONDS if one.thread and not one.own else 0
    return other.refreshed > one.refreshed + pause and _have_one_speaker(one, other) and is_statement(new)


def _have_one_speaker(one: Facts, other: Facts) -> bool:
    return one.author == other.author or not (one.author and other.author)

"""In a conversation, the turn that answers often shares no word with the question, but those around it do.

A memory outside any thread is its own context. Otherwise turns would outrank notes just for being turns.
"""

import numpy as np

from recall.ranking.pool import Column, Pool

# The share of a turn's score that goes to each turn this near it.
REACH = 2
NEIGHBOUR_SHARE = 0.25
# A turn that asks something passes this much more to the next one, which is its answer.
ANSWER_SHARE = 0.3
THREAD_SHARE = 0.4
# About what a matching turn gains from its neighbours.
_OWN_CONTEXT_SHARE = 0.5

# "Thanks!" and "And then?" sit beside every answer, and hold none.
LENGTH_EXPONENT = 0.15
_MAX_RELATIVE_LENGTH = 2.0
QUESTION_FACTOR = 0.9


def from_neighbours(pool: Pool, scores: Column) -> Column:
    turns = np.flatnonzero(pool.threads >= 0)
    if not len(turns):
        return np.zeros(len(scores))
    bonus = np.where(pool.threads >= 0, 0.0, _OWN_CONTEXT_SHARE * scores)
    places = (pool.threads[turns] << 32) + pool.positions[turns]
    order = np.argsort(places)
    for offset in (*range(-REACH, 0), *range(1, REACH + 1)):
        found = order[np.searchsorted(places, places - offset, sorter=order).clip(max=len(order) - 1)]
        lenders = turns[found]
        share = NEIGHBOUR_SHARE + ANSWER_SHARE * pool.asks[lenders] * (offset == 1)
        bonus[turns] += share * scores[lenders] * (places[found] == places - offset)
    return bonus


def from_thread(pool: Pool, scores: Column) -> Column:
    if not (pool.threads >= 0).any():
        return np.zeros(len(scores))
    best = np.zeros(pool.threads.max() + 2)
    np.maximum.at(best, pool.threads, scores)
    return THREAD_SHARE * np.where(pool.threads >= 0, best[pool.threads], scores)


def substance(pool: Pool) -> Column:
    """A factor for each candidate."""
    is_turn = pool.lengths > 0
    if not is_turn.any():
        return np.ones(len(is_turn))
    relative = (pool.lengths / pool.lengths[is_turn].mean()).clip(max=_MAX_RELATIVE_LENGTH)
    return np.where(is_turn, relative**LENGTH_EXPONENT * QUESTION_FACTOR**pool.ends_asking, 1.0)

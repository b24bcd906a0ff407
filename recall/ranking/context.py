"""In a conversation, the turn that answers often shares no word with the question, but those around it do."""

import numpy as np

from recall.ranking.pool import Column, Pool

# The share of a turn's score that goes to the turn this many places later. A reply inherits the most.
SHARES = {1: 0.5, 2: 0.25, -1: 0.25, -2: 0.25}
REACH = max(map(abs, SHARES))
THREAD_SHARE = 0.4


def from_neighbours(pool: Pool, scores: Column) -> Column:
    bonus = np.zeros(len(scores))
    turns = np.flatnonzero(pool.threads >= 0)
    if len(turns):
        places = (pool.threads[turns] << 32) + pool.positions[turns]
        order = np.argsort(places)
        for offset, share in SHARES.items():
            lenders = order[np.searchsorted(places, places - offset, sorter=order).clip(max=len(order) - 1)]
            bonus[turns] += share * scores[turns[lenders]] * (places[lenders] == places - offset)
    return bonus


def from_thread(pool: Pool, scores: Column) -> Column:
    """A memory outside any thread is a thread of its own, or turns would outrank notes for being turns."""
    if not (pool.threads >= 0).any():
        return np.zeros(len(scores))
    best = np.zeros(pool.threads.max() + 2)
    np.maximum.at(best, pool.threads, scores)
    return THREAD_SHARE * np.where(pool.threads >= 0, best[pool.threads], scores)

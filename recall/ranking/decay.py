"""Time decay, bounded so that it decides between equals and never buries the only answer."""

import numpy as np

from recall.ranking.mentions import DAY
from recall.ranking.pool import Column, Pool
from recall.search.question import Question

HALF_LIFE_DAYS = 30.0
# What the oldest memory keeps of its score, by what the question asks for.
FLOORS = {"current": 0.5, "any": 0.8, "past": 1.0}
EVERGREEN = frozenset({"rule", "evergreen", "entity"})


def decay(question: Question, pool: Pool, half_life: float | None) -> Column:
    """A factor for each candidate. A date in the future counts as now."""
    floor = FLOORS[question.tense]
    days = ((question.now.timestamp() - pool.refreshed) / DAY).clip(0)
    ageless = np.array([facts.pinned or facts.category in EVERGREEN for facts in pool.facts], np.bool_)
    return np.where(ageless, 1.0, floor + (1 - floor) * 0.5 ** (days / (half_life or HALF_LIFE_DAYS)))

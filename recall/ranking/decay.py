"""Time decay, bounded so that it decides between equals and never buries the only answer."""

import numpy as np

from recall.ranking.mentions import DAY
from recall.ranking.pool import Column, Pool
from recall.search.question import Question

HALF_LIFE_DAYS = 30.0
# What the stalest memory keeps of its score, by what the question asks for.
FLOORS = {"current": 0.5, "present": 0.7, "any": 0.8, "past": 1.0}
EVERGREEN = frozenset({"rule", "entity", "evergreen"})
# Two values of one fact may be a day apart or both a year old, which a half-life cannot tell apart.
# So a memory also goes stale by each newer one among the few that are about as good as the best.
RIVALS = 3
RIVAL_SHARE = 0.7
KEPT_PER_RIVAL = 0.25
RIVALRY_WEIGHT = 0.6
# With twice the score of any other, a memory is the answer, however old it is.
CLEAR_LEAD = 2.0


def decay(question: Question, pool: Pool, fused: Column, strength: Column, half_life: float | None) -> Column:
    """A factor for each candidate. `strength` is the legs' summed scores, whose gaps the fused ranks hide."""
    floor = FLOORS[question.tense]
    if floor == 1 or not len(fused):
        return np.ones(len(fused))
    now = question.now.timestamp()
    times = pool.refreshed.clip(max=now)
    freshness = 0.5 ** ((now - times) / DAY / (half_life or HALF_LIFE_DAYS))
    if not question.is_long:
        leaders = np.argsort(-fused, kind="stable")[:RIVALS]
        rivals = leaders[fused[leaders] >= RIVAL_SHARE * fused.max()]
        newer = (times[rivals, None] > times).sum(axis=0)
        freshness += RIVALRY_WEIGHT * (KEPT_PER_RIVAL**newer - freshness)
    ageless = np.array([facts.pinned or facts.category in EVERGREEN for facts in pool.facts], np.bool_)
    if len(fused) > 1:
        ageless |= strength >= CLEAR_LEAD * np.partition(strength, -2)[-2]
    return np.where(ageless, 1.0, floor + (1 - floor) * freshness)

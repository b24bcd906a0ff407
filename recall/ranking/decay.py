"""Time decay, bounded so that it decides between equals and never buries the only answer."""

import numpy as np

from recall.query.question import Question
from recall.ranking.mentions import DAY
from recall.ranking.pool import Column, Pool

HALF_LIFE_DAYS = 30.0
# What the stalest memory keeps of its score, by what the question asks for.
FLOORS = {"current": 0.5, "present": 0.7, "any": 0.8, "past": 1.0}
EVERGREEN = frozenset({"rule", "entity", "evergreen"})
# Two values of one fact may be a day apart or both a year old, which a half-life cannot tell apart.
# So a memory also goes stale by each newer one among the few that are about as good as the best.
RIVALS = 3
RIVAL_SHARE = 0.6
KEPT_PER_RIVAL = 0.25
RIVALRY_WEIGHT = 0.6
# What is written in one sitting is rarely a correction of what came a minute before.
SAME_SITTING_SECONDS = 600


def decay(question: Question, pool: Pool, fused: Column, strength: Column, half_life: float | None) -> Column:
    """A factor for each candidate. `strength` is the legs' summed scores, whose gaps the fused ranks hide."""
    floor = FLOORS[question.tense]
    if floor == 1 or not len(fused):
        return np.ones(len(fused))
    now = question.now.timestamp()
    times = pool.refreshed.clip(max=now)
    freshness = 0.5 ** ((now - times) / DAY / (half_life or HALF_LIFE_DAYS))
    contends = strength >= RIVAL_SHARE * strength.max()
    if not question.is_long:
        # Another value of the same fact names its subject, so it has a word in common with the question.
        is_rival = contends & ~np.isnan(pool.legs["keyword"].scores) if "keyword" in pool.legs else contends
        leaders = np.argsort(-fused, kind="stable")[:RIVALS]
        newer = (times[leaders[is_rival[leaders]], None] > times + SAME_SITTING_SECONDS).sum(axis=0)
        freshness += RIVALRY_WEIGHT * (KEPT_PER_RIVAL**newer - freshness)
    ageless = np.array([facts.pinned or facts.category in EVERGREEN for facts in pool.facts], np.bool_)
    if contends.sum() == 1:
        ageless |= contends  # With no other near it, it is the answer, however old it is.
    return np.where(ageless, 1.0, floor + (1 - floor) * freshness)

"""Bonuses for when, and by whom, the question says that something was written."""

import numpy as np

from indexer.text.analysis import count_terms
from recall.query.question import Question
from recall.ranking.pool import Column, Pool

DAY = 86_400
DATE_BONUS = 1.0
# The bonus halves in this many days outside the period. People write of things after they happen.
DAYS_BEFORE, DAYS_AFTER = 1.0, 4.0
AUTHOR_BONUS = 0.3


def in_period(question: Question, pool: Pool) -> Column:
    closeness = np.zeros(len(pool.facts))
    for start, end in question.periods:
        early, late = (start.timestamp() - pool.created) / DAY, (pool.created - end.timestamp()) / DAY
        closeness = np.maximum(closeness, 0.5 ** (early.clip(0) / DAYS_BEFORE + late.clip(0) / DAYS_AFTER))
    return DATE_BONUS * closeness


def by_author(question: Question, pool: Pool) -> Column:
    authors = {facts.author for facts in pool.facts if facts.author}
    named = {author for author in authors if not question.terms.keys().isdisjoint(count_terms(author))}
    return AUTHOR_BONUS * np.array([facts.author in named for facts in pool.facts], np.float64)

"""All that the features are read from, each part worked out once."""

from functools import cached_property

import numpy as np

from recall.ranking import decay
from recall.ranking.meaning import MeaningMatch
from recall.ranking.places import Places
from recall.ranking.pool import Column, Pool
from recall.ranking.words import WordMatch
from recall.results import Mode
from recall.search.query import Question


class Evidence:
    def __init__(self, question: Question, pool: Pool, mode: Mode, half_life: float | None = None) -> None:
        """`pool` is not empty, and has vectors unless `mode` is "keyword"."""
        self.question, self.pool, self.mode, self.half_life = question, pool, mode, half_life
        self.in_period, self.near_period = decay.in_periods(question, pool)
        self.words = WordMatch(question, pool, dated=bool(self.in_period.any()))
        self.places = Places(pool)

    @cached_property
    def meaning(self) -> MeaningMatch:
        assert self.pool.meaning, "only the features of the vector leg ask for it"
        return MeaningMatch(self.pool.meaning)

    @cached_property
    def legs(self) -> dict[str, Column]:
        """The scores of the legs that ran. NaN is no match."""
        legs = {}
        if self.mode != "vector":
            legs["keyword"] = np.where(self.words.scores > 0, self.words.scores, np.nan)
        if self.mode != "keyword":
            legs["vector"] = np.where(self.meaning.embedded, self.meaning.centred, np.nan)
        return legs

    @cached_property
    def strength(self) -> Column:
        """The mean of the legs' leads, from 0 to 1."""
        leads = [self.words.lead if leg == "keyword" else self.meaning.lead for leg in self.legs]
        strength: Column = np.mean(leads, axis=0)
        return strength

    @cached_property
    def own(self) -> Column:
        return np.array([facts.own for facts in self.pool.facts], np.float64)

    @cached_property
    def length(self) -> Column:
        """The logarithm of each passage's size against a usual one."""
        sizes = np.array([len(each.text.encode()) for each in self.pool.passages], np.float64)
        return np.log((sizes + 20) / 400)

    @cached_property
    def dependence(self) -> float:
        """Near 1 for a question with so few words of its own that it leans on what came before."""
        return 1 / (1 + self.words.size / 3)

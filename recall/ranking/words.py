"""What the words of a question show of each passage."""

import math
import re
from functools import cached_property
from itertools import pairwise

import numpy as np

from indexer.text.analysis import count_terms
from indexer.text.languages import is_stop_word
from recall.examples.texts import substance
from recall.ranking.pool import Column, Pool, share_of_best
from recall.search.query import Question

_MAX_PAIRS = 60
# A word counts half as a shared one if it is in so many passages, and this share of them.
_COMMON_HOLDERS, _COMMON_SHARE = 5, 0.05
_UNSPACED = "\u3040"
# Without spaces, a word makes several terms: characters and pairs. And a question is often too short to show its
# language, which leaves that language's stop words in it. Each counts as so much of a word.
_PART_SHARE = 0.35


def term_weights(question: Question) -> dict[str, float]:
    """Return what each of the question's terms counts for, before its rarity in the store."""
    return {term: weight * substance(term) for term, weight in question.terms.items()}


def earlier_weights(question: Question) -> dict[str, float]:
    """Return the same for the terms that only the prompts before it have."""
    earlier = question.earlier_terms.items()
    return {term: weight * substance(term) for term, weight in earlier if term not in question.terms}


class WordMatch:
    def __init__(self, question: Question, pool: Pool, *, dated: bool) -> None:
        """With `dated`, some passage is from the period that the question names, and its words are no subject."""
        self._question, self._pool, self._words = question, pool, pool.words
        weights = term_weights(question)
        self.subject = {term: weights[term] for term in weights if not (dated and term in question.date_terms)}
        self.weights = self._by_term(self.subject)
        self.holds = self._words.passage > 0
        self.scores: Column = self.weights @ self._words.passage
        # Most words of something pasted are new to any store, which shows nothing.
        unknown = 0 if question.is_long else sum(self.subject.get(term, 0.0) for term in self._words.unknown)
        self.missing = unknown * math.log(2 * self._words.size + 2)
        """The weight of the terms that no passage has."""
        self.total = max(float(self.weights.sum()) + self.missing, 1e-9)

    @cached_property
    def lead(self) -> Column:
        return share_of_best(self.scores)

    @cached_property
    def coverage(self) -> Column:
        """The share of the question's weight that each passage holds."""
        return self.weights @ self.holds / self.total

    @cached_property
    def whole(self) -> Column:
        """BM25 of each passage's whole memory."""
        return self.weights @ self._words.whole

    @cached_property
    def earlier(self) -> Column:
        """BM25 for what only the prompts before the question say."""
        return self._by_term(earlier_weights(self._question)) @ self._words.passage

    @cached_property
    def size(self) -> float:
        """About how many telling words the question has."""
        return sum(self.sizes.values())

    @cached_property
    def shared(self) -> Column:
        """About how many of them each passage has."""
        sizes: Column = np.array([self.sizes.get(term, 0.0) for term in self._words.terms])
        # Words that the store is full of are its language's stop words, or its one subject.
        holders = (self._words.size + 1) * np.exp(-self._words.idf)
        shared: Column = (sizes / (1 + holders / (_COMMON_HOLDERS + _COMMON_SHARE * self._words.size))) @ self.holds
        return shared

    @cached_property
    def sizes(self) -> dict[str, float]:
        """How much of a telling word each term is."""
        return {
            term: min(1.0, weight) * (_PART_SHARE if term >= _UNSPACED or is_stop_word(term) else 1)
            for term, weight in self.subject.items()
            if term not in self._question.other_forms
        }

    def telling(self) -> dict[str, float]:
        """Return the weight of each term that the stores have. Those of the prompts before count half."""
        weights = self.weights + self._by_term(earlier_weights(self._question)) / 2
        return dict(zip(self._words.terms, weights.tolist(), strict=True))

    @cached_property
    def pairs(self) -> Column:
        """How many pairs of neighbouring words of the question each passage has."""
        words = re.findall(r"\w+", self._question.text.casefold())[:_MAX_PAIRS]
        pairs = {f"{one} {other}" for one, other in pairwise(words) if count_terms(one) and count_terms(other)}
        return np.array([sum(pair in text for pair in pairs) for text in self._texts], np.float64)

    def literals(self) -> Column:
        """Return each passage's share of the literals. One that all passages hold tells nothing."""
        shares = np.zeros(len(self._pool.passages))
        for literal in (" ".join(each.casefold().split()) for each in self._question.literals):
            pattern = re.compile(rf"(?<![a-z0-9_]){re.escape(literal)}(?![a-z0-9_])")
            holds = np.array([literal in text and bool(pattern.search(text)) for text in self._texts], np.float64)
            shares += holds / max(1.0, holds.sum()) ** 0.5
        return shares / max(1, len(self._question.literals))

    @cached_property
    def _texts(self) -> list[str]:
        return [f"{each.heading} {each.text}".casefold().replace("\n", " ") for each in self._pool.passages]

    def _by_term(self, weights: dict[str, float]) -> Column:
        return self._words.idf * np.array([weights.get(term, 0.0) for term in self._words.terms], np.float64)

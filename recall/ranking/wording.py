"""Signals that read the text of the leading candidates. They add to the fused score."""

import posixpath
import re
from collections.abc import Sequence

import numpy as np

from indexer.memory import Memory
from indexer.text.analysis import words
from recall.query.question import Question
from recall.ranking.fusion import RRF_K
from recall.ranking.pool import Column

_FIRST_PLACE = 1 / (RRF_K + 1)
# Holding all the literals is worth a first place in one leg, which makes up for a vector leg that misses them.
LITERAL_BONUS = 1.0 * _FIRST_PLACE
NAME_BONUS = 0.2 * _FIRST_PLACE
DUPLICATE_OVERLAP = 0.9
DUPLICATE_FACTOR = 0.8


def literal_bonus(question: Question, memories: Sequence[Memory]) -> Column:
    """Shared among the candidates that hold a literal, since one that they all hold tells nothing."""
    bonus = np.zeros(len(memories))
    if question.literals:
        texts = [_plain(" ".join((memory.title, memory.text, *memory.files))) for memory in memories]
        for literal in map(_plain, question.literals):
            pattern = re.compile(rf"(?<![a-z0-9_]){re.escape(literal)}(?![a-z0-9_])")
            holds = np.array([literal in text and bool(pattern.search(text)) for text in texts], np.float64)
            bonus += holds / max(1.0, holds.sum()) ** 0.5
    return LITERAL_BONUS * bonus / max(1, len(question.literals))


def named_bonus(question: Question, memories: Sequence[Memory]) -> Column:
    def is_named(name: str) -> bool:
        terms = [term for word in words(name) for term in word.whole]
        return bool(terms) and all(term in question.terms for term in terms)

    def names(memory: Memory) -> list[str]:
        return [memory.title, *memory.tags, *map(posixpath.basename, memory.files)]

    return NAME_BONUS * np.array([any(map(is_named, names(memory))) for memory in memories], np.float64)


def duplicate_factors(passages: Sequence[str], scores: Column) -> Column:
    """Each better passage that says nearly the same lowers a candidate once more."""
    factors = np.ones(len(passages))
    seen: list[frozenset[str]] = []
    for index in np.argsort(-scores, kind="stable")[:_MAX_COMPARED]:
        own = frozenset(passages[index].casefold().split())
        factors[index] = DUPLICATE_FACTOR ** sum(_are_alike(own, other) for other in seen)
        seen.append(own)
    return factors


_MAX_COMPARED = 100


def _are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    needed = DUPLICATE_OVERLAP * max(len(one), len(other), 1)
    return min(len(one), len(other)) >= needed and len(one & other) >= needed


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())

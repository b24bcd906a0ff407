"""Judges whether a hit is about the question at all, from each leg's own evidence and never the fused score."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from recall.search.question import Question

_MIN_COVERAGE = 0.4
_MIN_COSINE = 0.82


@dataclass(frozen=True, kw_only=True)
class Evidence:
    question: Question
    idf: Mapping[str, float]
    """Of each of the question's terms, whether or not the store has it."""
    passage_terms: Mapping[str, int]
    chunks: int
    """In the stores searched."""
    model: str | None
    cosine: float | None
    background: NDArray[np.float32]
    """The question's cosines with an even sample of the stores."""


def is_relevant(evidence: Evidence) -> bool:
    matched = sum(idf for term, idf in evidence.idf.items() if term in evidence.passage_terms)
    return matched > _MIN_COVERAGE * sum(evidence.idf.values()) or (evidence.cosine or 0.0) >= _MIN_COSINE

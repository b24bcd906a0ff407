"""The passages that one search has found, and all that is known of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.catalog.lookup import Facts
from indexer.text.chunking import Chunk
from recall.examples.vectors import Examples

Column = NDArray[np.float64]
"""A number for each passage."""
Matrix = NDArray[np.float32]
Numbers = NDArray[np.intp]


class Words(NamedTuple):
    """What the keyword leg knows."""

    terms: list[str]
    """Those of the question, and of the prompts before it, that some passage has."""
    idf: Column
    passage: Matrix
    """BM25's saturated count of each term (rows) in each passage (columns)."""
    whole: Matrix
    """The same for each passage's whole memory."""
    unknown: list[str]
    """The question's terms that no passage has."""
    size: int
    """The number of passages in the stores."""


class Meaning(NamedTuple):
    """What the vector leg knows."""

    query: Matrix
    in_context: Matrix
    """Of the question after the prompts before it."""
    passages: Matrix
    embedded: NDArray[np.bool_]
    """False for a passage whose vector is still pending."""
    sample: Matrix
    """An even sample of the stores' vectors."""
    examples: Examples


@dataclass(frozen=True, kw_only=True)
class Pool:
    stores: Numbers
    """The place of each passage's store among those searched."""
    chunks: Numbers
    """Its number there."""
    facts: Sequence[Facts]
    passages: Sequence[Chunk]
    words: Words
    meaning: Meaning | None


def share_of_best(scores: Column) -> Column:
    return scores / max(scores.max(initial=0.0), 1e-9)


def unit(vectors: Matrix) -> Matrix:
    scaled: Matrix = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return scaled

"""The candidates of one search, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.catalog.lookup import Facts
from indexer.catalog.turns import Shape

Column = NDArray[np.float64]


class Leg(NamedTuple):
    scores: Column
    """NaN for a candidate that this leg did not find."""
    floor: float
    """The score that scales to zero."""
    covers: NDArray[np.bool_]
    """False for a candidate that this leg could not have found, as its vector is still pending."""


@dataclass(frozen=True)
class Pool:
    legs: dict[str, Leg]
    facts: Sequence[Facts]
    threads: NDArray[np.int64]
    """The same number for the same thread, and -1 for none."""
    positions: NDArray[np.int64]
    created: Column
    """In seconds, as `refreshed` is."""
    refreshed: Column
    lengths: Column
    """This and the next two are a turn's `Shape`, and zero outside threads."""
    asks: Column
    ends_asking: Column

    @classmethod
    def of(
        cls, facts: Sequence[Facts], stores: Sequence[int], shapes: Sequence[Shape | None], legs: dict[str, Leg]
    ) -> "Pool":
        numbers: dict[tuple[int, str], int] = {}
        threads = [
            numbers.setdefault((store, each.thread), len(numbers)) if each.thread else -1
            for store, each in zip(stores, facts, strict=True)
        ]
        lengths, asks, ends_asking = np.array([shape or (0, 0, 0) for shape in shapes], np.float64).reshape(-1, 3).T
        return cls(
            legs,
            facts,
            threads=np.array(threads, np.int64),
            positions=np.array([each.position for each in facts], np.int64),
            created=np.array([each.created for each in facts]),
            refreshed=np.array([each.refreshed for each in facts]),
            lengths=lengths,
            asks=asks,
            ends_asking=ends_asking,
        )

"""What the two retrievers have in common: the best memories that pass the filter."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.catalog.lookup import Facts

Scores = NDArray[np.float32]

# When fewer than one in this many of the best pass a filter, it is quicker to ask the catalog which do.
_NARROW = 16


class Match(NamedTuple):
    facts: Facts
    score: float
    chunk: int
    """The number of the memory's best chunk."""


def best_indices(scores: Scores, count: int, above: float) -> NDArray[np.intp]:
    """Of the highest scores, best first."""
    if len(scores) > 64 * count:
        # The best of a sample bound the best of all from below, which spares partitioning them all.
        above = max(above, float(np.nextafter(np.partition(scores[::32], -count)[-count], np.float32(-np.inf))))
    indices = np.flatnonzero(scores > above)
    if len(indices) > count:
        indices = np.sort(indices[np.argpartition(scores[indices], -count)[-count:]])
    return indices[np.argsort(-scores[indices], kind="stable")]


def best_admitted(
    depth: int, fetch: Callable[[int], tuple[list[Match], bool]], narrow: Callable[[], None]
) -> list[Match]:
    """Widen the search until `depth` memories have passed the filter, or there are no more.

    `fetch(width)` filters the best `width`, and says whether they were all. `narrow()` makes it consider
    only what passes the filter.
    """
    width, narrowed = depth + depth // 2, False
    while True:
        matches, exhausted = fetch(width)
        if exhausted or len(matches) >= depth:
            return sorted(matches, key=lambda match: -match.score)[:depth]
        if not narrowed and len(matches) * _NARROW < width:
            narrow()
            narrowed = True
        else:
            width *= 4

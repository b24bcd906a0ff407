"""Arrays of scores, and picking the highest of them."""

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]
Indices = NDArray[np.intp]

_SAMPLE_STEP = 32


def highest(scores: Scores, count: int, above: float = -np.inf) -> Indices:
    """Return the places of the highest scores that are over `above`, best first."""
    if len(scores) > 2 * _SAMPLE_STEP * count:
        # The best of a sample bound the best of all from below, which spares partitioning them all.
        bound = np.partition(scores[::_SAMPLE_STEP], -count)[-count]
        above = max(above, float(np.nextafter(bound, np.float32(-np.inf))))
    indices = np.flatnonzero(scores > above)
    if len(indices) > count:
        indices = np.sort(indices[np.argpartition(scores[indices], -count)[-count:]])
    return indices[np.argsort(-scores[indices], kind="stable")]

"""Reciprocal rank fusion (RRF) of the legs."""

import numpy as np

from recall.ranking.pool import Column

# Far below the customary 60, under which being 60th in both legs beats being first in one.
RRF_K = 10


def ranks(scores: Column) -> Column:
    """Return ranks from 1. Equal scores share a rank, and NaN, which is no match, has none."""
    return np.where(np.isnan(scores), np.nan, 1.0 + np.searchsorted(np.sort(-scores), -scores))


def fuse(legs: list[Column]) -> Column:
    """Return the sum of reciprocal ranks, scaled so that first place in a leg is worth 1."""
    fused: Column = np.sum([np.nan_to_num((RRF_K + 1) / (RRF_K + ranks(scores))) for scores in legs], axis=0)
    return fused

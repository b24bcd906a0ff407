"""What the vectors show of each passage.

A cosine means something else in every model, so each is measured against the store and the examples. That is why
one set of weights serves models that it was not fitted on.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recall.ranking.pool import Column, Matrix, Meaning, unit

# A store with fewer vectors than this is made up to it with the example notes.
_LEAST_SAMPLE = 128
# The lead is measured from this place down.
_FIELD = 50
# The nearest few dozen examples then decide a likeness.
_SHARPNESS = 10


class Likeness(NamedTuple):
    """How densely each kind of example lies around a question, as a logarithm."""

    null: float
    memory: float
    follow_up: float


class MeaningMatch:
    def __init__(self, meaning: Meaning) -> None:
        self._meaning, self._examples = meaning, meaning.examples
        self._sample = meaning.sample
        if len(meaning.sample) < _LEAST_SAMPLE:
            self._sample = np.concatenate([meaning.sample, meaning.examples.notes[len(meaning.sample) :]])
        self._centre = self._sample.mean(axis=0)
        self.embedded = meaning.embedded
        self._passages = np.where(meaning.embedded[:, None], meaning.passages, self._centre)
        self.scores = self._deviations(meaning.query, self._sample)
        """How many standard deviations each cosine is above the store's."""

    @cached_property
    def outright(self) -> Column:
        """The same against the example notes, which shows whether the store is on the subject at all."""
        return self._deviations(self._meaning.query, self._examples.notes)

    @cached_property
    def outright_in_context(self) -> Column:
        return self._deviations(self._meaning.in_context, self._examples.notes)

    @cached_property
    def centred(self) -> Column:
        """The cosine without what all prompts, and all of the store's passages, have in common."""
        return self._centred(self._meaning.query)

    @cached_property
    def centred_in_context(self) -> Column:
        return self._centred(self._meaning.in_context)

    @cached_property
    def lead(self) -> Column:
        """From 1 for the closest passage down to 0 for one of the field."""
        scores = self.centred
        floor = np.sort(scores)[-_FIELD] if len(scores) >= _FIELD else min(0.0, scores.min())
        lead: Column = ((scores - floor) / max(scores.max() - floor, 1e-9)).clip(0)
        return lead

    @cached_property
    def distinctness(self) -> Column:
        """How far each passage is from the store's mean. One that is near it is close to every question."""
        usual = np.linalg.norm(self._sample[::8] - self._centre, axis=1).mean()
        distances: Column = np.linalg.norm(self._passages - self._centre, axis=1).astype(np.float64)
        ratios: Column = (distances / max(float(usual), 1e-6)).clip(0.5, 2)
        return np.log(ratios)

    @cached_property
    def likeness(self) -> Likeness:
        return self._likeness(self._meaning.query)

    @cached_property
    def likeness_in_context(self) -> Likeness:
        return self._likeness(self._meaning.in_context)

    def directions(self, indices: list[int]) -> Matrix:
        """Return vectors by which these passages can be compared with each other. A pending one is zero."""
        return unit(self._passages[indices] - self._examples.notes.mean(axis=0)) * self.embedded[indices, None]

    @cached_property
    def _directions(self) -> Matrix:
        return unit(self._passages - self._centre)

    def _likeness(self, query: Matrix) -> Likeness:
        direction, examples = unit(query - self._examples.prompt_mean), self._examples
        kinds = (examples.null_prompts, examples.memory_prompts, examples.follow_ups)
        return Likeness(*(math.log(np.exp(_SHARPNESS * np.vecdot(each, direction)).mean()) for each in kinds))

    def _centred(self, query: Matrix) -> Column:
        return np.asarray(np.vecdot(self._directions, unit(query - self._examples.prompt_mean)), np.float64)

    def _deviations(self, query: Matrix, others: Matrix) -> Column:
        usual = np.vecdot(others, query)
        deviations: Column = (np.vecdot(self._passages, query) - usual.mean()) / max(usual.std(), 1e-6)
        return deviations.astype(np.float64)

"""From trials to the weights of each mode."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from eval.data.model import DataError
from eval.fitting.regression import fit_passages, fit_question
from eval.fitting.trials import Kind, Trial
from recall.ranking.features import PASSAGE_FEATURES, QUESTION_FEATURES, Feature, available
from recall.ranking.pool import Column
from recall.ranking.relevance import softmax
from recall.ranking.weights import Weights
from recall.results import Mode

# What each kind of question counts for in a store, however many there are of it.
_IMPORTANCE: dict[Kind, float] = {"answer": 1.0, "silent": 1.0, "foreign": 0.3, "lookup": 0.1}
# People type prompts, and a benchmark's questions are not like them. So its store counts less towards silence.
_UNTYPED_IMPORTANCE = 0.3
# A store with fewer questions than this counts for less.
_FULL_COUNT = {"answer": 200, "silent": 30, "foreign": 30, "lookup": 10}
# To speak is of use only if the answer is among so many passages, which is about what a pack holds.
_TOLD = 8
_LEAST_WEIGHT = 0.01


def fit_mode(trials: Sequence[Trial], mode: Mode, noise: float, start: Weights | None = None) -> Weights:
    """The bias is set so that an even chance is reached by the share `noise` of the sets' silent prompts."""
    trials = [trial for trial in trials if trial.mode == mode]
    answered = [trial for trial in trials if trial.kind == "answer" and len(trial.shares)]
    silent = [trial for trial in trials if trial.kind == "silent" and trial.is_typed]
    if not answered or not silent:
        raise DataError("the fit needs prompts with answers and silent prompts; give it more prompt sets")
    of_passages, of_question = available(PASSAGE_FEATURES, mode), available(QUESTION_FEATURES, mode)
    guess = start and np.array([start.passage.get(each.name, 0.0) for each in of_passages])
    passage = fit_passages(answered, _importance(answered, 1.0), guess)

    def row(trial: Trial) -> Column:
        return softmax(trial.passages @ passage) @ trial.question

    def is_told(trial: Trial) -> bool:
        return bool(len(trial.shares) and trial.answers[np.argsort(-trial.passages @ passage)[:_TOLD]].max() >= 0)

    judged = [t for t in trials if len(t.passages) and (t.kind in ("silent", "foreign") or is_told(t))]
    table, has_answer = np.array(list(map(row, judged))), np.array([len(trial.shares) > 0 for trial in judged])
    question = fit_question(table, has_answer.astype(np.float64), _importance(judged, _UNTYPED_IMPORTANCE))
    odds = [float(row(trial) @ question) if len(trial.passages) else -1e9 for trial in silent]
    return Weights(
        passage=_named(of_passages, passage),
        question=_named(of_question, question),
        bias=round(-float(np.quantile(odds, 1 - noise)), 3),
        usual=_named(of_question, question * table[has_answer].mean(axis=0)),
    )


def _importance(trials: Sequence[Trial], untyped: float) -> Column:
    counts = Counter((trial.store, trial.kind) for trial in trials)
    typed = {trial.store for trial in trials if trial.is_typed}
    weights: Column = np.array(
        [
            _IMPORTANCE[trial.kind]
            * (1.0 if trial.store in typed else untyped)
            * min(1.0, counts[trial.store, trial.kind] / _FULL_COUNT[trial.kind]) ** 0.5
            / counts[trial.store, trial.kind]
            for trial in trials
        ]
    )
    return weights / float(weights.sum())


def _named(features: list[Feature], values: Column) -> dict[str, float]:
    pairs = zip(features, values.tolist(), strict=True)
    return {feature.name: round(value, 3) for feature, value in pairs if abs(value) >= _LEAST_WEIGHT}

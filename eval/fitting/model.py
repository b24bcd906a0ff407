"""From trials to the weights of each mode."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from eval.data.model import DataError
from eval.fitting.regression import fit_passages, fit_question
from eval.fitting.trials import Kind, Trial
from recall.arguments import DEFAULT_THRESHOLD
from recall.results import Mode
from recall.search.features import PASSAGE_FEATURES, QUESTION_FEATURES, RULE_FEATURES, Feature, available
from recall.search.passages import Column
from recall.search.rank import Regression, Weights, softmax

# What each kind of question counts for in a store, however many there are of it.
_IMPORTANCE: dict[Kind, float] = {"answer": 1.0, "task": 1.0, "silent": 1.0, "foreign": 1.0, "lookup": 0.1}
# People type prompts, and a benchmark's questions are not like them. So its store counts less towards silence.
_UNTYPED_IMPORTANCE = 0.3
# A store with fewer questions than this counts for less.
_FULL_COUNT = {"answer": 200, "task": 30, "silent": 30, "foreign": 30, "lookup": 10}
# To speak is of use only if the answer is among so many passages, which is about what a pack holds.
_TOLD = 8
_LEAST_WEIGHT = 0.01
# A question on a document may have a rule that bears on it and is not labelled, so it says little against a rule.
_AGAINST_RULES: dict[Kind, float] = {"task": 1.0, "silent": 1.0, "answer": 0.2, "foreign": 0.5}
# A task has one rule among dozens.
_FOR_RULES = 10
_NEVER = -99.0
# The least weights of features whose worth the labelled stores cannot show. Only ranks mean the same with every model.
# Only in a store with far longer documents, and far more entries of one kind, do the other two decide much.
_LEAST = {"rrf": 0.5, "focus": 0.45, "in period": 1.8}
# A question about a day, or one that leans on the prompt before it, has few words. The sets have few such questions.
_LEAST_NEEDED = {"date alone": 7.0, "asks on": 3.0}


class Tolerance(NamedTuple):
    """The shares of questions that may bring a pack for nothing. They set the biases."""

    noise: float
    """Of the prompt sets' silent prompts, whether it is a passage that they bring or a rule."""
    foreign: float
    """Of the questions on another subject, if that alone decided."""
    rules: float
    """Of the silent prompts put to stores with rules, which may bring one of those."""


def fit_mode(trials: Sequence[Trial], mode: Mode, tolerance: Tolerance, start: Weights | None = None) -> Weights:
    trials = [trial for trial in trials if trial.mode == mode]
    answered = [trial for trial in trials if trial.kind == "answer" and len(trial.shares)]
    asked = [trial for trial in trials if len(trial.passages) and trial.kind != "task"]
    kinds = np.array([trial.kind for trial in asked])
    if not answered or "silent" not in kinds or "foreign" not in kinds:
        raise DataError("the fit needs answered, silent and other sets' prompts; give it more prompt sets")
    of_passages, of_question = available(PASSAGE_FEATURES, mode), available(QUESTION_FEATURES, mode)
    guess = start and np.array([start.passage.get(each.name, 0.0) for each in of_passages])
    least = np.array([_LEAST.get(each.name, 0.0) for each in of_passages])
    passage = fit_passages(answered, _importance(answered, 1.0), least, guess)
    table = np.array([softmax(trial.passages @ passage) @ trial.question for trial in asked])
    told = np.array([_is_told(trial, passage) for trial in asked])

    def against(kind: Kind, usable: Sequence[bool]) -> Column:
        """Return the weights that tell the questions whose answers would be told from those of a kind."""
        rows = np.flatnonzero(told | (kinds == kind))
        # Those for which nothing was found keep their part of the importance, or a small store would seem noisy.
        empty = [trial for trial in trials if trial.kind == kind and not len(trial.passages)]
        importance = _importance([asked[row] for row in rows] + empty, _UNTYPED_IMPORTANCE)[: len(rows)]
        return fit_question(table[rows] * usable, told[rows].astype(np.float64), importance)

    # How a question is worded cannot show what this store has.
    needed = against("silent", [True] * len(of_question))
    needed = np.maximum(needed, [_LEAST_NEEDED.get(each.name, 0.0) for each in of_question])
    known = against("foreign", [each.signal != "examples" for each in of_question])
    governs = _fit_rules(trials, available(RULE_FEATURES, mode), tolerance.rules)
    # Without prompts that were written to be on another subject, those on other sets' documents stand in.
    is_written = any(trial.kind == "foreign" and trial.is_typed for trial in trials)

    def bias(least: Column, kind: Kind, share: float, *, is_typed: bool) -> float:
        """Return the bias that lets a share of one kind through. `least` is the one from which each trial passes."""
        passing = least[[trial.kind == kind and trial.is_typed == is_typed for trial in asked]]
        # Those for which nothing was found count as well.
        allowed = share * sum(trial.kind == kind and trial.is_typed == is_typed for trial in trials)
        return float(np.quantile(passing, min(1.0, allowed / len(passing))))

    known_bias = bias(-table @ known, "foreign", tolerance.foreign, is_typed=is_written)
    enough = logit((DEFAULT_THRESHOLD / expit(table @ known + known_bias)).clip(max=1 - 1e-9)) - table @ needed
    of_rules = np.array([governs.weights.get(each.name, 0.0) for each in available(RULE_FEATURES, mode)])
    enough[[(trial.rules @ of_rules + governs.bias > 0).any() for trial in asked]] = _NEVER
    needed_bias = bias(enough, "silent", tolerance.noise, is_typed=True)
    usual = _named(of_question, table[told].mean(axis=0))
    return Weights(
        passage=_named(of_passages, passage),
        needed=Regression(_named(of_question, needed), round(needed_bias, 3), usual),
        known=Regression(_named(of_question, known), round(known_bias, 3), usual),
        governs=governs,
    )


def _fit_rules(trials: Sequence[Trial], features: list[Feature], tolerance: float) -> Regression:
    """Fit the regression that tells the rule for a task from the other rules. Without such tasks, no rule governs."""
    stores = {trial.store for trial in trials if trial.kind == "task" and trial.governing.any()}
    trials = [trial for trial in trials if trial.store in stores and trial.kind in _AGAINST_RULES]
    if not any(trial.kind == "silent" and len(trial.rules) for trial in trials):
        return Regression({}, _NEVER, {})
    importance = np.concatenate([np.full(len(trial.rules), _AGAINST_RULES[trial.kind]) for trial in trials])
    governing = np.concatenate([trial.governing for trial in trials])
    importance[governing > 0] *= _FOR_RULES
    table = np.concatenate([trial.rules for trial in trials]).astype(np.float64)
    weights = fit_question(table, governing, importance / importance.sum())
    silent = [(trial.rules @ weights).max(initial=_NEVER) for trial in trials if trial.kind == "silent"]
    return Regression(_named(features, weights), round(-float(np.quantile(silent, 1 - tolerance)), 3), {})


def _is_told(trial: Trial, weights: Column) -> bool:
    return bool(len(trial.shares) and trial.answers[np.argsort(-trial.passages @ weights)[:_TOLD]].max() >= 0)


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

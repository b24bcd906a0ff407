"""Fits the relevance model's weights to trials, by Newton's method.

No weight may be negative, so that no feature works against its reason.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.special import expit, logit

from eval.datasets import DataError
from eval.trials import Kind, Trial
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
_LEAST_KNOWN = {"asks of the period": 2.5}

Loss = Callable[[Column], tuple[float, Column, NDArray[np.float64]]]
"""From the weights to the loss, its gradient and its curvature."""

_MOST_STEPS = 40
_SETTLED = 1e-5
# Ridge penalties, on features that are scaled to a deviation of 1.
_PASSAGE_PENALTY, _QUESTION_PENALTY = 2e-3, 2e-3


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
    known = np.maximum(known, [_LEAST_KNOWN.get(each.name, 0.0) for each in of_question])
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


def fit_passages(trials: Sequence[Trial], importance: Column, least: Column, start: Column | None = None) -> Column:
    """Return the weights, none under `least`, with which a softmax over each pool gives its answers the most."""
    table = np.concatenate([trial.passages - trial.passages.mean(axis=0) for trial in trials])
    sizes = [len(trial.passages) for trial in trials]
    starts, owner = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(trials)), sizes)
    firsts = np.cumsum([0, *(len(trial.shares) for trial in trials[:-1])])
    holders = np.flatnonzero(np.concatenate([trial.answers for trial in trials]) >= 0)
    answers = np.concatenate([trial.answers for trial in trials])[holders] + firsts[owner[holders]]
    shares = np.concatenate([trial.shares * weight for trial, weight in zip(trials, importance, strict=True)])
    rows = importance[owner].astype(np.float32)

    def loss(surplus: Column) -> tuple[float, Column, NDArray[np.float64]]:
        odds = table @ (least + surplus).astype(np.float32)
        odds = np.exp(odds - np.maximum.reduceat(odds, starts)[owner]) + 1e-20
        chances = odds / np.add.reduceat(odds, starts)[owner]
        # An answer is found if any one of the passages that hold it is.
        found = np.bincount(answers, chances[holders])
        wanted = (chances[holders] / found[answers] * shares[answers]) @ table[holders]
        means = np.add.reduceat(table * chances[:, None], starts)
        curvature = (table * (chances * rows)[:, None]).T @ table - (means * importance[:, None]).T @ means
        return -float(shares @ np.log(found)), importance @ means - wanted, curvature

    variances = rows @ table**2 / rows.sum()
    surplus = np.zeros(table.shape[1]) if start is None else start - least
    return least + _minimise(loss, _PASSAGE_PENALTY * (variances + 1e-3), surplus)


def fit_question(table: NDArray[np.float64], has_answer: Column, importance: Column) -> Column:
    """Return the weights of a logistic regression, without its bias."""
    mean = importance @ table / importance.sum()
    # The bias may have either sign, and so it has two columns.
    table = np.column_stack([table - mean, np.ones(len(table)), -np.ones(len(table))])

    def loss(weights: Column) -> tuple[float, Column, NDArray[np.float64]]:
        odds = table @ weights
        chances = expit(odds)
        value = importance @ (np.logaddexp(0, odds) - has_answer * odds)
        curvature = (table * (importance * chances * (1 - chances))[:, None]).T @ table
        return float(value), importance * (chances - has_answer) @ table, curvature

    variances = importance @ table**2 / importance.sum()
    return _minimise(loss, _QUESTION_PENALTY * (variances + 1e-3), np.zeros(table.shape[1]))[:-2]


def _minimise(loss: Loss, penalties: Column, weights: Column) -> Column:
    best, best_weights = np.inf, weights
    for _ in range(_MOST_STEPS):
        value, gradient, curvature = loss(weights)
        value += float(penalties @ weights**2) / 2
        if value > best + _SETTLED:
            weights = (weights + best_weights) / 2
            continue
        gain, best, best_weights = best - value, value, weights
        if gain < _SETTLED:
            break
        # The lowest point of the quadratic that has this slope and curvature, among weights that are not negative.
        curvature = curvature + np.diag(penalties)
        root = np.linalg.cholesky(curvature)
        aim = curvature @ weights - gradient - penalties * weights
        weights = nnls(root.T, np.linalg.solve(root, aim))[0]
    return best_weights

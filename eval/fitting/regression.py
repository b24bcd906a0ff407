"""Two regressions by Newton's method. No weight may be negative, so that no feature works against its reason."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.special import expit

from eval.fitting.trials import Trial
from recall.search.passages import Column

Loss = Callable[[Column], tuple[float, Column, NDArray[np.float64]]]
"""From the weights to the loss, its gradient and its curvature."""

_MOST_STEPS = 40
_SETTLED = 1e-5
# Ridge penalties, on features that are scaled to a deviation of 1.
_PASSAGE_PENALTY, _QUESTION_PENALTY = 2e-3, 2e-3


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

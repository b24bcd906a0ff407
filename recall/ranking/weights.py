"""The relevance model's weights, which `recall-eval fit` writes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import NamedTuple

from recall.results import Mode

WEIGHTS_FILE = Path(__file__).with_name("weights.json")

_file = ContextVar("weights", default=WEIGHTS_FILE)


class Regression(NamedTuple):
    """A logistic regression on the question's features."""

    weights: dict[str, float]
    bias: float
    usual: dict[str, float]
    """Each feature's mean where there is an answer. It only serves to explain."""


class Weights(NamedTuple):
    """Those of one mode, by feature. A feature that is not listed has earned none."""

    passage: dict[str, float]
    needed: Regression
    """Does the question need a memory?"""
    known: Regression
    """If it does, has the store got that memory?"""


def weights_for(mode: Mode) -> Weights:
    return _read(_file.get())[mode]


@contextmanager
def using_weights(path: Path) -> Iterator[None]:
    """Rank with another file's weights, as an evaluation does with those that were fitted without its data."""
    token = _file.set(path)
    try:
        yield
    finally:
        _file.reset(token)


@cache
def _read(path: Path) -> dict[str, Weights]:
    return {
        mode: Weights(each["passage"], Regression(**each["needed"]), Regression(**each["known"]))
        for mode, each in json.loads(path.read_bytes()).items()
    }

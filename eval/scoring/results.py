"""The outcome of an evaluation, and its form in JSON."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from eval.data.model import Dataset, Query
from eval.scoring.metrics import Rankings, Scores, metric_names, score
from eval.scoring.statistics import Interval, estimate

FORMAT = 1
RESULTS_FILE = "results.json"


class Latency(NamedTuple):
    """Milliseconds for one warm search."""

    p50: float
    p95: float


@dataclass(frozen=True, kw_only=True)
class Run:
    """One system's answers to one data set."""

    system: str
    model: str | None
    without: str | None = None
    """The signal that was switched off, in an ablation."""
    queries: Sequence[Query]
    rankings: Rankings
    doubted: Collection[str] = ()
    """The queries whose top hits the system marked as weak, every one."""
    seconds: Sequence[float]
    k: int

    @property
    def name(self) -> str:
        return run_name(self.system, self.without)

    @cached_property
    def scores(self) -> Scores:
        return score(self.queries, self.rankings, self.k, self.doubted)

    @cached_property
    def overall(self) -> dict[str, Interval]:
        return self._summarise(self.queries)

    @cached_property
    def categories(self) -> dict[str, dict[str, Interval]]:
        names = sorted({query.category for query in self.queries} - {""})
        return {name: self._summarise([q for q in self.queries if q.category == name]) for name in names}

    @property
    def latency(self) -> Latency | None:
        """None for an ablation, whose query vectors come from a cache."""
        return None if self.without else Latency(*(np.percentile(self.seconds, [50, 95]) * 1000).tolist())

    def values(self, metric: str) -> dict[str, float]:
        return {query: scores[metric] for query, scores in self.scores.items() if metric in scores}

    def _summarise(self, queries: Sequence[Query]) -> dict[str, Interval]:
        scores = [self.scores[query.id] for query in queries]
        columns = {name: [each[name] for each in scores if name in each] for name in metric_names(self.k)}
        return {name: estimate(values) for name, values in columns.items() if values}


@dataclass(frozen=True, slots=True)
class Evaluation:
    """Every system's run on one data set."""

    dataset: Dataset
    runs: list[Run]
    excerpts: dict[str, dict[str, str]]
    """For each scope, the start of each document by its id."""

    @property
    def whole_runs(self) -> list[Run]:
        return [run for run in self.runs if not run.without]

    @property
    def unknown_ids(self) -> list[str]:
        """Labels that name no document of their scope: a slip, or a memory that has gone."""
        labels = (
            name
            for scope in self.dataset.scopes
            for query in scope.queries
            for name in (*query.relevant, *query.newest, *query.older)
            if name not in self.excerpts[scope.name]
        )
        return list(dict.fromkeys(labels))


def run_name(system: str, without: str | None) -> str:
    return f"{system}-without-{without}" if without else system


def to_json(evaluations: Sequence[Evaluation], k: int, depth: int) -> dict[str, Any]:
    runs = [_run_to_json(each.dataset, run) for each in evaluations for run in each.runs]
    return {"format": FORMAT, "version": version("recall-index"), "k": k, "depth": depth, "runs": runs}


def _run_to_json(dataset: Dataset, run: Run) -> dict[str, Any]:
    def plain(summary: dict[str, Interval]) -> dict[str, Any]:
        return {metric: value._asdict() for metric, value in summary.items()}

    return {
        "dataset": dataset.name,
        "caveat": dataset.caveat,
        "system": run.name,
        "model": run.model,
        "metrics": plain(run.overall),
        "categories": {name: plain(summary) for name, summary in run.categories.items()},
        "latency_ms": run.latency and run.latency._asdict(),
        "queries": [
            {
                "id": query.id,
                "query": query.text,
                "scope": scope.name,
                "category": query.category,
                "scores": run.scores[query.id],
                "hits": list(run.rankings[query.id][: run.k]),
            }
            for scope in dataset.scopes
            for query in scope.queries
        ],
    }

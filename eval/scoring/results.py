"""The outcome of an evaluation, its form in JSON, and the pairing of two of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eval.data.model import DataError, Dataset, Query, Record, read_json
from eval.scoring.metrics import (
    Difference,
    Interval,
    Rankings,
    Scores,
    difference,
    estimate,
    metric_names,
    ndcg_at,
    score,
)
from indexer.errors import UsageError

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


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    dataset: str
    before_system: str
    after_system: str
    metric: str
    difference: Difference
    texts: dict[str, str]
    unpaired: int
    """Queries that only one of the two runs has."""


class SavedResults:
    """What `recall-eval run` wrote: its JSON, or the folder that holds it."""

    def __init__(self, path: Path) -> None:
        self.path = path / RESULTS_FILE if path.is_dir() else path
        data = read_json(self.path)
        if not isinstance(data, dict) or data.get("format") != FORMAT or not isinstance(data.get("k"), int):
            raise DataError(f"{self.path} is not a file of results; make one with `recall-eval run --out`")
        self.k: int = data["k"]
        runs = Record(data, str(self.path)).children("runs")
        self.runs = {(run.text("dataset"), run.text("system")): run.children("queries") for run in runs}

    def values(self, dataset: str, system: str, metric: str) -> dict[str, float]:
        if (dataset, system) not in self.runs:
            raise DataError(f"{self.path} has no run of {system} on {dataset}; run it, or choose with --system")
        values = {}
        for query in self.runs[dataset, system]:
            match query.child("scores").fields.get(metric):
                case float(value) | int(value) if 0 <= value <= 1:
                    values[query.text("id")] = value
                case None:
                    pass
                case _:
                    raise query.fault(f"{metric} must be a number from 0 to 1; run the evaluation again")
        return values


def compare_results(
    before: SavedResults, after: SavedResults, metric: str | None = None, systems: Sequence[str] = ()
) -> list[Comparison]:
    """Hold `after` to every run of `before`. `systems` names one system in both, or one in each."""
    metric = metric or ndcg_at(before.k)
    pairs = [(dataset, system, system) for dataset, system in before.runs]
    if systems:
        pairs = list(dict.fromkeys((dataset, systems[0], systems[-1]) for dataset, _ in before.runs))

    comparisons = []
    for dataset, first, second in pairs:
        old, new = before.values(dataset, first, metric), after.values(dataset, second, metric)
        if not old:  # Not every set has queries to which this metric applies.
            continue
        if old.keys().isdisjoint(new):
            raise DataError(f"no query of {dataset} has {metric} in both files; use the same queries and -k")
        comparison = Comparison(
            dataset=dataset,
            before_system=first,
            after_system=second,
            metric=metric,
            difference=difference(old, new),
            texts={query.text("id"): query.text("query") for query in before.runs[dataset, first]},
            unpaired=len(old.keys() ^ new.keys()),
        )
        comparisons.append(comparison)
    if not comparisons:
        raise UsageError(f"{before.path} has no metric {metric!r}; name one such as {ndcg_at(before.k)}")
    return comparisons

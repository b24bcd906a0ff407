"""Holds the results of one evaluation to those of another, query by query."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from eval.datasets import DataError, Record, read_json
from eval.metrics import Difference, difference, ndcg_at
from eval.report import clipped
from eval.runner import FORMAT, RESULTS_FILE
from indexer.errors import UsageError
from indexer.text.plain import plain
from recall.interfaces.cli.output import warn

# Enough to start looking; the JSON has them all, in full.
_QUERIES_SHOWN, _QUERY_WIDTH = 10, 90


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


@dataclass(frozen=True)
class Comparison:
    dataset: str
    systems: tuple[str, str]
    metric: str
    difference: Difference
    regression: bool
    texts: dict[str, str]

    def __str__(self) -> str:
        result, systems = self.difference, " → ".join(dict.fromkeys(self.systems))
        lines = [
            plain(f"{self.dataset}, {systems}: {'REGRESSION' if self.regression else 'no regression'}"),
            f"  {self.metric} {result.before:.3f} → {result.after:.3f}: {result.change.mean:+.3f} "
            f"(95% interval {result.change.low:+.3f} to {result.change.high:+.3f}), p = {result.p:.4f}",
            f"  {len(result.won)} won and {len(result.lost)} lost of {result.change.queries} queries",
        ]
        for label, changes in (("lost", result.lost), ("won ", result.won)):
            for query, change in islice(changes.items(), _QUERIES_SHOWN):
                lines.append(f"  {label} {change:+.2f}  {clipped(self.texts[query], _QUERY_WIDTH)}")
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        def listed(changes: dict[str, float]) -> list[dict[str, Any]]:
            return [{"id": name, "query": self.texts[name], "change": by} for name, by in changes.items()]

        return {
            "dataset": self.dataset,
            "metric": self.metric,
            "a": {"system": self.systems[0], "mean": self.difference.before},
            "b": {"system": self.systems[1], "mean": self.difference.after},
            "change": self.difference.change,
            "p": self.difference.p,
            "regression": self.regression,
            "won": listed(self.difference.won),
            "lost": listed(self.difference.lost),
        }


def compare_results(
    before: SavedResults,
    after: SavedResults,
    metric: str | None,
    systems: Sequence[str],
    alpha: float,
    tolerance: float,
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
        if unpaired := old.keys() ^ new.keys():
            warn(f"{dataset}: left out {len(unpaired)} queries that only one side has")
        result = difference(old, new)
        texts = {query.text("id"): query.text("query") for query in before.runs[dataset, first]}
        regression = result.is_regression(alpha, tolerance)
        comparisons.append(Comparison(dataset, (first, second), metric, result, regression, texts))
    if not comparisons:
        raise UsageError(f"{before.path} has no metric {metric!r}; name one such as {ndcg_at(before.k)}")
    return comparisons

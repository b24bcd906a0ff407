"""Holds the results of one evaluation to those of another, query by query."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from eval.datasets import DataError, Record, read_json
from eval.metrics import difference, ndcg_at
from eval.report import clipped
from eval.runner import FORMAT, RESULTS_FILE
from indexer.errors import UsageError
from recall.interfaces.cli.output import one_line, warn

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
        scores = {query.text("id"): query.child("scores").fields.get(metric) for query in self.runs[dataset, system]}
        if not all(each is None or (isinstance(each, int | float) and 0 <= each <= 1) for each in scores.values()):
            raise DataError(f"{self.path}: {metric} must be a number from 0 to 1; run the evaluation again")
        return {name: each for name, each in scores.items() if each is not None}


def compare_results(
    before: SavedResults, after: SavedResults, metric: str, systems: Sequence[str], alpha: float, tolerance: float
) -> list[dict[str, Any]]:
    """Hold `after` to every run of `before`. `systems` names one system in both, or one in each."""
    metric, comparisons = metric or ndcg_at(before.k), []
    pairs = ((dataset, systems[0], systems[-1]) if systems else (dataset, own, own) for dataset, own in before.runs)
    for dataset, first, second in dict.fromkeys(pairs):
        old, new = before.values(dataset, first, metric), after.values(dataset, second, metric)
        if not old:  # Not every set has queries to which this metric applies.
            continue
        if old.keys().isdisjoint(new):
            raise DataError(f"no query of {dataset} has {metric} in both files; use the same queries and -k")
        if unpaired := old.keys() ^ new.keys():
            warn(f"{dataset}: left out {len(unpaired)} queries that only one side has")
        result = difference(old, new)
        texts = {query.text("id"): query.text("query") for query in before.runs[dataset, first]}
        moved = [{"id": name, "query": texts[name], "change": by} for name, by in (result.won | result.lost).items()]
        comparison = {
            "dataset": dataset,
            "metric": metric,
            "a": {"system": first, "mean": result.before},
            "b": {"system": second, "mean": result.after},
            "change": result.change,
            "p": result.p,
            "regression": result.is_regression(alpha, tolerance),
            "won": moved[: len(result.won)],
            "lost": moved[len(result.won) :],
        }
        comparisons.append(comparison)
    if not comparisons:
        raise UsageError(f"{before.path} has no metric {metric!r}; name one such as {ndcg_at(before.k)}")
    return comparisons


def describe(comparison: dict[str, Any]) -> Iterator[str]:
    """Yield the lines that show a comparison in a terminal."""
    a, b, change, won, lost = (comparison[key] for key in ("a", "b", "change", "won", "lost"))
    verdict = "REGRESSION" if comparison["regression"] else "no regression"
    systems = " → ".join(dict.fromkeys((a["system"], b["system"])))
    yield one_line(f"{comparison['dataset']}, {systems}: {verdict}")
    interval = f"95% interval {change.low:+.3f} to {change.high:+.3f}"
    yield f"  {comparison['metric']} {a['mean']:.3f} → {b['mean']:.3f}: {change.mean:+.3f} ({interval})"
    yield f"  {len(won)} won and {len(lost)} lost of {change.queries} queries, p = {comparison['p']:.4f}"
    for label in ("lost", "won"):
        for each in comparison[label][:_QUERIES_SHOWN]:
            yield f"  {label:<4} {each['change']:+.2f}  {clipped(each['query'], _QUERY_WIDTH)}"

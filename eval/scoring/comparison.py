"""Pairs the runs of two files of results."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from eval.data.model import DataError
from eval.data.records import Record, read_json
from eval.scoring.metrics import ndcg_at
from eval.scoring.results import FORMAT, RESULTS_FILE
from eval.scoring.statistics import Difference, difference
from indexer.errors import UsageError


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

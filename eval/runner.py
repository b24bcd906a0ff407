"""Puts a data set's queries to each system, and keeps the answers with their scores."""

import gc
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eval.corpus import Corpus, corpus_of
from eval.datasets import DataError, Dataset, Query
from eval.metrics import Difference, Interval, Scores, difference, estimate, metric_names, score
from eval.systems import RECALL_MODES, SYSTEMS, build
from indexer.errors import UsageError
from recall import results
from recall.arguments import choice
from recall.search.features import SIGNALS

FORMAT = 1
RESULTS_FILE = "results.json"

# More than a report shows, and little enough to keep for every document of a large set.
_EXCERPT_CHARACTERS = 1000


class Latency(NamedTuple):
    """Milliseconds for one warm search."""

    p50: float
    p95: float


@dataclass(kw_only=True)
class Run:
    """One system's answers to one data set."""

    system: str
    model: str | None = None
    without: str | None = None
    """The signal that was switched off, in an ablation."""
    queries: Sequence[Query]
    rankings: dict[str, list[str]] = field(default_factory=dict)
    doubted: set[str] = field(default_factory=set)
    """The queries whose top hits the system marked as weak, every one."""
    seconds: list[float] = field(default_factory=list)
    k: int

    @property
    def name(self) -> str:
        return f"{self.system}-without-{self.without}" if self.without else self.system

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

    def ablations(self, metric: str) -> dict[str, Difference]:
        """Return how a metric changes without each signal."""
        whole = {run.system: run.values(metric) for run in self.whole_runs}
        return {run.without: difference(whole[run.system], run.values(metric)) for run in self.runs if run.without}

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


@dataclass(frozen=True, kw_only=True)
class Plan:
    systems: tuple[str, ...] = ("hybrid",)
    ablate: bool = False
    k: int = 10
    depth: int = 100
    model: str | None = None
    store: Path | None = None
    """For golden queries that name no sources."""

    def __post_init__(self) -> None:
        for system in self.systems:
            choice(system, SYSTEMS, "system")
        if self.depth < self.k:
            raise UsageError(f"--depth {self.depth} is less than -k {self.k}; raise it")
        if self.ablate and RECALL_MODES.keys().isdisjoint(self.systems):
            raise UsageError("only Recall has signals to ablate; add --system hybrid")


def evaluate(dataset: Dataset, plan: Plan, progress: Callable[[str], None] = lambda _: None) -> Evaluation:
    ablated = [system for system in plan.systems if plan.ablate and system in RECALL_MODES][:1]
    variants = [*product(plan.systems, [None]), *product(ablated, SIGNALS)]
    runs = [Run(system=system, without=signal, queries=dataset.queries, k=plan.k) for system, signal in variants]
    vectors = any(RECALL_MODES.get(system, "keyword") != "keyword" for system in plan.systems)
    excerpts = {}
    for number, scope in enumerate(dataset.scopes, 1):
        gc.collect()  # Closes the files of earlier scopes, of which a set may have hundreds.
        with corpus_of(scope, plan.model, vectors=vectors, store=plan.store) as corpus:
            if not any(each.full_text for each in corpus.documents):
                raise DataError(f"{dataset.name} has no text to search; index some, or correct its sources")
            for run in runs:
                progress(f"scope {number} of {len(dataset.scopes)}: {run.name}")
                _ask(corpus, run, plan.depth)
            excerpts[scope.name] = {
                corpus.real_id(it.id): it.full_text[:_EXCERPT_CHARACTERS] for it in corpus.documents
            }
    return Evaluation(dataset, runs, excerpts)


def _ask(corpus: Corpus, run: Run, depth: int) -> None:
    system, first = build(run.system, corpus, run.without), corpus.scope.queries[0]
    run.model = system.model
    system.search(first.text, depth, first.now, first.before)  # Loading models and files is not a search's latency.
    for query in corpus.scope.queries:
        start = time.perf_counter()
        hits, weak = system.search(query.text, depth, query.now, query.before)
        run.seconds.append(time.perf_counter() - start)
        run.rankings[query.id] = list(dict.fromkeys(map(corpus.real_id, hits)))
        if weak.issuperset(hits[: run.k]):
            run.doubted.add(query.id)


def to_json(evaluations: Sequence[Evaluation], k: int, depth: int) -> dict[str, Any]:
    runs = [results.to_json(_described(each.dataset, run)) for each in evaluations for run in each.runs]
    return {"format": FORMAT, "version": version("recall-index"), "k": k, "depth": depth, "runs": runs}


def _described(dataset: Dataset, run: Run) -> dict[str, Any]:
    return {
        "dataset": dataset.name,
        "caveat": dataset.caveat,
        "system": run.name,
        "model": run.model,
        "metrics": run.overall,
        "categories": run.categories,
        "latency_ms": run.latency,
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

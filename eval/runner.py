"""Puts a data set's queries to each system."""

import gc
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from eval.data.model import DataError, Dataset, Query, Scope
from eval.scoring.results import Evaluation, Run, run_name
from eval.systems.base import Answer, System, full_text
from eval.systems.catalogue import RECALL_MODES, SystemName, build
from eval.systems.corpus import Corpus, FilesCorpus, OwnCorpus
from indexer.errors import UsageError
from recall.search.features import SIGNALS

# More than a report shows, and little enough to keep for every document of a large set.
_EXCERPT_CHARACTERS = 1000

Variant = tuple[SystemName, str | None]
"""A system, and the signal that is switched off in it."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    systems: tuple[SystemName, ...] = (SystemName.HYBRID,)
    ablate: bool = False
    k: int = 10
    depth: int = 100
    model: str | None = None
    store: Path | None = None
    """For golden queries that name no sources."""

    def __post_init__(self) -> None:
        if self.depth < self.k:
            raise UsageError(f"--depth {self.depth} is less than -k {self.k}; raise it")
        if self.ablate and RECALL_MODES.keys().isdisjoint(self.systems):
            raise UsageError("only Recall has signals to ablate; add --system hybrid")

    @property
    def variants(self) -> list[Variant]:
        variants: list[Variant] = [(system, None) for system in self.systems]
        if self.ablate:
            first = next(system for system in self.systems if system in RECALL_MODES)
            variants += [(first, signal) for signal in SIGNALS]
        return variants


@dataclass
class _Answers:
    model: str | None = None
    rankings: dict[str, list[str]] = field(default_factory=dict)
    doubted: set[str] = field(default_factory=set)
    seconds: list[float] = field(default_factory=list)


def evaluate(
    dataset: Dataset,
    plan: Plan,
    progress: Callable[[str], None] = lambda _: None,
) -> Evaluation:
    answers: dict[Variant, _Answers] = defaultdict(_Answers)
    excerpts = {}
    for number, scope in enumerate(dataset.scopes, 1):
        with _corpus(scope, plan) as corpus:
            if not any(map(full_text, corpus.documents)):
                raise DataError(f"{dataset.name} has no text to search; index some, or correct its sources")
            for name, without in plan.variants:
                progress(f"scope {number} of {len(dataset.scopes)}: {run_name(name, without)}")
                _ask(build(name, corpus, without), corpus, plan, answers[name, without])
            excerpts[scope.name] = {
                corpus.real_id(each.id): full_text(each)[:_EXCERPT_CHARACTERS] for each in corpus.documents
            }
    runs = [
        Run(
            system=name.value,
            model=given.model,
            without=without,
            queries=dataset.queries,
            rankings=given.rankings,
            doubted=given.doubted,
            seconds=given.seconds,
            k=plan.k,
        )
        for (name, without), given in answers.items()
    ]
    return Evaluation(dataset, runs, excerpts)


@contextmanager
def _corpus(scope: Scope, plan: Plan) -> Iterator[Corpus]:
    gc.collect()  # Closes the files of earlier scopes, of which a set may have hundreds.
    vectors = any(RECALL_MODES.get(system, "keyword") != "keyword" for system in plan.systems)
    # Windows cannot delete a file that a system still has open.
    with tempfile.TemporaryDirectory(prefix="recall-eval-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        if scope.documents:
            yield Corpus(scope, folder, plan.model, vectors=vectors)
        elif scope.sources and not plan.store:
            yield FilesCorpus(scope, folder, plan.model, vectors=vectors)
        else:
            yield OwnCorpus(scope, folder, plan.model, vectors=vectors, store=plan.store)


def _ask(system: System, corpus: Corpus, plan: Plan, answers: _Answers) -> None:
    def search(query: Query) -> Answer:
        return system.search(query.text, plan.depth, now=query.now, before=query.before)

    answers.model = system.model
    search(corpus.scope.queries[0])  # Loading models and opening files is not a search's latency.
    for query in corpus.scope.queries:
        start = time.perf_counter()
        hits, weak = search(query)
        answers.seconds.append(time.perf_counter() - start)
        answers.rankings[query.id] = list(dict.fromkeys(map(corpus.real_id, hits)))
        if weak.issuperset(hits[: plan.k]):
            answers.doubted.add(query.id)

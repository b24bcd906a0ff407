"""Measures `ask` end to end on LoCoMo or LongMemEval. The user's language model answers, and then judges."""

import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from eval.corpus import corpus_of
from eval.datasets import UNANSWERABLE, Query, read_benchmark, some
from indexer.catalog.filters import Filter
from indexer.embedding import NO_MODEL
from recall.ask import ask
from recall.llm import consult
from recall.stores.workspace import Workspace


class Outcome(NamedTuple):
    question: str
    category: str
    expected: str
    answer: str
    correct: bool
    degraded: str | None


@dataclass
class Judgement:
    correct: bool


def measure(path: Path, answerable: int, unanswerable: int, model: str | None) -> Iterator[Outcome]:
    """Ask so many questions of each kind. They are drawn at random, and are the same in every run."""
    scopes, chosen = read_benchmark(path), list[Query]()
    for count, is_unanswerable in ((answerable, False), (unanswerable, True)):
        kind = [
            each for scope in scopes for each in scope.queries if (each.category == UNANSWERABLE) == is_unanswerable
        ]
        chosen += some(random.Random(0), kind, count)
    with tempfile.TemporaryDirectory() as folder:  # A wrong setting should show before minutes of embedding.
        (trial := Workspace(folder, NO_MODEL)).create()
        consult(trial, "judge", dict.fromkeys(("question", "expected", "answer"), "1"), Judgement)
    for scope in (each for each in scopes if any(query in chosen for query in each.queries)):
        with corpus_of(scope, model, vectors=model != NO_MODEL) as corpus:
            workspace = Workspace(corpus.store, NO_MODEL if model == NO_MODEL else corpus.embedder(corpus.model))
            yield from (_outcome(workspace, query) for query in chosen if query in scope.queries)
            workspace.close()


def _outcome(workspace: Workspace, query: Query) -> Outcome:
    text, expected, category = query.text, query.answer, query.category
    answer = ask(workspace, text, Filter(), query.now or datetime.now(UTC), "project")
    if category == UNANSWERABLE or not answer.known:
        correct = category == UNANSWERABLE and not (answer.known or answer.degraded)
    else:
        pair = {"question": text, "expected": expected, "answer": answer.text}
        correct = consult(workspace, "judge", pair, Judgement).correct
    return Outcome(text, category, expected, answer.text, correct, answer.degraded)

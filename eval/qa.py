"""Measures `ask` end to end on LoCoMo or LongMemEval. The user's language model answers, and then judges."""

import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from eval.corpus import corpus_of
from eval.datasets import UNANSWERABLE, Query, read_benchmark, some
from indexer.embedding import NO_MODEL
from recall.llm import consult
from recall.results import Answer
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
    with tempfile.TemporaryDirectory() as folder:
        (workspace := Workspace(folder, NO_MODEL)).create()

        def is_right(query: Query, answer: Answer) -> bool:
            if query.category == UNANSWERABLE:
                return not (answer.known or answer.degraded)
            pair = {"question": query.text, "expected": query.answer, "answer": answer.text}
            return answer.known and consult(workspace, "judge", pair, Judgement).correct

        # A wrong setting should show before minutes of embedding.
        is_right(Query(id="", text="1", answer="1"), Answer(text="1", known=True))
        for scope in (each for each in scopes if any(query in chosen for query in each.queries)):
            with corpus_of(scope, model, vectors=model != NO_MODEL) as corpus, corpus.memory as memory:
                for query in (each for each in chosen if each in scope.queries):
                    answer = memory.ask(query.text, now=query.now, scope="project")
                    correct = is_right(query, answer)
                    yield Outcome(query.text, query.category, query.answer, answer.text, correct, answer.degraded)

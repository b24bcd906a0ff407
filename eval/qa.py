"""Measures `ask` end to end on LoCoMo or LongMemEval. The user's language model answers, and then judges."""

import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from eval.corpus import corpus_of
from eval.datasets import (
    LOCOMO_CATEGORIES,
    LONGMEMEVAL_TIME,
    Record,
    Scope,
    latest,
    longmemeval_turns,
    read_json,
    read_locomo,
    records,
    some,
)
from indexer.catalog.filters import Filter
from indexer.embedding import NO_MODEL
from recall.ask import ask
from recall.llm import consult
from recall.stores.workspace import Workspace

UNANSWERABLE = "unanswerable"


class Question(NamedTuple):
    text: str
    expected: str
    category: str
    now: datetime | None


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
    histories = list(map(_history, records(read_json(path), str(path))))
    chosen = list[tuple[int, Question]]()
    for count, is_unanswerable in ((answerable, False), (unanswerable, True)):
        every = ((at, each) for at, (_, questions) in enumerate(histories) for each in questions)
        kind = [(at, each) for at, each in every if (each.category == UNANSWERABLE) == is_unanswerable]
        chosen += some(random.Random(0), kind, count)
    with tempfile.TemporaryDirectory() as folder:  # A wrong setting should show before minutes of embedding.
        (trial := Workspace(folder, NO_MODEL)).create()
        consult(trial, "judge", dict.fromkeys(("question", "expected", "answer"), "1"), Judgement)
    for history in sorted({at for at, _ in chosen}):
        with corpus_of(histories[history][0], model, vectors=model != NO_MODEL) as corpus:
            workspace = Workspace(corpus.store, NO_MODEL if model == NO_MODEL else corpus.embedder(corpus.model))
            yield from (_outcome(workspace, question) for at, question in chosen if at == history)
            workspace.close()


def _history(item: Record) -> tuple[Scope, list[Question]]:
    if "conversation" in item.fields:
        scope = read_locomo(item)
        now = latest(scope.documents)
        kinds = ((each, LOCOMO_CATEGORIES.get(each.text("category"), UNANSWERABLE)) for each in item.children("qa"))
        return scope, [Question(each.text("question"), each.text("answer", ""), kind, now) for each, kind in kinds]
    name, now = item.text("question_id"), item.parse_time(item.text("question_date"), LONGMEMEVAL_TIME)
    scope = Scope(queries=[], documents=[document for document, _ in longmemeval_turns(name, item)])
    category = UNANSWERABLE if name.endswith("_abs") else item.text("question_type")
    return scope, [Question(item.text("question"), item.text("answer"), category, now)]


def _outcome(workspace: Workspace, question: Question) -> Outcome:
    text, expected, category, now = question
    answer = ask(workspace, text, Filter(), now or datetime.now(UTC), "project")
    if category == UNANSWERABLE or not answer.known:
        correct = category == UNANSWERABLE and not (answer.known or answer.degraded)
    else:
        pair = {"question": text, "expected": expected, "answer": answer.text}
        correct = consult(workspace, "judge", pair, Judgement).correct
    return Outcome(text, category, expected, answer.text, correct, answer.degraded)

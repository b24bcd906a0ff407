"""Puts labelled questions to stores, and keeps the features of all that the legs find, for the fit."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Literal, TypeVar, get_args

import numpy as np

from eval.corpus import Corpus, scratch
from eval.datasets import Dataset, Query, latest, load_dataset, some
from eval.embedding_cache import cached
from eval.prompts import Prompt, PromptSet, load_prompt_sets, prompt_files
from indexer.catalog.filters import Filter
from indexer.embedding import DEFAULT_MODEL, load_embedder
from indexer.embedding.base import Embedder
from indexer.errors import VectorsUnavailableError
from indexer.memory import Memory
from indexer.text.analysis import split
from recall import Recall
from recall.results import Mode
from recall.search.dates import find_dates
from recall.search.evidence import Evidence
from recall.search.features import PASSAGE_FEATURES, QUESTION_FEATURES, RULE_FEATURES, Feature, available
from recall.search.passages import Column, Matrix, Numbers
from recall.search.pipeline import Found, search
from recall.search.query import Request
from recall.stores.workspace import Workspace

T = TypeVar("T")
Kind = Literal["answer", "task", "silent", "foreign", "lookup"]
"""A task is answered by a rule that it does not mention. A foreign question needs a memory, but another store's.
A lookup is a word or two of some passage."""

MODES: tuple[Mode, ...] = get_args(Mode)
# For each store.
_FOREIGN, _BORROWED_SILENT, _LOOKUPS, _DATED = 20, 20, 10, 6
# A new user's store has only a few notes.
_SMALL_STORES = (2, 9)
# A question on an updated fact is answered by the old value too, though far less well.
_OUTDATED_SHARE = 0.15
_REPLY_CHARS = 60


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One question put to one store in one mode."""

    store: str
    sets: frozenset[str]
    """Those that its store and its question come from."""
    kind: Kind
    mode: Mode
    is_typed: bool
    """It was written as a prompt of this kind, and is put to a prompt set's whole store."""
    passages: Matrix
    """A row for each passage, and a column for each of the mode's passage features."""
    question: Matrix
    """The same for the question's features."""
    rules: Matrix
    """A row for each passage that may be a rule, and a column for each of the mode's rule features."""
    governing: Column
    """1 for each of those that holds an answer."""
    answers: Numbers
    """Which of the answers each passage holds, or -1."""
    shares: Column
    """What each answer counts for. It is empty if the pool has none."""


Labels = Callable[[Found], tuple[list[int], list[float]]]


@dataclass(frozen=True)
class _Asker:
    name: str
    set_name: str
    workspace: Workspace
    is_whole: bool = False

    def ask(self, request: Request, kind: Kind, source: str, labels: Labels | None = None) -> Iterator[Trial]:
        layouts = self.workspace.layouts("project")
        for mode in MODES:
            with self.workspace.unchecked():
                outcome = search(self.workspace, layouts, replace(request, mode=mode, by_passage=True, limit=1))
            if outcome.mode != mode:
                raise VectorsUnavailableError(f"cannot fit {mode} search: {outcome.degraded}")
            evidence = outcome.ranking.evidence if outcome.ranking else None
            answers, shares = labels(outcome) if labels and evidence else ([], [])
            standing = evidence.pool.standing if evidence else np.zeros(0, np.intp)
            yield Trial(
                store=self.name,
                sets=frozenset((self.set_name, source)),
                kind=kind,
                mode=mode,
                is_typed=self.is_whole and kind != "lookup",
                passages=_table(PASSAGE_FEATURES, mode, evidence),
                question=_table(QUESTION_FEATURES, mode, evidence),
                rules=_table(RULE_FEATURES, mode, evidence if len(standing) else None)[standing],
                governing=np.array([bool(answers) and answers[at] >= 0 for at in standing], np.float64),
                answers=np.array(answers, np.intp),
                shares=np.array(shares) / max(sum(shares), 1e-9),
            )

    def ask_prompt(self, prompt: Prompt, kind: Kind, source: str) -> Iterator[Trial]:
        def labels(outcome: Found) -> tuple[list[int], list[float]]:
            assert outcome.ranking
            holds = [prompt.is_answered_by(each.text) for each in outcome.ranking.evidence.pool.passages]
            return [each - 1 for each in holds], [1.0] * any(holds)

        request = Request(query=prompt.text, previous=prompt.previous, now=prompt.now)
        return self.ask(request, kind, source, None if kind in ("silent", "foreign") else labels)

    def ask_strangers(self, sets: Sequence[PromptSet], labelled: str, count: int) -> Iterator[Trial]:
        """Ask other sets' prompts of one kind. Those on their documents are foreign here."""
        asker = replace(self, is_whole=self.is_whole and labelled == "foreign")
        others = [(each.name, prompt) for each in sets if each.name != self.set_name for prompt in each.prompts]
        for source, prompt in _some(self.name, [pair for pair in others if pair[1].kind == labelled], count):
            yield from asker.ask_prompt(prompt, "silent" if labelled == "silent" else "foreign", source)

    def ask_own(self, prompts: Iterable[Prompt]) -> Iterator[Trial]:
        """Ask the store's own prompts. No feature can tell an unanswerable one, so those are left out."""
        for prompt in (each for each in prompts if each.kind != "unanswerable"):
            answered: Kind = "task" if prompt.implicit else "answer"
            kind: Kind = answered if prompt.phrases else "silent" if prompt.kind == "silent" else "foreign"
            yield from self.ask_prompt(prompt, kind, self.set_name)


def collect(paths: Sequence[Path], queries: int) -> Iterator[tuple[str, list[Trial]]]:
    """Yield the name and the trials of each prompt set and data set. Of a data set, at most `queries` are asked."""
    sets = load_prompt_sets([path for path in paths if prompt_files(path)])
    datasets = [load_dataset(path) for path in paths if not prompt_files(path)]
    embedder = cached(load_embedder(DEFAULT_MODEL, download=True), queries=True)
    for each in sets:
        with scratch() as folder:
            yield each.name, list(prompt_trials(each, sets, folder, embedder))
    for dataset in datasets:
        with scratch() as folder:
            yield dataset.name, list(dataset_trials(dataset, sets, folder, embedder, queries))


def prompt_trials(each: PromptSet, sets: Sequence[PromptSet], folder: Path, embedder: Embedder) -> Iterator[Trial]:
    memory = each.build(folder / "whole", embedder)
    asker = _Asker(each.name, each.name, Workspace(memory.path, embedder), is_whole=True)
    yield from asker.ask_own(each.prompts)
    yield from asker.ask_strangers(sets, "document", _FOREIGN)
    yield from asker.ask_strangers(sets, "foreign", _FOREIGN)
    if any(note.when for note in each.notes):
        bare = Workspace(each.build(folder / "bare", embedder, cues=False).path, embedder)
        yield from replace(asker, name=f"{each.name} without cues", workspace=bare).ask_own(each.prompts)
    memories = memory.list()
    # "Long day today" names a day that has entries, and needs none of them.
    times = [listed.created for listed in memories if listed.created and listed.date_source != "first seen"]
    silent = [(other.name, prompt) for other in sets for prompt in other.prompts if prompt.kind == "silent"]
    dated = [pair for pair in silent if find_dates(pair[1].text, pair[1].now).periods]
    for (source, prompt), time in zip(_some(each.name, dated, _DATED), _some(each.name, times, _DATED), strict=False):
        yield from replace(asker, is_whole=False).ask_prompt(replace(prompt, now=time), "silent", source)
    phrases = [phrase for prompt in each.prompts for phrase in prompt.phrases]
    for prompt in _lookups(each.name, phrases, _LOOKUPS):
        yield from asker.ask_prompt(prompt, "lookup", each.name)
    for prompt in _some(each.name, _asked_again(memories), _LOOKUPS):
        yield from asker.ask_prompt(prompt, "answer", each.name)
    for size in _SMALL_STORES if each.notes and not any(note.when for note in each.notes) else ():
        yield from _small_trials(each, size, Recall(folder / str(size) / ".recall", model=embedder), embedder)


def _small_trials(each: PromptSet, size: int, memory: Recall, embedder: Embedder) -> Iterator[Trial]:
    asked = [note for note in each.notes if any(prompt.is_answered_by(note.text) for prompt in each.prompts)]
    notes = _some(f"{each.name} {size}", asked or each.notes, size)
    for note in notes:
        memory.add(note.text, note.category, note.created)
    asker, text = _Asker(f"{each.name} in small", each.name, Workspace(memory.path, embedder)), str(notes)
    kinds: dict[Kind, list[Prompt]] = {
        "answer": [prompt for prompt in each.prompts if prompt.is_answered_by(text) and not prompt.implicit],
        "silent": [prompt for prompt in each.prompts if prompt.kind == "silent"],
        "foreign": [p for p in each.prompts if p.phrases and not p.is_answered_by(text) and not p.is_outdated_in(text)],
        "lookup": _lookups(each.name, [note.text for note in notes], 2),
    }
    for kind, prompts in kinds.items():
        for prompt in _some(f"{each.name} {size}", prompts, _BORROWED_SILENT // 3):
            yield from asker.ask_prompt(prompt, kind, each.name)


def dataset_trials(
    dataset: Dataset, sets: Sequence[PromptSet], folder: Path, embedder: Embedder, queries: int
) -> Iterator[Trial]:
    chosen = {query.id for query in _some(dataset.name, [each for each in dataset.queries if each.relevant], queries)}
    for number, scope in enumerate(dataset.scopes):
        (folder / str(number)).mkdir(parents=True)
        corpus = Corpus(scope, folder / str(number), embedder.name, vectors=True)
        asker = _Asker(dataset.name, dataset.name, Workspace(corpus.store, embedder))
        for query in (each for each in scope.queries if each.id in chosen):
            now = query.now or latest(scope.documents) or datetime.now(UTC)
            request = Request(query=query.text, where=Filter(before=query.before), now=now)
            yield from asker.ask(request, "answer", dataset.name, _by_qrels(query, corpus))
        if number == 0:
            yield from asker.ask_strangers(sets, "silent", _BORROWED_SILENT)
            yield from asker.ask_strangers(sets, "document", _FOREIGN)


def _by_qrels(query: Query, corpus: Corpus) -> Labels:
    def labels(outcome: Found) -> tuple[list[int], list[float]]:
        assert outcome.ranking
        ids = [corpus.real_id(facts.id) for facts in outcome.ranking.evidence.pool.facts]
        found = [name for name in query.relevant if name in ids]
        shares = [_OUTDATED_SHARE if name in query.older else 1.0 for name in found]
        return [found.index(name) if name in found else -1 for name in ids], shares

    return labels


def _lookups(seed: str, texts: Sequence[str], count: int) -> list[Prompt]:
    """Return prompts that are only the longest word, or the longest two, of some of these texts."""
    prompts = []
    for number, text in enumerate(_some(seed, texts, count)):
        if longest := sorted(split(text), key=len, reverse=True)[: 1 + number % 2]:
            prompts.append(Prompt(id=text, text=" ".join(longest), phrases=tuple(longest)))
    return prompts


def _asked_again(newest_first: Sequence[Memory]) -> list[Prompt]:
    """Return the questions of a store's chats, each with the start of its reply as the answer."""
    turns = sorted((each for each in newest_first if each.thread), key=lambda each: (each.path, each.line))
    return [
        Prompt(id=asked.id, text=asked.text, phrases=(reply.text[:_REPLY_CHARS],))
        for asked, reply in pairwise(turns)
        if asked.text.endswith("?") and asked.thread == reply.thread and reply.author == "assistant"
    ]


def _table(features: list[Feature], mode: Mode, evidence: Evidence | None) -> Matrix:
    used = available(features, mode)
    table = np.zeros((len(evidence.pool.passages) if evidence else 0, len(used)), np.float32)
    for column, feature in enumerate(used):
        table[:, column] = feature.read(evidence) if evidence else 0
    return table


def _some(seed: str, values: Sequence[T], count: int) -> list[T]:
    return some(random.Random(seed), values, count)

"""Fits the relevance model: puts labelled questions to stores, and finds the weights that rank what they bring.

The regressions use Newton's method. No weight may be negative, so that no feature works against its reason.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.special import expit, logit

from eval.corpus import CachedEmbedder, Corpus, scratch
from eval.datasets import DataError, Dataset, Query, latest, load_dataset, some
from eval.prompts import Prompt, PromptSet, load_prompt_sets, prompt_files
from indexer.catalog.filters import Filter
from indexer.embedding import DEFAULT_MODEL
from indexer.embedding.base import Embedder
from indexer.errors import VectorsUnavailableError
from indexer.memory import Memory
from indexer.text.analysis import split
from recall import Recall
from recall.arguments import DEFAULT_THRESHOLD
from recall.results import Mode
from recall.search.dates import find_dates
from recall.search.evidence import Evidence
from recall.search.features import PASSAGE_FEATURES, QUESTION_FEATURES, RULE_FEATURES, Feature, Regression, available
from recall.search.newest import COMPARED, MATCHES, SIGNS, asks_for_the_present, rivals
from recall.search.passages import Column, Matrix, Numbers, Pool
from recall.search.pipeline import search
from recall.search.query import Request
from recall.search.rank import Weights, softmax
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

# What each kind of question counts for in a store, however many there are of it.
_IMPORTANCE: dict[Kind, float] = {"answer": 1.0, "task": 1.0, "silent": 1.0, "foreign": 1.0, "lookup": 0.1}
# People type prompts, and a benchmark's questions are not like them. So its store counts less towards silence.
_UNTYPED_IMPORTANCE = 0.3
# A store with fewer questions than this counts for less.
_FULL_COUNT = {"answer": 200, "task": 30, "silent": 30, "foreign": 30, "lookup": 10}
# To speak is of use only if the answer is among so many passages, which is about what a pack holds.
_TOLD = 8
_LEAST_WEIGHT = 0.01
# A question on a document may have a rule that bears on it and is not labelled, so it says little against a rule.
_AGAINST_RULES: dict[Kind, float] = {"task": 1.0, "silent": 1.0, "answer": 0.2, "foreign": 0.5}
# A task has one rule among dozens.
_FOR_RULES = 10
_NEVER = -99.0
# The least weights of features whose worth the labelled stores cannot show. Only ranks mean the same with every model.
# The others decide much only in a store with far longer documents, more entries of one kind, or more changed facts.
_LEAST = {"rrf": 0.5, "focus": 0.45, "in period": 1.8, "decay": 1.0}
# A question about a day, or one that leans on the prompt before it, has few words. The sets have few such questions.
# So has a bare name, which must never be weak if it is found.
_LEAST_NEEDED = {"date alone": 7.0, "asks on": 3.6, "all words": 6.0}
_LEAST_KNOWN = {"asks of the period": 2.5}

Loss = Callable[[Column], tuple[float, Column, NDArray[np.float64]]]
"""From the weights to the loss, its gradient and its curvature."""

_MOST_STEPS = 40
_SETTLED = 1e-5
# Ridge penalties, on features that are scaled to a deviation of 1.
_PASSAGE_PENALTY, _QUESTION_PENALTY = 2e-3, 2e-3


class Rivalry(NamedTuple):
    """A passage that answers a question, or once did, and the later ones that could replace it."""

    old: int
    later: Numbers
    signs: Matrix
    """A row for each of those, and a column for each sign of an update."""
    replacing: Column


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
    rivalries: list[Rivalry]


Labelled = tuple[list[int], list[float], list[bool]]
"""A trial's answers and shares, and whether each passage has an outdated value."""
Labels = Callable[[Pool], Labelled]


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
            answers, shares, outdated = labels(evidence.pool) if labels and evidence else ([], [], [])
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
                rivalries=list(_rivalries(evidence, answers, outdated)) if evidence and kind == "answer" else [],
            )

    def ask_prompt(self, prompt: Prompt, kind: Kind, source: str) -> Iterator[Trial]:
        def labels(pool: Pool) -> Labelled:
            holds = [prompt.is_answered_by(each.text) for each in pool.passages]
            outdated = [prompt.is_outdated_in(it.text) and not prompt.is_answered_by(it.text) for it in pool.passages]
            return [each - 1 for each in holds], [1.0] * any(holds), outdated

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
    embedder = CachedEmbedder(DEFAULT_MODEL, queries=True)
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
    def labels(pool: Pool) -> Labelled:
        ids = [corpus.real_id(facts.id) for facts in pool.facts]
        found = [name for name in query.relevant if name in ids]
        shares = [_OUTDATED_SHARE if name in query.older else 1.0 for name in found]
        return [found.index(name) if name in found else -1 for name in ids], shares, [it in query.older for it in ids]

    return labels


def _rivalries(evidence: Evidence, answers: list[int], outdated: list[bool]) -> Iterator[Rivalry]:
    holds = (np.array(answers) >= 0) | outdated
    for old in np.flatnonzero(holds).tolist() if asks_for_the_present(evidence.question) else ():
        # Two answers that both hold say nothing about updates.
        if later := [at for at in rivals(evidence, old, range(len(holds))) if outdated[old] or not holds[at]]:
            signs = np.column_stack([np.zeros(len(later)) + read(evidence, old, later) for read in SIGNS.values()])
            yield Rivalry(old, np.array(later), signs.astype(np.float32), holds[later].astype(np.float64))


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


class Tolerance(NamedTuple):
    """The shares of questions that may bring a pack for nothing. They set the biases."""

    noise: float
    """Of the prompt sets' silent prompts, whether it is a passage that they bring or a rule."""
    foreign: float
    """Of the questions on another subject, if that alone decided."""
    rules: float
    """Of the silent prompts put to stores with rules, which may bring one of those."""
    passed: float
    """Of the answers that still hold and have later rivals, which may lose most of their probability to those."""


def fit_mode(trials: Sequence[Trial], mode: Mode, tolerance: Tolerance, start: Weights | None = None) -> Weights:
    trials = [trial for trial in trials if trial.mode == mode]
    answered = [trial for trial in trials if trial.kind == "answer" and len(trial.shares)]
    asked = [trial for trial in trials if len(trial.passages) and trial.kind != "task"]
    kinds = np.array([trial.kind for trial in asked])
    if not answered or "silent" not in kinds or "foreign" not in kinds:
        raise DataError("the fit needs answered, silent and other sets' prompts; give it more prompt sets")
    of_passages, of_question = available(PASSAGE_FEATURES, mode), available(QUESTION_FEATURES, mode)
    guess = start and np.array([start.passage.get(each.name, 0.0) for each in of_passages])
    least = np.array([_LEAST.get(each.name, 0.0) for each in of_passages])
    passage = fit_passages(answered, _importance(answered, 1.0), least, guess)
    table = np.array([softmax(trial.passages @ passage) @ trial.question for trial in asked])
    told = np.array([_is_told(trial, passage) for trial in asked])

    def against(kind: Kind, usable: Sequence[bool]) -> Column:
        """Return the weights that tell the questions whose answers would be told from those of a kind."""
        rows = np.flatnonzero(told | (kinds == kind))
        # Those for which nothing was found keep their part of the importance, or a small store would seem noisy.
        empty = [trial for trial in trials if trial.kind == kind and not len(trial.passages)]
        importance = _importance([asked[row] for row in rows] + empty, _UNTYPED_IMPORTANCE)[: len(rows)]
        return fit_question(table[rows] * usable, told[rows].astype(np.float64), importance)

    # How a question is worded cannot show what this store has.
    needed = against("silent", [True] * len(of_question))
    needed = np.maximum(needed, [_LEAST_NEEDED.get(each.name, 0.0) for each in of_question])
    known = against("foreign", [each.signal != "examples" for each in of_question])
    known = np.maximum(known, [_LEAST_KNOWN.get(each.name, 0.0) for each in of_question])
    governs = _fit_rules(trials, available(RULE_FEATURES, mode), tolerance.rules)
    # Without prompts that were written to be on another subject, those on other sets' documents stand in.
    is_written = any(trial.kind == "foreign" and trial.is_typed for trial in trials)

    def bias(least: Column, kind: Kind, share: float, *, is_typed: bool) -> float:
        """Return the bias that lets a share of one kind through. `least` is the one from which each trial passes."""
        passing = least[[trial.kind == kind and trial.is_typed == is_typed for trial in asked]]
        # Those for which nothing was found count as well.
        allowed = share * sum(trial.kind == kind and trial.is_typed == is_typed for trial in trials)
        return float(np.quantile(passing, min(1.0, allowed / len(passing))))

    known_bias = bias(-table @ known, "foreign", tolerance.foreign, is_typed=is_written)
    enough = logit((DEFAULT_THRESHOLD / expit(table @ known + known_bias)).clip(max=1 - 1e-9)) - table @ needed
    of_rules = np.array([governs.weights.get(each.name, 0.0) for each in available(RULE_FEATURES, mode)])
    enough[[(trial.rules @ of_rules + governs.bias > 0).any() for trial in asked]] = _NEVER
    needed_bias = bias(enough, "silent", tolerance.noise, is_typed=True)
    usual = _named(of_question, table[told].mean(axis=0))
    return Weights(
        passage=_named(of_passages, passage),
        needed=Regression(_named(of_question, needed), round(needed_bias, 3), usual),
        known=Regression(_named(of_question, known), round(known_bias, 3), usual),
        governs=governs,
        replaces=_fit_updates(answered, passage, tolerance.passed),
    )


def _fit_updates(trials: Sequence[Trial], passage: Column, tolerance: float) -> Regression:
    """Fit the regression that tells an answer's update from the other later passages among the best."""
    groups = []
    for trial in trials:
        odds = trial.passages @ passage
        leading = np.argsort(-odds)[:COMPARED]
        for old, later, signs, replacing in trial.rivalries:
            if old in leading and (rows := np.isin(later, leading)).any():
                groups.append((np.column_stack([signs, odds[later] - odds.max()])[rows], replacing[rows]))
    if len({replacing.any() for _, replacing in groups}) < 2:
        return Regression({}, _NEVER, {})
    table, replacing = map(np.concatenate, zip(*groups, strict=True))
    weights = fit_question(table, replacing, np.full(len(table), 1 / len(table)))
    holding = [np.logaddexp.reduce(signs @ weights) for signs, replacing in groups if not replacing.any()]
    return Regression(_named([*SIGNS, MATCHES], weights), round(-float(np.quantile(holding, 1 - tolerance)), 3), {})


def _fit_rules(trials: Sequence[Trial], features: list[Feature], tolerance: float) -> Regression:
    """Fit the regression that tells the rule for a task from the other rules. Without such tasks, no rule governs."""
    stores = {trial.store for trial in trials if trial.kind == "task" and trial.governing.any()}
    trials = [trial for trial in trials if trial.store in stores and trial.kind in _AGAINST_RULES]
    if not any(trial.kind == "silent" and len(trial.rules) for trial in trials):
        return Regression({}, _NEVER, {})
    importance = np.concatenate([np.full(len(trial.rules), _AGAINST_RULES[trial.kind]) for trial in trials])
    governing = np.concatenate([trial.governing for trial in trials])
    importance[governing > 0] *= _FOR_RULES
    table = np.concatenate([trial.rules for trial in trials]).astype(np.float64)
    weights = fit_question(table, governing, importance / importance.sum())
    silent = [(trial.rules @ weights).max(initial=_NEVER) for trial in trials if trial.kind == "silent"]
    return Regression(_named(features, weights), round(-float(np.quantile(silent, 1 - tolerance)), 3), {})


def _is_told(trial: Trial, weights: Column) -> bool:
    return bool(len(trial.shares) and trial.answers[np.argsort(-trial.passages @ weights)[:_TOLD]].max() >= 0)


def _importance(trials: Sequence[Trial], untyped: float) -> Column:
    counts = Counter((trial.store, trial.kind) for trial in trials)
    typed = {trial.store for trial in trials if trial.is_typed}
    weights: Column = np.array(
        [
            _IMPORTANCE[trial.kind]
            * (1.0 if trial.store in typed else untyped)
            * min(1.0, counts[trial.store, trial.kind] / _FULL_COUNT[trial.kind]) ** 0.5
            / counts[trial.store, trial.kind]
            for trial in trials
        ]
    )
    return weights / float(weights.sum())


def _named(features: Sequence[Feature | str], values: Column) -> dict[str, float]:
    pairs = zip((each if isinstance(each, str) else each.name for each in features), values.tolist(), strict=True)
    return {name: round(value, 3) for name, value in pairs if abs(value) >= _LEAST_WEIGHT}


def fit_passages(trials: Sequence[Trial], importance: Column, least: Column, start: Column | None = None) -> Column:
    """Return the weights, none under `least`, with which a softmax over each pool gives its answers the most."""
    table = np.concatenate([trial.passages - trial.passages.mean(axis=0) for trial in trials])
    sizes = [len(trial.passages) for trial in trials]
    starts, owner = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(trials)), sizes)
    firsts = np.cumsum([0, *(len(trial.shares) for trial in trials[:-1])])
    holders = np.flatnonzero(np.concatenate([trial.answers for trial in trials]) >= 0)
    answers = np.concatenate([trial.answers for trial in trials])[holders] + firsts[owner[holders]]
    shares = np.concatenate([trial.shares * weight for trial, weight in zip(trials, importance, strict=True)])
    rows = importance[owner].astype(np.float32)

    def loss(surplus: Column) -> tuple[float, Column, NDArray[np.float64]]:
        odds = table @ (least + surplus).astype(np.float32)
        odds = np.exp(odds - np.maximum.reduceat(odds, starts)[owner]) + 1e-20
        chances = odds / np.add.reduceat(odds, starts)[owner]
        # An answer is found if any one of the passages that hold it is.
        found = np.bincount(answers, chances[holders])
        wanted = (chances[holders] / found[answers] * shares[answers]) @ table[holders]
        means = np.add.reduceat(table * chances[:, None], starts)
        curvature = (table * (chances * rows)[:, None]).T @ table - (means * importance[:, None]).T @ means
        return -float(shares @ np.log(found)), importance @ means - wanted, curvature

    variances = rows @ table**2 / rows.sum()
    surplus = np.zeros(table.shape[1]) if start is None else start - least
    return least + _minimise(loss, _PASSAGE_PENALTY * (variances + 1e-3), surplus)


def fit_question(table: NDArray[np.float64], has_answer: Column, importance: Column) -> Column:
    """Return the weights of a logistic regression, without its bias."""
    mean = importance @ table / importance.sum()
    # The bias may have either sign, and so it has two columns.
    table = np.column_stack([table - mean, np.ones(len(table)), -np.ones(len(table))])

    def loss(weights: Column) -> tuple[float, Column, NDArray[np.float64]]:
        odds = table @ weights
        chances = expit(odds)
        value = importance @ (np.logaddexp(0, odds) - has_answer * odds)
        curvature = (table * (importance * chances * (1 - chances))[:, None]).T @ table
        return float(value), importance * (chances - has_answer) @ table, curvature

    variances = importance @ table**2 / importance.sum()
    return _minimise(loss, _QUESTION_PENALTY * (variances + 1e-3), np.zeros(table.shape[1]))[:-2]


def _minimise(loss: Loss, penalties: Column, weights: Column) -> Column:
    best, best_weights = np.inf, weights
    for _ in range(_MOST_STEPS):
        value, gradient, curvature = loss(weights)
        value += float(penalties @ weights**2) / 2
        if value > best + _SETTLED:
            weights = (weights + best_weights) / 2
            continue
        gain, best, best_weights = best - value, value, weights
        if gain < _SETTLED:
            break
        # The lowest point of the quadratic that has this slope and curvature, among weights that are not negative.
        curvature = curvature + np.diag(penalties)
        root = np.linalg.cholesky(curvature)
        aim = curvature @ weights - gradient - penalties * weights
        weights = nnls(root.T, np.linalg.solve(root, aim))[0]
    return best_weights

"""Measures the relevance gate: how often it speaks when it should not, and what its silence costs.

Each data set is a store in turn. Its own questions should keep their answers; the other sets' questions,
chatter and asides should bring nothing.
"""

import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from eval.data.model import DataError, Dataset, Query, Scope, latest
from eval.systems.corpus import Corpus, FilesCorpus
from indexer.catalog.filters import Filter
from indexer.embedding import NO_MODEL
from indexer.errors import VectorsUnavailableError
from recall.results import Mode
from recall.search.passages import Passage
from recall.search.pipeline import search
from recall.search.query import Request

Kind = Literal["own", "foreign", "chatter", "aside"]

TOP = 5
_TOTAL = "all"
# Enough small stores that no single draw of memories decides a figure.
_SMALL_STORES = 12

# What people type to a coding agent without naming a subject. Model-written.
CHATTER = """
continue | thanks | yes | no | ok | go ahead | looks good | try again | please continue | thank you so much! | hi
sounds good, do it | what next? | keep going | that works | hmm, that's not right | undo that | stop | wait | lgtm
can you explain that again? | why? | are you sure? | good morning | perfect, thanks a lot | do the second one
I don't understand | never mind | yes please, all of them | great job | let's move on | one more thing | proceed
it still doesn't work | sorry, my mistake | make it shorter | what do you think? | ok now finish the rest | done?
nice, carry on with the next step | bye for now | how's it going? | go on | sure, why not | y | 2 | ? | 👍
alright then | hang on a sec | that's exactly what I meant | hm, same problem as before | could you be more specific?
whichever you prefer | I'll be back in five minutes | yep, go for it | no, the other way round | awesome, cheers mate
is that everything? | please don't do that again | fair enough | any progress? | ok, summarise what you did
that makes sense | take your time | hello, are you there? | not quite | I agree with your plan | oops | start over
yeah that's fine by me | hold on, let me check something | brilliant | wait, what? | could you repeat that last part?
I'm not convinced | go with the first option | ugh | are we done yet? | you missed a bit | ignore my last message
hmm, interesting | ship it | okay, what are my options? | just do whatever is simplest | that's enough for today
"""
# Short requests, which give the gate few words to go by. Model-written.
ASIDES = """
how do I bake bread? | what's the capital of Peru? | tell me a joke | write a haiku about rain | who painted Guernica?
how tall is Everest? | what is a monad? | center a div | teach me chess openings | is a tomato a fruit? | tune a guitar
why do cats purr? | who wrote Hamlet? | how deep is the Pacific? | suggest a cocktail | what rhymes with orange?
when did Rome fall? | explain offside | how are rainbows formed? | define entropy | solve a Rubik's cube | fold a crane
what do pandas eat? | plural of octopus | draw a dragon | how does a zip fastener close? | rules of cricket
"""


@dataclass(frozen=True)
class GateTrial:
    """One prompt put to one store, and the leading hits."""

    store: str
    mode: Mode
    kind: Kind
    query: Query
    found: list[Passage]
    answers: list[bool]
    """Which of the hits answer it."""


@dataclass(frozen=True)
class Row:
    store: str
    mode: Mode
    answered: int
    """Its own questions that have an answer in the top five."""
    kept: int
    foreign: int
    foreign_injected: int
    chatter: int
    chatter_injected: int
    aside: int
    aside_injected: int


def tally(trials: Iterator[GateTrial]) -> list[Row]:
    """A row for each store and mode, and their sums."""
    counts: defaultdict[tuple[str, Mode], Counter[str]] = defaultdict(Counter)
    for trial in trials:
        count = counts[trial.store, trial.mode]
        passed = [not each.weak for each in trial.found]
        if trial.kind == "own":
            count["answered"] += any(trial.answers)
            count["kept"] += any(map(min, passed, trial.answers))
        else:
            count[trial.kind] += 1
            count[f"{trial.kind}_injected"] += any(passed)
    names = [spec.name for spec in fields(Row)][2:]
    for (_, mode), count in list(counts.items()):
        counts[_TOTAL, mode].update(count)
    rows = (Row(store, mode, *(count[name] for name in names)) for (store, mode), count in counts.items())
    return sorted(rows, key=lambda row: row.mode)


def run_trials(
    datasets: Sequence[Dataset],
    *,
    queries: int,
    size: int | None = None,
    model: str | None = None,
    seed: int = 0,
) -> Iterator[GateTrial]:
    """At most `queries` of a set's own questions and as many foreign ones. With `size`, stores are that small."""
    modes: list[Mode] = ["keyword"] if model == NO_MODEL else ["hybrid", "keyword"]
    for dataset in datasets:
        draw = random.Random(f"{seed} {dataset.name}")
        others = [other.queries for other in datasets if other is not dataset]
        foreign = [query for theirs in others for query in _some(draw, theirs, max(1, queries // len(others)))]
        scopes = _shrunk(draw, dataset, size) if size else dataset.scopes
        for number, scope in enumerate(scopes):
            own = [query for query in scope.queries if query.relevant]
            prompts: dict[Kind, list[Query]] = {
                "own": _some(draw, own, max(1, queries // len(scopes))),
                "foreign": foreign[number :: len(scopes)],
                "chatter": _listed(CHATTER)[number :: len(scopes)],
                "aside": _listed(ASIDES)[number :: len(scopes)],
            }
            with tempfile.TemporaryDirectory(prefix="recall-eval-", ignore_cleanup_errors=True) as scratch:
                kind = Corpus if scope.documents else FilesCorpus
                corpus = kind(scope, Path(scratch), model, vectors="hybrid" in modes)
                yield from _put(dataset.name, corpus, modes, prompts)


def _put(name: str, corpus: Corpus, modes: Sequence[Mode], prompts: dict[Kind, list[Query]]) -> Iterator[GateTrial]:
    if not (corpus.scope.documents or corpus.scope.sources):
        raise DataError(f"{name} has no documents; give its `sources`")
    workspace = corpus.memory_for_ablation._workspace
    newest = latest(corpus.scope.documents) or datetime.now(UTC)
    for mode in modes:
        for kind, queries in prompts.items():
            for query in queries:
                now, before = (query.now or newest, query.before) if kind == "own" else (newest, None)
                request = Request(query=query.text, where=Filter(before=before), limit=TOP, mode=mode, now=now)
                outcome = search(workspace, workspace.layouts("project"), request)
                if outcome.mode != mode:
                    raise VectorsUnavailableError(f"cannot measure {mode} search: {outcome.degraded}")
                answers = [
                    kind == "own" and corpus.real_id(each.memory.id) in query.relevant for each in outcome.passages
                ]
                yield GateTrial(name, mode, kind, query, outcome.passages, answers)


def _shrunk(draw: random.Random, dataset: Dataset, size: int) -> list[Scope]:
    """Stores of up to `size` documents, each of which answers a question."""
    scopes = []
    for scope in draw.choices(dataset.scopes, k=_SMALL_STORES):
        if not scope.documents:
            raise DataError(f"{dataset.name} is made of files, which --size cannot shrink; leave one of them out")
        asked = _some(draw, [query for query in scope.queries if query.relevant], size)
        wanted = {draw.choice(sorted(query.relevant)) for query in asked}
        scopes.append(replace(scope, queries=asked, documents=[each for each in scope.documents if each.id in wanted]))
    return scopes


def _listed(prompts: str) -> list[Query]:
    return [Query(id=text, text=text) for line in prompts.strip().splitlines() for text in line.split(" | ")]


def _some(draw: random.Random, queries: list[Query], count: int) -> list[Query]:
    return draw.sample(queries, min(count, len(queries)))

"""Measures the relevance gate: how often it speaks when it should not, and what its silence costs.

Each data set is a store in turn. Its own questions should keep their answers; the other sets' questions,
chatter and asides should bring nothing.
"""

import random
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from eval.corpus import Corpus, corpus_of
from eval.datasets import DataError, Dataset, Query, Scope, latest, some
from eval.report import print_shares
from eval.systems import Shipped
from indexer.embedding import NO_MODEL
from recall.results import Mode

Row = dict[str, Any]

TOP = 5
_TOTAL = "all"
# Enough small stores that no single draw of memories decides a figure.
_SMALL_STORES = 12

_SMALL_TALK = tomllib.loads((Path(__file__).parent / "data/small_talk.toml").read_text("utf-8"))
CHATTER, ASIDES = (re.split(r" \| |\n", _SMALL_TALK[kind].strip()) for kind in ("chatter", "asides"))


def measure(datasets: Sequence[Dataset], queries: int, size: int | None, model: str | None, seed: int) -> list[Row]:
    """Return a row for each store and mode, and their sums.

    Each set gets at most `queries` of its own questions and as many foreign ones. With `size`, stores are that small.
    """
    modes: list[Mode] = ["keyword"] if model == NO_MODEL else ["hybrid", "keyword"]
    counts: defaultdict[tuple[str, Mode], Counter[str]] = defaultdict(Counter)
    for dataset in datasets:
        draw = random.Random(f"{seed} {dataset.name}")
        others = [other.queries for other in datasets if other is not dataset]
        foreign = [query for theirs in others for query in some(draw, theirs, max(1, queries // len(others)))]
        scopes = _shrunk(draw, dataset, size) if size else dataset.scopes
        for number, scope in enumerate(scopes):
            if not (scope.documents or scope.sources):
                raise DataError(f"{dataset.name} has no documents; give its `sources`")
            own = some(draw, [query for query in scope.queries if query.relevant], max(1, queries // len(scopes)))
            strangers = {"foreign": [query.text for query in foreign], "chatter": CHATTER, "aside": ASIDES}
            dealt = {kind: texts[number :: len(scopes)] for kind, texts in strangers.items()}
            with corpus_of(scope, model, vectors="hybrid" in modes) as corpus:
                for mode in modes:
                    counts[dataset.name, mode].update(_put(corpus, mode, own, dealt))
    for (_, mode), count in list(counts.items()):
        counts[_TOTAL, mode].update(count)
    rows = [{"store": store, "mode": mode, **count} for (store, mode), count in counts.items()]
    return sorted(rows, key=lambda row: row["mode"])


def _put(corpus: Corpus, mode: Mode, own: list[Query], strangers: dict[str, list[str]]) -> dict[str, int]:
    """Count the own questions with an answer in the top five, those that keep it, and the others that bring a hit."""
    system = Shipped(corpus.memory_for_ablation, mode=mode)
    newest, count = latest(corpus.scope.documents), {"answered": 0, "kept": 0}
    for query in own:
        hits, weak = system.search(query.text, TOP, query.now or newest, query.before)
        answers = {hit for hit in hits if corpus.real_id(hit) in query.relevant}
        count["answered"] += bool(answers)
        count["kept"] += bool(answers - weak)
    for kind, texts in strangers.items():
        found = [system.search(text, TOP, newest) for text in texts]
        count |= {kind: len(texts), f"{kind}_injected": sum(not weak.issuperset(hits) for hits, weak in found)}
    return count


def _shrunk(draw: random.Random, dataset: Dataset, size: int) -> list[Scope]:
    """Stores of up to `size` documents, each of which answers a question."""
    scopes = []
    for scope in draw.choices(dataset.scopes, k=_SMALL_STORES):
        if not scope.documents:
            raise DataError(f"{dataset.name} is made of files, which --size cannot shrink; leave one of them out")
        asked = some(draw, [query for query in scope.queries if query.relevant], size)
        wanted = {draw.choice(sorted(query.relevant)) for query in asked}
        scopes.append(replace(scope, queries=asked, documents=[each for each in scope.documents if each.id in wanted]))
    return scopes


def print_rows(rows: list[Row]) -> None:
    for mode, some_rows in groupby(rows, lambda row: row["mode"]):
        stores = {
            row["store"]: {"answers kept": (row["kept"], row["answered"])}
            | {f"{kind} injects": (row[f"{kind}_injected"], row[kind]) for kind in ("foreign", "chatter", "aside")}
            for row in some_rows
            if row["store"] != _TOTAL
        }
        print_shares(stores, mode)

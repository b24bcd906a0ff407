"""Makes questions from a store itself: each is what someone might type who half remembers one of its memories."""

import math
import random
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from eval.corpus import corpus_of
from eval.datasets import DataError, Dataset, Document, Query, Scope, latest, some
from indexer.embedding import NO_MODEL
from indexer.text.analysis import count_terms, split

NAME = "known-items"
USUAL_COUNT = 300
CAVEAT = (
    "These questions are made of the memories' own words, so they are easier than real ones, and they favour keywords "
    "over meaning. A low or falling score shows that memories are hard to tell apart or to reach. A high one does not "
    "show that real questions are answered, and cannot choose between systems or models."
)

# For each kind: how many of the memory's words are remembered, whether rare ones are preferred, and how many
# words come from other memories by mistake.
_KINDS = {"distinctive": (3, True, 0), "ordinary": (4, False, 0), "misremembered": (3, False, 2)}
_LEAST_WORDS = 5
# What is remembered of a long note is one place in it.
_WINDOW_WORDS = 40
_LONGEST_WORD = 24


def known_items(count: int, store: Path | None, labelled: Dataset | None = None) -> Dataset:
    """Return up to `count` questions about the user's store, or about the documents of a labelled set."""
    scopes = labelled.scopes if labelled else [Scope(queries=[])]
    chance = random.Random(0)  # The same store gives the same questions, so that two runs can be compared.
    shares = Counter(at % len(scopes) for at in range(count))
    asked = [
        replace(scope, queries=list(_questions(scope.name, _documents(scope, store), shares[at], chance)))
        for at, scope in enumerate(scopes)
        if shares[at]
    ]
    if not any(scope.queries for scope in asked):
        raise DataError(f"no memory has the {_LEAST_WORDS} words that a question needs; index some text first")
    name = f"{labelled.name}-{NAME}" if labelled else NAME
    return Dataset(name, [scope for scope in asked if scope.queries], CAVEAT)


def _documents(scope: Scope, store: Path | None) -> list[Document]:
    with corpus_of(scope, NO_MODEL, vectors=False, store=store) as corpus:
        return scope.documents or corpus.documents


def _questions(scope: str, documents: Sequence[Document], count: int, chance: random.Random) -> Iterator[Query]:
    documents = sorted(documents, key=lambda each: each.id)
    words = [_words(each.full_text) for each in documents]
    holders = Counter(word for each in words for word in set(each))
    twins = defaultdict(list)
    for each in documents:
        twins[each.text].append(each.id)
    tasks = [(at, kind) for at, each in enumerate(words) if len(set(each)) >= _LEAST_WORDS for kind in _KINDS]
    now = latest(documents)
    for number, (at, kind) in enumerate(some(chance, tasks, count)):
        remembered, prefers_rare, mistaken = _KINDS[kind]
        start = chance.randrange(max(1, len(words[at]) - _WINDOW_WORDS + 1))
        weights = {
            word: times * (math.log(1 + len(documents) / holders[word]) ** 2 if prefers_rare else 1)
            for word, times in Counter(words[at][start : start + _WINDOW_WORDS]).items()
        }
        # Sorting by these keys draws by weight, without replacement.
        chosen = sorted(weights, key=lambda word: chance.expovariate(weights[word]))[:remembered]
        chosen += [chance.choice(words[chance.choice(tasks)[0]]) for _ in range(mistaken)]
        chance.shuffle(chosen)
        yield Query(
            id=f"{scope} {number + 1}".strip(),
            text=" ".join(chosen),
            now=now,
            category=kind,
            relevant=dict.fromkeys(twins[documents[at].text], 1),
        )


def _words(text: str) -> list[str]:
    """Return the words that a search would look for. Writing without spaces is cut into pairs of characters."""
    found = []
    for word in split(text.casefold()):
        if unicodedata.east_asian_width(word[0]) == "W":
            found += [word[at : at + 2] for at in range(0, len(word) - 1, 2)]
        elif len(word) <= _LONGEST_WORD and count_terms(word):
            found.append(word)
    return found

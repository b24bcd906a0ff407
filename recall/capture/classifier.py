"""Judges whether a sentence of a conversation is worth remembering, and as what.

It is a logistic regression on the sentence's traits and, for the model that it was fitted to, on its vector.
Each speaker has weights of their own. `python -m eval.capture datasets/capture --fit` writes them.
"""

from __future__ import annotations

import math
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.embedding import NO_MODEL
from indexer.errors import VectorsUnavailableError
from recall.capture import cues

if TYPE_CHECKING:
    from indexer.embedding.base import Embedder

Matrix = NDArray[np.float64]

WEIGHTS = Path(__file__).with_name("weights.toml")
CATEGORIES = ("decision", "preference", "learning", "fact", "todo")
MAX_EMBEDDED = 500
"""A few seconds of one core. Beyond that many sentences, the least promising are judged without the model."""
_TYPICAL_SIZE, _LONG_SIZE = 50, 140


class Sentence(NamedTuple):
    text: str
    by_assistant: bool
    prompt: str
    """The person's last turn before this one."""
    following: str
    """The speaker's next sentence."""
    reply: str
    """The first sentence of the next turn, if that is the assistant's."""


class Rating(NamedTuple):
    category: str
    score: float
    """Above zero if the sentence is worth remembering."""


def size_of(text: str) -> int:
    """Return about how many letters the text would take in English."""
    return len(text) if text.isascii() else len(text) + 2 * sum(letter >= "\u3040" for letter in text)


@lru_cache(maxsize=1)
def _reports_trouble(prompt: str) -> bool:
    return bool(cues.TROUBLE.search(prompt))


_WORDINGS = {f"hint of {name}": cue for name, cue in cues.HINTS.items()} | cues.TRAITS | {"trouble": cues.TROUBLE}
_SURROUNDINGS: dict[str, Callable[[Sentence], float]] = {
    "bias": lambda sentence: 1,
    "size": lambda sentence: math.log2(min(size_of(sentence.text), _LONG_SIZE) / _TYPICAL_SIZE),
    "sets the task": lambda sentence: not sentence.prompt and bool(sentence.reply),
    "after trouble": lambda sentence: _reports_trouble(sentence.prompt),
    "after a question": lambda sentence: sentence.prompt.endswith(("?", "？")),
    "before own work": lambda sentence: bool(cues.TRAITS["own work"].search(sentence.following)),
    "before assent": lambda sentence: bool(cues.ASSENT.search(sentence.reply)),
}
TRAITS = (*_SURROUNDINGS, *_WORDINGS)


def traits_of(sentences: Sequence[Sentence]) -> Matrix:
    """Return a row for each sentence, with a column for each of `TRAITS`."""
    rows = [
        [measure(sentence) for measure in _SURROUNDINGS.values()]
        + [bool(cue.search(text)) for cue in _WORDINGS.values()]
        for sentence in sentences
        for text in [sentence.text.replace("’", "'")]
    ]
    return np.array(rows, dtype=np.float64).reshape(len(sentences), len(TRAITS))


def knows(model: str) -> bool:
    """Return whether there are weights for this model's vectors."""
    return model != NO_MODEL and model in _weights()


def classify(sentences: Sequence[Sentence], embedder: Embedder | None) -> list[Rating]:
    traits = traits_of(sentences)
    scores = traits @ _weights()[NO_MODEL].T
    if sentences and embedder and knows(embedder.name):
        promise = [row[int(sentence.by_assistant)] for sentence, row in zip(sentences, scores, strict=True)]
        best = np.argsort(promise)[-MAX_EMBEDDED:]
        with suppress(VectorsUnavailableError):
            vectors = embedder.embed_queries([sentences[at].text for at in best])
            scores[best] = np.hstack([traits[best], vectors]) @ _weights()[embedder.name].T
    return [_verdict(sentence, *row) for sentence, row in zip(sentences, scores, strict=True)]


def _verdict(sentence: Sentence, as_person: float, as_assistant: float, *categories: float) -> Rating:
    if sentence.by_assistant:  # All that an assistant can add is what it has found out.
        return Rating("learning", as_assistant)
    return Rating(CATEGORIES[categories.index(max(categories))], as_person)


@cache
def _weights() -> dict[str, Matrix]:
    """Return for each model a row for the person, one for the assistant, and one for each category."""
    models = tomllib.loads(WEIGHTS.read_text("utf-8"))["models"]
    return {
        model: np.array([rows[name] for name in ("person", "assistant", *CATEGORIES)]) for model, rows in models.items()
    }

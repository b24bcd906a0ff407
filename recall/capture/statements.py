"""Picks the sentences that are worth remembering: by their wording where that is plain, else by a classifier.

It is a logistic regression on the sentence's traits and, for the model that it was fitted to, on its vector.
Each speaker has weights of their own. `python -m eval.capture datasets/capture --fit` writes them.
"""

import math
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.embedding import NO_MODEL
from indexer.embedding.base import Embedder
from indexer.errors import VectorsUnavailableError
from indexer.memory import Memory
from recall.capture.prose import ASSISTANTS, TYPED_CHARS, own_words, split_sentences
from recall.capture.requests import asked_to_remember

Matrix = NDArray[np.float64]

_DATA = Path(__file__).parents[1] / "data"
WEIGHTS = _DATA / "capture_weights.toml"
CATEGORIES = ("decision", "preference", "learning", "fact", "todo")
MAX_EMBEDDED = 500
"""A few seconds of one core. Beyond that many sentences, the least promising are judged without the model."""
_TYPICAL_SIZE, _LONG_SIZE = 50, 140

_MIN_SIZE = 12
_MAX_CHARS = 400
_LEAD = re.compile(r"(?:[-*+•] +|\d+[.)] +)?(?:(?P<speaker>user|human|assistant|ai|claude|me): *)?", re.IGNORECASE)


def _cues() -> Iterator[dict[str, re.Pattern[str]]]:
    tables = tomllib.loads((_DATA / "capture_cues.toml").read_text("utf-8"))

    def compiled(spaced: str, unspaced: str = "") -> re.Pattern[str]:
        either = "|".join(filter(None, (rf"(?<!\w)(?:{spaced})(?!\w)", unspaced)))
        return re.compile(either.replace("\n", "").replace("{we}", tables["we"]), re.IGNORECASE)

    for table in ("labels", "phrases", "hints", "traits", "signs"):
        yield {name: compiled(**cue) for name, cue in tables[table].items()}


_LABELS, _PHRASES, _HINTS, _TRAITS, _SIGNS = _cues()


class Sentence(NamedTuple):
    category: str
    """What it is known to be. If its wording does not show that, this is empty until the classifier has decided."""
    text: str
    turn: int
    place: int
    """Its number among the sentences of its turn, which does not depend on the model."""
    by_assistant: bool
    prompt: str
    """The person's last turn before this one."""
    following: str
    """The speaker's next sentence."""
    reply: str
    """The first sentence of the next turn, if that is the assistant's."""


def size_of(text: str) -> int:
    """Return about how many letters the text would take in English."""
    return len(text) if text.isascii() else len(text) + 2 * sum(letter >= "\u3040" for letter in text)


_trouble_in = lru_cache(maxsize=1)(_SIGNS["trouble"].search)  # The sentences of a turn share their prompt.
_WORDINGS = {f"hint of {name}": cue for name, cue in _HINTS.items()} | _TRAITS | {"trouble": _SIGNS["trouble"]}
_SURROUNDINGS: dict[str, Callable[[Sentence], float]] = {
    "bias": lambda sentence: 1,
    "size": lambda sentence: math.log2(min(size_of(sentence.text), _LONG_SIZE) / _TYPICAL_SIZE),
    "sets the task": lambda sentence: not sentence.prompt and bool(sentence.reply),
    "after trouble": lambda sentence: bool(_trouble_in(sentence.prompt)),
    "after a question": lambda sentence: sentence.prompt.endswith(("?", "？")),
    "before own work": lambda sentence: bool(_TRAITS["own work"].search(sentence.following)),
    "before assent": lambda sentence: bool(_SIGNS["assent"].search(sentence.reply)),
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


def _rated(sentences: Sequence[Sentence], embedder: Embedder | None) -> Iterator[tuple[float, Sentence]]:
    """Yield each sentence with its category, and with a score that is above zero if it is worth remembering."""
    traits = traits_of(sentences)
    scores = traits @ _weights()[NO_MODEL].T
    if sentences and embedder and knows(embedder.name):
        promise = [row[int(sentence.by_assistant)] for sentence, row in zip(sentences, scores, strict=True)]
        best = np.argsort(promise)[-MAX_EMBEDDED:]
        with suppress(VectorsUnavailableError):
            vectors = embedder.embed_queries([sentences[at].text for at in best])
            scores[best] = np.hstack([traits[best], vectors]) @ _weights()[embedder.name].T
    for sentence, (as_person, as_assistant, *categories) in zip(sentences, scores, strict=True):
        if sentence.by_assistant:  # All that an assistant can add is what it has found out.
            yield as_assistant, sentence._replace(category="learning")
        else:
            yield as_person, sentence._replace(category=CATEGORIES[categories.index(max(categories))])


@cache
def _weights() -> dict[str, Matrix]:
    """Return for each model a row for the person, one for the assistant, and one for each category."""
    models = tomllib.loads(WEIGHTS.read_text("utf-8"))["models"]
    names = ("person", "assistant", *CATEGORIES)
    return {model: np.array([rows[name] for name in names]) for model, rows in models.items()}


class _Speech(NamedTuple):
    """The sentences of one speaker in one turn, each with its place."""

    turn: int
    speaker: str
    sentences: list[tuple[int, str]]

    @property
    def by_assistant(self) -> bool:
        return self.speaker.casefold() in ASSISTANTS

    @property
    def text(self) -> str:
        return " ".join(sentence for _, sentence in self.sentences)


def statements(turns: Sequence[Memory], embedder: Embedder | None = None, start: int = 0) -> list[Sentence]:
    """Return the sentences to remember in the turns from `start` on. Those before it are only context."""
    found = [each for each in candidates(turns) if each.turn >= start]
    chosen, answers = [each for each in found if each.category], set[tuple[int, str]]()
    rated = _rated([each for each in found if not each.category], embedder)
    for score, each in sorted(rated, key=lambda pair: -pair[0]):
        # A long explanation is full of sentences that read like findings, so an answer gives only its best.
        if score > 0 and not (each.by_assistant and (each.turn, each.prompt) in answers):
            chosen.append(each)
            answers.update([(each.turn, each.prompt)] * each.by_assistant)
    return sorted(chosen, key=lambda each: (each.turn, each.place))


def candidates(turns: Sequence[Memory]) -> Iterator[Sentence]:
    """Yield the sentences that could stand alone as a memory, each with what surrounds it in its thread."""
    for _, thread in groupby(_speeches(turns), lambda speech: turns[speech.turn].thread):
        speeches, prompt = list(thread), ""
        for speech, following in zip(speeches, [*speeches[1:], None], strict=True):
            reply = following.sentences[0][1] if following and following.by_assistant else ""
            yield from _candidates_in(speech, prompt, reply)
            prompt = prompt if speech.by_assistant else speech.text[:TYPED_CHARS]


def _speeches(turns: Sequence[Memory]) -> Iterator[_Speech]:
    """A turn's text may itself hold several speakers, with "User:" and "Assistant:" before them."""
    for number, turn in enumerate(turns):
        speech = _Speech(number, turn.author or "", [])
        for place, sentence in enumerate(split_sentences(own_words(turn.text))):
            if (lead := _LEAD.match(sentence)) and lead["speaker"]:
                yield from [speech] * bool(speech.sentences)
                speech = _Speech(number, lead["speaker"], [])
            speech.sentences.append((place, sentence[lead.end() if lead else 0 :]))
        yield from [speech] * bool(speech.sentences)


def _candidates_in(speech: _Speech, prompt: str, reply: str) -> Iterator[Sentence]:
    # A note, or what a person has pasted, is all statements, and the classifier knows only talk.
    is_document = not speech.speaker or (not speech.by_assistant and len(speech.text) > TYPED_CHARS)
    texts = [text for _, text in speech.sentences]
    for (place, text), following in zip(speech.sentences, [*texts[1:], ""], strict=True):
        if len(text) > _MAX_CHARS or size_of(text) < _MIN_SIZE:
            continue
        plain = text.replace("’", "'")
        if not speech.by_assistant and (asked := asked_to_remember(text)):
            text, category = asked[0], "note"
        elif plain.endswith(tuple("?？:：")) or _SIGNS["unsettled"].search(plain) or _SIGNS["pointing"].search(plain):
            continue
        else:
            category = _plain_category(plain, speech.by_assistant)
        if is_document and not (category := category or _named(_HINTS, plain)):
            continue
        text = text.removeprefix("[ ] ")
        yield Sentence(category, text, speech.turn, place, speech.by_assistant, prompt, following, reply)


def _plain_category(sentence: str, by_assistant: bool) -> str:
    """Return the category that the wording shows. An assistant's plans and likes count only if it labels them."""
    phrased = _named(_PHRASES, sentence) or ("preference" if _SIGNS["correction"].search(sentence) else "")
    is_narration = by_assistant and (phrased in ("todo", "preference", "fact") or _SIGNS["planning"].search(sentence))
    return _named(_LABELS, sentence) or ("" if is_narration else phrased)


def _named(table: Mapping[str, re.Pattern[str]], sentence: str) -> str:
    return next((category for category, cue in table.items() if cue.search(sentence)), "")

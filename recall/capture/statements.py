"""Picks the sentences that are worth remembering: by their wording where that is plain, else by the classifier."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from indexer.memory import Memory
from recall.capture import cues
from recall.capture.classifier import Sentence, classify, size_of
from recall.capture.prose import TYPED_CHARS, own_words, split_sentences
from recall.capture.requests import asked_to_remember

if TYPE_CHECKING:
    from indexer.embedding.base import Embedder

_MIN_SIZE = 12
_MAX_CHARS = 400
_ASSISTANTS = ("assistant", "ai", "claude")
_LEAD = re.compile(r"(?:[-*+•] +|\d+[.)] +)?(?:(?P<speaker>user|human|assistant|ai|claude|me): *)?", re.IGNORECASE)


class Statement(NamedTuple):
    category: str
    text: str
    turn: int
    place: int
    """Its number among the sentences of its turn, which does not depend on the model."""


class Candidate(NamedTuple):
    sentence: Sentence
    turn: int
    place: int
    category: str | None
    """What its wording alone shows it to be. With None, the classifier decides."""


class _Speech(NamedTuple):
    """The sentences of one speaker in one turn, each with its place."""

    turn: int
    speaker: str
    sentences: list[tuple[int, str]]

    @property
    def by_assistant(self) -> bool:
        return self.speaker.casefold() in _ASSISTANTS

    @property
    def text(self) -> str:
        return " ".join(sentence for _, sentence in self.sentences)


def statements(turns: Sequence[Memory], embedder: Embedder | None = None, start: int = 0) -> list[Statement]:
    """Return the statements in the turns from `start` on. Those before it are only context."""
    found = [each for each in candidates(turns) if each.turn >= start]
    undecided = [each for each in found if each.category is None]
    verdicts = zip(undecided, classify([each.sentence for each in undecided], embedder), strict=True)
    chosen, answers = [(each, each.category) for each in found if each.category], set[tuple[int, str]]()
    for each, verdict in sorted(verdicts, key=lambda pair: -pair[1].score):
        # A long explanation is full of sentences that read like findings, so an answer gives only its best.
        answer = (each.turn, each.sentence.prompt)
        if verdict.score > 0 and not (each.sentence.by_assistant and answer in answers):
            chosen.append((each, verdict.category))
            answers.update([answer] * each.sentence.by_assistant)
    picked = (Statement(category, each.sentence.text, each.turn, each.place) for each, category in chosen)
    return sorted(picked, key=lambda each: (each.turn, each.place))


def candidates(turns: Sequence[Memory]) -> Iterator[Candidate]:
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


def _candidates_in(speech: _Speech, prompt: str, reply: str) -> Iterator[Candidate]:
    # A note, or what a person has pasted, is all statements, and the classifier knows only talk.
    is_document = not speech.speaker or (not speech.by_assistant and len(speech.text) > TYPED_CHARS)
    texts = [text for _, text in speech.sentences]
    for (place, text), following in zip(speech.sentences, [*texts[1:], ""], strict=True):
        if len(text) > _MAX_CHARS or size_of(text) < _MIN_SIZE:
            continue
        plain = text.replace("’", "'")
        if not speech.by_assistant and (asked := asked_to_remember(text)):
            text, category = asked[0], "note"
        elif plain.endswith(("?", "？", ":", "：")) or cues.UNSETTLED.search(plain) or cues.POINTING.search(plain):
            continue
        else:
            category = _plain_category(plain, speech.by_assistant)
        if is_document and not (category := category or _named(cues.HINTS, plain)):
            continue
        sentence = Sentence(text.removeprefix("[ ] "), speech.by_assistant, prompt, following, reply)
        yield Candidate(sentence, speech.turn, place, category or None)


def _plain_category(sentence: str, by_assistant: bool) -> str:
    """An assistant's plans and likes are narration of its work, unless it labels them."""
    phrased = _named(cues.PHRASES, sentence) or ("preference" if cues.CORRECTION.search(sentence) else "")
    is_narration = by_assistant and (phrased in ("todo", "preference") or cues.PLANNING.search(sentence))
    return _named(cues.LABELS, sentence) or ("" if is_narration else phrased)


def _named(table: Mapping[str, re.Pattern[str]], sentence: str) -> str:
    return next((category for category, cue in table.items() if cue.search(sentence)), "")

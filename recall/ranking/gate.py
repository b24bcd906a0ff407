"""Judges whether a hit is about the question at all, from each leg's own evidence and never the fused score.

The weights come from a logistic regression of answers against the best hits for off-topic prompts, rounded and
eased for small stores. `recall-eval gate` measures them.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.profiles import E5, GRANITE
from indexer.text.analysis import count_terms
from recall.query.question import Question


@dataclass(frozen=True, kw_only=True)
class Evidence:
    question: Question
    idf: Mapping[str, float]
    """Of each of the question's terms, whether or not the store has it."""
    passage_terms: Mapping[str, int]
    chunks: int
    """In the stores searched."""
    model: str | None
    cosine: float | None
    background: NDArray[np.float32]
    """The question's cosines with an even sample of the stores."""


class _Weights(NamedTuple):
    """The first four are of the logarithm of a count."""

    shared: float
    """The question's terms that the passage has."""
    unknown: float
    """Those that the whole store lacks, which is the clearest sign of another subject."""
    chunks: float
    """The larger the store, and the longer the passage, the better is the best match that chance gives."""
    length: float
    closeness: float
    bias: float


_WORDS = _Weights(shared=5.5, unknown=-2.65, chunks=-0.9, length=-1.2, closeness=0.0, bias=5.0)
_WORDS_AND_MEANING = _Weights(shared=3.3, unknown=-2.15, chunks=-1.0, length=-1.1, closeness=3.85, bias=5.55)
# The largest store that the weights were fitted on was about this large.
_MOST_CHUNKS = 10_000
# A short prompt has too few words to show that it is foreign. So a hit that shares none must be closer than the
# best hits of 19 in 20 short off-topic prompts are: this close in a store of one, and more by the size's logarithm.
_CHANCE, _CHANCE_GROWTH = 0.35, 0.1


class _Scale(NamedTuple):
    """A model's median cosines on the sample store. granite and e5 put all texts close together."""

    off_topic: float
    answer: float
    is_english: bool = True


_SCALES = {
    GRANITE: _Scale(0.78, 0.86, is_english=False),
    E5: _Scale(0.78, 0.85),
    "sentence-transformers/all-MiniLM-L6-v2": _Scale(0.19, 0.46),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": _Scale(0.25, 0.48, is_english=False),
}
# Without a scale, a cosine counts only if it is this many deviations above the store's: rare by chance.
_OUTSTANDING = 4.0

# Words that steer a conversation and name no subject.
_FILLER = frozenset(
    count_terms("""
    ok okay yes yeah yep y n nope sure please thanks thx cheers sorry hi hello hey bye morning good great nice
    perfect fine cool awesome lgtm right wrong hmm oh ah well continue proceed go ahead carry keep next step try
    done finish stop wait undo redo look sound work think understand explain let make thing much lot one two first
    second last rest now still never mind really actually maybe will get like want need help tell know
    """)
)
# Everyday words, which help to name a subject but cannot do so alone.
_SMALL_TALK = _FILLER.union(
    count_terms("""
    agree alright already always another answer anything anyway ask away back bad begin best better bit break brief
    change check clear close come correct course day detail different down earlier easy else end enough even ever
    everything exactly excellent fair far fault feel few fix follow forget further give glad guess hang happen happy
    hard hm hold hope idea instead job kind later leave less little long longer luck may mean might minute mistake
    moment move must new night nothing odd off oops option out over part perhaps pick plan point possible prefer pretty
    probably problem progress put question quick quite rather ready reason repeat say sec see seem sense short
    shorter show simple simpler something soon specific start stuff suggest summarise summarize suppose take talk though
    time today tomorrow totally true up us use way welcome whatever whichever whole worry worse wow yet
    """)
)


def names_a_subject(text: str) -> bool:
    return bool(_subject(count_terms(text)))


def is_relevant(evidence: Evidence) -> bool:
    subject = _subject(evidence.question.terms)
    if not subject:
        return False
    # Someone who types only a name or two has what they asked for.
    if all(term in subject and term in evidence.passage_terms for term in evidence.question.terms):
        return True
    shares_a_term = not subject.keys().isdisjoint(evidence.passage_terms)
    if (closeness := _closeness(evidence, subject)) is None:
        return (shares_a_term and _log_odds(_WORDS, evidence, subject, 0.0) > 0) or _stands_out(evidence)
    beats_chance = closeness > _CHANCE + _CHANCE_GROWTH * _log_size(evidence)
    return (shares_a_term or beats_chance) and _log_odds(_WORDS_AND_MEANING, evidence, subject, closeness) > 0


def _subject(terms: Mapping[str, float]) -> dict[str, float]:
    """A term counts once however often it is said. A lone digit picks one of the agent's options."""
    subject = {
        term: min(weight, 1.0)
        for term, weight in terms.items()
        if term not in _FILLER and not (len(term) == 1 and term.isdigit())
    }
    return {} if _SMALL_TALK.issuperset(subject) else subject


def _log_odds(weights: _Weights, evidence: Evidence, subject: Mapping[str, float], closeness: float) -> float:
    # Between the IDF of a term that one chunk has and that of a term that none has.
    unknown_above = math.log(evidence.chunks + 1)
    shared = sum(weight for term, weight in subject.items() if term in evidence.passage_terms)
    unknown = sum(weight for term, weight in subject.items() if evidence.idf.get(term, math.inf) > unknown_above)
    return (
        weights.shared * math.log1p(shared)
        + weights.unknown * math.log1p(unknown)
        + weights.chunks * _log_size(evidence)
        + weights.length * math.log1p(len(evidence.passage_terms))
        + weights.closeness * closeness
        + weights.bias
    )


def _log_size(evidence: Evidence) -> float:
    return math.log(min(max(evidence.chunks, 1), _MOST_CHUNKS))


def _closeness(evidence: Evidence, subject: Mapping[str, float]) -> float | None:
    """0 for a usual off-topic hit and 1 for a usual answer, if the cosine can be read so."""
    scale = _SCALES.get(evidence.model or "")
    if scale is None or evidence.cosine is None:
        return None
    # To an English model, all texts in another script look alike.
    if scale.is_english and 2 * sum(map(str.isascii, subject)) < len(subject):
        return None
    return (evidence.cosine - scale.off_topic) / (scale.answer - scale.off_topic)


def _stands_out(evidence: Evidence) -> bool:
    if evidence.cosine is None or evidence.model in _SCALES or not len(evidence.background):
        return False
    spread = float(evidence.background.std())
    return spread > 0 and evidence.cosine - float(evidence.background.mean()) > _OUTSTANDING * spread

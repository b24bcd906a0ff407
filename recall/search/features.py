"""The table of features: all that the relevance model knows of a passage, and of the question.

Each is turned so that more is better, and its weight comes from `recall-eval fit`.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from indexer.text.analysis import count_terms
from recall.examples import term_counts
from recall.results import Mode
from recall.search.evidence import Evidence, Likeness, freshness
from recall.search.passages import Column, share_of_best
from recall.search.query import phrases_in

_LAST_LATIN = "\u024f"
ROLES = ("assistant", "user")
_REASONED = ("decision", "failure")
# A store's size, in passages, counts up to the last of these, with a weight for each step.
_FIRST_NOTES, _FEW_SUBJECTS, _LARGEST_STORE = 30, 150, 10_000

# The log-odds of a rule that has nothing to do with a task.
_NO_RULE = 3.0

# Far below the customary 60, under which being 60th in both legs beats being first in one.
RRF_K = 10


class Feature(NamedTuple):
    name: str
    signal: str
    """The group that an ablation switches off together."""
    legs: Literal["keyword", "vector", "both", "any"]
    """What has to have run."""
    read: Callable[[Evidence], Column | float]
    reason: str


class Regression(NamedTuple):
    """A logistic regression."""

    weights: dict[str, float]
    bias: float
    usual: dict[str, float]
    """Each feature's mean where there is an answer. It only serves to explain."""

    def odds(self, values: Mapping[str, Column | float]) -> Column | float:
        """Return the log-odds."""
        return self.bias + sum(weight * values[name] for name, weight in self.weights.items())


def available(features: Iterable[Feature], mode: Mode) -> list[Feature]:
    return [each for each in features if mode == "hybrid" or each.legs in ("any", mode)]


def _softened(deviations: Column) -> Column:
    """Beyond some three deviations, more of them say less."""
    return 3 * np.arcsinh(deviations / 3)


def _either_leg(e: Evidence) -> Column:
    return 1 - (1 - e.words.lead) * (1 - e.meaning.lead)


def _situation(e: Evidence) -> Column | float:
    """It bridges two wordings. For a pasted text, or where a passage has the question's words, it only blurs."""
    return 0.0 if e.question.is_long else e.meaning.same_situation * (1 - float(e.words.coverage.max()))


def _words_nearby(e: Evidence) -> Column:
    lacking = e.places.near(e.words.holds.astype(np.float64)) * ~e.words.holds
    return e.words.weights @ lacking / max(e.words.weights.sum(), 1e-9)


def _lift(e: Evidence, others: Column) -> Column:
    """Return what others lend a turn beyond its own strength, so that no turn outranks a note just for being one."""
    return np.where(e.places.is_turn, (others - e.strength).clip(0), 0.0)


def _asked_before(e: Evidence) -> Column:
    asks = np.array(["?" in each.text or "？" in each.text for each in e.pool.passages])
    return e.places.at(-1, e.strength * asks) * e.places.is_turn * (1 + _speaker(e))


def _of_turns(e: Evidence, read: Callable[[str], float]) -> Column:
    turns = zip(e.places.is_turn, e.pool.passages, strict=True)
    return np.array([read(passage.text) if is_turn else 0.0 for is_turn, passage in turns], np.float64)


def _first_person(e: Evidence) -> Column:
    return _of_turns(e, lambda text: math.log1p(len(phrases_in(text, "first person"))))


def _author(e: Evidence) -> Column:
    authors = {facts.author for facts in e.pool.facts if facts.author and facts.author.casefold() not in ROLES}
    named = {author for author in authors if not e.question.terms.keys().isdisjoint(count_terms(author))}
    return np.array([facts.author in named for facts in e.pool.facts], np.float64)


def _speaker(e: Evidence) -> Column | float:
    roles = [(facts.author or "").casefold() for facts in e.pool.facts]
    if set(roles).isdisjoint(ROLES) or not (
        wanted := next((role for role in ROLES if phrases_in(e.question.text, role)), None)
    ):
        return 0.0
    return -np.array([role in ROLES and role != wanted for role in roles], np.float64)


def _tells_when(e: Evidence) -> Column | float:
    return (
        _of_turns(e, lambda text: bool(phrases_in(text, "times"))) if phrases_in(e.question.text[:40], "when") else 0.0
    )


def _asks(e: Evidence) -> float:
    text = e.question.text
    return float("?" in text or "？" in text or bool(phrases_in(text[:200], "asks")))


def _subject(e: Evidence) -> Column:
    """A day that is asked about is a subject as good as a few words."""
    return np.log1p(np.minimum(e.words.size + 2 * e.date_alone * _asks(e), 8))


def _substance(e: Evidence) -> Column:
    """A turn of a few words is seldom an answer, unless they are the very words that were asked for."""
    lack: Column = (e.pool.length + 1.2).clip(max=0) * e.places.is_turn * (1 - e.words.coverage**2)
    return lack


def _tells_why(e: Evidence) -> Column | float:
    if e.question.is_long or not phrases_in(e.question.text[:80], "why"):
        return 0.0
    pairs = zip(e.pool.facts, e.pool.passages, strict=True)
    return np.array(
        [facts.category in _REASONED or bool(phrases_in(each.text, "reasons")) for facts, each in pairs], float
    )


def _all_words(e: Evidence) -> Column:
    """Someone who types only a name or two has what they asked for when a passage has them."""
    return e.words.coverage**3 * min(1.0, max(e.words.subject.values(), default=0.0))


def _smallness(e: Evidence, least: int, most: int) -> float:
    return -math.log(min(max(e.words.store_size, least), most))


def _wording(terms: Iterable[str]) -> float:
    """Return the log-odds, by naive Bayes, that these terms are a memory prompt's and not a null prompt's."""
    (null, memory), prior = term_counts(), _prior()
    odds = [math.log((memory[term] + 0.5) / (null[term] + 0.5)) + prior for term in terms if null[term] or memory[term]]
    return sum(odds) / math.sqrt(1 + len(odds))


@cache
def _prior() -> float:
    return math.log(term_counts().null.total() / term_counts().memory.total())


def _need(likeness: Likeness) -> float:
    return min(max(likeness.memory - likeness.null, -3.0), 1.5)


def _follows_up(e: Evidence) -> float:
    likeness = e.meaning.likeness
    return min(max(likeness.follow_up - likeness.null, -3.0), 3.0) if e.question.earlier else 0.0


def _closer_in_context(e: Evidence) -> Column | float:
    return _softened(e.in_context.outright) - _softened(e.meaning.outright) if e.question.earlier else 0.0


def _other_script(e: Evidence) -> float:
    """A model puts all prompts in Chinese or Russian closer to each other, and further from notes in English."""
    return float(sum(character > _LAST_LATIN and character.isalpha() for character in e.question.text) > 2)


def _has_cues(e: Evidence) -> Column:
    return np.array([facts.cues > 0 for facts in e.pool.facts], np.float64)


def _ahead_of_other_rules(e: Evidence) -> Column | float:
    """Return the logarithm of each passage's share among the rules, beside one that stands for none of them."""
    odds = 10 * (e.meaning.as_requests[0] + e.meaning.as_requests[1])
    return odds - math.log(np.exp(odds[e.pool.is_rule]).sum() + math.exp(_NO_RULE))


# fmt: off
PASSAGE_FEATURES = [
    Feature("rrf", "rrf", "any", lambda e: fuse(list(e.legs.values())),
            "it ranks high among the matches"),
    Feature("decay", "decay", "any", freshness,
            "it is recent, as far as the question cares"),
    Feature("bm25", "words", "keyword", lambda e: np.log1p(e.words.scores),
            "it has the question's rare words"),
    Feature("bm25 lead", "words", "keyword", lambda e: e.words.lead**2,
            "it is among the best matches by words"),
    Feature("coverage", "words", "keyword", lambda e: e.words.coverage,
            "it has much of what the question says"),
    Feature("shared words", "words", "keyword", lambda e: np.log1p(e.words.shared),
            "it has several of the question's telling words"),
    Feature("whole", "words", "keyword", lambda e: share_of_best(e.words.whole),
            "its whole memory has the question's words"),
    Feature("pairs", "phrases", "keyword", lambda e: np.log1p(e.words.pairs),
            "it has the question's words side by side"),
    Feature("literals", "phrases", "keyword", lambda e: e.words.literals(),
            "it has an identifier or a quotation as it is written"),
    Feature("closeness", "meaning", "vector", lambda e: _softened(e.meaning.scores),
            "it is closer in meaning than the rest of the store"),
    Feature("gist", "meaning", "vector", lambda e: 10 * e.meaning.as_requests[1],
            "it is close in meaning"),
    Feature("situation", "meaning", "vector", _situation,
            "it is the kind of note that such a request calls for"),
    Feature("either leg", "meaning", "both", _either_leg,
            "words or meaning alone put it near the top"),
    Feature("earlier words", "previous", "keyword", lambda e: share_of_best(e.words.earlier) * e.dependence,
            "it has the words of the prompts before a short one"),
    Feature("earlier meaning", "previous", "vector", lambda e: 10 * (e.in_context.centred - e.meaning.centred),
            "the prompts before bring it closer"),
    Feature("words nearby", "neighbours", "keyword", _words_nearby,
            "the turns or passages around it have the words that it lacks"),
    Feature("beside a match", "neighbours", "any", lambda e: e.places.near(e.strength, 1) * ~e.places.is_turn,
            "the passage before or after it matches"),
    Feature("asked before", "neighbours", "any", _asked_before,
            "it answers a turn that matches"),
    Feature("asked again", "neighbours", "any", lambda e: e.places.at(-1, e.echo) * e.places.is_turn - e.echo,
            "it is the reply to this very question"),
    Feature("taken up", "neighbours", "any", lambda e: _lift(e, e.places.at(1, e.strength)),
            "the reply to it matches"),
    Feature("near a match", "neighbours", "any", lambda e: _lift(e, e.places.near(e.strength)),
            "a turn near it matches"),
    Feature("thread", "neighbours", "any", lambda e: _lift(e, e.places.best_around(e.strength)),
            "some turn of its thread matches"),
    Feature("own", "own", "any", lambda e: e.pool.own,
            "Recall was told it"),
    Feature("focus", "shape", "any", lambda e: -np.log([facts.chunks for facts in e.pool.facts]),
            "it is not one of very many passages of its memory"),
    Feature("substance", "shape", "any", _substance,
            "it is more than a turn of a few words"),
    Feature("first person", "shape", "any", _first_person,
            "its speaker tells of themselves"),
    Feature("author", "authors", "any", _author,
            "the question names its author"),
    Feature("speaker", "authors", "any", _speaker,
            "it is by the speaker that the question asks about"),
    Feature("in period", "dates", "any", lambda e: e.in_period,
            "it is from a period that the question names"),
    Feature("names the time", "dates", "any", lambda e: e.names_period,
            "it speaks of the time that the question names"),
    Feature("near the day", "dates", "any", lambda e: e.near_period,
            "it is from, or soon after, a short one"),
    Feature("date alone", "dates", "any", lambda e: e.date_alone,
            "the question names its period and little else"),
    Feature("tells when", "dates", "any", _tells_when,
            "it tells the time that the question asks for"),
    Feature("tells why", "shape", "any", _tells_why,
            "it gives the reason that the question asks for"),
]
"""They share out the chance of an answer among the passages."""

QUESTION_FEATURES = [
    Feature("need in context", "examples", "vector", lambda e: _need(e.in_context.likeness),
            "the conversation does not seem to need a memory"),
    Feature("unlike null", "examples", "vector", lambda e: -e.meaning.likeness.null,
            "the query is close to prompts that need no memory"),
    Feature("nearest null", "examples", "vector", lambda e: -e.meaning.likeness.nearest_null,
            "it is much like one prompt that needs no memory"),
    Feature("follows up", "examples", "vector", _follows_up,
            "it does not carry on the subject of the prompt before"),
    Feature("asks about the period", "examples", "vector", lambda e: e.of_period * _need(e.meaning.likeness),
            "it names a time only in passing"),
    Feature("other script", "meaning", "vector", _other_script,
            "in Latin script, this much closeness is common"),
    Feature("wording", "examples", "any", lambda e: _wording(e.question.terms),
            "its words are those of prompts that need no memory"),
    Feature("subject", "examples", "any", _subject,
            "it has few telling words"),
    Feature("known words", "words", "any", lambda e: e.words.known,
            "many of its words are in no memory"),
    Feature("asked again", "neighbours", "any", lambda e: e.places.at(-1, e.echo) * e.places.is_turn,
            "it has not been asked before"),
    Feature("small store", "words", "any", lambda e: _smallness(e, _FIRST_NOTES, _LARGEST_STORE),
            "in a large store something always matches"),
    Feature("all words", "words", "any", _all_words,
            "no passage has all of its words"),
    Feature("shared words", "words", "any", lambda e: np.log1p(e.words.shared),
            "the best passages have few of its words"),
    Feature("shared pairs", "phrases", "any", lambda e: np.log1p(e.words.pairs),
            "the best passages do not have its words side by side"),
    Feature("closest", "meaning", "vector", lambda e: 10 * e.meaning.closest,
            "not even the closest passage is close"),
    Feature("on the subject", "meaning", "vector", lambda e: _softened(e.meaning.outright),
            "the best passages are hardly closer to it than notes on other subjects are"),
    Feature("ahead of the examples", "meaning", "vector", lambda e: e.meaning.ahead_of_examples,
            "a note on another subject is as close as any passage"),
    Feature("situation", "meaning", "vector", lambda e: e.meaning.same_situation,
            "the best passages are not the kind of note that such a request calls for"),
    Feature("particular", "meaning", "vector", lambda e: -e.meaning.likeness.nearest_memory,
            "it is closer to what is asked of other stores than to this one"),
    Feature("closer in context", "previous", "vector", _closer_in_context,
            "the prompts before it bring the best passages no closer"),
    Feature("leans back", "previous", "any", lambda e: e.dependence,
            "it has words of its own, which should have matched"),
    Feature("earlier words", "previous", "any", lambda e: np.log1p(e.words.earlier) * e.dependence,
            "the best passages lack the words of the prompts before it"),
    Feature("asks of the period", "dates", "any", lambda e: e.is_entry * _asks(e),
            "it asks about no period that has entries"),
    Feature("date alone", "dates", "any", lambda e: e.date_alone * _asks(e),
            "it does not ask by date alone"),
    Feature("asks", "examples", "any", _asks,
            "it is no question"),
    Feature("asks on", "previous", "any", lambda e: e.dependence * bool(e.question.earlier) * _asks(e),
            "it is no short question after another prompt"),
    Feature("few subjects", "words", "any", lambda e: _smallness(e, _FIRST_NOTES, _FEW_SUBJECTS),
            "with more than a few dozen passages, some are close by chance"),
    Feature("first notes", "words", "any", lambda e: _smallness(e, 1, _FIRST_NOTES),
            "with more than a few notes, some word matches by chance"),
]
"""They give the chance that the question needs a memory, and that the store has it.

A column counts by its mean over the likely passages. Their reasons say what it means if one is low.
"""

RULE_FEATURES = [
    Feature("cue", "cues", "vector", lambda e: 10 * e.meaning.as_requests[0] * _has_cues(e),
            "the task is like one of its cues"),
    Feature("ahead of other rules", "meaning", "vector", _ahead_of_other_rules,
            "the task is closer to it than to the other rules"),
    Feature("rule", "cues", "any", lambda e: e.pool.is_rule.astype(np.float64),
            "it was saved as a rule, and not as a plain note"),
    Feature("no cues", "cues", "vector", lambda e: 1 - _has_cues(e),
            "it has no cues that could match"),
    Feature("situation", "meaning", "vector", lambda e: e.meaning.same_situation,
            "it is a rule for this situation"),
    Feature("situation alone", "meaning", "vector", lambda e: e.meaning.same_situation * (1 - _has_cues(e)),
            "it is a rule for this situation, and has no cues"),
    Feature("unlike null", "examples", "vector", lambda e: -e.meaning.likeness.null,
            "the prompt is unlike those that need no memory"),
    Feature("nearest null", "examples", "vector", lambda e: -e.meaning.likeness.nearest_null,
            "no prompt that needs no memory is much like it"),
    Feature("subject", "examples", "any", _subject,
            "the prompt has telling words"),
    Feature("shared words", "words", "any", lambda e: np.log1p(e.words.shared),
            "it has the task's words"),
    Feature("coverage", "words", "any", lambda e: e.words.coverage,
            "it has much of what the task says"),
    Feature("bm25 lead", "words", "any", lambda e: e.words.lead,
            "it is among the best matches by words"),
    Feature("no question", "examples", "any", lambda e: -_asks(e),
            "the prompt tells the agent to do something"),
]
"""They give the probability that a rule, a standing wish or a note governs a task, which need not mention it."""
# fmt: on

SIGNALS = (*dict.fromkeys(each.signal for each in PASSAGE_FEATURES), "duplicates")


def ranks(scores: Column) -> Column:
    """Return ranks from 1. Equal scores share a rank, and NaN, which is no match, has none."""
    return np.where(np.isnan(scores), np.nan, 1.0 + np.searchsorted(np.sort(-scores), -scores))


def fuse(legs: list[Column]) -> Column:
    """Return the sum of reciprocal ranks, scaled so that first place in a leg is worth 1."""
    fused: Column = np.sum([np.nan_to_num((RRF_K + 1) / (RRF_K + ranks(scores))) for scores in legs], axis=0)
    return fused

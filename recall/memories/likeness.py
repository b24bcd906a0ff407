"""Whether two memories say the same thing or opposite things, and which pairs are worth asking that of.

Vectors cannot tell the two apart: "kept for 14 days" is as near to "kept for 90 days" as to its own
paraphrase. So the words decide, and a cosine only lets a duplicate be worded more freely.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Literal, NamedTuple

from indexer.catalog.filters import Filter
from indexer.catalog.lookup import Stored
from indexer.embedding.base import Vectors
from indexer.memory import Memory
from indexer.text.analysis import words
from indexer.text.dates import find_time
from indexer.text.languages import PLAIN_FORMS
from indexer.vectors.segments import UnusableSegmentError
from indexer.vectors.view import OpenView, VectorView
from recall.memories.details import related
from recall.results import Related
from recall.stores.workspace import OpenStore, Workspace

Kind = Literal["duplicate", "contradiction"]

# Shares of terms that two texts have in common (Dice's coefficient), chosen on the tuning half of datasets/pairs.jsonl.
MIN_OVERLAP = 0.5
_DUPLICATE_OVERLAP = 0.8
# Above this, granite and e5 both gave only duplicates there. A model whose cosines are more spread out reaches it
# less often, which errs on the safe side.
_PARAPHRASE_COSINE = 0.96
# In a longer text, one "not" or one number says little about the whole.
_MAX_CLAIM_TERMS = 40
_MAX_VALUE_TERMS = 2  # As in "local time".
# In a longer report of an event, "is" belongs to some aside.
_MAX_STATEMENT_TERMS = 12
# A shorter line that a log has twice is routine, as "all tests green" is: it happened twice.
_MIN_REPEATED_TERMS = 10

_NEGATION = re.compile(r"\b(?:not|no|never|cannot|without|avoid|nicht|keine?|nie|не|нет)\b|n['’]t\b", re.IGNORECASE)
_CONTRAST = re.compile(r"\b(?:over|instead of|rather than|before|after|than)\b|, not\b", re.IGNORECASE)
_INSTEAD = re.compile(r"\b(?:instead|rather than)\b", re.IGNORECASE)  # Says "not" in other words.
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
# A number after one of these names a thing, and another number names another thing.
_NUMBERED = re.compile(
    r"(?:\b(?:issue|ticket|bug|pr|request|migration|release|released version|step|sprint|run|no\.) |#)\d", re.IGNORECASE
)
_HASH = re.compile(r"\b(?=[0-9a-f]*[a-f])(?=[0-9a-f]*\d)[0-9a-f]{7,}\b")
_FIRST_WORD = re.compile(r"[^\W\d_]+")
_IRREGULAR_PAST = PLAIN_FORMS.keys() - {"children", "feet", "goes", "indices", "men", "mice", "teeth", "women"}
_FILLERS = """always never no cannot avoid without longer now currently still must need require every get use
will instead rather over per via todo"""
_OPPOSITES = """enabled disabled, allowed forbidden, required optional, include exclude, true false, public private,
safe unsafe, accept reject, increase decrease, sync async, manual automatic, like dislike, love hate"""
_CALENDAR = """monday tuesday wednesday thursday friday saturday sunday january february march april may june july
august september october november december hourly daily nightly weekly monthly quarterly yearly"""
# After these comes the one value of something, which another value would contradict.
_SETTING = re.compile(
    r"\b(?:is|are|prefers?|(?:runs?|lives?|built|written|stored|hosted|sent|based) (?:on|in|with|through))"
    r"(?: now)?(?: an?| the| in)? ",
    re.IGNORECASE,
)

# Alike texts share at least half of their terms, so nearly always one of the rarest few.
_RAREST_TERMS = 6
_NEIGHBOURS = 8
# In a store made from one template every term is common. Only the latest holders of a term are then counted.
_MAX_HOLDERS = 200
_MAX_QUERY_CHARS = 2000


@dataclass(frozen=True, slots=True)
class Claim:
    """A text, reduced to what is compared."""

    text: str
    sequence: tuple[str, ...]
    """Its terms, in order."""
    terms: frozenset[str]
    values: frozenset[str]
    """Those that are numbers or dates."""
    negated: bool
    is_event: bool
    """It tells what happened, and not how things are."""
    logged: bool

    @classmethod
    def of(cls, text: str, *, logged: bool = False) -> "Claim":
        """Read what a text claims. `logged` says that the text is an entry of a log, where events are the rule."""
        sequence = _terms(text)
        values = frozenset(term for term in sequence if term[0].isdigit() or term in _vocabulary(_CALENDAR))
        negated = len(_NEGATION.findall(_CONTRAST.sub(" ", text))) % 2 == 1
        is_statement = _SETTING.search(text) and len(sequence) <= _MAX_STATEMENT_TERMS
        is_event = (logged or _opens_in_the_past(text)) and not is_statement
        return cls(text, sequence, frozenset(sequence), values, negated, is_event, logged)


def overlap(one: Claim, other: Claim) -> float:
    return 2 * len(one.terms & other.terms) / (len(one.terms) + len(other.terms) or 1)


def is_same_wording(one: str, other: str) -> bool:
    """Return whether two texts differ in letter case, spacing and a final full stop at most."""
    return one.casefold().rstrip(".! ").split() == other.casefold().rstrip(".! ").split()


def judge(one: Claim, other: Claim, cosine: float | None = None) -> Kind | None:
    kind = _by_words(one, other, cosine)
    if kind and _HASH.findall(one.text) != _HASH.findall(other.text) and not _SETTING.search(one.text):
        return None  # Two commits, or two builds.
    if not (one.is_event and other.is_event):
        return kind
    is_routine = one.logged and other.logged and min(len(one.terms), len(other.terms)) < _MIN_REPEATED_TERMS
    return "duplicate" if kind == "duplicate" and one.values == other.values and not is_routine else None


def _opens_in_the_past(text: str) -> bool:
    """As "Deployed v2" and "Ran 40 tests" do."""
    word = first[0].lower() if (first := _FIRST_WORD.search(text)) else ""
    return (word.endswith("ed") and not word.endswith("eed") and len(word) > len("shed")) or word in _IRREGULAR_PAST


def _by_words(one: Claim, other: Claim, cosine: float | None) -> Kind | None:
    if is_same_wording(one.text, other.text):
        return "duplicate"
    shared = overlap(one, other)
    if shared < MIN_OVERLAP:
        return None
    if max(len(one.terms), len(other.terms)) > _MAX_CLAIM_TERMS:
        return "duplicate" if shared >= _DUPLICATE_OVERLAP else None
    left, right = one.terms - other.terms, other.terms - one.terms
    if one.negated != other.negated:
        # A denial with a term of its own may be about something else, or be an exception.
        is_open = (left if one.negated else right) or _INSTEAD.search(f"{one.text} {other.text}")
        return None if is_open else "contradiction"
    if one.values - other.values and other.values - one.values:
        same_subject = not (left - one.values and right - other.values) and not _NUMBERED.search(one.text)
        return "contradiction" if same_subject else None
    if _are_opposed(left, right) or _is_reversed(one, other) or _sets_otherwise(one, other):
        return "contradiction"
    if not (left and right) and shared >= _DUPLICATE_OVERLAP:
        return "duplicate"
    is_paraphrase = cosine is not None and cosine >= _PARAPHRASE_COSINE
    return "duplicate" if is_paraphrase and not _is_substitution(one, other) else None


def _are_opposed(left: frozenset[str], right: frozenset[str]) -> bool:
    return len(left) == len(right) == 1 and left | right in _opposites()


def _is_reversed(one: Claim, other: Claim) -> bool:
    """As "A over B" and "B over A" are, or "A before B" and "A after B"."""
    first, second = _CONTRAST.search(one.text), _CONTRAST.search(other.text)
    if not (first and second and one.terms == other.terms):
        return False
    if {first[0].lower(), second[0].lower()} == {"before", "after"}:
        return one.sequence == other.sequence
    objects = _terms(one.text[first.end() :])[:1], _terms(other.text[second.end() :])[:1]
    return objects[0] != objects[1]


def _sets_otherwise(one: Claim, other: Claim) -> bool:
    """The same subject and verb, and then another value."""
    ours, theirs = _settings(one.text), _settings(other.text)
    for subject in ours.keys() & theirs.keys():
        first, second = ours[subject], theirs[subject]
        differ = first[0] not in other.terms and second[0] not in one.terms
        if differ and (first[1:] == second[1:] or max(len(first), len(second)) <= _MAX_VALUE_TERMS):
            return True
    return False


def _settings(text: str) -> dict[tuple[str, ...], tuple[str, ...]]:
    """The terms after each verb that gives a value, by the terms up to it. In "is signed", none is given."""
    splits = ((text[: verb.end()], text[verb.end() :]) for verb in _SETTING.finditer(text))
    pairs = ((_terms(subject), _terms(rest)) for subject, rest in splits if not re.match(r"\w+ed\b", rest))
    return {subject: value for subject, value in pairs if subject and value}


def _is_substitution(one: Claim, other: Claim) -> bool:
    """The same frame with other words in it, which a cosine takes for a paraphrase."""
    return len(one.sequence) == len(other.sequence) and all(
        a == b or (a not in other.terms and b not in one.terms)
        for a, b in zip(one.sequence, other.sequence, strict=True)
    )


def _terms(text: str) -> tuple[str, ...]:
    digits, fillers = _digits(), _vocabulary(_FILLERS)
    return tuple(digits.get(term, term) for word in words(text) for term in word.whole if term not in fillers)


@cache
def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(term for word in words(text) for term in word.whole)


@cache
def _digits() -> dict[str, str]:
    return {term: str(value) for value, name in enumerate(_NUMBER_WORDS.split()) for term in _vocabulary(name)}


@cache
def _opposites() -> set[frozenset[str]]:
    return set(map(_vocabulary, _OPPOSITES.split(",")))


class Pair(NamedTuple):
    kind: Kind
    first: int
    second: int


def alike(memories: Sequence[Memory], vectors: Sequence[Vectors | None]) -> list[Pair]:
    """Return the pairs that share the most words first. Each has two places in `memories`, the earlier first."""
    claims = list(map(_claim, memories))
    pairs = [
        Pair(kind, first, second)
        for first, second in _candidates(claims)
        if (kind := judge(claims[first], claims[second], _cosine(vectors[first], vectors[second])))
    ]
    return sorted(pairs, key=lambda pair: (-overlap(claims[pair.first], claims[pair.second]), pair.first))


def similar_to(workspace: Workspace, open_store: OpenStore, stored: Stored) -> list[Related]:
    """Return the active memories of its store that one memory may repeat or contradict."""
    from recall.search.pipeline import search
    from recall.search.query import Request

    layouts, text = {"project": open_store.store.layout}, stored.memory.text
    where = Filter(valid_at=datetime.now(UTC))
    request = Request(query=text[:_MAX_QUERY_CHARS], where=where, limit=_NEIGHBOURS + 1, mode="keyword")
    others = [each.stored for each in search(workspace, layouts, request).passages if each.stored.ref != stored.ref]
    if not others:
        return []
    own, *vectors = vectors_of(open_store, workspace.models.fingerprint(open_store.store), [stored, *others])
    claim = _claim(stored.memory)
    kinds = (judge(claim, _claim(each.memory), _cosine(own, it)) for each, it in zip(others, vectors, strict=True))
    return [related(each.memory, kind) for each, kind in zip(others, kinds, strict=True) if kind]


def vectors_of(open_store: OpenStore, model: str | None, memories: Iterable[Stored]) -> list[Vectors | None]:
    """Return the stored vector of each memory's first passage. No model is loaded."""
    numbers, found = [each.number for each in memories], dict[int, Vectors]()
    if model:
        view = VectorView(open_store.catalog, open_store.store.layout.index, model)
        with suppress(UnusableSegmentError), open_store.catalog.transaction():
            slots = {memory: slot for slot, chunk, memory in view.slots_of(numbers) if chunk == memory}
            if slots:
                vectors = OpenView(view.folder, view.segments()).vectors_of(list(slots.values()))
                found = dict(zip(slots, vectors, strict=True))
    return [found.get(number) for number in numbers]


def _claim(memory: Memory) -> Claim:
    """A file that is named for a day is a log. An entry with a category, such as `[fact]`, says what it is."""
    is_log = memory.category == "note" and find_time(posixpath.basename(memory.path)[: len("YYYY-MM-DD")])
    return Claim.of(memory.text, logged=bool(is_log))


def _cosine(one: Vectors | None, other: Vectors | None) -> float | None:
    return None if one is None or other is None else float(one @ other)


def _candidates(claims: Sequence[Claim]) -> Iterator[tuple[int, int]]:
    """Each claim with the few earlier ones that share the most of its rarest terms."""
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for at, claim in enumerate(claims):
        terms = sorted(claim.terms) or [claim.text.casefold()]
        rarest = sorted((holders[term] for term in terms if term in holders), key=len)[:_RAREST_TERMS]
        votes: Counter[int] = Counter()
        for earlier in rarest:
            votes.update(reversed(earlier[-_MAX_HOLDERS:]))
        yield from ((earlier, at) for earlier, _ in votes.most_common(_NEIGHBOURS))
        for term in terms:
            holders[term].append(at)

"""Tells whether two statements say the same, disagree, or give one fact two values.

Vectors cannot tell these apart: "kept for 14 days" is as near to "kept for 90 days" as to its own paraphrase. So the
words decide, and a cosine only lets a duplicate be worded more freely. The words are in `data/updates.toml`.
"""

import posixpath
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import takewhile
from operator import eq
from typing import Literal

from indexer.embedding.base import Vectors
from indexer.memory import DISTINCT_FROM, Link, Memory
from indexer.text.analysis import PLAIN_FORMS, is_stop_word, words
from indexer.text.dates import find_time
from recall.examples import DATA

Kind = Literal["duplicate", "contradiction"]

# Shares of terms that two texts have in common (Dice's coefficient), chosen on the tuning half of datasets/pairs.jsonl.
MIN_OVERLAP = 0.5
_DUPLICATE_OVERLAP = 0.8
# Above this, granite and e5 both gave only duplicates there. A model whose cosines are more spread out reaches it
# less often, which errs on the safe side.
_PARAPHRASE_COSINE = 0.96
# Texts that share this much of their words, as they are written, are copies.
_COPY_OVERLAP = 0.9
# In a longer text, one "not" or one number says little about the whole.
_MAX_CLAIM_TERMS = 40
STATEMENT_BYTES = 400
"""A text of up to this size may state one fact."""
_MAX_VALUE_TERMS = 2  # As in "local time".
# In a longer report of an event, "is" belongs to some aside.
_MAX_STATEMENT_TERMS = 12
# A shorter line that a log has twice is routine, as "all tests green" is: it happened twice.
_MIN_REPEATED_TERMS = 10
# Alike texts share at least half of their terms, so nearly always one of the rarest few.
_RAREST_TERMS, _NEIGHBOURS = 6, 8
# In a store made from one template every term is common. Only the latest holders of a term are then counted.
_MAX_HOLDERS = 200

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+(?:[-.,:/'’][^\W{_UNSPACED}]+)*[+#]*|[:=—]|#"
_CLAUSE_END = r"[.;,!]\s+\S|[，。；]\S|\n"
_HASH = r"\b(?=[0-9a-f]*[a-f])(?=[0-9a-f]*\d)[0-9a-f]{7,}\b"
_IRREGULAR_PAST = PLAIN_FORMS.keys() - {"children", "feet", "goes", "indices", "men", "mice", "teeth", "women"}


class Claim:
    """A text, reduced to what is compared. `logged` says that it is an entry of a log, where events are the rule."""

    def __init__(self, text: str, *, logged: bool = False) -> None:
        self.text, self.logged = text, logged

    @classmethod
    def of(cls, said: Memory) -> "Claim":
        """Read a memory. One without a category, in a file that is named for a day, is an entry of a log."""
        is_log = said.category == "note" and find_time(posixpath.basename(said.path)[: len("YYYY-MM-DD")])
        return cls(said.text, logged=bool(is_log))

    @cached_property
    def sequence(self) -> tuple[str, ...]:
        """Its terms, in order."""
        read_as = _read_as()
        return tuple(filter(None, (read_as.get(term, term) for term in _terms(self.text))))

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(self.sequence)

    @cached_property
    def values(self) -> frozenset[str]:
        """Those of its terms that are numbers or dates."""
        times = _terms(" ".join(_pattern("times", "months").findall(self.text)))
        return frozenset(term for term in self.terms if term[0].isdigit() or term in times)

    @cached_property
    def negated(self) -> bool:
        return len(_pattern("negation").findall(re.sub(r"(?i), not\b", "", self.text))) % 2 == 1

    @cached_property
    def is_event(self) -> bool:
        """Whether it tells what happened, and not how things are."""
        first = next(iter(re.findall(r"[^\W\d_]+", self.text[:80].lower())), "")
        opens_in_the_past = first in _IRREGULAR_PAST or re.fullmatch(r"\w{2,}[^e]ed|[а-яё]{2,}[аяеиы]л[аи]?", first)
        is_statement = _has("setting", self.text) and len(self.sequence) <= _MAX_STATEMENT_TERMS
        return bool(self.logged or opens_in_the_past) and not is_statement

    @property
    def tells_of_change(self) -> bool:
        return _has("now", self.text) or _has("change", self.text)

    @cached_property
    def tokens(self) -> list[str]:
        """Its words as they are written, but for "now" and its like."""
        return re.findall(_TOKEN, _pattern("now").sub("", self.text))


def overlap(one: Claim, other: Claim) -> float:
    return 2 * len(one.terms & other.terms) / (len(one.terms) + len(other.terms) or 1)


def is_same_wording(one: str, other: str) -> bool:
    """Return whether two texts differ in letter case, spacing and a final full stop at most."""
    return one.casefold().rstrip(".! ").split() == other.casefold().rstrip(".! ").split()


def are_apart(one: Memory, other: Memory) -> bool:
    """Return whether two memories both hold, however alike: someone has said so, or they belong to different owners."""
    return (
        Link(other.id, DISTINCT_FROM) in one.links
        or Link(one.id, DISTINCT_FROM) in other.links
        or bool(one.author and other.author and one.author != other.author)
        or bool(one.key and other.key and one.key != other.key)
        or one.address_hashes != other.address_hashes
        or any(one.extra[name] != other.extra[name] for name in one.extra.keys() & other.extra.keys())
    )


def compare(one: Claim, other: Claim, cosine: float | None = None) -> Kind | None:
    """Return what two claims probably are to each other. It is worth a question, and `is_update` is worth acting on."""
    kind = "contradiction" if is_update(one, other) else _by_terms(one, other, cosine)
    if kind and re.findall(_HASH, one.text) != re.findall(_HASH, other.text) and not _has("setting", one.text):
        return None  # Two commits, or two builds.
    if not (one.is_event and other.is_event):
        return kind
    is_routine = one.logged and other.logged and min(len(one.terms), len(other.terms)) < _MIN_REPEATED_TERMS
    return "duplicate" if kind == "duplicate" and one.values == other.values and not is_routine else None


def are_two_facts(one: Claim, other: Claim) -> bool:
    """Return whether two statements are worded alike and yet agree, as the ports of two services do."""
    is_short = max(len(one.text.encode()), len(other.text.encode())) <= STATEMENT_BYTES
    return is_short and overlap(one, other) >= MIN_OVERLAP and not (compare(one, other) or other.tells_of_change)


def is_update(one: Claim, other: Claim) -> bool:
    """Return whether two claims give the same attribute of the same subject two values, in the same words."""
    if max(len(one.text.encode()), len(other.text.encode())) > STATEMENT_BYTES:
        return False
    before, ours, theirs, after = _split(one, other)
    if not (ours and theirs and (before or after)) or one.is_event or other.is_event:
        return False
    # Events and prohibitions add up, where values replace each other.
    if any(each.negated or _has("past", each.text) for each in (one, other)) or _terms(ours) == _terms(theirs):
        return False
    if _is_amount(ours, theirs):
        # "The shop is shut on Monday" leaves room for Tuesday.
        is_occasion = ours.isalpha() and _has("setting", before) and not _ends_with_a_setting(before)
        return _introduces_a_value(before) and not is_occasion and not _has("setting", after)
    if not (_is_name(ours) and _is_name(theirs)) or re.fullmatch(r"\w+ \w+", before):  # "Priya is" many things.
        return False
    return _ends_with_a_setting(before) if before else bool(_pattern("role").match(after))


def repeats(texts: Iterable[str]) -> list[int]:
    """Return for each text how many of those before it have nearly all of its words, and no others."""
    written, seen, counts = [set(text.casefold().split()) for text in texts], set[str](), []
    for at, one in enumerate(written):
        # Most texts bring too many new words to be a copy of any before them.
        others = written[:at] if len(one & seen) >= _COPY_OVERLAP * len(one) else ()
        counts.append(sum(len(one & other) >= _COPY_OVERLAP * max(len(one), len(other)) for other in others))
        seen |= one
    return counts


def outdated_among(memories: Sequence[Memory]) -> dict[str, str]:
    """Map the id of each memory to that of the one among them that gives its fact a newer value."""
    dated = sorted((each for each in memories if each.created), key=_last_true, reverse=True)
    claims = {each.id: Claim.of(each) for each in dated}
    found: dict[str, str] = {}
    for old in (each for each in dated if each.category != "rule"):
        current = (new for new in dated if _last_true(new) > _last_true(old) and new.id not in found)
        for new in (new for new in current if new.title == old.title and not are_apart(old, new)):
            if is_update(claims[old.id], claims[new.id]):
                found.setdefault(old.id, new.id)
    return found


def _last_true(memory: Memory) -> float:
    return max(each.timestamp() for each in (memory.created, memory.last_seen) if each)


def alike(memories: Sequence[Memory], vectors: Sequence[Vectors | None]) -> list[tuple[Kind, int, int]]:
    """Return each duplicate and contradiction with its two places in `memories`. The most alike come first."""
    claims = list(map(Claim.of, memories))
    pairs = [
        (kind, first, second)
        for first, second in _candidates(claims)
        if (kind := compare(claims[first], claims[second], cosine(vectors[first], vectors[second])))
        and not are_apart(memories[first], memories[second])
    ]
    return sorted(pairs, key=lambda pair: (-overlap(claims[pair[1]], claims[pair[2]]), pair[1]))


def cosine(one: Vectors | None, other: Vectors | None) -> float | None:
    return None if one is None or other is None else float(one @ other)


def _candidates(claims: Sequence[Claim]) -> Iterator[tuple[int, int]]:
    """Pair each claim with the few earlier ones that share the most of its rarest terms."""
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


def what_ends(text: str) -> str | None:
    """Return the statement that a text such as "Forget that we…" or "We no longer…" puts an end to."""
    if len(text.encode()) > STATEMENT_BYTES or text.endswith(("?", "？")):
        return None
    text = re.sub(rf"(?i)\A(?:(?:{_pattern('openers').pattern})[\s,]*)+", "", text)
    request = _pattern("forget").match(text)
    rest = text[request.end() :] if request else _pattern("no longer").sub("", text)
    return rest if rest != text else None


def asks_to_forget(text: str) -> bool:
    return bool(what_ends(text)) and _has("forget", text)


def states(text: str, statement: str) -> bool:
    """Return whether a text is that statement, with a few more words at most, and says nothing else."""
    ours, theirs = (
        [(_terms(word) or [word.casefold()])[0] for word in re.findall(_TOKEN, _pattern("now", "empty").sub("", each))]
        for each in (text, statement)
    )
    says_more = len(_pattern("joining").findall(text)) > len(_pattern("joining").findall(statement))
    is_alone = not says_more and len(re.findall(_CLAUSE_END, text)) <= len(re.findall(_CLAUSE_END, statement))
    return len(theirs) > 1 and ours[: len(theirs)] == theirs and len(ours) <= 2 * len(theirs) + 1 and is_alone


def _split(one: Claim, other: Claim) -> tuple[str, str, str, str]:
    """Return the words that two claims begin with, those that each has then, and those that both end with."""
    folded = [[token.casefold() for token in each.tokens] for each in (one, other)]
    start = _shared_start(*folded)
    end = _shared_start(*(each[start:][::-1] for each in folded))
    ours, theirs = one.tokens, other.tokens
    parts = ours[:start], ours[start : len(ours) - end], theirs[start : len(theirs) - end], ours[len(ours) - end :]
    before, first, second, after = (re.sub(rf"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])", "", " ".join(p)) for p in parts)
    return before, first, second, after


def _shared_start(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def _is_amount(ours: str, theirs: str) -> bool:
    """Return whether both are a number or a time, and of one kind. One may name what it counts, as "5 attempts"."""
    if not all(re.match(r"v?\d", each) or _pattern("numbers", "times").match(each) for each in (ours, theirs)):
        return False
    rests = [_pattern("numbers", "times", "units").sub("", re.sub(r"\bv?\d\S*", "", each)) for each in (ours, theirs)]
    others = [word for rest in rests for word in rest.lower().split() if not is_stop_word(word)]
    is_counted = len(others) == 1 and len(f"{ours} {theirs}".split()) == 3
    return (":" in ours) == (":" in theirs) and (is_counted or not others)


def _introduces_a_value(before: str) -> bool:
    """Return whether a number after these words is a value. In "Server 2" and "issue 412" it is a name."""
    is_numbered = re.search(rf"(?i)(?:{_pattern('numbered').pattern}|#)\Z", before)
    if not _terms(before) or is_numbered or _has("months", before):
        return False
    has_preposition = any(is_stop_word(word) for word in before.lower().split()[1:][-2:])
    has_verb = before[-1] in ":=—" or _pattern("setting", "measure").search(before)
    is_one_of_many = re.search(r"(?i)\b(?:have|has|is|are) an? ", before)  # As in "I have a lesson on Monday".
    return bool(has_preposition or has_verb) and not is_one_of_many


def _is_name(value: str) -> bool:
    """Return whether it is a proper name or an identifier. "Fast" and "red" may both be true of one thing."""
    parts = value.split()
    return len(parts) <= _MAX_VALUE_TERMS and all(each[0].isupper() or re.search(r"\w[./_]\w", each) for each in parts)


def _ends_with_a_setting(before: str) -> bool:
    verb = re.search(rf"(?i)(?:{_pattern('setting').pattern})(?: (?:in|at|on|der|die|en))?\Z", before)
    return bool(verb and (_terms(before[: verb.start()]) or _terms(verb[0])))


def _by_terms(one: Claim, other: Claim, cosine: float | None) -> Kind | None:
    if is_same_wording(one.text, other.text):
        return "duplicate"
    shared = overlap(one, other)
    if shared < MIN_OVERLAP:
        return None
    has_other_values = one.values - other.values and other.values - one.values
    if max(len(one.terms), len(other.terms)) > _MAX_CLAIM_TERMS:
        return "duplicate" if shared >= _DUPLICATE_OVERLAP and not has_other_values else None
    left, right = one.terms - other.terms, other.terms - one.terms
    if one.negated != other.negated:
        # A denial with a term of its own may be about something else, or be an exception.
        is_open = (left if one.negated else right) or _has("instead", f"{one.text} {other.text}")
        return None if is_open else "contradiction"
    if has_other_values:
        return "contradiction" if _have_one_subject(one, other) else None
    if (len(left) == 1 and left | right in _opposites()) or _is_reversed(one, other) or _sets_otherwise(one, other):
        return "contradiction"
    if not (left and right) and shared >= _DUPLICATE_OVERLAP:
        return "duplicate"
    is_paraphrase = cosine is not None and cosine >= _PARAPHRASE_COSINE
    return "duplicate" if is_paraphrase and not _is_substitution(one, other) else None


def _have_one_subject(one: Claim, other: Claim) -> bool:
    """Return whether two claims with different numbers are about one thing. "The paid plan" is not "the plan"."""
    left, right = one.terms - other.terms - one.values, other.terms - one.terms - other.values
    if (left and right) or re.search(rf"(?i)(?:(?:{_pattern('numbered').pattern}) |#)\d", one.text):
        return False
    return all(each.sequence[0] not in left | right or each.tells_of_change for each in (one, other))


def _is_reversed(one: Claim, other: Claim) -> bool:
    """Return whether they are as "A over B" and "B over A" are, or "A before B" and "A after B"."""
    first, second = (re.search(rf"(?i){_pattern('contrast').pattern}|, not\b", each.text) for each in (one, other))
    if not (first and second and one.terms == other.terms):
        return False
    if {first[0].lower(), second[0].lower()} == {"before", "after"}:
        return one.sequence == other.sequence
    return Claim(one.text[first.end() :]).sequence[:1] != Claim(other.text[second.end() :]).sequence[:1]


def _sets_otherwise(one: Claim, other: Claim) -> bool:
    """Return whether the same subject and verb are followed by other words. In "is signed", no value is given."""
    before, *values, _ = _split(one, other)
    are_values = all(0 < len(_terms(each)) <= _MAX_VALUE_TERMS and not re.match(r"\w+ed\b", each) for each in values)
    return are_values and _ends_with_a_setting(before)


def _is_substitution(one: Claim, other: Claim) -> bool:
    """Return whether they are one frame with other words in it, which a cosine takes for a paraphrase."""
    return len(one.sequence) == len(other.sequence) and all(
        a == b or (a not in other.terms and b not in one.terms)
        for a, b in zip(one.sequence, other.sequence, strict=True)
    )


def _terms(text: str) -> list[str]:
    return [term for word in words(text) for term in word.whole]


def _has(kind: str, text: str) -> bool:
    return bool(_pattern(kind).search(text))


@cache
def _pattern(*kinds: str) -> re.Pattern[str]:
    entries = [entry for kind in kinds for entry in _lists()[kind]]
    unspaced = [entry for entry in entries if max(entry) >= _UNSPACED[0]]
    spaced = "|".join(entry for entry in entries if entry not in unspaced)
    return re.compile("|".join([rf"(?<!\w)(?:{spaced})(?!\w)", *unspaced]), re.IGNORECASE)


@cache
def _lists() -> dict[str, list[str]]:
    lists = tomllib.loads((DATA / "updates.toml").read_text("utf-8"))
    return {kind: [entry.strip() for entry in entries.split(",")] for kind, entries in lists.items()}


@cache
def _read_as() -> dict[str, str]:
    """Map the terms of numbers to their digits, and those of fillers to nothing."""
    digits = {term: str(value) for value, name in enumerate(_lists()["numbers"]) for term in _terms(name)}
    return digits | dict.fromkeys(_terms(" ".join(_lists()["fillers"])), "")


@cache
def _opposites() -> set[frozenset[str]]:
    return {frozenset(_terms(pair)) for pair in _lists()["opposites"]}

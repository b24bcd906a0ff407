"""What a query asks for, beyond its words."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from indexer.text.analysis import Word, count_terms, words
from recall.query.periods import Period, find_periods

Tense = Literal["current", "present", "past", "any"]

# Longer than this it is something pasted, whose dates, quotes and "latest" are not part of the question.
_MAX_QUESTION_WORDS = 60
# A piece of an identifier counts for less than the identifier.
_PART_WEIGHT = 0.5
# The first line of a pasted report is its title, or what its author wants to know.
_HEADLINE_WEIGHT = 1.0
_CURRENT = re.compile(r"\b(?:current(?:ly)?|latest|newest|now(?:adays)?|recent(?:ly)?|these days|still|so far)\b", re.I)
_PAST = re.compile(
    r"\b(?:first|earliest|original(?:ly)?|initial(?:ly)?|previous(?:ly)?|former(?:ly)?|used to|why (?:did|was|were))\b",
    re.I,
)
# The first of these in a question tells "what is the limit?" from "what was the limit?".
_AUXILIARY = re.compile(r"\b(?:(?P<present>is|are|am|do|does|have|has|(?:what|where|who)['’]s)|did|was|were)\b", re.I)
_QUOTED = re.compile(r'"([^"\n]{2,200})"|“([^”\n]{2,200})”|`([^`\n]{2,200})`')
_IDENTIFIER = re.compile(r"\w[-./:\w]*\w")
_CODE_LIKE = re.compile(r"_|[a-z][A-Z]|\w[./:]+[A-Za-z]{2}|[A-Za-z]-?\d|\d\.\d+\.\d")


@dataclass(frozen=True)
class Question:
    text: str
    now: datetime
    terms: dict[str, float]
    """Each keyword term with its weight."""
    periods: list[Period]
    tense: Tense
    literals: list[str]
    """Quoted phrases and identifiers, which should be found as they are written."""
    is_long: bool


def understand(text: str, now: datetime, *, headline: bool = True) -> Question:
    analysed = words(text)
    terms = _weigh(analysed)
    first_line, _, rest = text.strip().partition("\n")
    if headline and rest:
        terms |= {term: terms[term] + _HEADLINE_WEIGHT for term in count_terms(first_line) if term in terms}
    if len(analysed) > _MAX_QUESTION_WORDS:
        return Question(text, now, terms, [], "any", [], is_long=True)
    periods = find_periods(text, now)
    quoted = ["".join(groups) for groups in _QUOTED.findall(text)]
    identifiers = [word for word in _IDENTIFIER.findall(text) if _CODE_LIKE.search(word)]
    literals = [literal for literal in dict.fromkeys(quoted + identifiers) if literal.strip()]
    return Question(text, now, terms, periods, "past" if periods else _tense(text), literals, is_long=False)


def _tense(text: str) -> Tense:
    current, past = _CURRENT.search(text), _PAST.search(text)
    if current or past:
        return "any" if current and past else "current" if current else "past"
    auxiliary = _AUXILIARY.search(text)
    return "present" if auxiliary and auxiliary["present"] else "any"


def _weigh(analysed: list[Word]) -> dict[str, float]:
    """Repetition counts, with diminishing returns."""
    counts: Counter[str] = Counter()
    for whole, parts in analysed:
        counts.update(whole)
        counts.update(dict.fromkeys(parts, _PART_WEIGHT))
    return {term: count if count <= 1 else 1 + math.log(count) for term, count in counts.items()}

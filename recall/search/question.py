"""What a query asks for, beyond its words."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from indexer.text.analysis import Word, words
from recall.search.periods import Period, find_periods

Tense = Literal["current", "past", "any"]

# Longer than this it is something pasted, whose dates, quotes and "latest" are not part of the question.
_MAX_QUESTION_WORDS = 60
# A piece of an identifier counts for less than the identifier.
_PART_WEIGHT = 0.5
_CURRENT = re.compile(r"\b(?:current(?:ly)?|latest|newest|now(?:adays)?|recent(?:ly)?|these days|still|so far)\b", re.I)
_PAST = re.compile(r"\b(?:first|earliest|original(?:ly)?|initial(?:ly)?|previous(?:ly)?|former(?:ly)?|used to)\b", re.I)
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


def understand(text: str, now: datetime) -> Question:
    analysed = words(text)
    if len(analysed) > _MAX_QUESTION_WORDS:
        return Question(text, now, _weigh(analysed), [], "any", [], is_long=True)
    periods = find_periods(text, now)
    tense: Tense = "past" if periods or _PAST.search(text) else "current" if _CURRENT.search(text) else "any"
    quoted = ["".join(groups) for groups in _QUOTED.findall(text)]
    identifiers = [word for word in _IDENTIFIER.findall(text) if _CODE_LIKE.search(word)]
    literals = list(dict.fromkeys(quoted + identifiers))
    return Question(text, now, _weigh(analysed), periods, tense, literals, is_long=False)


def _weigh(analysed: list[Word]) -> dict[str, float]:
    """Repetition counts, with diminishing returns."""
    counts: Counter[str] = Counter()
    for whole, parts in analysed:
        counts.update(whole)
        counts.update(dict.fromkeys(parts, _PART_WEIGHT))
    return {term: count if count <= 1 else 1 + math.log(count) for term, count in counts.items()}

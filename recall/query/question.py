"""What a query asks for, beyond its words."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from indexer.text.analysis import Word, count_terms, words
from recall.query.cues import without_opener
from recall.query.periods import Period, find_dates
from recall.query.tense import Tense, tense

# Longer than this it is something pasted, whose dates, quotes and "latest" are not part of the question.
_MAX_QUESTION_WORDS = 60
# A piece of an identifier counts for less than the identifier.
_PART_WEIGHT = 0.5
# The first line of a pasted report is its title, or what its author wants to know.
_HEADLINE_WEIGHT = 1.0
# A follow-up seldom reaches further back than this, and the start of a prompt says what it is about.
_EARLIER_PROMPTS, _EARLIER_CHARS = 2, 160
_QUOTED = re.compile(r'"([^"\n]{2,200})"|“([^”\n]{2,200})”|`([^`\n]{2,200})`')
_IDENTIFIER = re.compile(r"\w[-./:\w]*\w", re.ASCII)
_CODE_LIKE = re.compile(r"_|[a-z][A-Z]|\w[./:]+[A-Za-z]{2}|[A-Za-z]-?\d|\d\.\d+\.\d")


@dataclass(frozen=True, kw_only=True)
class Question:
    text: str
    now: datetime
    """In the asker's zone."""
    terms: dict[str, float]
    """Each keyword term with its weight."""
    earlier: str = ""
    """The prompts before it."""
    earlier_terms: dict[str, float] = field(default_factory=dict)
    periods: list[Period] = field(default_factory=list)
    date_terms: frozenset[str] = frozenset()
    """Those of the terms that only name the periods."""
    other_forms: frozenset[str] = frozenset()
    """Those of the terms whose word has another term too."""
    tense: Tense = "any"
    literals: list[str] = field(default_factory=list)
    """Quoted phrases and identifiers, which should be found as they are written."""
    is_long: bool = False

    @property
    def in_context(self) -> str:
        """The question after the prompts before it."""
        return f"{self.earlier}\n{self.text}"


def understand(text: str, now: datetime, previous: Sequence[str] = (), redact: Callable[[str], str] = str) -> Question:
    """`text` is redacted already. The prompts before it are redacted here, as only the last of them are read."""
    analysed = words(without_opener(text))
    terms = _weigh(analysed)
    first_line, _, rest = text.strip().partition("\n")
    if rest:
        terms |= {term: terms[term] + _HEADLINE_WEIGHT for term in count_terms(first_line) if term in terms}
    if len(analysed) > _MAX_QUESTION_WORDS:
        return Question(text=text, now=now, terms=terms, is_long=True)
    said = [prompt for prompt in map(str.strip, previous) if prompt][-_EARLIER_PROMPTS:]
    earlier = "\n".join(redact(prompt)[:_EARLIER_CHARS] for prompt in said)
    periods, subject = find_dates(text, now)
    quoted = ["".join(groups) for groups in _QUOTED.findall(text)]
    identifiers = [word for word in _IDENTIFIER.findall(subject) if _CODE_LIKE.search(word)]
    return Question(
        text=text,
        now=now,
        terms=terms,
        earlier=earlier,
        earlier_terms=_weigh(words(earlier)),
        periods=periods,
        date_terms=frozenset(terms.keys() - count_terms(subject).keys() if periods else ()),
        tense="past" if periods else tense(text),
        literals=[literal for literal in dict.fromkeys(quoted + identifiers) if literal.strip()],
    )


def _weigh(analysed: list[Word]) -> dict[str, float]:
    """Repetition counts, with diminishing returns."""
    counts: Counter[str] = Counter()
    for whole, parts in analysed:
        counts.update(whole)
        counts.update(dict.fromkeys(parts, _PART_WEIGHT))
    return {term: count if count <= 1 else 1 + math.log(count) for term, count in counts.items()}

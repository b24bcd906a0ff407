"""What a caller asks for, and what a question says beyond its words."""

import math
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from typing import Literal, get_args

from indexer.catalog.filters import Filter
from indexer.errors import UsageError
from indexer.text.analysis import Word, count_terms, words
from recall.examples import DATA
from recall.results import Mode
from recall.search.dates import Period, find_dates

Tense = Literal["current", "present", "past", "any"]

MAX_LIMIT = 10_000
MAX_QUERIES = 8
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
_FIRST_UNSPACED = "\u3040"


@dataclass(frozen=True, kw_only=True)
class Request:
    """A search as its caller asked for it."""

    query: str
    queries: tuple[str, ...] = ()
    """Other wordings of it, which are fused with it into one ranking."""
    previous: tuple[str, ...] = ()
    """The prompts before it in a conversation, oldest first."""
    where: Filter = field(default_factory=Filter)
    limit: int = 10
    mode: Mode = "hybrid"
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    half_life: float | None = None
    """In days."""
    rerank: bool = False
    explain: bool = False
    by_passage: bool = False
    """A memory may then give several hits."""
    favour: Mapping[str, float] = field(default_factory=dict)
    """A bonus for some categories, in log-odds."""
    threshold: float | None = None
    """The chance of an answer under which all hits are weak, if not the usual one."""
    without: frozenset[str] = frozenset()
    """Ranking signals to switch off."""

    def __post_init__(self) -> None:
        if not isinstance(self.query, str) or not self.query.strip():
            raise UsageError("the query is empty; say what to look for")
        if len(self.queries) > MAX_QUERIES:
            raise UsageError(f"there are {len(self.queries)} queries; give at most {MAX_QUERIES}, and three will do")
        if self.mode not in get_args(Mode):
            raise UsageError(f"there is no mode {self.mode!r}; choose hybrid, keyword or vector")
        if not isinstance(self.limit, int) or not 1 <= self.limit <= MAX_LIMIT:
            raise UsageError(f"the limit cannot be {self.limit!r}; give a whole number from 1 to {MAX_LIMIT}")
        if self.half_life is not None and not self.half_life > 0:
            raise UsageError(f"the half-life cannot be {self.half_life}; give a number of days above 0")


@dataclass(frozen=True, kw_only=True)
class Question:
    """One wording of a request."""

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


def parse(text: str, now: datetime, previous: Sequence[str] = (), redact: Callable[[str], str] = str) -> Question:
    """Read a question without a store. `text` is redacted already. Of the prompts before it, only the last are."""
    analysed = words(_without_opener(text))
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


def tense(text: str) -> Tense:
    """Tell whether a question asks for the newest value of something, or for an earlier one."""
    current, past = bool(phrases_in(text, "current")), bool(phrases_in(text, "past"))
    if current or past:
        return "any" if current and past else "current" if current else "past"
    verbs = phrases_in(text, "present verbs", "past verbs", "no verbs")
    first = next((verb for verb in verbs if verb not in listed_phrases("no verbs")), None)
    return "present" if first in listed_phrases("present verbs") else "any"


def phrases_in(text: str, *kinds: str) -> list[str]:
    """Return the words and phrases of these kinds in `data/words.toml` that the text has, in its order."""
    plain = " ".join(re.findall(r"[\w']+", text.lower().replace("’", "'")))
    return _pattern(kinds, plain.isascii()).findall(plain)


def _without_opener(text: str) -> str:
    """Return "how do I…" for "ok, hmm, how do I…"."""
    return re.sub(rf"(?i)^(?:(?:{_pattern(('openers',), text.isascii()).pattern})[\s,.!，。]+)+(?=\w)", "", text)


@cache
def _pattern(kinds: tuple[str, ...], is_ascii: bool) -> re.Pattern[str]:
    """Compiling takes a hook's time, so for ASCII text the phrases that cannot be in it are left out."""
    listed = (each for kind in kinds for each in listed_phrases(kind))
    phrases = sorted(
        (each for each in listed if each.replace("…", "").isascii() or not is_ascii), key=len, reverse=True
    )
    spaced = "|".join(each for each in phrases if each < _FIRST_UNSPACED)
    spaced = spaced.replace("*", r"[\w']*").replace(" …", r"(?: [\w']+){0,4}")
    return re.compile("|".join([rf"\b(?:{spaced})\b(?!')", *(each for each in phrases if each >= _FIRST_UNSPACED)]))


@cache
def listed_phrases(kind: str) -> list[str]:
    """Return the phrases of one kind in `data/words.toml`."""
    return [each.strip() for each in _word_lists()[kind].split(",")]


@cache
def _word_lists() -> dict[str, str]:
    return tomllib.loads((DATA / "words.toml").read_text("utf-8"))

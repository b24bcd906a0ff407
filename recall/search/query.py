"""What a caller asks for, and what the question says beyond its words."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, get_args

from indexer.catalog.filters import Filter
from indexer.errors import UsageError
from indexer.text.analysis import Word, count_terms, words
from recall.results import Mode
from recall.search.dates import Period, find_dates

MAX_LIMIT = 10_000

Speaker = Literal["user", "assistant"]

_SAID = r"said|told|gave|wrote|made|came up|\w+ed\b"
# "You suggested" and "did you say", but not "can you suggest".
_ASSISTANT = (
    rf"\b(?:you|u)(?:'d|'ve| had| have| once)? (?:{_SAID})|\b(?:did|didn'?t|had) (?:you|u)\b"
    r"|\byour (?:\w+ )?(?:answer|advice|suggestion|recommendation|idea|tip|list|explanation)"
    r"|\b(?:we (?:discussed|talked)|our (?:previous|earlier|last) (?:chat|conversation))"
)
_USER = r"\b(?:i|im|ive|my|mine)\b"
# The same in other languages, as plain pieces of text.
_ASSISTANT_PIECES = (
    "hast du|hattest du|du hast|du hattest|tu m'as|tu as |tu avais|m'as-tu|as-tu|dijiste|recomendaste|sugeriste"
    "|você disse|você recomend|você sugeriu|ты говорил|ты сказал|ты советовал|ты предлага|ты рекомендовал"
    "|你说|你之前|你上次|你推荐的|你建议的|你提到|教えてくれた|勧めてくれた|言ってた|추천해준|추천해 준|말해준|알려준"
)
_USER_PIECES = " ich | mein| je | j'| mon | mes | mi | mis | eu | meu | minha | я | мой | моя | мои |我|私|僕|내가|제가"
_WHEN = r"\bwhen\b|\bhow long\b|\bhow many (?:days|weeks|months|years)\b"
_WHEN_PIECES = " wann | quand | cuándo | quando | когда |什么时候|哪天|いつ|언제"
_WHY = r"\bwhy\b|\bhow come\b|\b(?:reasons?|rationale|cause)\b"
_WHY_PIECES = " warum | wieso | pourquoi | por qué | por que | почему | зачем |为什么|为啥|原因|なぜ|なんで|왜 "
_OPENER = re.compile(
    r"^(?:(?:ok(?:ay)?|alright|hm+|um+|oh|ah|btw|hey|yeah|lol|ок|ладно|好的|嗯+)[\s,.!，。]+)+(?=\w)", re.I
)

Tense = Literal["current", "present", "past", "any"]

# English, German, French, Spanish, Portuguese, Russian, Chinese, Japanese and Korean. A star stands for any ending.
# A word that means something else in English, such as "actual" and "premier", is listed only within a phrase.
_CURRENT = """
current, currently, latest, newest, now, nowadays, recent, recently, these days, still, so far,
aktuell*, derzeit*, momentan*, neueste*, jetzt, zurzeit, inzwischen, immer noch,
actuel*, maintenant, récent*, récemment, désormais, en ce moment,
actualmente, ahora, reciente*, todavía, el actual, la actual, versión actual, valor actual, estado actual,
atual, atuais, atualmente, agora, recente*, ainda,
текущ*, сейчас, теперь, актуальн*, нынешн*, новейш*, недавно, до сих пор,
现在, 現在, 目前, 当前, 當前, 最新, 最近, 如今, 现状, 現状, 今の, 今は, 현재, 지금, 최신, 최근, 요즘
"""
_PAST = """
first, earliest, original, originally, initial, initially, previous, previously, former, formerly, used to,
why did, why was, why were,
zuerst, erste, ersten, erster, erstes, erstmals, ursprünglich*, anfangs, früher*, vorher*, damals,
le premier, la première, à l'origine, au départ, au début, initiale*, précédent*, précédemment, auparavant, ancien*,
primer, primero, primera, originalmente, inicial*, al principio, anterior*, primeiro, primeira, antigamente,
первый, первая, первое, первую, первого, впервые, изначальн*, первоначальн*, сначала, раньше, прежн*, предыдущ*,
最初, 最早, 原来, 原來, 原先, 起初, 当初, 當初, 以前, 曾经, 曾經, 第一次, 首次, 初めて, 元々, もともと, 前回,
처음, 최초, 원래, 예전, 이전
"""
# The first of these in a question tells "what is the limit?" from "what was the limit?".
_PRESENT_VERBS = {"is", "are", "am", "do", "does", "have", "has", "what's", "where's", "who's"}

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
class Request:
    query: str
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
        if self.mode not in get_args(Mode):
            raise UsageError(f"there is no mode {self.mode!r}; choose hybrid, keyword or vector")
        if not isinstance(self.limit, int) or not 1 <= self.limit <= MAX_LIMIT:
            raise UsageError(f"the limit cannot be {self.limit!r}; give a whole number from 1 to {MAX_LIMIT}")
        if self.half_life is not None and not self.half_life > 0:
            raise UsageError(f"the half-life cannot be {self.half_life}; give a number of days above 0")


def speaker(text: str) -> Speaker | None:
    """Return who in a chat said what is asked for, if the question tells."""
    if _has(text, _ASSISTANT, _ASSISTANT_PIECES):
        return "assistant"
    return "user" if _has(text, _USER, _USER_PIECES) else None


def asks_when(text: str) -> bool:
    return _has(text[:40], _WHEN, _WHEN_PIECES)


def asks_why(text: str) -> bool:
    return _has(text[:80], _WHY, _WHY_PIECES)


def without_opener(text: str) -> str:
    """Return "how do I…" for "ok, hmm, how do I…"."""
    return _OPENER.sub("", text)


def _has(text: str, english: str, pieces: str) -> bool:
    text = f" {text.lower().replace('’', chr(39))} "
    return bool(re.search(english, text)) or any(piece in text for piece in pieces.split("|"))


_PRESENT_VERBS |= {"ist", "sind", "est", "sont", "está", "están", "é", "são"}
_PAST_VERBS = {"did", "was", "were", "war", "waren", "était", "étaient", "era", "fue", "foi"}
# The German "was" is "what", and "est-ce" only marks a question.
_NOT_VERBS = re.compile(r"\bwas (?=ist|sind)|\best-ce")
_FIRST_UNSPACED = "\u3040"


def tense(text: str) -> Tense:
    text = text.lower().replace("’", "'")
    words = re.findall(r"[\w']+", _NOT_VERBS.sub("", text))
    spaced = f" {' '.join(words)} "
    current, past = _has_cue(spaced, _CURRENT), _has_cue(spaced, _PAST)
    if current or past:
        return "any" if current and past else "current" if current else "past"
    verb = next((word for word in words if word in _PRESENT_VERBS or word in _PAST_VERBS), None)
    return "present" if verb in _PRESENT_VERBS else "any"


def _has_cue(spaced: str, cues: str) -> bool:
    return any(
        (cue if cue >= _FIRST_UNSPACED else f" {cue} ".replace("* ", "")) in spaced
        for cue in map(str.strip, cues.split(","))
    )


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

"""Secrets of plain words or digits. Their shape says nothing, so the sentence must: "the PIN for the door is …"."""

import re
from collections.abc import Callable, Iterator

from indexer.redaction.nearness import context_of, words_of
from indexer.redaction.rule import Match, Rule, Span, captured, text_of, word_set
from indexer.redaction.shapes import is_passphrase, is_plain_password
from indexer.redaction.vocabulary import CODES, FACTS, LINKS, OPENED_BY_A_CODE, PASSWORD, PINS, is_qualified, weight

_BYTES_BEFORE = 60
_YEAR = rb"20[0-3]\d"
_WHOSE = word_set("for on of für de du del la do da")
_FILLERS = (LINKS | CODES | word_set("number changed reset set")) - _WHOSE
_WORDS_OF_AN_OWNER = 5
_IS = r"(?: (?:is|was|to|now|ist|lautet|es|est|é|è)|[:=：]|は|는|은|是|为)\**"
# No unit follows the number, as one does in "is 3600 seconds".
_NUMBER_ENDS = r"""["'`*#]|[.,;)!]?\s*(?:$|\n)|[.,;)] | \(| (?:and|but|if|so|for|now|until) |。|，|です"""
_NUMBER = rf"(?:(\d{{4,16}})(?:{_NUMBER_ENDS})|(\d{{6,16}}) )"
# One word, or enough of them not to be a remark such as "too short".
_QUOTED_WORDS = r"""(?:["'`]|“)([A-Za-z]+(?:(?: [A-Za-z0-9]+){2,})?)(?:["'`]|”)"""
_LAST_WORD = r"([a-z]{9,})(?:[.,]\s|\.?$|\n)"


def _clause_before(match: Match) -> list[str]:
    before = context_of(match.string[max(0, match.start() - _BYTES_BEFORE) : match.start(match.lastindex)])
    return words_of(re.split(r"[.?!;,]\s|[\n\0]| (?:and|but|that|which|when|if) ", before)[-1])


def _number(match: Match) -> Iterator[Span]:
    """Locate a PIN, the code of a door, or a password of digits."""
    words = _clause_before(match)
    opens_something = not OPENED_BY_A_CODE.isdisjoint(words)

    def names_it(word: str) -> bool:
        return _is_password(word) or word in PINS or (word in CODES and opens_something)

    if _is_subject(words, names_it) and not re.fullmatch(_YEAR, match[match.lastindex]):
        yield match.span(match.lastindex)


def _words(match: Match) -> Iterator[Span]:
    """Locate a password of plain words: in quotes, or alone at the end of its sentence."""
    value = text_of(match[match.lastindex])
    if _is_subject(_clause_before(match), _is_password) and is_plain_password(value):
        yield match.span(match.lastindex)


def _is_password(word: str) -> bool:
    return weight(word) == PASSWORD and word != "pass"


def _is_subject(clause: list[str], names_it: Callable[[str], bool]) -> bool:
    """Return whether the clause is "the password is" or the like, perhaps with "for the router" in it."""
    at = max((index for index, word in enumerate(clause) if names_it(word)), default=None)
    if at is None or (at and is_qualified(clause[at - 1], clause[at]) and weight(clause[at]) < PASSWORD):
        return False
    between = [word for word in clause[at + 1 :] if word.isalpha() and word not in _FILLERS]
    return not between or (between[0] in _WHOSE and len(between) <= _WORDS_OF_AN_OWNER and between[-1] not in FACTS)


STATEMENTS = (
    Rule("password", r"\d{4}", rf"(?:{_IS} *|(?i:pin|code|combo|password|pwd?) )[\"'`*]*{_NUMBER}", _number),
    Rule("secret", "(?i:pass|pw)", rf"(?: is| was| to| now|[Pp]assphrase) (?:{_QUOTED_WORDS}|{_LAST_WORD})", _words),
    Rule(
        "secret",
        "(?i:phrase|mnemonic)",
        r"(?m)(?i:(?:pass|seed |recovery )phrase|mnemonic)(?: is|:) ([a-z]+(?: [a-z]+){3,})\.?\r?$",
        captured(is_passphrase),
    ),
)

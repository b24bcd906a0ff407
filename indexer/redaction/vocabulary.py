"""Weighs the words of `vocabulary.toml`. A word's weight says how surely a value near it is a secret."""

import re
import tomllib
from functools import cache
from pathlib import Path

from indexer.redaction.rule import word_set

PASSWORD, SECRET, HINT = 3, 2, 1

_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def listed(name: str, table: str = "") -> frozenset[str]:
    return word_set((_LISTS[table] if table else _LISTS).get(name, ""))


def shapes(name: str) -> str:
    """Return a pattern for any of the shapes that are listed under this name."""
    return "|".join(_LISTS["shapes"][name])


FOREIGN_PASSWORDS, FOREIGN_SECRETS = listed("foreign_passwords"), listed("foreign_secrets")
PINS, CODES, OPENED_BY_A_CODE = listed("pins"), listed("codes"), listed("opened_by_a_code")
ACCOUNTS, OWNERS, PLACES, LINKS = listed("accounts"), listed("owners"), listed("places"), listed("links")
FACTS, STATES, TRADE_WORDS = listed("facts"), listed("states"), listed("trade_words")
TOPICS = FACTS | listed("topics")
LABELS = (FACTS - word_set("at env var prompt")) | listed("labels")

_TABLES = {PASSWORD: "password", SECRET: "secret", HINT: "hint"}
_STEMS = {level: listed("stems", table) | listed(f"foreign_{table}s") for level, table in _TABLES.items()}
_ENDINGS = {level: listed("endings", table) for level, table in _TABLES.items()}
_WORDS = {level: listed("words", table) for level, table in _TABLES.items()}
_QUALIFIERS = listed("qualifiers")


def _spellings(words: frozenset[str]) -> str:
    # Rules run on bytes, where ignoring case works for ASCII only.
    forms = {form for word in words for form in ([word] if word.isascii() else [word, word.title()])}
    return "|".join(sorted(forms))


FOREIGN = _spellings(FOREIGN_PASSWORDS | FOREIGN_SECRETS)
_PHRASES = "p/w|log (?:in|on)|sign (?:in|on)|user[ :]+`|(?:access|backup|door|gate|entry|security|fa) code"
_PARTS = frozenset[str]().union(*_STEMS.values(), *_ENDINGS.values())
_WHOLE = frozenset[str]().union(PINS, ACCOUNTS, *_WORDS.values()) - listed("everyday")
CUE = f"(?i:{_spellings(_PARTS)}|{_PHRASES}|(?:^|[^a-z])(?:{_spellings(_WHOLE)})(?:[^a-z]|$))"
"""An RE2 pattern that finds the words with a weight, but for the everyday ones."""


def is_qualified(before: str, word: str) -> bool:
    """Return whether the word before makes a credential word something that may be seen, as in "public key"."""
    return before in _QUALIFIERS or before in listed(word, "qualifiers_of")


def weight(word: str) -> int:
    """Return how surely a word, in lower case, speaks of a credential: 0 if it does not."""
    return next((level for level, pattern in _patterns() if pattern.search(word)), 0)


@cache
def _patterns() -> list[tuple[int, re.Pattern[str]]]:
    def pattern(level: int) -> str:
        stems, endings, words = ("|".join(table[level]) for table in (_STEMS, _ENDINGS, _WORDS))
        return f"{stems}|(?:{endings})$|^(?:{words})$"

    return [(0, re.compile(shapes("false_friends"))), *((level, re.compile(pattern(level))) for level in _STEMS)]

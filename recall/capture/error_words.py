"""Finds the words that tell one error from another."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"\w+")
# The words that errors of every kind are made of.
_BOILERPLATE = re.compile(
    r"\w*(?:error|exception)|e|err|fatal|fail(?:ed|ure)?|can(?:not)?|could|t|not|no|such|file|directory|found|find"
    r"|module|named|command|open|connect|unable|(?:ba|z)?sh|npm|line|a|an|the|is|was|has|to|of|or|in|on|at|for|with"
)


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def telling_words(words: Iterable[str]) -> set[str]:
    return {word for word in words if not _BOILERPLATE.fullmatch(word)}

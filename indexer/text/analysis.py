"""Turns text into keyword terms. Memories and queries go through the same code, and none of it is syntax."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import Stemmer

from indexer.text.vocabulary import PLAIN_FORMS, STOP_WORDS

# Scripts that put no spaces between words, or that glue particles to them: Thai, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are not word characters to `re`.
_LETTER = rf"(?:[^\W{_UNSPACED}]|[{_INDIC}])"
# These two are slow to compile, and are left to `re` until some text is not ASCII.
_WORD = rf"[{_UNSPACED}]+|{_LETTER}+(?:(?:[-./\\'’]|::){_LETTER}+)*(?:(?:\+\+|#)(?!\w))?"
_UNSPACED_LETTER = f"[{_UNSPACED}]"
_ASCII_WORD = re.compile(r"\w+(?:(?:[-./\\']|::)\w+)*(?:(?:\+\+|#)(?!\w))?", re.ASCII)
_CLITIC = re.compile(r"'(?:s|d|m|ll|re|ve)$", re.IGNORECASE)
_SEGMENT_BREAK = re.compile(r"/|::")
_PART_BREAK = re.compile(r"[-_./':]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("(?<![иИ])[\u0300-\u036f]+")  # The breve of "й" makes a letter of its own.
_LETTER_FOLDS = str.maketrans({"ø": "o", "đ": "d", "ł": "l", "æ": "ae", "œ": "oe", "ı": "i"})
_MAX_TERM_CHARS = 128
_CACHED_WORDS = 1 << 16

_ENGLISH, _RUSSIAN = Stemmer.Stemmer("english", 0), Stemmer.Stemmer("russian", 0)
_STEMMING = threading.Lock()


class Word(NamedTuple):
    """A word's terms: itself, and the pieces by which it should be found as well."""

    whole: tuple[str, ...]
    parts: tuple[str, ...]


def words(text: str) -> list[Word]:
    if text.isascii():
        return list(map(_analyse, _ASCII_WORD.findall(text)))
    return list(map(_analyse, re.findall(_WORD, unicodedata.normalize("NFKC", text))))


def count_terms(text: str) -> Counter[str]:
    return Counter(chain.from_iterable(chain.from_iterable(words(text))))


def matches(text: str, terms: frozenset[str]) -> Iterator[tuple[int, int]]:
    """The spans of `text` that hold one of `terms`."""
    for found in re.finditer(_ASCII_WORD if text.isascii() else _WORD, text):
        if _is_unspaced(found[0]):
            yield from ((at, at + 1) for at in range(*found.span()) if text[at] in terms)
        elif not terms.isdisjoint(count_terms(found[0])):
            yield found.span()


def _is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(re.match(_UNSPACED_LETTER, word))


@lru_cache(maxsize=_CACHED_WORDS)
def _analyse(word: str) -> Word:
    if _is_unspaced(word):
        pairs = tuple(map("".join, pairwise(word)))
        return Word(pairs, tuple(word)) if pairs else Word((word,), ())
    word = _CLITIC.sub("", word.replace("’", "'").replace("\\", "/"))
    whole = _term(word)
    if not whole:
        return Word((), ())
    if word.isalpha() and word[1:].islower():
        return Word((whole,), ())
    # src/app/a.py is also found as a.py, and pkg.write_json as write_json.
    segments = _SEGMENT_BREAK.split(word)
    names = [name for segment in segments for name in segment.split(".")]
    parts = dict.fromkeys(map(_term, dict.fromkeys([*segments, *names, *_PART_BREAK.split(word)])))
    return Word((whole,), tuple(part for part in parts if part and part != whole))


@lru_cache(maxsize=_CACHED_WORDS)
def _term(word: str) -> str:
    """The folded and stemmed form, or nothing for a stop word."""
    word = word.casefold().strip("_")[:_MAX_TERM_CHARS]
    if not word.isascii():
        bare = _ACCENT.sub("", unicodedata.normalize("NFD", word)).translate(_LETTER_FOLDS)
        word = unicodedata.normalize("NFC", bare)
    if word in STOP_WORDS:
        return ""
    if not word.isalpha():
        return word
    with _STEMMING:
        stem: str = (_RUSSIAN if "а" <= word[0] <= "я" else _ENGLISH).stemWord(PLAIN_FORMS.get(word, word))
    return stem

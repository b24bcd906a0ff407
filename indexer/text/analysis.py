"""Turns text into keyword terms. Memories and queries go through the same code, and none of it is syntax.

A word's own term depends on nothing but the word, so what is typed as it was written is always found. A passage
that is clearly in German, say, also gets its words' German stems, as terms such as "~german:haus". A query is too
short to tell its language, so a search looks for its words' stems in each language that the store has.

The words of each language are in `languages.toml`.
"""

import re
import threading
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import Stemmer

from indexer.text import lazy_regex

_WORDS = tomllib.loads(Path(__file__).with_name("languages.toml").read_text("utf-8"))
STOP_WORDS: dict[str, str] = _WORDS["stop_words"]
LETTERS: dict[str, str] = _WORDS["letters"]
MORNING, AFTERNOON = (frozenset(_WORDS[half].split()) for half in ("morning", "afternoon"))
PLAIN_FORMS = {form: forms[0] for forms in map(str.split, _WORDS["irregular"].split(";")) for form in forms[1:]}

_BY_SCRIPT: dict[str, list[str]] = _WORDS["scripts"]
_FIRST = ("english", *_BY_SCRIPT)
# The others share a script with one of those, or with Hebrew, which has no stemmer.
GUESSED = tuple(language for language in STOP_WORDS if language not in _FIRST)
ALWAYS_STOPPED = " ".join(STOP_WORDS[language] for language in _FIRST).split()
# Prose has far more function words than this. Code and English have a few by chance: "de", "os", "du".
_MIN_CLUES, _MIN_SHARE = 2, 0.08
_STEMMING = threading.Lock()

STEM_MARK = "~"

# Scripts that put no spaces between words, or that glue particles to them: Thai, kana, Han and Hangul.
_THAI, _FIRST_KANA = "\u0e00-\u0e7f", "\u3040"
_UNSPACED = f"{_THAI}{_FIRST_KANA}-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are not word characters to `re`.
# Accents, the points of Hebrew, and the vowel marks and the stretching stroke of Arabic.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670"
_THOUSANDS = r",(?<=[0-9],)(?=[0-9]{3}(?![0-9]))"
_UNSPACED_LETTER = lazy_regex(f"[{_UNSPACED}]")
_MARK = lazy_regex(f"(?<![иИ])[{_MARKS}]+")  # The breve of "й" makes a letter of its own.
_THOUSANDS_SPACE = lazy_regex("(?<=[0-9])[\u00a0\u2009\u202f](?=[0-9]{3}(?![0-9]))")
_MASK = lazy_regex(r"\[REDACTED:[\w-]+\]")
# Maria's, l'équipe, dell'anno.
_CLITIC = lazy_regex(r"'(?:s|d|m|ll|re|ve)$|^(?:[cdjlmnst]|qu|un|(?:a|da|de|ne|su)ll)'(?=\w\w)", re.IGNORECASE)
_GROUPED_NUMBER = lazy_regex(r"[1-9][0-9]{0,2}([,.'_])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)\.[0-9]+)?")
_SEGMENT_BREAK = lazy_regex(r"[/,]|::")
_PART_BREAK = lazy_regex(r"[-_./':,]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# Between digits a joiner tells numbers apart, so there it stays.
_JOINER = lazy_regex(r"(?<![0-9])[-_]+|[-_]+(?![0-9])")
_VERSION = lazy_regex(r"[0-9]+(?:\.[0-9]+)+")
_VERSION_MARK = lazy_regex(r"\Av\.?(?=[0-9]+\.[0-9])")
_NUMBERED = lazy_regex(r"[A-Za-z]+[-_]([0-9]{3,})")
_LETTER_FOLDS = str.maketrans({"ø": "o", "đ": "d", "ł": "l", "æ": "ae", "œ": "oe", "ı": "i", "ٱ": "ا"})
_STOPPED = frozenset(word.casefold() for word in ALWAYS_STOPPED)
_MAX_TERM_CHARS = 128
_CACHED_WORDS = 1 << 16
# More words than this, all in capitals, are shouted and not acronyms.
_MAX_ACRONYMS = 2


# A single letter is as likely to be a variable.
_CLUES = frozenset(" ".join(STOP_WORDS[language] for language in GUESSED).split()).difference(
    ALWAYS_STOPPED, "abcdefghijklmnopqrstuvwxyz"
)


@cache
def stop_words(language: str) -> frozenset[str]:
    return frozenset(STOP_WORDS[language].split())


def alternatives(name: str) -> str:
    """Return a pattern for the phrases that `languages.toml` lists under this name."""
    return f"(?:{'|'.join(phrase.strip() for phrase in _WORDS[name].split(','))})"


def guess_language(text: str) -> str | None:
    """Return the language of `text`, if it is clearly one of those that their script does not give away."""
    lower = text.lower()
    if len(_CLUES.intersection(lower.split())) + (not text.isascii()) < _MIN_CLUES:
        return None
    words = [word.lower() for word in text.split() if not word.isupper()]
    distinct = set(words)
    accents = {language for language, letters in LETTERS.items() if any(map(lower.__contains__, letters))}
    best = max(STOP_WORDS, key=lambda each: (len(stop_words(each) & distinct) + (each in accents), each in _FIRST))
    clues = _CLUES & stop_words(best) & distinct
    english = stop_words("english") & distinct - stop_words(best)
    is_clear = len(clues) + (best in accents) >= _MIN_CLUES + len(english)
    is_prose = sum(map(clues.__contains__, words)) >= _MIN_SHARE * len(words)
    return best if is_clear and is_prose and best in GUESSED else None


def is_stop_word(word: str) -> bool:
    """Return whether a lower-case word is a stop word in any language."""
    return word in _CLUES or word in ALWAYS_STOPPED


def language_by_script(word: str) -> str:
    if word.isascii():
        return "english"
    return next((language for language, (low, high) in _BY_SCRIPT.items() if low <= word[0] <= high), "english")


def stem(words: Sequence[str], language: str) -> list[str]:
    with _STEMMING:
        stems: list[str] = _stemmer(language).stemWords(words)
    return stems


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)


class Word(NamedTuple):
    """A word's terms: itself, and the pieces by which it should be found as well."""

    whole: tuple[str, ...]
    parts: tuple[str, ...]


_STOP_WORD = Word((), ())


def words(text: str) -> list[Word]:
    """Return the terms of each word of a query. A stop word has none."""
    return _words(split(text), guess_language(text))


def count_terms(text: str) -> Counter[str]:
    """Return the terms by which a passage is found: those of its words, and their stems in its language."""
    written, language = split(text), guess_language(text)
    terms = Counter(chain.from_iterable(chain.from_iterable(_words(written, language))))
    if language:
        terms.update(chain.from_iterable(stems(word, language) for word in written))
    return terms


def matches(text: str, terms: frozenset[str]) -> Iterator[tuple[int, int]]:
    """Yield the spans of `text` that hold one of `terms`."""
    languages = {term[1:].partition(":")[0] for term in terms if term.startswith(STEM_MARK)}
    for found in _word_pattern(text).finditer(_without_masks(text)):
        word = found[0]
        if _is_unspaced(word):
            yield from ((at, at + 1) for at in range(*found.span()) if text[at] in terms)
        elif not terms.isdisjoint(chain(count_terms(word), *(stems(word, language) for language in languages))):
            yield found.span()


def split(text: str) -> list[str]:
    """Return the words of a text as they are written."""
    text = _without_masks(text)
    if text.isupper() and len(text.split()) > _MAX_ACRONYMS:
        text = text.lower()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _THOUSANDS_SPACE.sub(",", text))
    return _word_pattern(text).findall(text)


@lru_cache(maxsize=_CACHED_WORDS)
def stems(word: str, language: str) -> tuple[str, ...]:
    """Return the terms for a word's stem in a language, or for the stems of a hyphenated word's parts."""
    parts = _CLITIC.sub("", word.replace("’", "'")).lower().split("-")
    plain = [part for part in parts if _is_letters(part) and part not in stop_words(language)]
    found = stem([part[:_MAX_TERM_CHARS] for part in plain if not _is_unspaced(part)], language)
    return tuple(f"{STEM_MARK}{language}:{fold(each)}" for each in found)


def fold(word: str) -> str:
    """Return a word without its case, accents and marks."""
    word = word.casefold()
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", _MARK.sub("", unicodedata.normalize("NFD", word)).translate(_LETTER_FOLDS))


def _word_pattern(text: str) -> re.Pattern[str]:
    """Return the simplest pattern that finds the words of this text, as the ranges of Han are slow to compile."""
    return _compiled_word("" if text.isascii() else _THAI if max(text) < _FIRST_KANA else _UNSPACED)


@cache
def _compiled_word(unspaced: str) -> re.Pattern[str]:
    """Compile the pattern for text with these unspaced scripts, or for ASCII if none are given."""
    letter = rf"(?:[^\W{unspaced}]|[{_INDIC}{_MARKS}])" if unspaced else r"\w"
    word = rf"{letter}+(?:(?:[-./\\'’]|::|{_THOUSANDS}){letter}+)*(?:(?:\+\+|#)(?!\w))?"
    return re.compile(f"[{unspaced}]+|{word}") if unspaced else re.compile(word, re.ASCII)


def _without_masks(text: str) -> str:
    """Blank each mask, as it says only that something was there, and would match every other mask."""
    return _MASK.sub(lambda mask: " " * len(mask[0]), text) if "[REDACTED:" in text else text


def _words(written: list[str], language: str | None) -> list[Word]:
    if not language:
        return list(map(_analyse, written))
    stopped = stop_words(language)
    return [_STOP_WORD if word.lower() in stopped and not _is_acronym(word) else _analyse(word) for word in written]


def _is_unspaced(word: str) -> bool:
    return word >= _THAI[0] and bool(_UNSPACED_LETTER.match(word))


def _is_letters(word: str) -> bool:
    return word.isalpha() or (not word.isascii() and all(unicodedata.category(each)[0] in "LM" for each in word))


def _is_acronym(word: str) -> bool:
    return len(word) > 1 and word.isupper() and word.isalpha()


@lru_cache(maxsize=_CACHED_WORDS)
def _analyse(word: str) -> Word:
    if _is_unspaced(word):
        pairs = tuple(map("".join, pairwise(word)))
        return Word(pairs, tuple(word)) if pairs else Word((word,), ())
    word = _CLITIC.sub("", word.replace("’", "'").replace("\\", "/"))
    whole = _term(word)
    if not whole:
        return _STOP_WORD
    if word.isalpha() and word[1:].islower():
        return Word((whole,), ())
    # src/app/a.py is also found as a.py, and pkg.write_json as write_json.
    segments = _SEGMENT_BREAK.split(word)
    names = [name for segment in segments for name in segment.split(".")]
    pieces = _PART_BREAK.split(word)
    # APP_MAX_RETRIES is also found as max_retries, and lib-2.3.1 as 2.3.1.
    unprefixed = ["_".join(pieces[1:])] if len(names) == 1 and word[0].isalpha() else _VERSION.findall(word)
    parts = dict.fromkeys(map(_term, dict.fromkeys([*segments, *names, *pieces, *unprefixed])))
    if word[0].isdigit() and (grouped := _GROUPED_NUMBER.fullmatch(word)):
        # 12,500 is 12500, and its parts stay for lists such as 80,443. 12.500 may as well be a fraction.
        digits = word.replace(grouped[1], "")
        whole, parts = (whole, {digits: None}) if grouped[1] == "." else (digits, parts)
        parts.pop(word, None)
    # The number of DEC-0054 names it too, as #0054 does.
    wholes = (whole, numbered[1]) if (numbered := _NUMBERED.fullmatch(word)) else (whole,)
    return Word(wholes, tuple(part for part in parts if part and part not in wholes))


@lru_cache(maxsize=_CACHED_WORDS)
def _term(word: str) -> str:
    """Return the folded and stemmed form, or nothing for a stop word. "IT" and "WHO" are no stop words.

    max-retries, max_retries and maxRetries have one form, and so have v2.3.1 and 2.3.1.
    """
    folded = fold(word).strip("_")[:_MAX_TERM_CHARS]
    if folded in _STOPPED or word.casefold() in _STOPPED:
        return folded if _is_acronym(word) else ""
    if not folded.isalnum():
        folded = _VERSION_MARK.sub("", _JOINER.sub("", folded).replace("_", "-"))
    if not folded or not _is_letters(folded):
        return folded
    return stem([PLAIN_FORMS.get(folded, folded)], language_by_script(folded))[0] or folded

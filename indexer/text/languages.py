"""Tells the language of a passage, and stems words by it. The words themselves are in `languages.toml`."""

import threading
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import Stemmer

_WORDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
STOP_WORDS: dict[str, str] = _WORDS["stop_words"]
LETTERS: dict[str, str] = _WORDS["letters"]
MORNING, AFTERNOON = (frozenset(_WORDS[half].split()) for half in ("morning", "afternoon"))
PLAIN_FORMS = {form: forms[0] for forms in map(str.split, _WORDS["irregular"].split(";")) for form in forms[1:]}

# A word is first stemmed by its script, which needs no guess. Each entry has the script's first and last letter.
_BY_SCRIPT = {
    "greek": ("α", "ω"),
    "russian": ("а", "я"),
    "armenian": ("ա", "ֆ"),
    "arabic": ("\u0621", "\u06ff"),
    "hindi": ("\u0900", "\u097f"),
    "tamil": ("\u0b80", "\u0bff"),
}
_FIRST = ("english", *_BY_SCRIPT)
# The others share a script with one of those, or with Hebrew, which has no stemmer.
GUESSED = tuple(language for language in STOP_WORDS if language not in _FIRST)
ALWAYS_STOPPED = " ".join(STOP_WORDS[language] for language in _FIRST).split()
# Prose has far more function words than this. Code and English have a few by chance: "de", "os", "du".
_MIN_CLUES, _MIN_SHARE = 2, 0.08
_STEMMING = threading.Lock()


@cache
def stop_words(language: str) -> frozenset[str]:
    return frozenset(STOP_WORDS[language].split())


# A single letter is as likely to be a variable.
_CLUES = frozenset(" ".join(STOP_WORDS[language] for language in GUESSED).split()).difference(
    ALWAYS_STOPPED, "abcdefghijklmnopqrstuvwxyz"
)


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

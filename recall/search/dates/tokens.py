"""Turns a text into tokens for the grammar of dates, once for each language that it may be in."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from recall.search.dates.languages import ENGLISH, KINDS, LANGUAGES, Language
from recall.search.dates.names import NAMES

_SCRIPTS = {"latin": ("a", "z"), "cyrillic": ("а", "я"), "han": ("\u3040", "\u9fff"), "hangul": ("\uac00", "\ud7af")}
# A quotation, a word with whatever makes it a name in code, or any other character.
_PIECE = re.compile(r"""`[^`]*`|"[^"]*"|[0-9a-zа-я_]+(?:(?:[./:]|-(?=\d)|(?<=\d)-)[0-9a-zа-я_]+)*|\S""")
_LONGEST_PHRASE = 4  # In pieces.
# Every date holds one of these kinds.
_ANCHORS = frozenset("MmWwsRduAjyN")
_HAN_DIGITS = str.maketrans("〇零一二三四五六七八九", "00123456789")
_MARKS = {",": ",", "-": "t", "–": "t", "—": "t", "~": "t", "〜": "t"}


class Token(NamedTuple):
    kind: str
    """A letter of `KINDS`; or n, o, y and N for a number, an ordinal, a year and a date in digits; or ? for a word."""
    value: Any
    start: int
    end: int
    ends_phrase: bool = True
    """No word follows that this one might describe, as "2000" does in "2000 steps"."""


class _Folds(dict[int, str]):
    """Drops case, accents and width, one character for one, so that places in the text stay as they were."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        plain = unicodedata.normalize("NFKD", letter)[0] if code < 0x500 or code > 0xFF00 else letter
        self[code] = plain.lower()[0]
        return self[code]


_FOLDS = _Folds(str.maketrans({"’": "'", "“": '"', "”": '"', "\n": " "}))


def readings(text: str) -> Iterator[tuple[Language, list[Token]]]:
    """Yield the tokens in English, and in the likeliest language of each script, where they may hold a date."""
    folded = text.translate(_FOLDS)
    pieces, letters = [found.span() for found in _PIECE.finditer(folded)], set(folded)
    for script, (low, high) in _SCRIPTS.items():
        if script != "latin" and not any(low <= letter <= high for letter in letters):
            continue
        read = [(each, list(_scan(folded, pieces, each))) for each in LANGUAGES if each.script == script]
        if all(_ANCHORS.isdisjoint(token.kind for token in tokens) for _, tokens in read):
            continue
        evidence = [_known_letters(tokens, folded, language) for language, tokens in read]
        for (language, tokens), known in zip(read, evidence, strict=True):
            likely = language is ENGLISH or known == max(evidence)
            if likely and not _ANCHORS.isdisjoint(token.kind for token in tokens):
                yield language, list(_in_context(tokens, text, folded, language))


def _known_letters(tokens: list[Token], folded: str, language: Language) -> int:
    lexicon, doubtful = _lexicon(language.code), language.doubtful.split()
    phrases = (folded[token.start : token.end] for token in tokens)
    return sum(len(phrase) for phrase in phrases if phrase in lexicon and phrase not in doubtful)


@cache
def _lexicon(code: str) -> dict[str, tuple[str, object]]:
    """Return the kind and the value of each phrase of a language."""
    language = next(each for each in LANGUAGES if each.code == code)
    lexicon: dict[str, tuple[str, object]] = {}
    for name, phrases in (*NAMES[code].items(), *language.phrases.items()):
        kind, values = KINDS[name]
        for value, synonyms in zip(values, phrases.translate(_FOLDS).split(";"), strict=False):
            lexicon.update(dict.fromkeys(synonyms.split(","), (kind, value)))
    for word in f"{language.names} {language.doubtful}".translate(_FOLDS).split():
        kind, value = lexicon[word]
        if kind in "MW":
            lexicon[word] = kind.lower(), value
    return lexicon


def _scan(folded: str, pieces: list[tuple[int, int]], language: Language) -> Iterator[Token]:
    """Take the longest known phrase at each place."""
    lexicon, taken = _lexicon(language.code), 0
    for at, (start, end) in enumerate(pieces):
        if start < taken:
            continue
        piece = folded[start:end]
        if language.year_first and _is_year(year := folded[start : start + 4].translate(_HAN_DIGITS)) and piece > "~":
            yield Token("y", int(year), start, taken := start + 4)
            continue
        for _, last in reversed(pieces[at : at + _LONGEST_PHRASE]):
            if known := lexicon.get(folded[start:last]):
                yield Token(*known, start, taken := last)
                break
        else:
            if "0" <= piece[0] <= "9":
                dotted = "." in language.ordinal_endings and len(piece) <= 2 and folded[end : end + 1] == "."
                yield from _numbers(piece, start, taken := end + dotted, language)
            else:
                yield Token("?" if piece[0].isalpha() else _MARKS.get(piece, "."), None, start, end)


def _is_year(digits: str) -> bool:
    return len(digits) == 4 and digits.isascii() and digits.isdigit() and digits[:2] in ("19", "20")


def _numbers(piece: str, start: int, end: int, language: Language) -> list[Token]:
    digits = piece[: len(piece) - len(piece.lstrip("0123456789"))]
    ending = piece[len(digits) :]
    if _is_year(piece):
        return [Token("y", int(piece), start, end)]
    if len(digits) <= 3 and (not ending or ending in language.ordinal_endings.translate(_FOLDS).split()):
        return [Token("o" if ending else "n", int(digits), start, end)]
    other = ending[1:]
    if ending[:1] == "-" and other.isdigit() and (len(digits) == len(other) or len(digits + other) == 3):
        dash = start + len(digits)  # "3-5 August", "2023-2024".
        last = _numbers(other, dash + 1, end, language)
        return [*_numbers(digits, start, dash, language), Token("t", None, dash, dash + 1), *last]
    return [Token("N" if any(mark in piece for mark in "-./") else "?", piece, start, end)]


def _in_context(tokens: list[Token], text: str, folded: str, language: Language) -> Iterator[Token]:
    """Drop the fillers, and take doubtful words for ordinary ones where what follows them says so."""
    doubtful = language.doubtful.split()
    filler: Token | None = None
    for token, following in zip(tokens, [*tokens[1:], Token(".", None, len(text), len(text))], strict=True):
        if token.kind == "_":
            filler = filler or token
            continue
        apart = language.script == "hangul" and following.start > token.end
        token = token._replace(ends_phrase=apart or following.kind not in "?_duk")
        if folded[token.start : token.end] in doubtful and token.kind != "R":
            # A capital makes "May" a month, and "Spring" a name unless its year follows.
            capital = text[token.start].isupper() and language is ENGLISH
            counts = following.kind in "yf" if token.kind == "s" and capital else token.ends_phrase or capital
            token = token if counts else token._replace(kind="?")
        # An article goes with the word that it belongs to.
        yield token._replace(start=filler.start) if filler else token
        filler = None

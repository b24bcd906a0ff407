"""Reads the value that follows a name, and tells a secret from a placeholder, a reference or a word.

These judge short strings that a rule has already picked out, so Python's own engine is safe here.
"""

import re
from collections.abc import Callable, Iterator
from enum import IntEnum
from itertools import pairwise

from indexer.redaction.rule import Match, Span, compiled, text_of, word_set
from indexer.redaction.vocabulary import STATES, TRADE_WORDS, listed, shapes

LONGEST_JUDGED = 256
"""A longer value is judged by its start."""

_SHORTEST_PASSWORD = 4
_SHORTEST_MIXED = 6
_SHORTEST_RANDOM = 16
# Identifiers have about five letters to a piece; base62 has under two and hex under three.
_LETTERS_PER_WORD = 3.2
# Sixteen random hex digits have about ten distinct ones; a repeated filler has fewer than this.
_FEWEST_DISTINCT = 6

# Between separators: a number, a word, or a word with a few digits, as in `sha256` and `4o`.
_WORD = "(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,14})"
_PLAIN = rf"\d{{1,8}}|\d\dT\d\d|\d{{0,2}}{_WORD}|{_WORD}\d{{1,4}}|\w{{1,3}}"
_GARBLED = r"(?i)^[^aeiouy]+$|[^aeiouy]{6}|q[^ul]|[jv][^aeiouys]|\w{25}"
_CALL_OR_GROUP = r"[a-z_][a-z0-9_.]{2,80}\(|[({][a-z_]{2,80}[.!,\[]"
_CODE = r"^[@:&*!]?([A-Za-z_](?:[\w.:?!-]|(?<=-)>)*)(?:[(\[<]|$)"
_LICENCE_KEY = r"(?=.*\d)(?!.*\d{4})(?:[A-Z0-9]{4,6}-){3,}[A-Z0-9]{4,6}"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_PLACEHOLDER, _REFERENCE, _TECHNICAL = map(shapes, ("placeholders", "references", "technical"))
_STAND_INS = listed("stand_ins")

QUOTE = r"""(?:\\*["'`])"""
# Printable ASCII but quotes and backslashes, two-byte letters such as é, and masks.
BARE = r"(?:[!#-&(-\[\]-_a-~\xff]|[\xc3-\xd4][\x80-\xbf])"
# A quote before a space or a bracket closes a string, as in `input("Password: ")`.
_FIRST = r"""[^\s,;)"'`\\]"""
# Inside a bare value, a quote or a backslash that neither closes a string nor starts an escape.
_INNER = r"""(?:[A-Za-z0-9]['"][A-Za-z0-9]|\\[A-Z0-9a-mo-qsv-z])"""
_VALUE = (
    rf"""[bfru]?(?:"({_FIRST}(?:[^"\\\n]|\\.)*)(?:"|$)|'({_FIRST}[^'\n]*)(?:'|$)|`({_FIRST}[^`\n]*)(?:`|$)"""
    rf"""|\\+"({_FIRST}[^"\\\n]*)(?:\\+"|$)|“([^\n]*?)”|\*\*([^\s*]+)\*\*)"""
    rf"|{QUOTE}?(<[^>\n]*>(?:\s|$)|\{{\{{|{BARE}(?:{_INNER}|{BARE})*)"
)
_BARE_GROUP = 7
# What follows a bare value and is not part of it: the next parameter, a closing tag or punctuation.
_TRAILER = r"[&;,][A-Za-z_][\w.-]+=.*|;[A-Z][a-z]+$|%26\w+%3D.*|</.*|[.,;:)\]}|\s]+$"
# A value that ends this close to the end of its window may go on, after some punctuation.
_LONGEST_PAUSE = 8

UNMISTAKABLE = r"[A-Z][a-z]{3,}(?:\d{2,4}[!#$*]+|[!@]\d{2,4})"
SHORTEST = 6
_SHORTEST_GENERATED = 10
# In random letters and digits, six neighbours in ten differ in kind. In identifiers it is under three.
_RESTLESS = 0.4
_MARK = r"[!@#$%^&*?]"
_STRUCTURED, _NOTATION = shapes("structures"), "(?i)" + shapes("notations")
_TICKET = r"[A-Z][A-Z\d]{0,9}(?:-[A-Z]{1,6})*(?:[-_][A-Z]{0,4}\d+[A-Z]?)+"
_SERIAL = r"[A-Z]{1,5}\d{1,8}[A-Z]{0,3}"
_LEET = str.maketrans("013457@$", "oieastas")
_LEET_INSIDE = r"[A-Za-z][013457@$]{1,2}[a-z]"
_LONG_WITH_A_NUMBER = r"[A-Za-z_.-]{9,}\d{2,4}|[A-Za-z]{5,}\d{3}"
_GRAMMAR = word_set("a an the and or for with from not all per non when how your into out in on at to of by is it as")
_DESCRIBES = r"(?:[^e]ed|[ai]ble|[st]ion|ment|ive|less|ally|ical|ized|ised)$"

Test = Callable[[str, bool], bool]


class Shape(IntEnum):
    HARMLESS = 0
    NAME = 1
    """`admin123`: a poor password, or the name of something."""
    DOUBTFUL = 2
    """`otter482`, a commit hash, a UUID."""
    RANDOM = 3
    """What a generator makes, for keys and for ids alike."""
    PASSWORD = 4
    """`0tt3r@lake`, `q7#Vd2!xLp`: what only the rules for passwords make anyone write."""
    CERTAIN = 5
    """`Otter2024!`, the commonest form of that, which needs no word near it."""


def pieces(text: str) -> list[str]:
    """Return the words and numbers of an identifier, in any of the usual styles."""
    return re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)


def is_wordy(text: str) -> bool:
    """Return whether most of it reads as words and numbers, as `risk-based-v2` and `parseConfig` do."""
    segments = re.findall("[A-Za-z0-9]+", text)
    return 2 * sum(len(segment) for segment in segments if _is_readable(segment)) > sum(map(len, segments))


def _is_readable(segment: str) -> bool:
    if re.fullmatch(_PLAIN, segment):
        return True
    parts = pieces(segment)
    spoken = sum(len(part) for part in parts if part.isalpha() and not re.search(_GARBLED, part))
    return spoken >= _LETTERS_PER_WORD * len(parts) and len(re.findall(r"\d+", segment)) <= 1


def is_dummy_token(body: str) -> bool:
    """Return whether what follows a token's prefix is `xxxx` or `your-key-here`."""
    body, word = body[:LONGEST_JUDGED], r"(?:[a-z]{1,14}\d{0,2}|[A-Z]{1,14}|\d{1,4})"
    is_phrase = re.fullmatch(rf"{word}(?:[_-]{word})+", body) and re.search(r"(?i)[a-z]{3}", body)
    return bool(is_phrase or re.fullmatch(r"(?:api\d\d-)?[xX_./-]+", body))


def is_stand_in(value: str) -> bool:
    """Return whether it is a placeholder, or says where the secret is kept."""
    value = value[:LONGEST_JUDGED]
    if re.search(_PLACEHOLDER, value) or re.search(_REFERENCE, value):
        return True
    # `my_password`, `API_KEY` and "Wrong password" speak of a secret. `password123` is one.
    words = [word.lower() for word in pieces(value)]
    if not words or not re.fullmatch(r"[A-Za-z_ .:@-]+", value):
        return False
    is_name = value.isupper() and words[-1] in _STAND_INS
    return is_name or _STAND_INS.issuperset(words) or (" " in value and "password" in words)


def is_code(value: str) -> bool:
    """Return whether an unquoted value is an expression, such as `env.API_KEY` or `load_v2(path)`."""
    if re.match(_CALL_OR_GROUP, value):
        return True
    found = re.match(_CODE, value[:LONGEST_JUDGED])
    if not found or not all(map(_is_readable, re.findall("[A-Za-z0-9]+", found[1]))):
        return False
    is_call = found.end(1) < len(value)
    return is_call or bool(re.search(r"[_.:][A-Za-z]|[a-z][A-Z]", found[1]) and not re.search(r"\d\d$|!$", value))


def is_technical(value: str) -> bool:
    """Return whether it is a version, a quantity, a file or the name of an algorithm."""
    return bool(re.fullmatch(_TECHNICAL, value))


def is_literal(value: str) -> bool:
    """Return whether it is no stand-in, which is the test where only a password can stand."""
    return len(value) >= _SHORTEST_PASSWORD and not is_stand_in(value)


def is_mixed(value: str) -> bool:
    """Return whether it is something that no word is, such as `hunter2`."""
    value = value[:LONGEST_JUDGED]
    if len(value) < _SHORTEST_MIXED or re.search(r"\s", value) or is_stand_in(value) or is_code(value):
        return False
    if is_technical(value):
        return is_random(value)
    return bool(re.search(r"\d|\w[!@#$%^&*+=?~]+\w", value) or (value.isascii() and not is_wordy(value)))


def is_password(value: str) -> bool:
    """Return whether it `is_mixed`, is four or more words joined by hyphens, or is like `TigerRiver5`."""
    is_phrase = re.fullmatch(r"(?:[A-Za-z]{3,}-){3,}[A-Za-z]{3,}!?|(?:[A-Z][a-z]{2,}){2,}\d", value[:LONGEST_JUDGED])
    return is_mixed(value) or bool(is_phrase and is_literal(value))


def is_random(value: str) -> bool:
    """Return whether it is long, varied and not made of words, which is the strictest test."""
    value = value[:LONGEST_JUDGED]
    return (
        len(value) >= _SHORTEST_RANDOM
        and len(set(value)) >= _FEWEST_DISTINCT
        and bool(re.fullmatch(r"[\w+/=.~:|!@#$%^&*-]+", value, re.ASCII) and re.search("[A-Za-z]", value))
        and not is_stand_in(value)
        and (not is_wordy(value) or bool(re.fullmatch(f"{_UUID}|{_LICENCE_KEY}", value)))
    )


def is_public_id(value: str) -> bool:
    """Return whether it has the shape of a commit hash or a digest, or holds a UUID."""
    return bool(
        re.search(rf"(?i)^(?:[0-9a-f]{{40}}$|[0-9a-f]{{64}}$|(?:sha|md)\d+[:-])|{_UUID}", value[:LONGEST_JUDGED])
    )


def is_label(value: str) -> bool:
    """Return whether it is a number, or a name such as `prod-db-2` that a secret is filed under."""
    if value.isdigit():
        return len(value) < _SHORTEST_RANDOM
    word = r"(?:[a-z]{1,14}\d?|[A-Z]{1,14}\d?|\d{1,3})"
    return bool(re.fullmatch(rf"{word}(?:[/_.-]{word})+", value[:LONGEST_JUDGED]))


def is_class_name(value: str) -> bool:
    """Return whether it is written as `ExpiredSignatureError` is."""
    return bool(re.fullmatch(r"(?:[A-Z][a-z]+){2,}", value)) and is_wordy(value)


def holds_key_material(block: str) -> bool:
    """Return whether a PEM block holds more than its armour and a remark."""
    runs = (run[0][:LONGEST_JUDGED] for run in re.finditer(r"[A-Za-z0-9+/]{8,}", block))
    return any(run.startswith("MII") or not (is_wordy(run) or is_stand_in(run)) for run in runs)


def is_encoded_login(value: str) -> bool:
    """Return whether it is `user:password` in base64."""
    from base64 import b64decode

    digits = value[:LONGEST_JUDGED].rstrip("=")
    return bool(re.fullmatch(rb"[!-~]+:[ -~]*\n?", b64decode(digits[: len(digits) // 4 * 4])))


def shape_of(value: str) -> Shape:
    """Return how much a value without spaces looks like a secret."""
    value = value[:LONGEST_JUDGED]
    if len(value) < SHORTEST or is_stand_in(value) or re.search(_STRUCTURED, value):
        return Shape.HARMLESS
    if is_public_id(value.removeprefix("0x")):
        return Shape.DOUBTFUL
    if re.fullmatch("[0-9a-f]{7,15}|[0-9A-F]{16}", value):
        return Shape.HARMLESS if value.isdigit() or value.isalpha() else Shape.NAME
    if re.fullmatch(_NOTATION, value) or re.fullmatch(_TICKET, value):
        return Shape.RANDOM if _is_generated(value) and value.isalnum() else Shape.HARMLESS
    if re.fullmatch(_SERIAL, value):
        return Shape.HARMLESS if pieces(value)[0].lower() in TRADE_WORDS else Shape.NAME
    if _is_generated(value):
        return Shape.PASSWORD if re.search("[!#$%^&*]", value) else Shape.RANDOM
    if "/" in value or re.search(r"[a-z]\.[a-z]\w*\.|%[0-9A-F]{2}", value):
        return Shape.HARMLESS
    return _as_people_choose(value)


def is_plain_password(word: str) -> bool:
    """Return whether a word could be a password, and is not something said of one, such as "expired"."""
    return is_literal(word) and word.lower() not in STATES and not re.search(_DESCRIBES, word)


def is_passphrase(text: str) -> bool:
    """Return whether words without quotes are a list of things, and not a remark such as "kept in the safe"."""
    words = text.split()
    return is_plain_password(words[0]) and _GRAMMAR.isdisjoint(words) and STATES.isdisjoint(words)


def _is_generated(value: str) -> bool:
    if is_random(value) and value.count(".") < 3:
        return True
    kinds = [(char.isdigit(), char.isupper()) for char in value if char.isalnum()]
    changes = sum(one != other for one, other in pairwise(kinds))
    return len(value) >= _SHORTEST_GENERATED and changes >= _RESTLESS * len(kinds) and not _has_words(value)


def _has_words(value: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]{3,}|(?<![^\W_])[A-Za-z]+\d*(?![^\W_])", value)
    return 2 * sum(len(word) for word in words if is_wordy(word) and re.search("(?i)[aeiou]", word)) > len(value)


def _as_people_choose(value: str) -> Shape:
    """Score words with digits and marks, by how much was done to them and whether they are the trade's own."""
    words = [piece.lower() for piece in pieces(value) if piece.isalpha()]
    is_trade = any(word in TRADE_WORDS for word in words)
    digits = sum(char.isdigit() for char in value)
    if re.fullmatch(UNMISTAKABLE, value) and not is_trade:
        return Shape.CERTAIN
    if re.search(_MARK, value.rstrip("?")) and (digits or re.search(f"[a-z][A-Z]|[a-z]{_MARK}+[A-Za-z]", value)):
        return Shape.PASSWORD if digits else Shape.DOUBTFUL
    if not digits:
        is_phrase = re.fullmatch(r"[A-Za-z]{3,}([-.])(?:[A-Za-z]{3,}\1){2,}[A-Za-z]{3,}!?", value)
        if is_phrase and not is_trade and not _GRAMMAR.intersection(words):
            return Shape.NAME
        return Shape.HARMLESS if is_wordy(value) or len(value) < _SHORTEST_GENERATED else Shape.DOUBTFUL
    if re.search(r"[-_]v\d+$|^[a-z]+(?:[_A-Z][a-z]+)+\d$|\w[+~](?!\d{2,4}$)\w", value):
        return Shape.HARMLESS
    if is_trade:
        is_name = TRADE_WORDS.issuperset(words) and is_label(value)
        return Shape.HARMLESS if is_name or is_technical(value) or is_code(value) else Shape.NAME
    if re.search(_LEET_INSIDE, value) and is_wordy(value.rstrip("0123456789").translate(_LEET)):
        return Shape.RANDOM
    if re.fullmatch(_LONG_WITH_A_NUMBER, value):
        return Shape.RANDOM
    return Shape.DOUBTFUL if digits > 1 or len(words) > 1 else Shape.NAME


def value_at(data: bytes, start: int, test: Test) -> Iterator[Span]:
    """Yield the quoted or bare value at `start`, if it passes `test(value, is_quoted)`."""
    # Judging a window keeps the cost of a refusal bounded, whatever follows.
    limit = start + LONGEST_JUDGED
    if not (match := compiled(_VALUE).match(data, start, limit)):
        return
    begin, end = _span(match)
    if test(text_of(data[begin:end]), match.lastindex != _BARE_GROUP):
        is_cut = end > limit - _LONGEST_PAUSE
        yield _span(compiled(_VALUE).match(data, start) or match) if is_cut else (begin, end)


def _span(match: Match) -> Span:
    begin, end = match.span(match.lastindex)
    trailer = match.lastindex == _BARE_GROUP and compiled(_TRAILER).search(match[_BARE_GROUP])
    return begin, begin + trailer.start() if trailer else end
